"""The salient phrases of a sample of the documents, from which names are chosen.

A phrase's salience in a document, from 0 to 1, adds up its uses in the title, the keywords and the
opening, without its boilerplate. A model keeps these phrases and no text, and none that has a word
outside its vocabulary, titles and tags.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse, canonical
from linktopics.base.fields import Array, Length, Matrix
from linktopics.corpus import vocabulary
from linktopics.corpus.phrases import LINKERS, Phrases, key_of
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.training_data import Lexicon
from linktopics.naming.profiles import sample

_MOST_DOCUMENTS = 3_000
_MOST_CHARACTERS = 1_000_000  # shared among the documents' openings
_LONGEST_OPENING = 3_000
_LONGEST_HEADING = 300
_PHRASES_PER_DOCUMENT = 50
_TITLE, _KEYWORD, _TEXT = 0.55, 0.35, 0.45  # the most that each adds to a phrase's salience
_HALF_SALIENT = 1.5  # mentions in the text
_ONCE_IS_ENOUGH = 0.3  # the salience of a phrase that is kept though no other document has it
_SHORT_NUMBER = 4  # digits, as in "COVID-19" and "ISO-8601". A longer one may be a secret.
_ABSORBED = 0.7  # A phrase is only a part of a longer one that has this share of its uses.
_MIN_TEMPLATE_USES = 4  # documents. Fewer may be copies of one, or quote each other.
_SENTENCE_END = re.compile(r"((?<=[.!?])\s+|[\n。])")
_DIGITS = re.compile(r"\d+")


class _Passages(NamedTuple):
    """The parts of a document that are searched for phrases."""

    title: str
    keywords: str
    opening: str


@dataclass(frozen=True, eq=False)
class Phrasebook:
    """The phrases, and their salience in each document of the sample."""

    texts: Annotated[list[str], Length("phrases")]
    rows: Annotated[IntArray, Array(np.int64, "rows", 0, below="D")]  # the documents that were read
    salience: Annotated[Sparse, Matrix(np.float32, "rows phrases", 0, 1)]
    """How much each of those documents is about each phrase."""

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
        stopped: frozenset[str] = frozenset(),
    ) -> "Phrasebook":
        """For a changed collection, sampled from all its `groups`. Only new documents are read.

        `old_rows` gives each document's earlier row or -1, and `texts` holds what text is at hand.
        The words that have been `stopped` since the last reading take their phrases with them.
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
        read = _without_boilerplate(read)
        known = list(map(key_of, self.texts))
        added, spellings = _read(read, _tokeniser(lexicon, [one.title for one in read]), known)
        earlier = self.salience[places[kept]]
        earlier.resize(len(kept), added.shape[1])
        order = np.argsort([*kept, *new])
        salience = sparse.vstack([earlier, added], format="csr")[order]
        used, spellings = np.unique(salience.indices), self.texts + spellings
        headings = (_heading(documents, row) for row in rows.tolist())
        used = used[_readable([spellings[n] for n in used.tolist()], lexicon, headings, stopped)]
        return Phrasebook(
            [spellings[column] for column in used.tolist()],
            np.sort(rows).astype(np.int64),
            canonical(salience[:, used], np.float32),
        )

    def of_rows(self, wanted: BoolArray) -> "Phrasebook":
        """As if it had read only the documents that the mask `wanted` marks."""
        kept = wanted[self.rows]
        return replace(self, rows=self.rows[kept], salience=self.salience[kept])

    def in_headings(self) -> IntArray:
        """The phrases that are more salient somewhere than the text alone can make them."""
        return np.unique(self.salience.indices[self.salience.data > _TEXT])


def _tokeniser(lexicon: Lexicon, headings: list[str]) -> Tokeniser:
    """The model's tokeniser, or for a model of counts one with the headings' stop words."""
    if lexicon.tokeniser and lexicon.tokeniser.stop_words:
        return lexicon.tokeniser
    return Tokeniser(
        stop_words=frozenset(vocabulary.among((), vocabulary.detect_languages(headings)))
    )


def _readable(
    phrases: list[str], lexicon: Lexicon, headings: Iterable[str], stopped: frozenset[str]
) -> BoolArray:
    """The phrases that give away no word which the model does not hold in the clear anyway."""
    tokeniser = lexicon.tokeniser or Tokeniser()
    split = replace(tokeniser, pretokenised=False).split
    known = {*lexicon.words, *tokeniser.stop_words, *LINKERS} - stopped
    doubtful = [word for word in set(" ".join(phrases).split()) if word.lower() not in known]
    if doubtful:
        known.update(split("\n".join([*headings, *(known if tokeniser.pretokenised else ())])))

    def is_secret(token: str) -> bool:
        return token not in known and (tokeniser.keeps(token) or len(token) > _SHORT_NUMBER)

    secret = {word for word in doubtful if any(t in stopped or is_secret(t) for t in split(word))}
    return np.array([secret.isdisjoint(phrase.split()) for phrase in phrases], bool)


def _heading(documents: DocumentTable, row: int) -> str:
    return f"{documents.titles[row]}\n{_passages(documents, row, '').keywords}"


