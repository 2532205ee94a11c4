"""From documents to counts over a vocabulary: their own, pruned, or a fitted model's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linktopics.base.arrays import canonical, placement
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.text import stop_words
from linktopics.corpus.text.pruning import Pruned, Pruning, countable_words, prune
from linktopics.corpus.text.tokeniser import Tokeniser, tokeniser_for
from linktopics.corpus.text.word_counts import WordCounts, is_masked, widened
from linktopics.reading.documents import Documents
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context, EarlierReading

_NO_LANGUAGE = "-"
_SPLITTING = ("min_length", "pretokenised", "signed_letters")


def count_words(documents: Documents, context: Context) -> tuple[Pruned, dict[str, str]]:
    """The counts, and the language of each document that helped to choose the stop words."""
    options, texts = context.options, documents.texts
    if texts is None:
        found = _given_counts(documents, context)
        tokeniser = options.tokeniser or tokeniser_for(found.words)
    else:
        own_tokens = documents.pretokenised or options.pretokenised
        tokeniser = options.tokeniser or Tokeniser(pretokenised=own_tokens)
        found = _counted(documents, documents.unchanged, tokeniser)
    is_prose = texts is not None and not tokeniser.pretokenised
    votes = _votes(documents, context) if is_prose and not options.languages else {}
    if options.vocabulary is not None:
        return _onto_vocabulary(found, tokeniser, documents, context), votes
    pruning = Pruning((), (), options.min_documents, options.max_share, options.max_words)
    if options.tokeniser is None:
        languages = _elected(votes, context) if votes else options.languages
        pruning = pruning._replace(languages=languages, stop_words=_own_stop_words(context))
    if documents.unchanged and options.earlier:
        pruned = _pruned_with(options.earlier, found, documents, tokeniser, pruning)
    else:
        pruned = prune(found, tokeniser, pruning, texts is not None)
    for cause, words in pruned.dropped.items():
        context.findings.prune(cause, [word for word in words if not is_masked(word)])
    return pruned, votes


def _counted(documents: Documents, skipped: frozenset[str], tokeniser: Tokeniser) -> WordCounts:
    """With an empty row for each of the `skipped` ids."""
    texts = documents.texts or ()
    if not skipped:
        return tokeniser.count_all(texts if isinstance(texts, list) else list(texts))
    rows = [row for row, id_ in enumerate(documents.ids) if id_ not in skipped]
    counts, words = tokeniser.count_all([texts[row] for row in rows])
    spread = placement(np.array(rows, np.int64), len(texts)).T
    return WordCounts(canonical(spread @ counts, np.int32), words)


def _with_stored(found: WordCounts, stored: WordCounts, rows: Sequence[int]) -> WordCounts:
    """`found` plus the `stored` counts at `rows`, which are -1 for the documents just counted."""
    both = stored.followed_by(found)
    places = np.where(np.array(rows) < 0, stored.counts.shape[0] + np.arange(len(rows)), rows)
    return WordCounts(canonical(both.counts[places], np.int32), both.words)


def _pruned_with(
    earlier: EarlierReading,
    found: WordCounts,
    documents: Documents,
    tokeniser: Tokeniser,
    pruning: Pruning,
) -> Pruned:
    """What counting every text would give, from the stored counts of the unchanged ones.

    A stored rare word is only a digest. If it is to join the vocabulary, its texts are read again.
    """
    unchanged, listed = documents.unchanged, earlier.tokeniser.listed_words
    splits_alike = all(vars(tokeniser)[n] == vars(earlier.tokeniser)[n] for n in _SPLITTING)
    if not splits_alike or pruning.stop_words_among(listed, tokeniser) != listed:
        return prune(_counted(documents, frozenset(), tokeniser), tokeniser, pruning, True)
    pruning = pruning._replace(stop_words=list(listed))
    while True:
        spare = earlier.spare.revealed([*found.words, *earlier.tokeniser.common_words])
        rows = [earlier.rows[id_] if id_ in unchanged else -1 for id_ in documents.ids]
        whole = _with_stored(found, earlier.kept.beside(spare), rows)
        pruned = prune(whole.columns(whole.totals()[0] > 0), tokeniser, pruning, True)
        named = {*pruned.kept.words, *pruned.tokeniser.common_words}
        if not (unknown := set(filter(is_masked, named))):
            return pruned
        users = whole.columns(np.array([word in unknown for word in whole.words])).counts
        unchanged -= {documents.ids[row] for row in users.nonzero()[0].tolist()}
        found = _counted(documents, unchanged, tokeniser)


def _votes(documents: Documents, context: Context) -> dict[str, str]:
    """A reading for a model's vocabulary votes only so that a later sync need not parse again."""
    earlier, for_model = context.options.earlier, context.options.tokeniser is not None
    if for_model and not (documents.origin and earlier):
        return {}
    votes, texts = {}, documents.texts or ()
    for row in stop_words.sampled_rows(documents.ids):
        is_unchanged = (id_ := documents.ids[row]) in documents.unchanged
        if is_unchanged and earlier and id_ in earlier.languages:
            votes[id_] = earlier.languages[id_]
        elif not (is_unchanged and for_model):
            votes[id_] = stop_words.language_of(texts[row]) or _NO_LANGUAGE
    return votes


