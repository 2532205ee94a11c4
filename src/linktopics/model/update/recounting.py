"""The vocabulary and the counts after an update.

A model keeps hashed counts of the words that are too rare for its vocabulary. Such a word joins the
vocabulary, in all its documents, once enough of them have it, and a word that becomes too rare
leaves it. So the counts stay those that a fresh reading would give.
"""

from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray
from linktopics.base.errors import warn
from linktopics.corpus import vocabulary as stop_words
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.training_data import Lexicon
from linktopics.corpus.vocabulary import countable_words, fewest_documents
from linktopics.corpus.word_counts import HashedCounts, WordCounts, is_masked
from linktopics.files.context import Context, Options
from linktopics.model.fitted import FittedModel
from linktopics.notes import exclusions


class Recounted(NamedTuple):
    """The words of the collection after an update."""

    lexicon: Lexicon
    counts: sparse.csr_array
    old_columns: IntArray
    """Each word's earlier column. Those that stay keep their order, and new ones, -1, follow."""
    spare: HashedCounts
    edited: BoolArray
    """The documents that are new, or whose counts differ from their earlier version's."""


def recount(
    fitted: FittedModel,
    corpus: Corpus | None,
    source: IntArray,
    earlier: IntArray,
    is_fresh: bool,
) -> Recounted:
    """Count the updated collection, and choose its vocabulary.

    Parameters
    ----------
    source : shape (D,), each document's row among the model's followed by the corpus's.
    earlier : shape (D,), each document's row in the model, or -1.
    is_fresh : the corpus is the whole collection, already pruned, so its vocabulary is taken.
    """
    old, n_old, n_known = fitted.tokeniser, len(fitted.ids), len(fitted.vocabulary)
    if corpus and is_fresh:
        tokeniser: Tokeniser | None = corpus.tokeniser
        given = WordCounts(corpus.counts, corpus.vocabulary)
        given = given.beside(corpus.spare) if corpus.spare else given
    else:
        tokeniser = _with_new_languages(fitted, corpus, len(source)) if corpus and old else old
        given = _all_words(fitted, corpus) if corpus else WordCounts.nothing(0)
    stops = tokeniser.stop_words if tokeniser else frozenset()
    unknown = filterfalse(fitted.columns.__contains__, given.words)  # Hashing the rest is wasted.
    spare = fitted.spare.revealed([*unknown, *stops])
    stack, words = WordCounts(fitted.fit.counts, fitted.vocabulary).beside(spare).followed_by(given)
    everything = WordCounts(stack[source], words)
    spread, tokens = everything.totals()

    if corpus and is_fresh:
        chosen = _among(words, set(corpus.vocabulary))
    elif tokeniser:
        before = WordCounts(stack[:n_old], words).totals()
        chosen, tokeniser = _chosen(fitted, tokeniser, words, before, (spread, tokens), len(source))
    else:
        chosen = np.arange(len(words)) < n_known
    staying, new = np.flatnonzero(chosen[:n_known]), n_known + np.flatnonzero(chosen[n_known:])
    joining = sorted(new.tolist(), key=lambda word: (-spread[word], words[word]))
    columns = np.array([*staying, *joining], np.int64)
    listed = _among(words, tokeniser.listed_words if tokeniser else frozenset())
    waiting = (spread > 0) & ~chosen & ~listed
    if tokeniser and not is_fresh:
        unseen = np.flatnonzero(waiting[(first := n_known + len(spare.words)) :]) + first
        _warn_of_waiting([words[w] for w in unseen.tolist() if words[w] not in stops])

    # A word that is a stop word on either side says nothing of what the author changed.
    compared = (chosen | (np.arange(len(words)) < n_known)) & ~listed
    compared &= ~_among(words, old.stop_words if old else frozenset())
    rows, edited = np.flatnonzero((source >= n_old) & (earlier >= 0)), earlier < 0
    differences = everything.counts[rows] != stack[earlier[rows]]
    edited[rows] = np.diff(sparse.csr_array(differences)[:, np.flatnonzero(compared)].indptr) > 0
    vocabulary = [words[word] for word in columns.tolist()]
    return Recounted(
        replace(
            fitted.lexicon, words=vocabulary, tokeniser=tokeniser and tokeniser.knowing(vocabulary)
        ),
        everything.counts[:, columns],
        np.where(columns < n_known, columns, -1),
        HashedCounts.of(everything.columns(waiting)),
        edited,
    )


