"""What `fit` was given as a `Corpus`, and new documents counted over a model's words.

Every estimator starts with `training_corpus`, and keeps the `Lexicon` that it returns so that later
documents get the same columns.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.inputs import (
    GivenDocuments,
    as_counts,
    as_links,
    as_vocabulary,
    given_documents,
    square_links,
)
from linktopics.corpus.table import numbers
from linktopics.corpus.tokeniser import Tokeniser, tokeniser_for
from linktopics.corpus.vocabulary import Pruning, detect_languages, prune, tokeniser_of
from linktopics.corpus.word_counts import WordCounts, widened


@dataclass(frozen=True, eq=False)
class Lexicon:
    """A fitted model's words, and how to count new documents over them."""

    words: list[str]
    """Column numbers as text, unless `named`."""
    tokeniser: Tokeniser | None
    """None where text cannot be counted."""
    named: bool = True

    @cached_property
    def columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}

    def count(self, X: Any) -> Sparse:
        """Counts of shape (documents, words), from any form that `fit` takes, or from one text."""
        given = given_documents(X)
        if given.words == self.words and (self.named or given.texts is None):
            return as_counts(given.counts, len(self.words))
        if given.texts is not None and self.tokeniser:
            # A stored vocabulary may repeat a word, and then has more columns than words.
            return widened(self.tokeniser.count(given.texts, self.columns), len(self.words))
        if given.counts is None or given.words == self.words:
            raise _knows_no_words()
        if given.words is None:
            width = max(given.counts.shape[1], len(self.words) if given.open_ended else 0)
            return as_counts(widened(given.counts, width), len(self.words))
        labelled = WordCounts(given.counts, given.words)
        if self.named or all(word in self.columns for word in given.words):
            return self._aligned(labelled, given.tabular)
        if len(given.words) != len(self.words):
            raise _knows_no_words()
        warn("This model was fitted on bare counts, so the words are matched by position.")
        return given.counts

    def _aligned(self, given: WordCounts, is_table: bool) -> Sparse:
        if (own := self.tokeniser) and not own.pretokenised:
            words = [w if w in self.columns else own.known_form(own.fold(w)) for w in given.words]
            given = given._replace(words=words)
        if is_table and self.columns.keys().isdisjoint(given.words):
            raise LinkTopicsError(
                f'No column is one of the model\'s words, such as "{self.words[0]}". Name the '
                "columns by their words, or pass a matrix in the order of `vocabulary_`."
            )
        counts, total = given.over(self.words), given.counts.sum()
        if lost := total - counts.sum():
            warn(f"{lost:,} of {total:,} tokens are words that the model lacks, and are left out.")
        return counts


def _knows_no_words() -> LinkTopicsError:
    return LinkTopicsError(
        "this model was fitted on bare counts, so it knows no words. Pass counts with the same "
        "columns, or fit again with vocabulary=, on texts, or on a corpus from read_corpus."
    )


def training_corpus(
    X: Any, y: Any = None, *, links: Any = None, vocabulary: Any = None
) -> tuple[Corpus, Lexicon]:
    """The arguments of `fit` as a checked corpus, with its lexicon.

    The corpus may share the caller's arrays, so a model copies those that it keeps.
    """
    if isinstance(X, str):
        raise LinkTopicsError("a fit needs several documents. For a path, use read_corpus.")
    words = None if vocabulary is None else as_vocabulary(vocabulary)
    if isinstance(X, Corpus):
        corpus, named, labelled = checked_corpus(X), True, not X.numbered
        if words is not None:
            counts = Lexicon(words, X.tokeniser.knowing(words)).count(X)
            corpus = replace(corpus, tokeniser=X.tokeniser.knowing(words))
            corpus = checked_corpus(replace(corpus, vocabulary=words, counts=counts, spare=None))
        ids = corpus.ids if labelled else None
    else:
        given = given_documents(X)
        corpus, ids = _corpus_of(given, words), given.ids
        named = (given.texts, given.words, words) != (None, None, None)
    if not corpus.counts.nnz:
        raise LinkTopicsError("the documents hold no words. Pass at least one that does.")
    n = len(corpus)
    if links is None and getattr(y, "shape", None) == (n, n):
        raise LinkTopicsError("the second argument is y, which is ignored. Pass links= by name.")
    if links is not None:
        corpus = replace(corpus, links=square_links(links, ids, n))
    return corpus, Lexicon(list(corpus.vocabulary), corpus.tokeniser if named else None, named)


