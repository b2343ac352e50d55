"""The steps of `relex export`. The folder appears only once it has passed its check."""

import json
import os
from dataclasses import replace
from pathlib import Path

from relex.corpus import Corpus
from relex.corpus.prepared import corpus_hash
from relex.errors import RelexError, located
from relex.export import model_card
from relex.export.folder import is_export
from relex.export.self_check import check_folder
from relex.export.writing import portable_code, write_folder
from relex.files import atomic_path, is_within
from relex.models.loading import load_run, stored_facts, training_corpus
from relex.models.marker_view import as_marker_model, why_no_marker_model
from relex.models.predictor import RelationPredictor
from relex.progress import say

_OTHER_FILES = {
    "README.md",
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
}


def export(run: Path, folder: Path, data: Path | None, force: bool) -> list[model_card.Measured]:
    """Write the folder, and return the scores that its card states."""
    _check_destination(folder, run, force)
    embedders = stored_facts(run)[0]["model"].get("embedder", {}).get("token_embedders", {})
    # The folder computes in float32, so it is compared with the run in float32 too.
    exact = {
        f"model.embedder.token_embedders.{n}.bfloat16": False
        for n, e in embedders.items()
        if e.get("bfloat16")
    }
    archive = load_run(run, overrides=json.dumps(exact) if exact else "")
    model, reader = archive.model, archive.validation_dataset_reader
    if reason := why_no_marker_model(model, reader):
        raise RelexError(f"{run} cannot be exported, since {reason}.")
    data = data or training_corpus(str(run))
    if corpus_hash(data) != model.vocab.corpus.hash:
        raise RelexError(
            f"{data} is not the corpus that {run} was trained on, which the check and the card "
            "need. Give that one with --data."
        )
    corpus = Corpus.load(data)
    # An older archive lacks some of these rules.
    model.vocab.facts["pairing"] = corpus.info.pairing(corpus.splits["train"])._asdict()
    view = as_marker_model(model)
    with atomic_path(folder) as draft, located(run):
        pairing = view.settings.pairing | {"annotator": None}  # which may be a path
        write_folder(model, replace(view.settings, pairing=pairing), draft)
        say("Comparing the folder with the run on dev, in a process without relex.")
        dev = corpus.splits["dev"], corpus.documents.get("dev", [])
        check_folder(draft, RelationPredictor(model, reader), view, *dev)
        say("Scoring it on test, for its card.")
        measured = list(model_card.measure(view, corpus))
        (base,) = (each["model_name"] for each in embedders.values())
        is_local = os.path.exists(base) or not any(
            k.endswith(".revision") and v for k, v in model.vocab.facts.items()
        )
        name, title = folder.resolve().name, corpus.info.title
        text = model_card.card(name, view, None if is_local else base, title, measured)
        (draft / "README.md").write_text(text, encoding="utf-8")
    return measured


def _check_destination(folder: Path, run: Path, force: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not is_export(folder) or is_within(run, folder):
        raise RelexError(
            f"{folder} holds other files than an export. Choose another folder with -o."
        )
    ours = {*_OTHER_FILES, *portable_code(), "__pycache__", ".DS_Store"}
    if others := sorted({path.name for path in folder.iterdir()} - ours):
        raise RelexError(
            f"{folder} also holds {others[0]}, which would be lost. Choose another -o."
        )
    if not force:
        raise RelexError(f"{folder} holds an export already. Add --force to replace it.")
