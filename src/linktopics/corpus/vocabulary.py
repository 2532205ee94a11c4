"""Which words make a vocabulary: stop words by language, and pruning by document frequency.

Languages are detected by a vote. Each text of a sample votes for the language whose stop list
covers most of its tokens. `prune` then drops those languages' stop words, and the words that too
many or too few documents have.
"""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, IntArray
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.languages import INFLECTED, INSTALL_EXTRA, lacks_extra, rules_for
from linktopics.corpus.tokeniser import Tokeniser, fold
from linktopics.corpus.word_counts import CountRows, WordCounts, digests_of

# The English list of stopwords-iso has 1,298 entries, among them "computer", "information" and
# "test". These are function words only.
_ENGLISH = """
a about above according across actually after afterwards again against al all almost alone along
already also although always am among amongst an and another any anybody anyone anything anyway
anywhere are aren around as at be became because become becomes becoming been before behind being
below beside besides between beyond both but by can cannot cf could couldn did didn do does doesn
doing don done down due during each eg either else elsewhere enough especially et etc even ever
every everybody everyone everything everywhere few for from further furthermore get gets getting
got had hadn has hasn have haven having he hence her here hereby herein hers herself him himself
his how however i ie if in indeed instead into is isn it its itself just least less let like ll
made make makes making many may maybe me meanwhile might mine more moreover most mostly much must
mustn my myself namely needn neither never nevertheless no nobody none nonetheless nor not nothing
now nowhere of off often on once one ones only onto or other others otherwise ought our ours
ourselves out over own per perhaps please quite rather re really s said same say says seem seemed
seems several shall she should shouldn since so some somebody somehow someone something sometimes
somewhat somewhere still such t than that the their theirs them themselves then there thereafter
thereby therefore therein these they this those though three through throughout thus to together
too toward towards two under unless until up upon us use used uses using ve very via vs was wasn we
well were weren what whatever when whenever where whereas whereby wherein wherever whether which
whichever while who whoever whom whose why will with within without won would wouldn yes yet you
your yours yourself yourselves
"""
# A pair of Chinese characters that holds one of these particles straddles two words.
_CHINESE_PARTICLES = frozenset("的了是和与與或也都就很而把被这這那我你他她它们們吗嗎呢")
_SCRIPTS = {"ja": "[ぁ-ゖ]", "zh": "[一-鿿]", "th": "[ก-๛]", "ko": "[가-힣]"}

_SAMPLED_TEXTS = 500
_SAMPLED_CHARACTERS = 3000
_LEAST_SHARE_OF_TOKENS = 0.12  # Function words are far more of any prose than this.
_LEAST_SHARE_OF_TEXTS = 0.04  # A language with fewer votes may be a few misjudged texts.

MIN_DOCUMENTS = 2
MAX_SHARE = 0.5
MAX_WORDS = 100_000
# In fewer documents than this, nearly every word is either rare or common.
_FEWEST_DOCUMENTS_TO_PRUNE = 20


class Pruning(NamedTuple):
    """The limits on a vocabulary, as `read_corpus` documents them. None is the default rule."""

    languages: Sequence[str] = ()
    stop_words: Sequence[str] = ()
    min_documents: int | None = None
    max_share: float | None = None
    max_words: int | None = None

    def stop_words_among(self, tokens: Collection[str], tokeniser: Tokeniser) -> set[str]:
        """The languages' and the user's, with those of `tokens` that a language's rule drops."""
        codes = [code for code in self.languages if code != "none"]
        stops = among(() if "zh" in tokeniser.languages else tokens, codes)
        own = set(
            self.stop_words if tokeniser.pretokenised else map(tokeniser.fold, self.stop_words)
        )
        # A list shows one form of a word, so to name it is to name all.
        if (stem := tokeniser.stem) and (stems := set(map(stem, own - stops))):
            own.update(token for token in tokens if stem(token) in stems)
        return stops | own

    def applied_to(self, tokeniser: Tokeniser, words: list[str], from_text: bool) -> Tokeniser:
        """The tokeniser with these limits, and with the stop words among `words`."""
        return replace(
            tokeniser,
            stop_words=tokeniser.stop_words | self.stop_words_among(words, tokeniser),
            min_documents=self.min_documents or (None if from_text else 0),
            max_words=self.max_words or (MAX_WORDS if from_text else None),
        )


class WordTotals(NamedTuple):
    """All that the choice of a vocabulary needs to know of a collection."""

    words: list[str]
    spread: IntArray  # each word's document frequency
    tokens: IntArray
    n_documents: int


class Pruned(NamedTuple):
    """The result of `prune`. Its tokeniser records the stop words and limits that applied."""

    kept: WordCounts
    spare: WordCounts
    """The rare and the common words. Either may join the vocabulary, as the collection changes."""
    tokeniser: Tokeniser
    dropped: dict[str, list[str]]
    """By cause, the most widespread first."""


