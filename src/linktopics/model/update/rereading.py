"""Reading a model's notes again, without parsing those that have not changed."""

from linktopics.base.errors import LinkTopicsError, file_error, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.origin import Origin
from linktopics.model.fitted import FittedModel
from linktopics.reading import sources
from linktopics.reading.findings import Findings
from linktopics.reading.options import Context, EarlierReading, Options


def earlier_reading(fitted: FittedModel) -> EarlierReading | None:
    if not (fitted.origin and fitted.origin.records and fitted.tokeniser):
        return None
    return EarlierReading(fitted.origin.records, fitted.rows, fitted.fit.counts)


def own_origin(fitted: FittedModel) -> Origin:
    """For a sync that was given no documents."""
    if not ((origin := fitted.origin) and origin.whole):
        raise LinkTopicsError(
            "to sync needs the whole collection, and this model remembers no folder that holds "
            "it. Give its documents."
        )
    if not origin.root.is_dir():
        raise file_error(
            origin.root, "the model's folder is not there. If it has moved, give its new place."
        )
    return origin


def tell_concerns(findings: Findings) -> None:
    """Of the model's own folder, whose routine remarks were made when it was first read."""
    findings.left_out.pop("unseen_words", None)  # The update says which it cannot take in.
    for concern in findings.concerns():
        warn(concern)


def own_collection(fitted: FittedModel) -> Corpus:
    """The folder that the model remembers, read as it was then."""
    origin = own_origin(fitted)
    options = Options(
        format=origin.format,
        dialect=origin.dialect,
        exclude=origin.exclude,
        encoding=origin.encoding,
        vocabulary=fitted.vocabulary,
        tokeniser=fitted.tokeniser,
        earlier=earlier_reading(fitted),
    )
    corpus = sources.read(origin.root, None, context := Context(options))
    tell_concerns(context.findings)
    return corpus
