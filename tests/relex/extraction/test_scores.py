"""The scores of documents, against a scorer that compares every two items."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relex.extraction import scores
from relex.extraction.scores import Comparison
from relex.text.documents import Document, Entity, Relation

TEXT = "Ann Lee of Acme met Bo in Rome. She left Acme."
ANN, ACME, BO, ROME = (
    Entity(0, 7, "P"),
    Entity(11, 15, "O"),
    Entity(20, 22, "P"),
    Entity(26, 30, "L"),
)
LATER = Entity(41, 45, "O")
ENTITIES = st.builds(
    lambda start, width, kind: Entity(start, start + width, kind),
    st.sampled_from([0, 4, 11, 32]),
    st.sampled_from([3, 7]),
    st.sampled_from("PO"),
)


@st.composite
def documents(draw):
    entities = draw(st.lists(ENTITIES, min_size=1, max_size=5))
    ends = st.sampled_from(entities)
    relations = st.builds(Relation, ends, ends, st.sampled_from(["owns", "weds"]), st.none())
    return Document("d", TEXT, entities, draw(st.lists(relations, max_size=6)))


def is_same(kind, one, other):
    if kind == "entity":
        return one == other
    orders = [(other.head, other.tail)] + [(other.tail, other.head)] * (other.label == "weds")
    size = 3 if kind == "strict" else 2
    return one.label == other.label and any(
        (one.head[:size], one.tail[:size]) == (head[:size], tail[:size]) for head, tail in orders
    )


def brute_force_f1(kind, pairs):
    hits = total = 0
    for pair in pairs:
        gold, found = [], []
        for document, distinct in zip(pair, (gold, found), strict=True):
            for item in document.entities if kind == "entity" else document.relations:
                if not any(is_same(kind, item, each) for each in distinct):
                    distinct.append(item)
        hits += sum(is_same(kind, one, other) for one in gold for other in found)
        total += len(gold) + len(found)
    return 200 * hits / total if total else 0


@given(st.lists(st.tuples(documents(), documents()), min_size=1, max_size=3))
def test_the_scores_are_a_brute_force_scorers_and_the_causes_add_up(pairs):
    compared = [Comparison(gold, found, {"weds": "weds"}) for gold, found in pairs]
    found = scores.scores(compared)
    for kind in scores.KINDS:
        assert found[kind].f1 == pytest.approx(brute_force_f1(kind, pairs))
    _, predicted, gold = scores.Counts.total(each.counts("strict") for each in compared)
    mistakes = sum(1 for each in compared for _ in each.mistakes())
    assert 100 * mistakes == pytest.approx((100 - found["strict"].f1) * (predicted + gold))


@pytest.mark.parametrize(
    ("entities", "relations", "causes"),
    [
        ([ANN, ACME], [(ANN, ACME, "works")], {}),
        ([ANN], [], {"entity_missed": 1}),
        ([ANN, ACME], [], {"relation_missed": 1}),
        ([Entity(0, 3, "P"), ACME], [(Entity(0, 3, "P"), ACME, "works")], {"entity_edges": 2}),
        ([Entity(0, 7, "O"), ACME], [(Entity(0, 7, "O"), ACME, "works")], {"entity_type": 2}),
        ([ANN, ACME], [(ANN, ACME, "owns")], {"relation_confused": 2}),
        ([ANN, ACME], [(ACME, ANN, "works")], {"relation_confused": 2}),
        ([ANN, ACME, ROME], [(ANN, ACME, "works"), (ANN, ROME, "lives")], {"relation_invented": 1}),
        # With the right edges, that relation would still be wrong.
        ([ANN, ACME, Entity(20, 21, "P")], [(ANN, ACME, "works"), (Entity(20, 21, "P"), ACME, "works")], {"relation_invented": 1}),
    ],
)  # fmt: skip
def test_each_mistake_has_its_cause(entities, relations, causes):
    gold = Document("d", TEXT, [ANN, ACME, BO, ROME], [Relation(ANN, ACME, "works")])
    found = Document("d", TEXT, entities, [Relation(*each) for each in relations])
    assert Counter(each.cause for each in Comparison(gold, found, {}).mistakes()) == causes


def test_a_relation_across_sentences_counts_as_gold():
    gold = Document("d", TEXT, [ANN, LATER], [Relation(ANN, LATER, "left")])
    compared = Comparison(gold, gold._replace(relations=[]), {})
    assert [each.cause for each in compared.mistakes()] == ["across_sentences"]
    assert compared.counts("strict") == (0, 0, 1)


def test_a_declared_inverse_is_the_same_relation_and_an_unknown_pair_is_not_judged():
    gold = Document(
        "d", TEXT, [ANN, BO, ROME], [Relation(ANN, BO, "boss"), Relation(ANN, ROME, None)]
    )
    found = [Relation(BO, ANN, "works"), Relation(ANN, BO, "boss"), Relation(ANN, ROME, "lives")]
    compared = Comparison(gold, gold._replace(relations=found), {"boss": "works", "works": "boss"})
    assert compared.counts("strict") == (1, 1, 1) and not list(compared.mistakes())


@pytest.mark.parametrize("reverse", ["weds", None])
@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_a_symmetric_pair_never_changes_a_score(reverse, order):
    relations = [Relation(ANN, BO, "weds"), Relation(BO, ANN, reverse), Relation(ANN, ROME, None)]
    gold = Document("d", TEXT, [ANN, BO, ROME], relations)

    def counts(kind, ends, label):
        found = gold._replace(relations=[Relation(*ends[::order], label)])
        return Comparison(gold, found, {"weds": "weds"}).counts(kind)

    assert counts("strict", (ANN, BO), "boss") == (0, 1, 1)
    assert counts("boundary", (ANN._replace(type="O"), BO), "weds") == (1, 1, 1)
    assert counts("strict", (ANN, ROME), "weds") == (0, 0, 1)


@pytest.mark.parametrize(
    ("gold_name", "found_name", "by_token", "by_character"),
    [
        ("Idaho.", "Idaho", 1, 0),
        ("Idaho.", "Idaho.", 1, 1),
        ("Ohio-based", "Ohio", 0, 0),
        ("Mich .", "Mich", 0, 0),
        ("Mich", "Mich .", 0, 0),
    ],
)
def test_among_tokens_only_the_punctuation_that_ends_one_is_forgiven(
    gold_name, found_name, by_token, by_character
):
    text = "Ann is Ohio-based , or in Mich . or Idaho."

    def document(name):
        ends = Entity(0, 3, "P"), Entity(text.index(name), text.index(name) + len(name), "L")
        return Document("d", text, ends, [Relation(*ends, "lives")])

    for came_as_tokens, hits in ((True, by_token), (False, by_character)):
        compared = Comparison(document(gold_name), document(found_name), {}, came_as_tokens)
        assert compared.counts("strict") == (hits, 1, 1)
        assert len(list(compared.mistakes())) == 2 - 2 * hits
