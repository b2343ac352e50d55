"""From raw text to triples with one model, and the scores of that."""

import json
from collections import Counter
from dataclasses import replace

import pytest
import spacy

import probing
import relex as library
from probing.study.jobs import input_hasher
from relex.corpus import Corpus
from relex.errors import RelexError
from relex.models.marker_view import as_marker_model
from relex.text.documents import Document, Entity, Relation
from tests.helpers import allennlp, relex, values, write_joint_config, write_lines

SCORES = {"tasks": "none", "analyses": "documents"}


@pytest.fixture(scope="module")
def gold(raw):
    return Corpus.load(raw).documents["test"]


def strict_f1(source, raw, **options):
    return values(probing.run({"m": source}, raw, **SCORES, **options))[
        "m", "documents", "strict_f1"
    ]


def test_the_report_has_the_figure_of_what_extract_writes(joint_run, raw, gold, tmp_path):
    texts = write_lines(tmp_path / "texts.jsonl", [{"id": e.id, "text": e.text} for e in gold])
    relex("extract", joint_run, texts, "--format", "documents", "-o", tmp_path / "found.jsonl")
    relex("extract", joint_run, texts, "-o", tmp_path / "triples.jsonl")
    sources = {"own": str(joint_run), "file": f"documents:{tmp_path}/found.jsonl"}
    results = probing.run(
        sources, raw, tasks="none", analyses="documents,errors", output=tmp_path / "out"
    )
    found = values(results)
    triples = list(map(json.loads, (tmp_path / "triples.jsonl").read_text().splitlines()))
    written = {
        (t["document"], t["label"], *(tuple(t[r].values())[1:] for r in ("head", "tail")))
        for t in triples
    }
    right = {(d.id, r.label, r.head, r.tail) for d in gold for r in d.relations}
    expected = 200 * len(written & right) / (len(written) + len(right))
    assert 10 < expected < 100 and found["own", "documents", "entity_f1"] > 50
    assert (
        found["own", "documents", "strict_f1"]
        == found["file", "documents", "strict_f1"]
        == pytest.approx(expected)
    )
    assert found["file", "documents", "strict_f1_difference"] == 0
    lost = [v for (s, _, metric), v in found.items() if s == "own" and "strict_f1_lost/" in metric]
    assert len(lost) == 7 and sum(lost) == pytest.approx(100 - expected)

    told = " ".join(str(results).split())
    assert told.index("Its strict F1 on test") < told.index(
        "With the entities given, its F1 on test"
    )
    page = (tmp_path / "out/report.html").read_text()
    counts = results.tables["documents", "own", None]
    assert page.count('class="counted"') == 2 * counts.iloc[:, -7:].to_numpy().sum()

    in_python = library.load(joint_run).extract([each.text for each in gold])
    ends = [(t["label"], t["head"], t["tail"]) for t in triples]
    assert [(t["label"], t["head"], t["tail"]) for each in in_python for t in each] == ends
    nlp = spacy.blank("en")
    nlp.add_pipe("relex", config={"source": str(joint_run)})
    docs = nlp.pipe(each.text for each in gold)
    assert [(t["label"], t["head"], t["tail"]) for doc in docs for t in doc._.relations] == ends


def test_training_reports_the_dev_score_that_the_kept_model_gets(joint_run, raw, tmp_path):
    allennlp(
        "evaluate",
        joint_run / "model.tar.gz",
        raw / "dev.json",
        "--output-file",
        tmp_path / "dev.json",
    )
    again, trained = (
        json.loads(p.read_text()) for p in (tmp_path / "dev.json", joint_run / "metrics.json")
    )
    assert again["strict_f1"] == pytest.approx(trained["best_validation_strict_f1"])
    corpus = Corpus.load(raw)
    on_dev = Corpus(
        corpus.info,
        corpus.splits | {"test": corpus.splits["dev"]},
        {"test": corpus.documents["dev"]},
    )
    assert strict_f1(str(joint_run), on_dev) == pytest.approx(again["strict_f1"])


def test_a_sentence_beyond_the_transformers_input_is_read_to_its_end(joint_run, gold):
    model = library.load(joint_run)
    sentence = next(each.text for each in gold if model.extract(each.text))
    finder = as_marker_model(model._model).finder
    (entities,) = finder.in_documents(
        [" , ".join([sentence.rstrip(" .")] * 40)], splits_sentences=True
    )
    assert max(each.end for each in entities) > 35 * len(sentence)
    assert model.extract("") == [] and model.extract([" ", "?"]) == [[], []]