def _given_counts(documents: Documents, context: Context) -> WordCounts:
    assert documents.counts is not None
    counts, words, known = documents.counts, documents.words, context.options.vocabulary
    if words is None and known is not None:
        if counts.shape[1] > len(known):
            raise LinkTopicsError(
                f"The counts have {counts.shape[1]:,} unnamed columns, but the model has "
                f"{len(known):,} words. Name the columns with --vocab."
            )
        context.findings.note("The counts name no words, so they are taken to be the model's.")
        counts, words = widened(counts, len(known)), list(known)
    if words is None:
        words = [f"word{column}" for column in range(counts.shape[1])]
    distinct = list(dict.fromkeys(words))
    if repeats := len(words) - len(distinct):
        context.findings.warn(f"Added up the counts of repeated words: {repeats:,}.")
        counts = WordCounts(counts, words).over(distinct, in_place=True)
    return WordCounts(counts, distinct)


def _elected(votes: dict[str, str], context: Context) -> list[str]:
    languages = stop_words.elected([vote.strip(_NO_LANGUAGE) for vote in votes.values()]) or ["en"]
    context.findings.note(f"Stop words are those of: {', '.join(languages)}.")
    return languages


def _own_stop_words(context: Context) -> list[str]:
    own = context.options.stop_words
    if isinstance(own, Path):
        lines = (line for _, line in InputFile(own, context).filled_lines())
        own = [word for line in lines if line[0] != "#" for word in line.replace(",", " ").split()]
    return [*own, *context.options.former_stop_words]


def _onto_vocabulary(
    found: WordCounts, tokeniser: Tokeniser, documents: Documents, context: Context
) -> Pruned:
    """The spare words of unchanged notes are left with the model."""
    vocabulary = list(context.options.vocabulary or ())
    known = set(vocabulary)
    unknown = np.array([word not in known for word in found.words], bool) & (found.totals()[0] > 0)
    countable = countable_words(found.words, tokeniser, documents.texts is not None)
    spare = found.columns(unknown & countable)
    for column in np.argsort(-spare.totals()[1], kind="stable"):
        if spare.words[column] not in tokeniser.common_words:
            context.findings.leave_out("unseen_words", spare.words[column])
    if documents.unchanged and (earlier := context.options.earlier):
        rows = [earlier.rows[id_] if id_ in documents.unchanged else -1 for id_ in documents.ids]
        found = _with_stored(found, earlier.kept, rows)
    kept = WordCounts(found.over(vocabulary, in_place=True), vocabulary)
    return Pruned(kept, spare, tokeniser, {})
