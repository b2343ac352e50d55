"""Small builders that the tests share."""

import csv
import functools
import importlib
import json
import logging
import sys
from pathlib import Path

from relex.commands.main import main as relex_main
from relex.corpus import Example, Span, Tree
from relex.text.markers import TAGS, read_marked

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
QUICK = "epochs: 3, embedding_dropout: 0, optimizer: {type: 'adam', lr: 0.03}"


def split_tagged(text):
    """Return the tokens, the head and the tail of a sentence with <e1> and <e2> tags."""
    return read_marked(text, TAGS)[:3]


def relex(*arguments):
    relex_main(list(map(str, arguments)))


@functools.cache
def _walk_packages_once():
    """Each command imports every module of AllenNLP, which is slow even when they are loaded."""
    from allennlp.common import plugins

    plugins.import_plugins()
    plugins.import_module_and_submodules = lambda name, exclude=None: importlib.import_module(name)


def allennlp(*arguments):
    """The real command, in this process, since a new one takes many seconds to start."""
    from allennlp.commands import main

    _walk_packages_once()
    root = logging.getLogger()
    saved = sys.argv, sys.excepthook, root.handlers[:], root.level
    sys.argv = ["allennlp", *map(str, arguments)]
    try:
        main("allennlp")
    finally:
        sys.argv, sys.excepthook, root.handlers[:], root.level = saved


def run_job_here(job, threads):
    """In place of `launch.run_job`, since a new process for each job is slow to start."""
    from probing.study.one_job import work
    from relex.models import training

    work(job, training.train)


def write_config(path, embedding, encoder, extra="", corpus="data/tiny", settings="epochs: 1"):
    offsets = "" if "packed=true" in embedding or "offset_dim" in settings else "offset_dim: 4, "
    path.write_text(
        f"local relex = import '{ROOT}/configs/lib/relex.libsonnet';\n"
        f"relex.experiment(corpus=relex.corpus('tiny', recipe='semeval', folder='{corpus}'), "
        f"embedding=relex.embeddings.{embedding}, encoder=relex.encoders.{encoder}, "
        f"settings={{{offsets}{settings}}}, {extra})"
    )
    return path


def write_joint_config(path, folder, epochs, encoder="bert", lr=0.01):
    path.write_text(
        f"local relex = import '{ROOT}/configs/lib/relex.libsonnet';\n"
        f"relex.experiment(relex.corpus('raw', folder='{folder}'), "
        f"relex.embeddings.markers('{encoder}'), relex.encoders.markers(), entities=true, "
        f"settings={{epochs: {epochs}, min_batches: 1, patience: null, "
        f"optimizer: {{type: 'adam', lr: {lr}}}}})"
    )
    return path


def train(folder, embedding="learned(16)", encoder="cnn(filters=8)", extra="", **options):
    folder.mkdir(parents=True, exist_ok=True)
    config = write_config(folder / "config.jsonnet", embedding, encoder, extra, **options)
    allennlp("train", config, "-s", folder / "run")
    return folder / "run"


def example(text, head=(0, 1), tail=(1, 2), parse=None, tags=None, **fields):
    """`parse` is "governor/label" for each token, with governors from 1."""
    tree = None
    if parse:
        governors, labels = zip(*(item.split("/") for item in parse.split()), strict=True)
        tree = Tree(tuple(int(each) - 1 for each in governors), labels)
    return Example(
        tokens=tuple(text.split() if isinstance(text, str) else text),
        head=Span(*head),
        tail=Span(*tail),
        tree=tree,
        pos_tags=tags and tuple(tags.split()),
        **{"id": "x1", **fields},
    )


def random_governors(generator, size, roots=1):
    """Counted from 0, with -1 for a root."""
    order = generator.sample(range(size), size)
    governors = [-1] * size
    for place, token in enumerate(order[roots:], start=roots):
        governors[token] = generator.choice(order[:place])
    return governors


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_results(folder):
    return json.loads((folder / "results.json").read_text())


def values(results):
    return {(row.source, row.task, row.metric): row.value for row in results.headline_rows()}


def word_model(corpus, features=None, strength=10.0):
    """A scikit-learn classifier of counted features, as a `probing.Model`."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    import probing

    train = corpus.splits["train"]
    counter = CountVectorizer(analyzer=features or (lambda e: e.words)).fit(train)
    classifier = LogisticRegression(C=strength, max_iter=1000)
    classifier.fit(counter.transform(train), [each.label for each in train])
    return probing.Model(
        predict=lambda examples: classifier.predict_proba(counter.transform(examples)),
        encode=lambda examples: counter.transform(examples).toarray(),
        head=classifier.predict_proba,
        labels=classifier.classes_,
    )


def said(results, *headings, source="m"):
    """What the narrator says under those headings, or under any."""
    from probing.report.narrator import story
    from probing.report.view import View

    sections = story(View(results), source)
    chosen = [each for each in sections if each.heading in headings or not headings]
    return " ".join(statement.text for each in chosen for statement in each.statements)
