"""What the documents' metadata says about which links make sense."""

import re

import numpy as np

from linktopics.base.arrays import BoolArray
from linktopics.corpus.table import as_text
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.citations import years_of

# Citations point back in time, but for papers in press and years that are entered wrongly.
_LEAST_BACKWARD = 0.9
# A stub has less than a sentence beyond its title, and far less than the collection's usual note.
_STUB_TOKENS, _STUB_SHARE = 8, 0.2
# An index page has many links, with hardly more words to each than its anchor text.
_INDEX_LINKS, _INDEX_TOKENS_A_LINK = 10, 8
# The whole name of a file or of a folder above it: "Version history" may well be a feature.
_CHANGELOG = re.compile(
    r"(?:^|/)(?:change[-_ ]?logs?|changes|release[-_ ]?notes|releases|what'?s[-_ ]?new|licen[cs]e)"
    r"(?:/|\.\w+$)",
    re.IGNORECASE,
)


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


def are_pages(fitted: FittedModel) -> bool:
    return "path" in fitted.documents.metadata


def changelogs(fitted: FittedModel) -> BoolArray:
    """Changelogs, release notes and licences, which name everything and which nobody revises."""
    paths = fitted.documents.metadata.get("path", [None] * len(fitted.ids))
    return np.array([bool(_CHANGELOG.search(as_text(path))) for path in paths])


def index_pages(fitted: FittedModel) -> BoolArray:
    """Pages that are little but a list of links, and so seem related to all that they list."""
    links = np.diff(fitted.fit.links.indptr)
    is_list = fitted.fit.counts.sum(axis=1) < _INDEX_TOKENS_A_LINK * links
    return is_list & (links >= _INDEX_LINKS) & are_pages(fitted)


def unused_stubs(fitted: FittedModel) -> BoolArray:
    """Stubs that nothing links to. The others collect backlinks, like most pages in Logseq."""
    return stubs(fitted) & (np.bincount(fitted.fit.links.indices, minlength=len(fitted.ids)) == 0)


def stubs(fitted: FittedModel) -> BoolArray:
    """Notes with next to nothing but a title, judged against the collection's usual length."""
    if not are_pages(fitted):
        return np.zeros(len(fitted.ids), bool)
    tokens, titles = fitted.fit.counts.sum(axis=1), fitted.count_titles(fitted.titles)
    body = tokens if titles is None else np.maximum(tokens - titles.sum(axis=1), 0)
    usual = np.median(body[body > 0]) if body.any() else 0
    return body < min(_STUB_TOKENS, _STUB_SHARE * usual)
