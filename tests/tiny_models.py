"""Pretrained parts of a few thousand random weights, in the real file formats."""

import json
from collections import Counter

import h5py
import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def write_bert(folder, sentences):
    """The library's trainer takes no seed, so the vocabulary is listed here. Rare words are cut."""
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    normal = normalizers.BertNormalizer().normalize_str
    counts = Counter(word for sentence in sentences for word, _ in split(normal(sentence)))
    letters = sorted({letter for word in counts for letter in word})
    common = sorted(word for word, count in counts.items() if count > 2)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{x}" for x in letters)]
    pairs = Counter(f"##{word[at : at + 2]}" for word in counts for at in range(1, len(word) - 1))
    pieces = list(dict.fromkeys([*pieces, *common, *(pair for pair, _ in pairs.most_common())]))
    pieces += [f"[filler{at}]" for at in range(700)]
    vocabulary = {piece: at for at, piece in enumerate(pieces[:700])}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=128).save_pretrained(folder)
    torch.manual_seed(1)
    config = transformers.BertConfig(
        vocab_size=700, intermediate_size=32, max_position_embeddings=128, **SIZES
    )
    transformers.BertModel(config).save_pretrained(folder)


def write_roberta(folder, sentences):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(sentences, trainer)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>", unk_token="<unk>"
    ).save_pretrained(folder)
    torch.manual_seed(2)
    config = transformers.RobertaConfig(
        vocab_size=900, intermediate_size=32, max_position_embeddings=130, **SIZES
    )
    # Without a pooler, like the real one, so that loading draws some weights at random.
    transformers.RobertaModel(config, add_pooling_layer=False).save_pretrained(folder)


def write_elmo(folder):
    folder.mkdir()
    lstm = {"cell_clip": 3, "proj_clip": 3, "use_skip_connections": True, "n_layers": 2}
    characters = {"activation": "relu", "n_highway": 1, "max_characters_per_token": 50}
    options = {
        "lstm": lstm | {"projection_dim": 4, "dim": 6},
        "char_cnn": characters | {"embedding": {"dim": 3}, "filters": [[2, 5]]},
    }
    (folder / "options.json").write_text(json.dumps(options))
    shapes = {"char_embed": (261, 3), "CNN/W_cnn_0": (1, 2, 3, 5), "CNN/b_cnn_0": (5,)}
    shapes |= {"CNN_proj/W_proj": (5, 4), "CNN_proj/b_proj": (4,)}
    for gate in ("transform", "carry"):
        shapes |= {f"CNN_high_0/W_{gate}": (5, 5), f"CNN_high_0/b_{gate}": (5,)}
    for direction in (0, 1):
        for layer in (0, 1):
            cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
            shapes |= {f"{cell}/W_0": (8, 24), f"{cell}/B": (24,), f"{cell}/W_P_0": (6, 4)}
    generator = np.random.default_rng(0)
    with h5py.File(folder / "weights.hdf5", "w") as file:
        for name, shape in shapes.items():
            file[name] = generator.normal(scale=0.5, size=shape).astype("f4")