def _chosen(
    fitted: FittedModel,
    tokeniser: Tokeniser,
    words: list[str],
    before: tuple[IntArray, IntArray],
    after: tuple[IntArray, IntArray],
    n_documents: int,
) -> tuple[BoolArray, Tokeniser]:
    """The vocabulary under the fit's limits, given each word's documents and tokens.

    Which words are too common is settled only by a reading of the whole collection.
    """
    usable, n_known = ~_among(words, tokeniser.stop_words), len(fitted.vocabulary)
    least_before, least = (
        fewest_documents(tokeniser, spread[usable], tokens[usable], n)
        for (spread, tokens), n in ((before, len(fitted.ids)), (after, n_documents))
    )
    spread = after[0]
    # A word that the caller put in the vocabulary against the limit stays while nothing changes.
    too_rare = (spread < least) & ((spread < before[0]) | (before[0] >= least_before))
    chosen = (np.arange(len(words)) < n_known) & (usable & ~too_rare | fitted.sources.keeps_columns)
    ready = np.flatnonzero((usable & (spread >= max(least, 1)))[n_known:]) + n_known
    spelled = [word for word in ready.tolist() if not is_masked(words[word])]
    room = tokeniser.max_words and max(tokeniser.max_words - int(chosen.sum()), 0)
    chosen[sorted(spelled, key=lambda word: (-spread[word], words[word]))[:room]] = True
    gone = tokeniser.common_words.intersection(words[w] for w in np.flatnonzero(too_rare).tolist())
    sets = {
        "stop_words": tokeniser.stop_words - gone,
        "common_words": tokeniser.common_words - gone,
    }
    return chosen, replace(tokeniser, **sets)  # type: ignore[arg-type]


def _with_new_languages(fitted: FittedModel, corpus: Corpus, n_documents: int) -> Tokeniser:
    """With the stop words of any language that the new documents make a fair share of the whole."""
    tokeniser = fitted.tokeniser
    assert tokeniser
    if not (corpus.texts and tokeniser.listed_words) or tokeniser.pretokenised:
        return tokeniser
    texts = [corpus.texts[row] for row, id_ in enumerate(corpus.ids) if id_ not in fitted.rows]
    stops = stop_words.among((), stop_words.languages_added(texts, n_documents))
    if stops <= tokeniser.stop_words or _language_was_given(fitted):
        return tokeniser
    return replace(
        tokeniser,
        stop_words=tokeniser.stop_words | stops,
        common_words=tokeniser.common_words - stops,
    )


def _language_was_given(fitted: FittedModel) -> bool:
    context = Context(Options(**fitted.sources.word_options))
    docs = [path for reading in fitted.sources.readings for path in reading.docs]
    return bool((exclusions.applied(docs, context) if docs else context).options.languages)


def _all_words(fitted: FittedModel, corpus: Corpus) -> WordCounts:
    """The corpus's counts of every word that the model has or could take in."""
    tokeniser = fitted.tokeniser
    if tokeniser is None:
        return WordCounts(fitted.lexicon.count(corpus), fitted.vocabulary)
    found = WordCounts(corpus.counts, corpus.vocabulary)
    if corpus.texts is not None and not _counted_alike(corpus, tokeniser, fitted.vocabulary):
        found = tokeniser.join_forms(tokeniser.count_all(corpus.texts))
    elif corpus.spare:
        found = found.beside(corpus.spare)
    wanted = np.array([word in fitted.columns for word in found.words], bool)
    unknown = [found.words[column] for column in np.flatnonzero(~wanted).tolist()]
    wanted[~wanted] = countable_words(unknown, tokeniser, corpus.texts is not None)
    return found.columns(wanted)


def _counted_alike(corpus: Corpus, tokeniser: Tokeniser, vocabulary: list[str]) -> bool:
    """Whether the corpus was read for this model, so that its text need not be split again."""
    return bool(corpus.spare) and (corpus.tokeniser, corpus.vocabulary) == (tokeniser, vocabulary)


def _among(words: list[str], some: set[str] | frozenset[str]) -> BoolArray:
    return np.fromiter(map(some.__contains__, words), bool, len(words))


def _warn_of_waiting(words: list[str]) -> None:
    if words:
        warn(
            f"Left out new words that are too rare for the vocabulary: {len(words):,} (such as "
            f"{', '.join(words[:3])}). Each joins once enough documents have it, while the "
            "vocabulary has room."
        )