def test_python_reads_and_checks_given_entities_as_the_command_does(joint_run, gold):
    model = library.load(joint_run)
    document = next(each for each in gold if model.extract(each.text))
    as_dicts = {"text": document.text, "entities": [e._asdict() for e in document.entities]}
    as_tuples = {"Text": document.text, "Entities": list(map(tuple, document.entities))}
    assert model.extract(as_tuples) == model.extract(as_dicts) != []
    assert model.extract(as_dicts | {"id": (1, 2), 0: 0})[0]["document"] == (1, 2)
    inclusive = [each | {"end": each["end"] - 1} for each in as_dicts["entities"]]
    with pytest.raises(RelexError, match="exclusive ends"):
        model.extract(as_dicts | {"entities": inclusive})
    with pytest.raises(RelexError, match="surrogate"):
        model.extract("Ann \ud83d met Bo.")


def test_a_model_without_entities_says_how_to_get_them(cnn_run, raw, corpus, tmp_path, pretrained):
    with pytest.raises(RelexError, match="entities=true"):
        library.load(cnn_run).extract("Ann met Bo.")
    results = probing.run(cnn_run, raw, **SCORES)
    assert "--entities" in results.sources["run"].skipped["documents"]
    assert "documents" not in probing.run(cnn_run, corpus, **SCORES).settings.analyses
    with pytest.raises(SystemExit, match=r"no gold documents\. Prepare it again"):
        allennlp(
            "train",
            write_joint_config(tmp_path / "c.jsonnet", "data/tiny", 1),
            "-s",
            tmp_path / "run",
        )


def test_a_borrowed_tagger_is_scored_with_its_types_mapped(raw, gold, tmp_path):
    nlp = spacy.blank("en")
    names = {
        (d.text[e.start : e.end], e.type) for d in gold for e in d.entities if e.type != "DATE"
    }
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": f"X{kind}", "pattern": name} for name, kind in names]
    )
    nlp.to_disk(tmp_path / "tagger")
    model = probing.Model(predict=lambda batch: ["no_relation"] * len(batch))
    types = {f"X{kind}": kind for _, kind in names}
    results = probing.run(
        {"m": model}, raw, tasks="none", analyses="none", entities=tmp_path / "tagger", types=types
    )
    found = values(results)
    with_a_date = [r for d in gold for r in d.relations if "DATE" in (r.head.type, r.tail.type)]
    share = 100 * len(with_a_date) / sum(len(d.relations) for d in gold)
    assert (
        found["m", "documents", "strict_f1"] == 0
        and 60 < found["m", "documents", "entity_f1"] < 100
    )
    assert found["m", "documents", "strict_f1_lost/entity_missed"] == pytest.approx(share, abs=3)
    assert "With the entities of" in str(results)


def in_tokens(document):
    """Return the tokens, and the entities and relations with inclusive token offsets."""

    def span(entity):
        return [
            len(document.text[: entity.start].split()),
            len(document.text[: entity.end].split()) - 1,
        ]

    entities = [[*span(e), e.type] for e in document.entities]
    return (
        document.text.split(),
        entities,
        [[*span(r.head), *span(r.tail), r.label] for r in document.relations],
    )


def as_spert(documents):
    for each in documents:
        tokens, entities, _ = in_tokens(each)
        links = [
            {"type": r["label"], "head": r["head"], "tail": r["tail"]}
            for r in each.to_record()["relations"]
        ]
        entities = [
            {"type": kind, "start": start, "end": last + 1} for start, last, kind in entities
        ]
        yield {"tokens": tokens, "entities": entities, "relations": links}


def as_dygie(documents, scores=()):
    record, offset = (
        {
            "doc_key": "all",
            "sentences": [],
            "ner": [],
            "relations": [],
            "predicted_ner": [],
            "predicted_relations": [],
        },
        0,
    )
    for tokens, entities, relations in map(in_tokens, documents):
        record["sentences"].append(tokens)
        for key, rows in (("predicted_ner", entities), ("predicted_relations", relations)):
            record[key].append(
                [[*(at + offset for at in row[:-1]), row[-1].upper(), *scores] for row in rows]
            )
        offset += len(tokens)
    return [record]


