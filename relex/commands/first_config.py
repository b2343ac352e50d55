"""Writes a first config for a prepared corpus, and names the commands that come next."""

import json
import shlex
from pathlib import Path

from relex.commands.init import copy_configs
from relex.corpus import Corpus
from relex.files import write_text
from relex.text.candidates import are_worth_packing

_CONFIGS = Path("configs")
# It is small enough for a laptop's CPU.
_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_TEMPLATE = """\
// A first model for this corpus. The encoder is for English. Any BERT, RoBERTa or XLM-R can take
// its place. A larger one, such as 'google-bert/bert-base-cased', is slower but usually better.
local relex = import 'lib/relex.libsonnet';

relex.experiment(
  corpus=relex.corpus({name}, folder={folder}),
  embedding=relex.embeddings.markers('{encoder}'{packed}),
  encoder=relex.encoders.markers(),
{entities})
"""


def next_steps(corpus: Corpus, folder: Path) -> str:
    """Write the config unless it exists, and return what to tell the user."""
    name = folder.resolve().name
    probes = f"probes/{name}"
    if corpus.is_test_only:
        probe = ["relex", "probe", "answers:predictions.txt", "--data", str(folder), "-o", probes]
        return f"To audit a file of a model's predictions:\n  {shlex.join(probe)}"
    config, run = _CONFIGS / f"{name}.jsonnet", f"runs/{name}"
    if config.exists():
        heading = f"Next, with your {config}:"
    else:
        try:
            if not (_CONFIGS / "lib").exists():
                copy_configs(_CONFIGS, "lib/*sonnet")
            write_text(config, _config_for(corpus, folder))
        except OSError as error:
            return f"The corpus is ready, but no config could be written in {_CONFIGS}: {error}."
        heading = f"Wrote {config}. Next:"
    train = shlex.join(["allennlp", "train", str(config), "-s", run])
    return f"{heading}\n  {train}\n  {shlex.join(['allennlp', 'probe', run, '-o', probes])}"


def _config_for(corpus: Corpus, folder: Path) -> str:
    train = corpus.splits["train"]
    has_negatives = any(each.label == corpus.info.negative_label for each in train)
    finds_entities = has_negatives and {"train", "dev"} <= corpus.documents.keys()
    has_many_pairs = are_worth_packing([each.tokens for each in train])
    return _TEMPLATE.format(
        name=json.dumps(corpus.info.name, ensure_ascii=False),
        folder=json.dumps(folder.as_posix(), ensure_ascii=False),
        encoder=_ENCODER,
        packed=", packed=true" * (has_many_pairs and not finds_entities),
        entities="  entities=true,\n" * finds_entities,
    )