def _opening(text: str, length: int) -> str:
    """The first `length` characters, cut at a space where the script has them."""
    space = text.rfind(" ", length // 2, length) if len(text) > length else -1
    return text[: space if space > 0 else length]


def _passages(documents: DocumentTable, row: int, text: str) -> _Passages:
    """One document's passages. Its id counts as a title only if the text opens with it."""
    title, known = documents.titles[row], documents.metadata_at(row, ("keywords", "tags"))
    titled = title != documents.ids[row] or text.lstrip().startswith(title)
    keywords = [word for words in known.values() if isinstance(words, list) for word in words]
    return _Passages(
        _opening(title, _LONGEST_HEADING) if titled else "",
        _opening(" ;\n".join(keywords), _LONGEST_HEADING),
        text.lstrip().removeprefix(title),
    )


def _without_boilerplate(documents: list[_Passages]) -> list[_Passages]:
    """Drop each sentence or line that several documents repeat, apart from a title or a number."""

    def template(sentence: str, title: str) -> str:
        return _DIGITS.sub("", sentence.replace(title, "") if title else sentence).strip()

    # Each list has the sentences at even places, and what divides them at odd ones.
    parts = [_SENTENCE_END.split(one.opening) for one in documents]
    templates = [
        [template(sentence, one.title) for sentence in own[::2]]
        for one, own in zip(documents, parts, strict=True)
    ]
    uses = Counter(chain.from_iterable(map(set, templates)))
    for own, keys in zip(parts, templates, strict=True):
        for place, key in enumerate(keys):
            if key and uses[key] >= _MIN_TEMPLATE_USES:
                own[2 * place] = ";"
    return [one._replace(opening="".join(own)) for one, own in zip(documents, parts, strict=True)]


def _read(
    documents: list[_Passages], tokeniser: Tokeniser, known: list[str]
) -> tuple[Sparse, list[str]]:
    """Each document's main phrases, in columns for the `known` keys and then new spellings."""
    phrases = Phrases(chain.from_iterable(documents), tokeniser)
    rows, numbers, salience = _salience(phrases)
    shared = np.bincount(numbers, minlength=len(phrases)) > 1
    worthy = shared[numbers] | (salience >= _ONCE_IS_ENOUGH)
    # Most phrases come once, and are never spelled out.
    listed = np.unique(numbers if known else numbers[worthy])
    keys, places = phrases.keys(listed), np.zeros(len(phrases), np.int64)
    places[listed] = np.arange(len(listed))
    earlier = dict(zip(known, range(len(known)), strict=True))
    columns = np.array([earlier.get(key, -1) for key in keys], np.int64)
    if known:
        worthy |= columns[places[numbers]] >= 0
    rows, places, salience = rows[worthy], places[numbers[worthy]], salience[worthy]

    whole = ~_absorbed(keys, np.bincount(phrases.numbers)[listed], shared[listed])[places]
    merit = salience * np.array([1 + (" " in key) for key in keys], int)[places]
    order = np.flatnonzero(whole)[np.lexsort((-merit[whole], rows[whole]))]
    ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    main = order[ranks < _PHRASES_PER_DOCUMENT]
    new = np.unique(places[main][columns[places[main]] < 0])
    columns[new] = len(known) + np.arange(len(new))
    cells = rows[main].astype(np.int32), columns[places[main]].astype(np.int32)
    shape, values = (len(documents), len(known) + len(new)), salience[main].clip(max=1)
    return sparse.csr_array((values, cells), shape, np.float32), phrases.spellings(listed[new])


def _salience(phrases: Phrases) -> tuple[IntArray, IntArray, FloatArray]:
    """The document, the phrase and its salience there, for each pair of them."""
    rows, passages = np.divmod(phrases.texts, len(_Passages._fields))
    pairs, places = np.unique(rows * len(phrases) + phrases.numbers, return_inverse=True)
    title, keywords, text = (phrases.wholeness * (passages == number) for number in range(3))
    mentions = np.bincount(places, text, len(pairs))
    found = _TEXT * mentions / (mentions + _HALF_SALIENT)
    for wholeness, weight in ((title, _TITLE), (keywords, _KEYWORD)):
        most = np.zeros(len(pairs))
        np.maximum.at(most, places, wholeness)
        found += weight * most
    return *np.divmod(pairs, max(len(phrases), 1)), found


def _absorbed(keys: list[str], uses: IntArray, shared: BoolArray) -> BoolArray:
    """Which phrases seldom occur outside a longer one, such as "assisted magnetic"."""
    places, counts = dict(zip(keys, range(len(keys)), strict=True)), uses.tolist()
    found = np.zeros(len(keys), bool)
    for whole in np.flatnonzero(shared).tolist():
        words = keys[whole].split()
        for first, stop in combinations(range(len(words) + 1), 2) if len(words) > 1 else ():
            part = places.get(" ".join(words[first:stop]), whole)
            if part != whole and counts[whole] >= _ABSORBED * counts[part]:
                found[part] = True
    return found
