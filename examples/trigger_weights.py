"""A data loader that gives more weight to the train sentences which contradict a trigger.

A word is taken for a possible trigger if most train sentences with it have one label. A sentence
with that word and another label is then met `weight` times in each epoch. docs/results.md has what
this did.

allennlp train configs/fewrel_cnn_glove_trigger_weights.jsonnet -s runs/weights \
    --include-package examples.trigger_weights
"""

from collections import Counter, defaultdict

from allennlp.data import DataLoader, DatasetReader

from relex.data.batches import Batches

FEWEST_SENTENCES = 5


def cues(example):
    """Its words outside the arguments, each with whether it lies between them."""
    arguments = {*example.head.indices, *example.tail.indices}
    words = enumerate(example.words)
    return {(word.casefold(), at in example.between) for at, word in words if at not in arguments}


def triggers(examples, negative_label):
    """cue -> the relation that it usually goes with"""
    labels = defaultdict(Counter)
    for example in examples:
        for cue in cues(example):
            labels[cue][example.label] += 1
    found = {}
    for cue, counts in labels.items():
        label, count = counts.most_common(1)[0]
        if label != negative_label and count >= FEWEST_SENTENCES and count > counts.total() / 2:
            found[cue] = label
    return found


@DataLoader.register("trigger_weights")
class TriggerWeights(Batches):
    def __init__(
        self,
        reader: DatasetReader,
        data_path: str,
        batch_size: int,
        shuffle: bool = True,
        min_batches: int = 1,
        weight: int = 2,
    ):
        instances = list(reader.read(data_path))
        examples = [instance["gold"].example for instance in instances]
        usual = triggers(examples, instances[0]["gold"].corpus.negative_label)
        contradicting = [
            instance
            for instance, example in zip(instances, examples, strict=True)
            if any(usual.get(cue, example.label) != example.label for cue in cues(example))
        ]
        super().__init__(instances + contradicting * (weight - 1), batch_size, shuffle, min_batches)
