import random

import pytest

from relex.extraction.scores import STRICT, compare_all, scores
from relex.models.joint import _best_shift
from relex.text.documents import Document, Entity, Relation

ENTITIES = [Entity(0, 1, "X"), Entity(2, 3, "X")]


def documents(leads):
    """Each has one relation with this lead, or none if the lead is None."""
    relations = ([] if lead is None else [Relation(*ENTITIES, "r", lead)] for lead in leads)
    return [Document(at, "a b", ENTITIES, each) for at, each in enumerate(relations)]


@pytest.mark.parametrize("out_of_reach", [0, 10, 200])
@pytest.mark.parametrize("seed", range(3))
def test_the_threshold_gives_the_best_strict_f1_of_any(out_of_reach, seed):
    generator = random.Random(seed)
    is_gold = [True] * 20 + [False] * 100
    leads = [generator.gauss(2 if each else -4, 3) for each in is_gold] + [None] * out_of_reach
    gold = documents([1 if each else None for each in is_gold] + [1] * out_of_reach)

    def f1(shift):
        kept = documents([lead if lead is not None and lead > shift else None for lead in leads])
        return scores(compare_all(gold, kept, {}, False))[STRICT].f1

    best = max(f1(lead - 1e-9) for lead in leads if lead is not None)
    assert f1(_best_shift(compare_all(gold, documents(leads), {}, False))) == pytest.approx(best)
