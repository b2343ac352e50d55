"""These functions do from Python everything that `allennlp probe` does."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from probing.audit.output_folder import Output
from probing.options import Options, at_least, listed
from probing.report.explanation import as_html, as_text
from probing.report.page import notebook_view
from probing.report.terminal import terminal_text
from probing.results import ResultSet, files, questions
from probing.results.records import ExplanationRecord
from probing.sources.prefixes import SourceOptions
from probing.sources.proofs import check_source, few
from probing.sources.specifications import RESULTS, parse_sources
from probing.workflow import gate
from probing.workflow.defaults import with_analyses
from probing.workflow.explaining import explain_sentence
from probing.workflow.probed_corpus import GivenData, as_corpus
from probing.workflow.steps import run_sources, save
from relex.corpus import Corpus, Example
from relex.devices import using_device
from relex.errors import RelexError, located
from relex.files import PathLike
from relex.registry import import_users_module

if TYPE_CHECKING:
    from pandas import DataFrame


class Results(ResultSet):
    """This holds the records of results.json as attributes. Print it to see all findings."""

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Read the results from an output folder of any release, or from its results.json."""
        return cls.model_construct(**dict(files.read(Path(folder).expanduser())))

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write the results, their tables and the report."""
        save(self, _output(folder, force, is_study=self.failed_jobs is not None))

    def to_pandas(self) -> "DataFrame":
        """Return the rows of results.csv as a data frame."""
        import pandas

        frame = pandas.DataFrame(files.csv_rows(self), columns=list(files.COLUMNS))
        whole = dict.fromkeys(("seed", "layer", "n"), "Int64")
        return frame.astype(whole | dict.fromkeys(("value", "low", "high"), "float64"))

    def __str__(self) -> str:
        return terminal_text(self, verbose=True)

    __repr__ = __str__

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return notebook_view(self)


def run(
    sources: object,
    data: GivenData | None = None,
    *,
    output: PathLike | Output | None = None,
    force: bool = False,
    fail_if_worse: str | float | None = None,
    device: str | None = None,
    include_package: str | Sequence[str] = (),
    **options: Any,
) -> Results:
    """Score, probe and analyse `sources` on `data`.

    `data` is a prepared corpus, or its folder. A list of examples or records is a test set alone.

    `sources` maps names to sources; it may also be one source, or a list. A source is a `Model`,
    arrays by split, earlier `Results`, or text as for `allennlp probe`. Each of that command's
    flags is a keyword, as in `max_examples=500`. Without `output`, only the cache is written.

    An option of a source, such as `markers`, may be a mapping from the names of sources to their
    own values, in which "*" stands for all the others.

    With `fail_if_worse`, it raises `probing.WorseThanFirst` after it has written the results.
    """
    for module in listed(include_package, str, "include_package"):
        import_users_module(module)
    given = Options.read(options)
    specs = parse_sources(sources)
    points = None if fail_if_worse is None else gate.tolerated_points(fail_if_worse)
    # Earlier results may hold several models, and bring their own analyses.
    if points is not None and not any(spec.is_results for spec in specs):
        gate.check_can_compare(len(specs), with_analyses(given).analyses)
    with using_device(device):
        corpus = None if data is None else as_corpus(data)
        found = run_sources(
            specs, corpus, given, _output(output, force), keeps_order=points is not None
        )
    results = Results.model_construct(**dict(found))
    if points is not None and not given.dry_run:
        gate.fail_if_worse(results, points)
    return results


def check(
    source: object,
    data: PathLike | Corpus,
    *,
    plain: Callable[[Example], Any] | None = None,
    device: str | None = None,
    **options: Any,
) -> None:
    """Check a source on a few test examples, and raise a `ValueError` if it is inconsistent.

    Each result must be the same alone and in a batch, and `head(encode(x))` must equal
    `predict(x)`. `plain` is your own usual call, from one example to what `predict` (or else
    `encode`) gives for it. Hugging Face sources are compared with the library's own call. `options`
    are those of `run`.
    """
    corpus = data if isinstance(data, Corpus) else Corpus.load(data)
    test = corpus.splits["test"]
    with using_device(device):
        for spec in parse_sources(source):
            if spec.is_results:
                raise RelexError("check needs a model, not earlier results.")
            opened = spec.open(SourceOptions.of(Options.read(options), spec.name, corpus))
            with located(spec.name):
                check_source(opened, [test[row] for row in few(test)], plain)


class Explanation(ExplanationRecord):
    """This holds the answer, the words' `effects` and the train `neighbours` as attributes."""

    def __str__(self) -> str:
        return as_text(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return as_html(self)


def explain(
    source: object,
    sentence: str | Mapping[str, Any] | Example,
    data: PathLike | Corpus | None = None,
    *,
    neighbours: str | int = 5,
    output: PathLike | None = None,
    device: str | None = None,
    include_package: str | Sequence[str] = (),
    **options: Any,
) -> Explanation:
    """Return a sentence's answer, the words that affect it most, and the nearest train examples.

    A word's effect is measured by removing it. `sentence` has `<e1>` and `<e2>` marks, or is an
    example's id, an `Example`, or a record as for `allennlp predict`. `options` are those of `run`
    for a source. With `output`, the questions that a file of answers lacks are added there. Print
    the result, or show it in a notebook.
    """
    for module in listed(include_package, str, "include_package"):
        import_users_module(module)
    spec, *others = parse_sources(source)
    if others or spec.is_results:
        raise RelexError("explain needs exactly one model, and cannot use earlier results.")
    given, count = Options.read(options), at_least(0, neighbours, "neighbours")
    given.check_source_names([spec.name])
    with using_device(device):
        found = explain_sentence(spec, sentence, data, given, count)
    if (folder := _output(output, force=False)) and found.questions:
        folder.check_questions()
        questions.add(found.questions, folder.folder)
    return Explanation.model_construct(**dict(found))


def merge(
    results: Sequence[PathLike | Results] | Mapping[str, PathLike | Results],
    *,
    output: PathLike | None = None,
    force: bool = False,
) -> Results:
    """Join results on one corpus, and add the paired differences. No model is loaded."""

    def as_source(each: PathLike | Results) -> object:
        return each if isinstance(each, ResultSet) else f"{RESULTS}:{each}"

    sources: object
    if isinstance(results, Mapping):
        sources = {name: as_source(each) for name, each in results.items()}
    elif isinstance(results, str | os.PathLike | ResultSet):
        sources = as_source(results)
    else:
        sources = [as_source(each) for each in results]
    return run(sources, output=output, force=force)


def _output(folder: PathLike | Output | None, force: bool, is_study: bool = False) -> Output | None:
    if isinstance(folder, Output):  # a study's job gives its own
        return folder
    return None if folder is None else Output(Path(folder).expanduser(), is_study, force)
