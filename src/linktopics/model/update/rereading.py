"""Reading a model's notes again, without parsing those that have not changed."""

from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.model.fitted import FittedModel
from linktopics.reading import sources
from linktopics.reading.options import Context, EarlierReading, Options


def earlier_reading(fitted: FittedModel) -> EarlierReading | None:
    if not (fitted.origin and fitted.origin.records and fitted.tokeniser):
        return None
    return EarlierReading(fitted.origin.records, fitted.rows, fitted.fit.counts)


def own_collection(fitted: FittedModel) -> Corpus:
    """The folder that the model remembers, read as it was then."""
    if not ((origin := fitted.origin) and origin.whole):
        raise LinkTopicsError("to sync needs the whole collection. Give its documents.")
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
    context.findings.left_out.pop("unseen_words", None)  # The update says which it cannot take in.
    for concern in context.findings.concerns():
        warn(concern)
    return corpus