def prune(found: WordCounts, tokeniser: Tokeniser, pruning: Pruning, from_text: bool) -> Pruned:
    """Split the counts, (documents, words), into the vocabulary and the spare words.

    Unless they are `from_text`, they lose only what `pruning` asks for. `found` is overwritten.
    """
    tokeniser = pruning.applied_to(tokeniser, found.words, from_text)
    found = tokeniser.join_forms(found)
    totals = WordTotals(found.words, *found.totals(), found.counts.shape[0])
    vocabulary, is_spare, tokeniser, dropped = choose_words(totals, tokeniser, pruning, from_text)
    spare = found.columns(is_spare)
    if from_text or len(vocabulary) < len(found.words):
        found = WordCounts(found.over(vocabulary, in_place=True), vocabulary)
    return Pruned(found, spare, tokeniser, dropped)


def choose_words(
    totals: WordTotals, tokeniser: Tokeniser, pruning: Pruning, from_text: bool
) -> tuple[list[str], BoolArray, Tokeniser, dict[str, list[str]]]:
    """The vocabulary, flags for the spare words, and the last two fields of `Pruned`."""
    words, spread, tokens, n_documents = totals
    widest_first = np.argsort(-spread, kind="stable")
    usable = usable_words(words, tokeniser, from_text)

    common = usable & (spread > (pruning.max_share or MAX_SHARE) * n_documents)
    if not pruning.max_share:
        # In prose few words are common. Where many are, they are what the collection is about.
        few = 5 * common.sum() <= usable.sum()
        common &= from_text and few and _suits(tokens[common], tokens[usable], n_documents)
    # As stop words, they stay out when a model later takes in new documents.
    too_common = frozenset(itertools.compress(words, common))
    tokeniser = replace(
        tokeniser,
        stop_words=tokeniser.stop_words | too_common,
        common_words=tokeniser.common_words | too_common,
    )

    left = usable & ~common
    kept = left & (spread >= fewest_documents(tokeniser, spread[left], tokens[left], n_documents))
    if tokeniser.max_words and kept.sum() > tokeniser.max_words:
        ranked = widest_first[kept[widest_first]]
        if from_text:  # A model knows only the digests of its rare words, so these break the tie.
            tied = np.flatnonzero(spread[ranked] == spread[ranked[tokeniser.max_words]])
            ranked[tied] = ranked[tied[np.argsort(digests_of(words[w] for w in ranked[tied]))]]
        kept[ranked[tokeniser.max_words :]] = False
    causes = {"stop_words": ~usable, "common_words": common, "rare_words": left & ~kept}
    dropped = {
        cause: [words[word] for word in widest_first[chosen[widest_first]].tolist()]
        for cause, chosen in causes.items()
    }
    remaining = list(itertools.compress(words, kept))
    vocabulary = sorted(remaining) if from_text else remaining
    return vocabulary, usable & ~kept, tokeniser.knowing(vocabulary), dropped


def tokeniser_of(languages: Sequence[str]) -> Tokeniser:
    """The tokeniser for prose in these languages, the commonest first.

    A word does not say which language it is of. So of the languages that share an alphabet, only
    the commonest may stem, and a few German notes change nothing among English ones.
    """
    codes = [code for code in languages if code != "none"]
    leaders = {_script_of(code): code for code in reversed(codes)} if codes[1:] else {}
    codes = [c for c in codes if c not in INFLECTED or not leaders or c in leaders.values()]
    if lacking := list(filter(lacks_extra, codes)):
        warn(f"The words of {' and '.join(lacking)} are found better after: {INSTALL_EXTRA}")
    return Tokeniser(languages=rules_for(codes))


def _script_of(code: str) -> str:
    scripts = Counter(
        unicodedata.name(word[0], "").split(" ")[0] for word in of_language(code) if word
    )
    return scripts.most_common(1)[0][0]


def detect_languages(texts: Sequence[str]) -> list[str]:
    """The languages that win a fair share of a sample of the texts, the commonest first."""
    return elected(votes_of(_sample(texts))) or ["en"]


def languages_added(texts: Sequence[str], n_documents: int) -> list[str]:
    """The languages that these texts alone give a fair share of a collection of `n_documents`."""
    if len(texts) < _LEAST_SHARE_OF_TEXTS * n_documents:
        return []
    return elected(votes_of(_sample(texts)), _LEAST_SHARE_OF_TEXTS * n_documents / len(texts))


def available() -> list[str]:
    """The codes of the languages that have a stop list."""
    import stopwordsiso

    return sorted(stopwordsiso.langs())


@cache
def of_language(code: str) -> frozenset[str]:
    """The stop words of an ISO 639-1 code."""
    import stopwordsiso

    if code == "en":
        return frozenset(_ENGLISH.split())
    if not stopwordsiso.has_lang(code):
        raise LinkTopicsError(
            f'There is no stop list for the language "{code}". Give your own with --stop-words, '
            f"or use none or one of: {' '.join(available())}."
        )
    return frozenset(map(fold, stopwordsiso.stopwords(code)))