def checked_corpus(corpus: Corpus) -> Corpus:
    """Validate a corpus that a caller may have built or altered, and drop its stale parts."""
    counts = as_counts(corpus.counts)
    if counts.shape != (len(corpus.ids), len(corpus.vocabulary)):
        raise LinkTopicsError(
            f"the corpus has {len(corpus.ids):,} ids and {len(corpus.vocabulary):,} words, but "
            f"its counts are {counts.shape[0]:,} × {counts.shape[1]:,}. Make them agree."
        )
    metadata = {name: list(own) for name, own in corpus.metadata.items() if len(own) == len(corpus)}
    if stale := corpus.metadata.keys() - metadata.keys():
        warn(f"Left out metadata without one value a document: {', '.join(sorted(stale))}.")
    spare = corpus.spare
    if spare and (
        spare.counts.shape[0] != len(corpus) or set(spare.words) & set(corpus.vocabulary)
    ):
        spare = None
    references = corpus.references
    if references and references.cites.shape[0] != len(corpus):
        warn("Left out the references, which are of other documents. Take some with corpus[rows].")
        references = None
    index = corpus.frame_index
    origin = corpus.origin
    if origin and not (spare and corpus.texts):  # Some of the files' words are missing.
        origin = replace(origin, records={})
    corpus = replace(
        corpus,
        origin=origin,
        ids=[str(id_) for id_ in corpus.ids],
        titles=[str(title) for title in corpus.titles],
        urls=corpus.urls and list(corpus.urls),
        counts=counts,
        links=as_links(corpus.links, len(corpus)),
        metadata=metadata,
        spare=spare,
        references=references,
        frame_index=index if index and len(index.labels) == len(corpus) else None,
    )
    if fault := corpus._table.fault():
        raise LinkTopicsError(f"in this corpus, {fault}. See the attributes of Corpus.")
    return corpus


def storable(parameters: dict[str, Any]) -> dict[str, Any]:
    """An estimator's parameters for a file. The number of threads is no part of a model."""
    seed = parameters["random_state"]
    return {**parameters, "random_state": seed if isinstance(seed, Integral) else None, "n_jobs": 1}


def _corpus_of(given: GivenDocuments, words: list[str] | None) -> Corpus:
    spare = None
    if given.texts is not None and words is None:
        pruning = Pruning(detect_languages(given.texts))
        tokeniser = tokeniser_of(pruning.languages)
        found = tokeniser.count_all(given.texts)
        (counts, words), spare, tokeniser, _ = prune(found, tokeniser, pruning, from_text=True)
    else:
        counts, words = _named_columns(given, words)
        tokeniser = tokeniser_for(words)
    n = counts.shape[0]
    distinct = given.ids is not None and len(set(given.ids)) == n
    ids = given.ids if given.ids and distinct else numbers(n)
    links = as_links(None, n)
    corpus = Corpus(ids, ids, words, counts, links, tokeniser, given.texts, numbered=not distinct)
    return replace(corpus, spare=spare, frame_index=given.index)


def _named_columns(given: GivenDocuments, words: list[str] | None) -> WordCounts:
    if words is not None and (given.counts is None or given.words is not None):
        words = list(dict.fromkeys(words))
        return WordCounts(Lexicon(words, tokeniser_for(words)).count(given), words)
    assert given.counts is not None
    width = given.counts.shape[1]
    if words is None:
        words = given.words or numbers(width)
    if width > len(words) or (width < len(words) and not given.open_ended):
        raise LinkTopicsError(
            f"the counts have {width:,} columns, but the vocabulary has {len(words):,} words. "
            "Give the vocabulary that they were counted with."
        )
    named, distinct = WordCounts(widened(given.counts, len(words)), words), [*dict.fromkeys(words)]
    if len(distinct) == len(words):
        return named
    warn(f"Added up the counts of repeated words: {len(words) - len(distinct):,}.")
    return WordCounts(named.over(distinct), distinct)
