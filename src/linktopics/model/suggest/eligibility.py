"""What the documents' metadata says about which links make sense."""

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray
from linktopics.corpus.table import DocumentTable
from linktopics.model.fitted import FittedModel

_LEAST_BACKWARD = 0.9
_STUB_TOKENS, _STUB_SHARE = 8, 0.2


def years_of(documents: DocumentTable) -> FloatArray:
    """NaN where it is unknown."""
    return np.array(documents.metadata.get("year", [None] * len(documents)), float)


def links_are_citations(fitted: FittedModel) -> bool:
    """Whether a link to a later year is impossible. A note can be edited, and a paper cannot."""
    metadata = fitted.documents.metadata
    if "year" not in metadata or "path" in metadata:
        return False
    if fitted.references is not None:
        return True
    years, links = years_of(fitted.documents), fitted.fit.links.tocoo()
    gaps = years[links.row] - years[links.col]
    backward, forward = (gaps > 0).sum(), (gaps < 0).sum()
    if not backward + forward:
        return not metadata.keys().isdisjoint(("doi", "authors"))
    return bool(backward >= _LEAST_BACKWARD * (backward + forward))


def stubs(fitted: FittedModel) -> BoolArray:
    """Notes with next to nothing but a title, judged against the collection's usual length."""
    if "path" not in fitted.documents.metadata:
        return np.zeros(len(fitted.ids), bool)
    tokens, titles = fitted.fit.counts.sum(axis=1), fitted.count_titles(fitted.titles)
    body = tokens if titles is None else np.maximum(tokens - titles.sum(axis=1), 0)
    usual = np.median(body[body > 0]) if body.any() else 0
    return body < min(_STUB_TOKENS, _STUB_SHARE * usual)
