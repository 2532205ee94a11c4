"""Whether a model's notes are still where it remembers them."""

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.origin import Origin
from linktopics.model.fitted import FittedModel


def has_files(fitted: FittedModel) -> bool:
    return fitted.origin is not None and fitted.origin.root.is_dir()


def origin_of(fitted: FittedModel) -> Origin:
    """For what cannot be done without the files."""
    if fitted.origin is None:
        raise LinkTopicsError(
            "this model knows of no notes or pages to work on. Fit it on a folder of them."
        )
    if not has_files(fitted):
        raise LinkTopicsError(gone(fitted.origin))
    return fitted.origin


def gone(origin: Origin) -> str:
    return (
        f"the model's notes are no longer in {origin.root}. Name their folder with --collection "
        "(collection= in load)."
    )
