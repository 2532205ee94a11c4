"""From documents to counts over a vocabulary: their own, pruned, or a fitted model's."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.text import stop_words
from linktopics.corpus.text.count_rows import CountRows
from linktopics.corpus.text.tokeniser import Tokeniser, fold
from linktopics.reading.documents import Documents
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.options import Context

MIN_DOCUMENTS = 2
MAX_SHARE = 0.5
MAX_WORDS = 100_000
# In fewer documents than this, nearly every word is either rare or common.
_FEWEST_DOCUMENTS_TO_PRUNE = 20
_BATCH = 1000


class Counted(NamedTuple):
    counts: Sparse
    words: list[str]
    tokeniser: Tokeniser


def count_words(documents: Documents, context: Context) -> Counted:
    options = context.options
    if documents.texts is None:
        counted = _given_counts(documents, context)
    else:
        own_tokens = documents.pretokenised or options.pretokenised
        counted = _tokenise(
            documents.texts, options.tokeniser or Tokeniser(pretokenised=own_tokens)
        )
    if options.vocabulary is not None:
        return _onto_vocabulary(counted, list(options.vocabulary), context)
    if options.tokeniser is None:
        counted = _with_stop_words(counted, documents.texts, context)
    return _prune(counted, documents.texts is not None, context)


def _tokenise(texts: list[str], tokeniser: Tokeniser) -> Counted:
    columns: dict[str, int] = defaultdict(itertools.count().__next__)
    rows = CountRows()
    with progress.task("Counting words", len(texts)) as advance:
        for start in range(0, len(texts), _BATCH):
            for text in texts[start : start + _BATCH]:
                rows.add_tokens(map(columns.__getitem__, tokeniser.split(text)))
            advance(_BATCH)
    return Counted(rows.matrix(len(columns)), list(columns), tokeniser)


def _given_counts(documents: Documents, context: Context) -> Counted:
    assert documents.counts is not None
    counts, words, known = documents.counts, documents.words, context.options.vocabulary
    if words is None and known is not None:
        if counts.shape[1] > len(known):
            raise LinkTopicsError(
                f"The counts have {counts.shape[1]:,} unnamed columns, but the model has "
                f"{len(known):,} words. Name the columns with --vocab."
            )
        context.findings.note("The counts name no words, so they are taken to be the model's.")
        words = list(known)
        counts.resize((counts.shape[0], len(words)))
    if words is None:
        words = [f"word{column}" for column in range(counts.shape[1])]
    distinct = list(dict.fromkeys(words))
    if len(distinct) < len(words):
        context.findings.warn(
            f"Added up the counts of repeated words: {len(words) - len(distinct):,}."
        )
        counts = _move_columns(counts, words, distinct)
    # Words such as "E.coli" would never come out of the usual splitting of a query.
    usual = Tokeniser()
    own_tokens = sum(usual.split(word) != [word] for word in distinct) > len(distinct) / 10
    return Counted(
        counts, distinct, context.options.tokeniser or Tokeniser(pretokenised=own_tokens)
    )


def _with_stop_words(counted: Counted, texts: list[str] | None, context: Context) -> Counted:
    tokeniser, languages = counted.tokeniser, list(context.options.languages)
    if not languages and texts is not None and not tokeniser.pretokenised:
        languages = stop_words.detect_languages(texts)
        context.findings.note(f"Stop words are those of: {', '.join(languages)}.")
    words = stop_words.among(counted.words, [code for code in languages if code != "none"])
    own = context.options.stop_words
    if isinstance(own, Path):
        lines = (line for _, line in InputFile(own, context).filled_lines())
        own = [word for line in lines if line[0] != "#" for word in line.replace(",", " ").split()]
    words.update(own if tokeniser.pretokenised else map(fold, own))
    return counted._replace(tokeniser=replace(tokeniser, stop_words=frozenset(words)))


def _prune(counted: Counted, from_text: bool, context: Context) -> Counted:
    """Counts given as counts lose only what the user asks to drop."""
    counts, words, tokeniser = counted
    options, n_documents = context.options, counts.shape[0]
    spread, tokens = _column_totals(counts)
    widest_first = np.argsort(-spread, kind="stable")
    by_default = from_text and n_documents >= _FEWEST_DOCUMENTS_TO_PRUNE
    kept = np.ones(len(words), bool)

    def drop(kind: str, unwanted: BoolArray) -> None:
        context.findings.prune(
            kind, [words[w] for w in widest_first[(unwanted & kept)[widest_first]]]
        )
        kept[unwanted] = False

    def unless_most(unwanted: BoolArray) -> BoolArray:
        """A default that would take most of the tokens does not suit this collection."""
        return unwanted & (by_default and tokens[unwanted & kept].sum() <= tokens[kept].sum() / 2)

    keeps: Callable[[str], bool] = tokeniser.keeps
    if not from_text:
        keeps = replace(tokeniser, pretokenised=True).keeps
    drop("stop_words", ~np.fromiter(map(keeps, words), bool, len(words)))
    common = spread > (options.max_share or MAX_SHARE) * n_documents
    if not options.max_share:
        # In prose few words are common. Where many are, they are what the collection is about.
        common = unless_most(common) & (5 * (common & kept).sum() <= kept.sum())
    common &= kept
    drop("common_words", common)
    # As stop words, they stay out when a model later takes in new documents.
    too_common = frozenset(itertools.compress(words, common))
    tokeniser = replace(tokeniser, stop_words=tokeniser.stop_words | too_common)
    rare = spread < (options.min_documents or MIN_DOCUMENTS)
    pruned = rare if options.min_documents else unless_most(rare)
    least = (options.min_documents or MIN_DOCUMENTS) if (pruned == rare).all() else 1
    rare = pruned
    if most := options.max_words or (MAX_WORDS if from_text else None):
        rare[widest_first[kept[widest_first]][most:]] = True
    drop("rare_words", rare)
    tokeniser = replace(tokeniser, min_documents=least, max_words=most)
    if kept.all() and not from_text:
        return counted._replace(tokeniser=tokeniser)
    remaining = list(itertools.compress(words, kept))
    vocabulary = sorted(remaining) if from_text else remaining
    return Counted(_move_columns(counts, words, vocabulary), vocabulary, tokeniser)


def _onto_vocabulary(counted: Counted, vocabulary: list[str], context: Context) -> Counted:
    counts, words, tokeniser = counted
    known, (_, tokens) = set(vocabulary), _column_totals(counts)
    for column in np.argsort(-tokens, kind="stable")[: np.count_nonzero(tokens)]:
        if words[column] not in known and tokeniser.keeps(words[column]):
            context.findings.leave_out("unseen_words", words[column])
    return Counted(_move_columns(counts, words, vocabulary), vocabulary, tokeniser)


def _column_totals(counts: Sparse) -> tuple[IntArray, IntArray]:
    """For each word, the documents that have it and its tokens."""
    spread, tokens = np.zeros((2, counts.shape[1]), np.int64)
    step = 2**22  # bincount copies its input to 64 bits.
    for start in range(0, counts.nnz, step):
        columns, values = counts.indices[start : start + step], counts.data[start : start + step]
        spread += np.bincount(columns, minlength=len(spread))
        tokens += np.bincount(columns, values, len(tokens)).astype(np.int64)
    return spread, tokens


def _move_columns(counts: Sparse, words: Sequence[str], vocabulary: Sequence[str]) -> Sparse:
    """`counts` with a column for each word of `vocabulary`. Its arrays are reused."""
    columns = {word: column for column, word in enumerate(vocabulary)}
    moved = np.array([columns.get(word, -1) for word in words], counts.indices.dtype)
    counts.data[(moved < 0)[counts.indices]] = 0
    counts.eliminate_zeros()
    parts = (counts.data, moved[counts.indices], counts.indptr)
    result = sparse.csr_array(parts, shape=(counts.shape[0], len(vocabulary)))
    result.sum_duplicates()
    return result
