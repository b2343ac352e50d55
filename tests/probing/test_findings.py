import probing
from relex.corpus import Corpus, CorpusInfo
from tests.helpers import example, said, word_model


def lookup(counts):
    """`counts` maps a label to its size, and to how many of those the model finds."""
    test = [
        example(f"{label if at < hits else 'NA'} met b{at}", (0, 1), (2, 3), label=label)
        for label, (size, hits) in counts.items()
        for at in range(size)
    ]
    corpus = Corpus(
        CorpusInfo(name="c", negative_label="NA"), {"train": [], "dev": [], "test": test}
    )
    return probing.Model(predict=lambda examples: [e.words[0] for e in examples]), corpus


def test_the_weakest_relation_is_the_one_most_surely_missed():
    counts = {"NA": (20, 20), "rare": (2, 0), "few": (7, 0), "many": (100, 60)}
    model, corpus = lookup(counts)
    results = probing.run({"m": model}, corpus, analyses="errors")
    assert "Its weakest relation is few: it finds 0 of its 7" in said(results)
    model, corpus = lookup(counts | {"many": (100, 10)})
    results = probing.run({"m": model}, corpus, analyses="errors")
    assert "Its weakest relation is many" in said(results)
    results.sources["m"].seeds = [1, 2]
    assert "examples, under seed 1." in said(results)


def test_a_test_set_in_one_order_excuses_the_other():
    model, corpus = lookup({"NA": (5, 5), "r(e1,e2)": (9, 9), "r(e2,e1)": (9, 9)})
    results = probing.run({"m": model}, corpus, analyses="edits", edits="Direction")
    assert "(the corpus has the arguments in one order only" in said(results)


def test_overlap_is_not_claimed_for_training_data_that_is_not_known(corpus, cnn_run):
    options = {"tasks": "none", "analyses": "shortcuts"}
    unknown, known = (
        " ".join(str(probing.run({"m": source}, corpus, **options)).split())
        for source in (word_model(corpus), cnn_run)
    )
    assert "is not known. This corpus's train split holds" in unknown
    assert "Its train split holds" in known
