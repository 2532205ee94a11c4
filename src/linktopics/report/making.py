"""A report of any fitted model."""

from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.model.fitted import KIND, FittedModel
from linktopics.model.public import checked_fields, public_view
from linktopics.model.word_model import SIZE_NAMES, FittedWords
from linktopics.model.word_model_file import words_from_tree
from linktopics.report.link_report import link_report
from linktopics.report.note_data import NoteData
from linktopics.report.page import Report
from linktopics.report.word_report import word_report
from linktopics.storage.container import checked_contents, read_model


def make_report(
    model: Any,
    *,
    title: str | None = None,
    suggest_for: int | None = None,
    base_url: str | None = None,
    folder: str | PathLike[str] | None = None,
    fields: str | Iterable[str] = (),
    include_private: bool = False,
) -> Report:
    """One offline page on a fitted model.

    Parameters
    ----------
    model : LinkTopicModel, LPMRFMixture or LPMRFTopicModel
    title : str, optional
        The page's heading.
    suggest_for : int, optional
        How many documents get suggested links, the most linked first. By default that is all of
        up to 10,000, and 2,000 of a larger collection.
    base_url : str, optional
        The address of the site that a model's pages are published on, to link each to its own.
    folder : path, optional
        Where the report will be saved. With it, each note has a relative link to its file.
    fields : str or list of str, optional
        Front matter to show besides the known names, such as `tags` and `year`.
    include_private : bool, default=False
        Whether to show the documents that hold anything private.

    Examples
    --------
    >>> from linktopics import LinkTopicModel
    >>> model = LinkTopicModel(2, n_sweeps=5).fit([[3, 1, 0], [0, 1, 4]])
    >>> "<title>Two notes</title>" in make_report(model, title="Two notes").html
    True
    """
    from linktopics.estimators.link_topic_model import LinkTopicModel
    from linktopics.estimators.lpmrf import WordModel

    if suggest_for is not None and (not isinstance(suggest_for, Integral) or suggest_for < 0):
        raise LinkTopicsError(f"suggest_for is {suggest_for!r}. Use a whole number, 0 or more.")
    if not isinstance(model, LinkTopicModel | WordModel):
        raise _no_report(type(model).__name__)
    return report_of(
        model._fitted,
        title,
        suggest_for,
        base_url,
        folder,
        model.n_jobs,
        fields=fields,
        include_private=include_private,
    )


def open_reportable(path: Path, collection: Path | None) -> FittedModel | FittedWords:
    """Unlike `load`, this builds no estimator, and so imports no scikit-learn."""
    kind, tree = read_model(path)
    if kind != KIND and kind not in SIZE_NAMES:
        raise _no_report(kind)
    with checked_contents(path):
        if kind in SIZE_NAMES:
            return words_from_tree(kind, tree)
        fitted = FittedModel.from_tree(tree)
    fitted.find_collection(path, collection)
    return fitted


def report_of(
    model: FittedModel | FittedWords,
    title: str | None,
    suggest_for: int | None,
    base_url: str | None,
    folder: str | PathLike[str] | None,
    n_jobs: int | None,
    *,
    fields: str | Iterable[str] = (),
    include_private: bool = False,
) -> Report:
    if isinstance(model, FittedWords):
        return word_report(model, title or "Linked words")
    fields = checked_fields(model.documents, fields)
    model = public_view(model, include_private, n_jobs)
    notes = NoteData(model, base_url, None if folder is None else Path(folder))
    return link_report(model, title or "Linked topics", suggest_for, n_jobs, notes, fields)


def _no_report(kind: str) -> LinkTopicsError:
    return LinkTopicsError(
        f"there is no report of a {kind}. "
        "Give a LinkTopicModel, an LPMRFMixture or an LPMRFTopicModel."
    )
