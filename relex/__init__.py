"""Relation extractors for AllenNLP: from corpus files to a trained model.

Every Python process in the environment imports this file (see `relex.compat.hook`), so it
imports nothing until asked.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike

    from relex.predictor import RelationPredictor

__all__ = ["load"]


def load(
    run: "str | PathLike[str]",
    *,
    annotate: str | None = None,
    cuda_device: int = -1,
    overrides: str = "",
) -> "RelationPredictor":
    """Load a run folder or an archive, ready to `predict`.

    `annotate` names a spaCy pipeline that parses plain text for a model that needs tags or trees.
    """
    from relex.archives import load_run
    from relex.predictor import RelationPredictor

    archive = load_run(run, cuda_device=cuda_device, overrides=overrides)
    return RelationPredictor(archive.model, archive.validation_dataset_reader, annotate=annotate)
