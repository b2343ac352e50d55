"""A seeded order of examples, of which any first part is a fair sample."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from relex.corpus import Example


def generator_for(example: Example, *purpose: object) -> Random:
    """Its numbers depend on this example and `purpose`, and on no other example."""
    return Random(repr((purpose, example.id, example.tokens, *example.head, *example.tail)))


def sampling_order(examples: Sequence[Example], seed: int, draw: int = 1) -> list[int]:
    """Rows, shuffled so that each label is spread evenly over the order."""
    generators = [generator_for(example, "order", seed, draw) for example in examples]
    rows_of: dict[str | None, list[int]] = defaultdict(list)
    for row in sorted(range(len(examples)), key=lambda row: generators[row].random()):
        rows_of[examples[row].label].append(row)
    places = {
        row: (rank + generators[row].random()) / len(rows)
        for rows in rows_of.values()
        for rank, row in enumerate(rows)
    }
    return sorted(places, key=places.__getitem__)