@pytest.mark.parametrize(
    "write",
    [
        as_spert,
        as_dygie,
        lambda each: as_dygie(each, (7.5, 0.9)),
        lambda each: map(Document.to_record, each[::-1]),
    ],
)
def test_other_systems_files_get_their_true_score(write, raw, gold, tmp_path):
    halved = [each._replace(relations=each.relations[: at % 2]) for at, each in enumerate(gold)]
    kept, every = (sum(len(each.relations) for each in part) for part in (halved, gold))
    file = write_lines(tmp_path / "found.json", list(write(halved)))
    assert strict_f1(f"documents:{file}", raw) == pytest.approx(200 * kept / (kept + every))
    write_lines(file, list(write(halved[1:])))
    with pytest.raises(RelexError, match="lacks the text of 1 of the"):
        strict_f1(f"documents:{file}", raw)


def test_a_file_with_other_offsets_or_names_is_refused_and_not_scored(raw, gold, tmp_path):
    def score(change_entity=lambda entity, text: entity, renamed=None):
        records = [each.to_record() for each in gold]
        for each in records:
            each["entities"] = [change_entity(e, each["text"]) for e in each["entities"]]
            for relation in each["relations"]:
                relation["label"] = (
                    "OTHER_NAME" if relation["label"] == renamed else relation["label"]
                )
        return strict_f1(f"documents:{write_lines(tmp_path / 'found.jsonl', records)}", raw)

    def inclusive(entity, text):
        return entity | {"end": entity["end"] - 1}

    def inclusive_and_named(entity, text):
        return inclusive(entity, text) | {"text": text[entity["start"] : entity["end"]]}

    for change, message in ((inclusive, "cut a word"), (inclusive_and_named, "lies at")):
        with pytest.raises(RelexError, match=message):
            score(change)
    ((label, _),) = Counter(r.label for each in gold for r in each.relations).most_common(1)
    with pytest.raises(RelexError, match=f"OTHER_NAME.*never gives.*{label}"):
        score(renamed=label)


def test_a_rare_label_under_another_name_is_refused_and_an_invented_one_is_scored(tmp_path):
    ends = [Entity(0, 3, "P"), Entity(8, 10, "P")]
    met, wed, saw, married = (Relation(*ends, each) for each in ("met", "wed", "saw", "married"))

    def written(name, relations):
        records = (
            Document(str(at), f"Ann met Bo in {at} .", ends, each).to_record()
            for at, each in enumerate(relations)
        )
        return write_lines(tmp_path / name, records)

    def score(relations):
        return strict_f1(f"documents:{written('found.jsonl', relations)}", tmp_path / "mine")

    gold = written("test.jsonl", [[met]] * 77 + [[wed]] * 3)
    flags = ("--test-only", "--negative-label", "none", "--inverses", "wed=wed_by")
    relex("prepare", "mine", "--from", gold, *flags, "-o", tmp_path / "mine")
    with pytest.raises(RelexError, match=r"married.*never gives.*wed"):
        score([[met]] * 77 + [[married]] * 3)
    assert score([[saw]] * 2 + [[met]] * 78) == pytest.approx(100 * 75 / 80)
    assert score([[met]] * 72 + [[saw]] * 7 + [[met]]) == pytest.approx(100 * 72 / 80)
    both_ways = [saw, Relation(*ends[::-1], "saw")]
    assert score([[met]] * 79 + [both_ways]) == pytest.approx(200 * 77 / 161)
    assert score([[met]] * 77 + [[Relation(*ends[::-1], "wed_by")]] * 3) == 100


def test_a_sentence_is_not_taken_for_the_end_of_a_longer_one(tmp_path):
    ends = [Entity(0, 3, "P"), Entity(8, 10, "P")]
    short = Document("short", "Ann met Bo .", ends, [Relation(*ends, "met")])
    longer = Document("long", "He said", []).followed_by(short, " ")._replace(relations=[])
    whole = write_lines(tmp_path / "test.jsonl", [longer.followed_by(short, " ").to_record()])
    relex("prepare", "mine", "--from", whole, "-o", tmp_path / "data")
    file = write_lines(tmp_path / "found.jsonl", [short.to_record(), longer.to_record()])
    assert strict_f1(f"documents:{file}", tmp_path / "data") == 100


