"""Loading and running a Hugging Face encoder. No AllenNLP, so that `probing` shares it."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
import transformers

from relex.errors import RelexError
from relex.files import value_hash
from relex.pieces import PieceSplitter

_PIECES_PER_BATCH = 2048
_NOT_SETTINGS = ("_name_or_path", "transformers_version", "architectures", "dtype")


class Pretrained(NamedTuple):
    model: Any
    splitter: PieceSplitter
    # The Hub commit; None for a local folder.
    revision: str | None
    # Of the checkpoint's weights and words alone, so that it outlives a release of transformers.
    identity: str
    # Of all that decides its states here, for caches.
    fingerprint: str


def load_pretrained(name: str, revision: str | None = None) -> Pretrained:
    options = {"revision": None if os.path.isdir(name) else revision, "trust_remote_code": False}
    try:
        # Weights that the checkpoint lacks, such as RoBERTa's pooler, are drawn at random.
        with seeded(0), _quiet():
            model, loading = transformers.AutoModel.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **options
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise RelexError(
            f"cannot load the transformer {name!r}, as a folder or from huggingface.co: "
            f"{str(error).strip().splitlines()[0]}"
        ) from None
    if not tokenizer.is_fast:
        raise RelexError(f"the tokenizer of {name} gives no character offsets, which relex needs.")
    config = model.config
    settings = {key: value for key, value in config.to_dict().items() if key not in _NOT_SETTINGS}
    limit = tokenizer.model_max_length
    if positions := getattr(config, "max_position_embeddings", None):
        # RoBERTa and its kin start counting after the padding index.
        limit = limit if limit <= positions else positions - 2
    stored = (p for key, p in model.named_parameters() if key not in loading["missing_keys"])
    return Pretrained(
        (model.get_encoder() if config.is_encoder_decoder else model).eval(),
        PieceSplitter(tokenizer, limit),
        None if os.path.isdir(name) else _commit_of(name, revision),
        value_hash(sorted(weights_hash({"": each}) for each in stored), tokenizer.get_vocab()),
        value_hash(weights_hash(model.state_dict()), settings, tokenizer.get_vocab()),
    )


def _commit_of(name: str, revision: str | None) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, "config.json", revision=revision)
    return os.path.basename(os.path.dirname(path)) if isinstance(path, str) else revision


def random_twin(model: Any, seed: int) -> Any:
    """The same architecture, newly initialised."""
    with seeded(seed), _quiet():
        twin = type(model)(model.config).eval()
    if torch.equal(twin.get_input_embeddings().weight, model.get_input_embeddings().weight.cpu()):
        raise RelexError("the random weights equal the model's own. Choose another --seed.")
    return twin


def weights_hash(state: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(state.items()):
        digest.update(f"{name}{tuple(tensor.shape)}{tensor.dtype}".encode())
        digest.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def hidden_states(model: Any, inputs: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The embeddings' output, then each layer's. `inputs` are the pieces' own embeddings."""
    output = model(inputs_embeds=inputs, attention_mask=mask.long(), output_hidden_states=True)
    return output.hidden_states


def by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Indices in batches of similar length and about equal size in pieces."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > _PIECES_PER_BATCH:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw from `seed`, and leave the caller's random stream as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    log = transformers.utils.logging
    verbosity, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    if not os.isatty(2):
        log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if had_bars:
            log.enable_progress_bar()
