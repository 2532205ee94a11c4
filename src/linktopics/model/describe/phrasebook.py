"""The phrases that stand out in a sample of the documents. A model keeps these, and no text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.text import stop_words
from linktopics.corpus.text.phrases import Phrase, PhraseFinder, key_of
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.model.describe.levels import sample
from linktopics.storage import fields

_MOST_DOCUMENTS = 3_000
_MOST_CHARACTERS = 1_000_000  # shared among the documents' openings
_LONGEST_OPENING = 3_000
_LONGEST_HEADING = 300
_PHRASES_PER_DOCUMENT = 50
_TITLE, _KEYWORD, _TEXT = 0.55, 0.35, 0.45  # the most that each adds to a phrase's salience
_HALF_SALIENT = 1.5  # mentions in the text
_ONCE_IS_ENOUGH = 0.3  # the salience of a phrase that is kept though no other document has it
_ABSORBED = 0.7  # A phrase is only a part of a longer one that has this share of its uses.


class _Passages(NamedTuple):
    title: str
    keywords: str
    opening: str


@dataclass(frozen=True, eq=False)
class Phrasebook:
    texts: list[str]
    rows: IntArray  # the documents that were read
    salience: Sparse  # those documents × phrases: from 0 to 1, how much it is about each

    @classmethod
    def empty(cls) -> Self:
        return cls([], np.zeros(0, np.int64), sparse.csr_array((0, 0), dtype=np.float32))

    def updated(
        self,
        old_rows: IntArray,
        documents: DocumentTable,
        texts: Sequence[str] | Mapping[int, str],
        lexicon: Lexicon,
        groups: IntArray,
    ) -> "Phrasebook":
        """For a changed collection, sampled from all its `groups`. Only new documents are read.

        `old_rows` gives each document's earlier row or -1, and `texts` holds what text is at hand.
        """
        places = np.full(max(old_rows.max(), self.rows.max(initial=0)) + 2, -1)
        places[self.rows] = np.arange(len(self.rows))
        places = places[old_rows]
        # Of an old document that was never read, only the title is left.
        rows = sample(groups, _MOST_DOCUMENTS, last=(places < 0) & (old_rows >= 0))
        kept, new = rows[places[rows] >= 0], rows[places[rows] < 0].tolist()
        length = min(_MOST_CHARACTERS // len(rows), _LONGEST_OPENING)
        text_of = texts.get if isinstance(texts, Mapping) else texts.__getitem__
        read = [_passages(documents, row, _opening(text_of(row) or "", length)) for row in new]
        known = {key_of(text): text for text in self.texts}
        found, spellings = _read(read, _tokeniser(lexicon, [one.title for one in read]), known)
        earlier = self.salience[places[kept]]
        columns = dict(zip(known, range(len(known)), strict=True))
        added = _matrix(found, columns)
        earlier.resize(len(kept), added.shape[1])
        salience = sparse.vstack([earlier, added], format="csr")
        used, keys = np.unique(salience.indices), list(columns)
        return Phrasebook(
            [known.get(keys[column]) or spellings[keys[column]] for column in used.tolist()],
            np.array([*kept, *new], np.int64),
            sparse.csr_array(salience[:, used]).sorted_indices(),
        )

    def in_headings(self) -> IntArray:
        """The phrases that are more salient somewhere than the text alone can make them."""
        return np.unique(self.salience.indices[self.salience.data > _TEXT])

    def to_tree(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_tree(cls, tree: Mapping[str, Any], n_documents: int) -> Self:
        texts = fields.texts(tree["texts"])
        rows = fields.array(tree["rows"], np.int64, (None,), 0, n_documents - 1)
        shape = (len(rows), len(texts))
        return cls(texts, rows, fields.matrix(tree["salience"], np.float32, shape, 0, 1))


def _tokeniser(lexicon: Lexicon, headings: list[str]) -> Tokeniser:
    """A model of counts has no stop words, but its titles do."""
    if lexicon.tokeniser and lexicon.tokeniser.stop_words:
        return lexicon.tokeniser
    return Tokeniser(
        stop_words=frozenset(stop_words.among((), stop_words.detect_languages(headings)))
    )


def _opening(text: str, length: int) -> str:
    """Up to a word's end, in a script that has spaces."""
    space = text.rfind(" ", length // 2, length) if len(text) > length else -1
    return text[: space if space > 0 else length]


def _passages(documents: DocumentTable, row: int, text: str) -> _Passages:
    """An id is a title only if the text opens with it."""
    title, known = documents.titles[row], documents.metadata_at(row)
    titled = title != documents.ids[row] or text.lstrip().startswith(title)
    lists = (known.get("keywords"), known.get("tags"))
    keywords = [word for words in lists if isinstance(words, list) for word in words]
    return _Passages(
        _opening(title, _LONGEST_HEADING) if titled else "",
        _opening(" ;\n".join(keywords), _LONGEST_HEADING),
        text.lstrip().removeprefix(title),
    )


def _read(
    documents: list[_Passages], tokeniser: Tokeniser, known: Mapping[str, str]
) -> tuple[list[dict[str, float]], dict[str, str]]:
    """Each document's main phrases with their salience, and each one's commonest spelling."""
    finder = PhraseFinder(chain.from_iterable(documents), tokeniser)
    written, saliences = Counter[tuple[str, str]](), []
    for passages in documents:
        phrases = list(map(finder.phrases, passages))
        written.update(phrase[:2] for phrase in chain.from_iterable(phrases))
        saliences.append(_salience(*phrases))
    spread = Counter(chain.from_iterable(saliences))
    uses, spellings = Counter[str](), dict[str, str]()
    for (key, text), count in written.most_common():
        uses[key] += count
        spellings.setdefault(key, text)
    parts = _absorbed((key for key, count in spread.items() if count > 1), uses)

    def main(own: dict[str, float]) -> dict[str, float]:
        worthy = (k for k in own if spread[k] > 1 or k in known or own[k] >= _ONCE_IS_ENOUGH)
        whole = (key for key in worthy if key not in parts)
        top = nlargest(_PHRASES_PER_DOCUMENT, whole, lambda key: own[key] * (1 + (" " in key)))
        return {key: min(own[key], 1.0) for key in top}

    return list(map(main, saliences)), spellings


def _salience(title: list[Phrase], keywords: list[Phrase], text: list[Phrase]) -> dict[str, float]:
    mentions = defaultdict[str, float](float)
    for key, _, wholeness in text:
        mentions[key] += wholeness
    found = {key: _TEXT * n / (n + _HALF_SALIENT) for key, n in mentions.items()}
    for phrases, weight in ((title, _TITLE), (keywords, _KEYWORD)):
        for key, wholeness in {key: wholeness for key, _, wholeness in phrases}.items():
            found[key] = found.get(key, 0.0) + weight * wholeness
    return found


def _absorbed(keys: Iterable[str], uses: Mapping[str, int]) -> set[str]:
    """Such as "assisted magnetic", or a given name that seldom comes without its surname."""
    found = set()
    for key in keys:
        words = key.split()
        spans = ((first, stop) for stop in range(len(words) + 1) for first in range(stop))
        parts = (" ".join(words[first:stop]) for first, stop in spans)
        found |= {part for part in parts if part != key and uses[key] >= _ABSORBED * uses[part]}
    return found


def _matrix(rows: list[dict[str, float]], columns: dict[str, int]) -> Sparse:
    """New keys join `columns`."""
    indices = [columns.setdefault(key, len(columns)) for row in rows for key in row]
    values = np.array([value for row in rows for value in row.values()], np.float32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sparse.csr_array(
        (values, np.array(indices, np.int32), starts), (len(rows), len(columns))
    )
