"""From documents to counts over a vocabulary: their own, pruned, or a fitted model's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linktopics.base.arrays import canonical, placement
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.text.pruning import Pruned, Pruning, prune, usable_words
from linktopics.corpus.text.stop_words import detect_languages
from linktopics.corpus.text.tokeniser import Tokeniser, tokeniser_for
from linktopics.corpus.text.word_counts import WordCounts, widened
from linktopics.reading.documents import Documents
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context


def count_words(documents: Documents, context: Context) -> Pruned:
    options, texts = context.options, documents.texts
    if texts is None:
        found = _given_counts(documents, context)
        tokeniser = options.tokeniser or tokeniser_for(found.words)
    else:
        own_tokens = documents.pretokenised or options.pretokenised
        tokeniser = options.tokeniser or Tokeniser(pretokenised=own_tokens)
        found = _counted(documents, texts, tokeniser)
    if options.vocabulary is not None:
        return _onto_vocabulary(found, tokeniser, texts is not None, context)
    pruning = Pruning((), (), options.min_documents, options.max_share, options.max_words)
    if options.tokeniser is None:
        languages = _languages(None if tokeniser.pretokenised else texts, context)
        pruning = pruning._replace(languages=languages, stop_words=_own_stop_words(context))
    pruned = prune(found, tokeniser, pruning, texts is not None)
    for cause, words in pruned.dropped.items():
        context.findings.prune(cause, words)
    return pruned


def _counted(documents: Documents, texts: Sequence[str], tokeniser: Tokeniser) -> WordCounts:
    """With an empty row for each text that a model has counted already."""
    if not documents.unchanged:
        return tokeniser.count_all(texts)
    rows = [row for row, id_ in enumerate(documents.ids) if id_ not in documents.unchanged]
    counts, words = tokeniser.count_all([texts[row] for row in rows])
    spread = placement(np.array(rows, np.int64), len(texts)).T
    return WordCounts(canonical(spread @ counts, np.int32), words)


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


def _languages(prose: Sequence[str] | None, context: Context) -> list[str]:
    if context.options.languages or prose is None:
        return list(context.options.languages)
    languages = detect_languages(prose)
    context.findings.note(f"Stop words are those of: {', '.join(languages)}.")
    return languages


def _own_stop_words(context: Context) -> list[str]:
    own = context.options.stop_words
    if not isinstance(own, Path):
        return list(own)
    lines = (line for _, line in InputFile(own, context).filled_lines())
    return [word for line in lines if line[0] != "#" for word in line.replace(",", " ").split()]


def _onto_vocabulary(
    found: WordCounts, tokeniser: Tokeniser, from_text: bool, context: Context
) -> Pruned:
    vocabulary = list(context.options.vocabulary or ())
    known = set(vocabulary)
    unknown = np.array([word not in known for word in found.words], bool)
    used = found.totals()[0] > 0
    spare = found.columns(unknown & used & usable_words(found.words, tokeniser, from_text))
    for column in np.argsort(-spare.totals()[1], kind="stable"):
        context.findings.leave_out("unseen_words", spare.words[column])
    kept = WordCounts(found.over(vocabulary, in_place=True), vocabulary)
    return Pruned(kept, spare, tokeniser, {})