def test_the_gate_uses_strict_f1(raw, gold, tmp_path):
    worse = [each._replace(relations=[]) for each in gold]
    files = {
        name: f"documents:{write_lines(tmp_path / name, [each.to_record() for each in part])}"
        for name, part in (("good", gold), ("worse", worse))
    }
    with pytest.raises(probing.WorseThanFirst, match="worse, in strict F1: -100"):
        probing.run(files, raw, tasks="none", fail_if_worse=5)


def test_a_study_gives_the_mean_and_spread_of_strict_f1(raw, pretrained, tmp_path):
    config = write_joint_config(tmp_path / "joint.jsonnet", raw, 3)
    allennlp(
        "study",
        config,
        "--seeds",
        2,
        "--tasks",
        "none",
        "--analyses",
        "documents",
        "-o",
        tmp_path / "out",
    )
    results = probing.Results.load(tmp_path / "out")
    by_seed = {row.seed: row.value for row in results.rows if row.metric == "strict_f1"}
    assert by_seed[1] != by_seed[2] and by_seed[None] == pytest.approx(
        (by_seed[1] + by_seed[2]) / 2
    )
    assert "strict_f1_sd" in results.metrics and results.sentences.mistakes["joint"]


def test_other_texts_in_a_file_and_types_that_the_corpus_lacks_change_nothing(raw, gold, tmp_path):
    stranger = Document("x", gold[0].text[:12], [])
    file = write_lines(tmp_path / "found.json", [each.to_record() for each in (stranger, *gold)])
    bare = [each.with_entities_changed(lambda e: e._replace(type=None)) for each in gold]
    untyped = replace(Corpus.load(raw), documents={"test": bare})
    assert strict_f1(f"documents:{file}", untyped) == 100


def test_a_pair_that_is_too_far_apart_does_not_end_a_training(raw, pretrained, tmp_path, caplog):
    corpus = Corpus.load(raw)
    for part in corpus.documents.values():
        first, second = (each._replace(text=each.text.rstrip(" .")) for each in part[:2])
        part.append(first.followed_by(second, " , and" * 80 + " "))
        both = first.followed_by(second, "\n\n")
        across = Relation(both.entities[0], both.entities[-1], "founded")
        part.append(both._replace(relations=[across]))
    corpus.save(tmp_path / "far")
    allennlp(
        "train",
        write_joint_config(tmp_path / "c.jsonnet", tmp_path / "far", 2),
        "-s",
        tmp_path / "run",
    )
    log = (tmp_path / "run/out.log").read_text()
    assert "pairs of train are too far apart" in log and "its arguments span" in log
    assert "1 relations of train lie across sentences" in log


def test_strict_f1_chooses_the_epoch_and_entity_f1_breaks_a_tie(joint_run):
    epochs = [json.loads(path.read_text()) for path in joint_run.glob("metrics_epoch_*.json")]

    def ranks(epoch):
        return epoch["validation_strict_f1"], epoch["validation_entity_f1"]

    by_metric = sorted(epochs, key=lambda each: each["validation_strict_then_entity_f1"])
    assert list(map(ranks, by_metric)) == sorted(map(ranks, epochs))
    kept = json.loads((joint_run / "metrics.json").read_text())
    assert (kept["best_validation_strict_f1"], kept["best_validation_entity_f1"]) == ranks(
        by_metric[-1]
    )


def test_other_gold_documents_with_the_same_pairs_are_another_corpus(raw, gold, tmp_path):
    corpus, folder = Corpus.load(raw), tmp_path / "data"
    file = write_lines(tmp_path / "found.json", [each.to_record() for each in gold])
    config = {"model": {"type": "relex_joint"}} | {
        f"{key}_data_path": folder / f"{split}.json"
        for key, split in (("train", "train"), ("validation", "dev"))
    }
    fewer = [gold[0]._replace(entities=[], relations=[]), *gold[1:]]
    results, hashes = [], []
    for name, test in (("before", gold), ("after", fewer)):
        replace(corpus, documents=corpus.documents | {"test": test}).save(folder)
        results.append(probing.run({name: f"documents:{file}"}, folder, **SCORES))
        hashes.append(input_hasher()(config))
    assert hashes[0] != hashes[1]
    with pytest.raises(RelexError, match="different gold documents"):
        probing.merge(results)