def among(tokens: Iterable[str], languages: Sequence[str]) -> set[str]:
    """The languages' stop words. For Chinese, also those of `tokens` that hold a particle."""
    words = set[str]().union(*map(of_language, languages))
    if "zh" in languages:
        words.update(token for token in tokens if not _CHINESE_PARTICLES.isdisjoint(token))
    return words


def sampled_rows(ids: Sequence[str]) -> list[int]:
    """The documents that vote, chosen by a hash of the id so that an edit changes few."""
    if len(ids) < 2 * _SAMPLED_TEXTS:
        return list(range(len(ids)))
    keys = np.fromiter((crc32(id_.encode("utf-8", "surrogatepass")) for id_ in ids), np.uint32)
    return sorted(np.argsort(keys, kind="stable")[:_SAMPLED_TEXTS].tolist())


def elected(votes: Sequence[str], least_share: float = _LEAST_SHARE_OF_TEXTS) -> list[str]:
    """The languages with enough of these votes, the commonest first. An empty vote abstains."""
    counts = Counter(filter(None, votes))
    enough = least_share * max(counts.total(), len(votes) / 2)
    return [code for code, count in counts.most_common() if count >= enough]


def votes_of(texts: Iterable[str]) -> list[str]:
    """Each text's vote: the code of its language, or "" if its opening does not tell.

    That is the language of its script, or else the one whose stop list covers most of its tokens.
    """
    openings = [text[:_SAMPLED_CHARACTERS] for text in texts]
    scripts = list(map(_language_of_script, openings))
    unsettled = ["" if code else text for code, text in zip(scripts, openings, strict=True)]
    with progress.reporting(progress.silent):
        counts, words = Tokeniser().count_all(unsettled)
    codes, listed = available(), _stop_lists()
    lengths = counts @ np.fromiter((len(word) > 1 for word in words), bool, len(words))
    counts = WordCounts(counts, words).over(listed.words, in_place=True)
    covered, distinct = ((own @ listed.counts.T).toarray() for own in (counts, counts.sign()))

    def vote(row: int) -> str:
        most = covered[row].max()
        if most < max(2, _LEAST_SHARE_OF_TOKENS * lengths[row]):
            return ""
        best = [codes[language] for language in np.flatnonzero(covered[row] == most)]
        if "en" not in best and len(best) > 1:  # English wins ties, or else the first to be met.
            tokens = (token for token in Tokeniser().split(openings[row]) if len(token) > 1)
            best = [next(c for token in tokens for c in best if token in of_language(c))]
        code = "en" if "en" in best else best[0]
        # Two words such as "die" and "os" may be there by chance.
        return code if distinct[row, codes.index(code)] >= (2 if code == "en" else 3) else ""

    return [code or vote(row) for row, code in enumerate(scripts)]


def _sample(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: max(1, len(texts) // _SAMPLED_TEXTS)]


def _language_of_script(text: str) -> str | None:
    for code, letter in () if text.isascii() else _SCRIPTS.items():
        if len(re.findall(letter, text)) > 0.1 * len(text):
            return code
    return None


@cache
def _stop_lists() -> WordCounts:
    """Shape (available languages, stop words), without single letters."""
    columns, rows = defaultdict[str, int](itertools.count().__next__), CountRows()
    for code in available():
        rows.add_tokens([columns[word] for word in of_language(code) if len(word) > 1])
    return WordCounts(rows.matrix(), list(columns))


def usable_words(words: list[str], tokeniser: Tokeniser, from_text: bool) -> BoolArray:
    """Which words the tokeniser keeps. Given counts keep even numbers and single letters."""
    keeps = (tokeniser if from_text else replace(tokeniser, pretokenised=True)).keeps
    return np.fromiter(map(keeps, words), bool, len(words))


def countable_words(words: list[str], tokeniser: Tokeniser, from_text: bool) -> BoolArray:
    """Which words a model keeps counts of: the usable ones, and those only too common."""
    return usable_words(words, replace(tokeniser, stop_words=tokeniser.listed_words), from_text)


def fewest_documents(tokeniser: Tokeniser, spread: IntArray, tokens: IntArray, n: int) -> int:
    """The minimum document frequency, given each word's documents (`spread`) and `tokens`."""
    if tokeniser.min_documents is not None:
        return tokeniser.min_documents
    return MIN_DOCUMENTS if _suits(tokens[spread < MIN_DOCUMENTS], tokens, n) else 1


def _suits(lost: IntArray, tokens: IntArray, n_documents: int) -> bool:
    """Whether a default limit applies: there are enough documents, and it keeps most tokens."""
    return n_documents >= _FEWEST_DOCUMENTS_TO_PRUNE and bool(lost.sum() <= tokens.sum() / 2)
