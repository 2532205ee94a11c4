"""Finding the names and the usual labels of documents in the texts of the others."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import IntArray, Sparse
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.link_labels import LinkLabel
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.text.count_rows import CountRows
from linktopics.corpus.text.stop_words import detect_languages
from linktopics.corpus.text.word_counts import WordCounts
from linktopics.model.fitted import FittedModel
from linktopics.model.versions import placement
from linktopics.ranking.index.mentions import Labels, Mentions
from linktopics.reading.pages.mentions import MentionFinder
from linktopics.reading.pages.page import Page, Span

# The search is in Python, and holds about a kilobyte for each phrase.
_MOST_DOCUMENTS = 50_000
_LINE = re.compile(r".+")
_COUNTERS: WeakKeyDictionary[Mentions, "PhraseCounter"] = WeakKeyDictionary()


class PhraseCounter:
    def __init__(self, phrases: list[str], languages: list[str]) -> None:
        self._size = len(phrases)
        self._finder = MentionFinder({str(n): [p] for n, p in enumerate(phrases)}, languages)

    def count(self, texts: Iterable[str]) -> Sparse:
        """Texts × phrases."""
        rows = CountRows()
        for text in texts:
            page = Page("", source=text, prose=[Span(*m.span()) for m in _LINE.finditer(text)])
            rows.add_tokens([int(mention.target) for mention in self._finder.find(page)])
        return rows.matrix(self._size).sorted_indices()


def counter_of(mentions: Mentions) -> PhraseCounter:
    """Made once for a model, and never pickled with it."""
    if mentions not in _COUNTERS:
        _COUNTERS[mentions] = PhraseCounter(mentions.phrases, mentions.languages)
    return _COUNTERS[mentions]


class _Earlier(NamedTuple):
    """What was found in the texts that an update does not read again."""

    found: WordCounts
    labels: list[LinkLabel]


def mentions_in(corpus: Corpus, fitted: FittedModel) -> Mentions | None:
    """None where there is no text or no name, and for papers, which cite by other means."""
    if not corpus.texts or corpus.references or len(corpus) > _MOST_DOCUMENTS:
        return None
    if not any(_names(fitted.documents)):
        return None
    nothing = _Earlier(WordCounts.nothing(len(corpus)), [])
    texts = dict(enumerate(corpus.texts))
    return _mentions(fitted, texts, corpus.link_labels, detect_languages(corpus.texts), nothing)


def updated_mentions(
    before: FittedModel, after: FittedModel, corpus: Corpus | None
) -> Mentions | None:
    """The model holds no text, so only the documents of `corpus` are searched for new phrases."""
    if corpus and corpus.texts and len(corpus) == len(after.ids):
        order = {id_: row for row, id_ in enumerate(corpus.ids)}
        if whole := mentions_in(corpus[[order[id_] for id_ in after.ids]], after):
            return whole
    if not (old := before.ranker and before.ranker.mentions):
        return None
    given = dict(zip(corpus.ids, corpus.texts or [""] * len(corpus), strict=True)) if corpus else {}
    rows = np.array([-1 if id_ in given else before.rows[id_] for id_ in after.ids])
    labels = (
        LinkLabel(before.ids[source], before.ids[target], old.phrases[phrase], bool(counted))
        for source, target, phrase, counted in zip(*old.labels, strict=True)
    )
    earlier = _Earlier(
        WordCounts(placement(rows, len(before.ids)) @ old.found, old.phrases),
        [label for label in labels if label.source not in given],
    )
    texts = {row: given[id_] for row, id_ in enumerate(after.ids) if id_ in given}
    return _mentions(after, texts, corpus.link_labels if corpus else [], old.languages, earlier)


def _mentions(
    fitted: FittedModel,
    texts: Mapping[int, str],
    labels: list[LinkLabel],
    languages: list[str],
    earlier: _Earlier,
) -> Mentions:
    key, n = MentionFinder({}, languages).key, len(fitted.ids)
    spelled: dict[tuple[str, ...], tuple[int, str]] = {}

    def column(phrase: str) -> int:
        return spelled.setdefault(key(phrase), (len(spelled), " ".join(phrase.split())))[0]

    names = CountRows()
    for own in _names(fitted.documents):
        names.add_tokens(set(map(column, own)))
    n_names = len(spelled)
    entries = [
        (source, target, column(label.words), label.counted)
        for source, target, label in _of_links(fitted, [*earlier.labels, *labels])
    ]
    phrases = [phrase for _, phrase in spelled.values()]
    counter = PhraseCounter(phrases, languages)
    # The longest phrase is found, so a label would hide the names inside it.
    inner = PhraseCounter(phrases[:n_names], languages).count(phrases)
    inner.resize(len(phrases), len(phrases))
    with progress.task("Finding mentions"):
        found = counter.count(texts.get(row, "") for row in range(n))
    moved = [spelled.get(key(phrase), (-1,))[0] for phrase in earlier.found.words]
    found = found + earlier.found.counts @ placement(np.array(moved, int), len(phrases))
    words = fitted.count_titles(phrases)
    matrices = (
        sparse.csr_array((len(phrases), len(fitted.vocabulary))) if words is None else words,
        counter.count(phrases).maximum(inner),
        names.matrix(len(phrases)),
        found,
    )
    stored = (sparse.csr_array(m, dtype=np.int32).sorted_indices() for m in matrices)
    return Mentions(phrases, languages, *stored, Labels.of(entries))  # type: ignore[call-arg]


def _of_links(fitted: FittedModel, labels: list[LinkLabel]) -> Iterator[tuple[int, int, LinkLabel]]:
    """Those whose link the model has, after the rows of its ends."""
    rows = fitted.rows
    known = [(rows[x.source], rows[x.target], x) for x in labels if {*x[:2]} <= rows.keys()]
    ends = Labels.of([(source, target, 0, 0) for source, target, _ in known])
    chosen: IntArray = np.flatnonzero(ends.are_among(fitted.fit.links))
    return (known[place] for place in chosen.tolist())


def _names(documents: DocumentTable) -> Iterator[list[str]]:
    """Each one's title and aliases, and a note's file name. An id is no title."""
    blank = [None] * len(documents)
    paths, aliases = (documents.metadata.get(name, blank) for name in ("path", "aliases"))
    for id_, title, path, others in zip(
        documents.ids, documents.titles, paths, aliases, strict=True
    ):
        names = [title] if path or title != id_ else []
        names += others if isinstance(others, list) else []
        names += [id_.rpartition("/")[2].replace("-", " ")] if path and path != id_ else []
        yield [name for name in names if not name.startswith("/")]
