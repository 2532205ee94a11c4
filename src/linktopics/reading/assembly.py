"""From the `Documents` that a reader returns to a `Corpus`.

`assemble` first matches the ends of each link to ids (`LinkCollector`), and then counts the words
and chooses the vocabulary (`_count_words`). In an update, the stored counts of unchanged notes are
reused, with the same result as counting them again.
"""

import itertools
import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse, canonical, selection_matrix
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus import vocabulary as stop_words
from linktopics.corpus.corpus import NO_FILES, Corpus, Reading, SourceFiles
from linktopics.corpus.tokeniser import Tokeniser, tokeniser_for
from linktopics.corpus.vocabulary import Pruned, Pruning, countable_words, prune
from linktopics.corpus.word_counts import WordCounts, is_masked, widened
from linktopics.files import limits
from linktopics.files.cells import plain_number
from linktopics.files.context import Context, Documents, EarlierReading, Link
from linktopics.files.findings import Tally, quoted
from linktopics.files.input_file import InputFile

_ADDRESS_PREFIX = re.compile(r"^(?:https?://(?:(?:dx\.)?doi|openalex)\.org/|doi:\s*)")
_ALMOST_NONE = 0.1  # Matching no more of the links than this suggests the wrong columns.
_UNWEIGHTED = -1
_BATCH = 500  # Links, enough to spread the cost of each NumPy call.

_NO_LANGUAGE = "-"  # A stored vote that abstains.
# Stored counts are valid only while these fields of the tokeniser stay the same.
_SPLITTING = ("min_length", "pretokenised", "signed_letters", "languages")


def assemble(
    name: str,
    documents: Documents,
    context: Context,
    more_links: Iterable[tuple[str, Iterable[Link]]] = (),
    source: SourceFiles = NO_FILES,
    *,
    links_in_memory: bool = False,
) -> Corpus:
    """Build the corpus.

    `name` stands for the documents in messages. `more_links` holds (name, links) for each edge list
    that was given apart from them. `source` is what a model will remember of this reading.
    """
    if not documents.ids:
        raise LinkTopicsError(f"{name}: it holds no documents. Check the path, or export it again.")
    # Links first: a mistake in them should not wait for the words to be counted.
    collector = LinkCollector(documents, context)
    collector.add(documents.links)
    n_own = len(collector)
    for origin, links in more_links:
        collector.add(links, origin)
    matrix, outside_links = collector.finish()
    in_memory = links_in_memory and bool(source.docs)
    is_apart = len(collector) > n_own and (documents.own_links or in_memory)
    listed, for_model = collector.since(n_own) if is_apart else None, context.options.for_model
    reading = Reading(source, collector.names, matrix, listed, in_memory, for_model)
    del collector
    ((counts, vocabulary), spare, tokeniser, _), languages = _count_words(documents, context)
    if counts.nnz == 0 and context.options.vocabulary is None:
        raise no_words(name, context)
    empty = np.flatnonzero(np.diff(counts.indptr) == 0)
    if len(empty):
        tally = Tally("documents with no words", len(empty), [documents.ids[d] for d in empty[:3]])
        context.findings.note(f"Kept {tally}.")
    titles = [title or id_ for title, id_ in zip(documents.titles, documents.ids, strict=True)]
    urls = [url if url.startswith(("http://", "https://")) else "" for url in documents.urls]
    return Corpus(
        documents.ids,
        titles,
        vocabulary,
        counts,
        matrix,
        tokeniser,
        cast(list[str] | None, documents.texts),
        urls if any(urls) else None,
        outside_links,
        documents.own_links,
        documents.numbered and context.options.first_id is None,
        documents.metadata,
        spare=spare,
        references=documents.references,
        origin=documents.origin and replace(documents.origin, languages=languages),
        reading=reading,
        link_labels=documents.link_labels,
        unchecked_links=documents.unchecked_links,
        unchanged=documents.unchanged,
        account=context.findings.account(),
    )


def no_words(name: str, context: Context) -> LinkTopicsError:
    if not context.findings.pruned:
        return LinkTopicsError(
            f"{name}: the documents have no words, so the vocabulary is empty. If the text is in "
            "another column, give --text-column."
        )
    dropped = ", and ".join(map(str, context.findings.pruned.values()))
    return LinkTopicsError(
        f"{name}: the vocabulary is empty after dropping {dropped}. Keep more with "
        "--min-documents 1, --max-share 1, --language none or --pretokenised."
    )


class LinkCollector:
    """Turns links between ids into a sparse matrix, and reports those that do not fit.

    Unknown ends, self-links and zero weights are left out. A link takes 12 bytes until `finish`.
    """

    def __init__(self, documents: Documents, context: Context) -> None:
        self._documents, self._context = documents, context
        self._names = list(dict.fromkeys([*documents.ids, *context.options.known_ids]))
        self._index = NameIndex(self._names)
        self._sources, self._targets, self._weights = array("i"), array("i"), array("i")
        self._respelled = Tally("link ends that match an id only when spelled another way")
        self._past_last = str(len(documents.ids)) if documents.numbered else None
        self._saw_past_last = False

    def __len__(self) -> int:
        return len(self._sources)

    @property
    def names(self) -> list[str]:
        """The documents' ids, followed by the known ones."""
        return self._names

    def since(self, start: int) -> Sparse:
        """The links added after the first `start`, of shape (len(names), len(names))."""
        rows, columns, weights = (
            np.array(part[start:], np.int32)
            for part in (self._sources, self._targets, self._weights)
        )
        matrix = sparse.csr_array((weights, (rows, columns)), shape=(len(self._names),) * 2)
        matrix.data = matrix.data.clip(min=1)
        return matrix

    def add(self, links: Iterable[Link], origin: str | None = None) -> None:
        """Add links. `origin` names an edge list, which it is an error to match nothing."""
        remaining, total, unknown = iter(links), 0, Tally("")
        while batch := list(itertools.islice(remaining, _BATCH)):
            self._add_batch(batch, unknown)
            total += len(batch)
        self._check_matches(origin, total - unknown.count, unknown)

    def finish(self) -> tuple[Sparse, list[tuple[str, str, int]]]:
        """The links among the documents, and those with an end among the known ids."""
        self._check_numbering()
        if self._respelled.count:
            self._context.findings.warn(f"Accepted {self._respelled}.")
        rows, columns, weights = self._merge_repeats()
        n = len(self._documents.ids)
        inside = (rows < n) & (columns < n)
        outside = zip(*(part[~inside].tolist() for part in (rows, columns, weights)), strict=True)
        matrix = sparse.csr_array((weights[inside], (rows[inside], columns[inside])), shape=(n, n))
        return matrix, [(self._names[s], self._names[t], weight) for s, t, weight in outside]

    def _add_batch(self, batch: list[Link], unknown: Tally) -> None:
        sources, targets, given = zip(*batch, strict=True)
        rows, columns = self._positions(sources), self._positions(targets)
        weights = np.array([_UNWEIGHTED if weight is None else weight for weight in given], np.intc)
        is_unknown = (rows < 0) | (columns < 0)
        unfit = is_unknown | (rows == columns) | (weights == 0)
        for link in np.flatnonzero(unfit).tolist():
            kind, example = "zero_links", f"{sources[link]} → {targets[link]}"
            if is_unknown[link]:
                kind = "unknown_links"
                unknown.add(sources[link] if rows[link] < 0 else targets[link])
            elif rows[link] == columns[link]:
                kind, example = "self_links", sources[link]
            self._context.findings.leave_out(kind, example)
        self._sources.frombytes(rows[~unfit].tobytes())
        self._targets.frombytes(columns[~unfit].tobytes())
        self._weights.frombytes(weights[~unfit].clip(min=0).tobytes())

    def _positions(self, names: Sequence[str]) -> IntArray:
        """The position in `names` of each link end, or -1 if even a loose match fails."""
        positions = self._index.positions(names)
        for missed in np.flatnonzero(positions < 0).tolist():
            positions[missed] = self._find_loosely(names[missed])
        return positions

    def _merge_repeats(self) -> tuple[IntArray, IntArray, IntArray]:
        """Rows, columns and weights. Given weights add up; an unweighted repeat counts once."""
        n = len(self._names)
        keys = np.frombuffer(self._sources, np.intc).astype(np.int64) * n
        keys += np.frombuffer(self._targets, np.intc)
        order = np.argsort(keys)
        keys = keys[order]
        first = np.diff(keys, prepend=-1) != 0
        repeats, findings = keys[~first], self._context.findings
        for key in repeats[:99]:
            findings.leave_out(
                "repeated_links", f"{self._names[key // n]} → {self._names[key % n]}"
            )
        findings.leave_out("repeated_links", count=len(repeats[99:]))
        weights = np.frombuffer(self._weights, np.intc)[order]
        totals = np.add.reduceat(weights, np.flatnonzero(first), dtype=np.int64).clip(min=1)
        if totals.max(initial=0) > limits.COUNT:
            raise LinkTopicsError(
                f"The weights of a repeated link add up to over {limits.COUNT:,}. Scale them down."
            )
        rows, columns = np.divmod(keys[first], n)
        return rows.astype(np.int32), columns.astype(np.int32), totals.astype(np.int32)

    def _find_loosely(self, name: str) -> int:
        self._saw_past_last |= name == self._past_last
        position = self._loose_index.get(_loosely(name))
        if position is None:
            return -1
        self._respelled.add(f"{quoted(name)} for {quoted(self._names[position])}")
        return position

    @cached_property
    def _loose_index(self) -> dict[str, int | None]:
        """Normalised id or alias → position, or None where two documents share it."""
        index: dict[str, int | None] = {}
        aliases = self._documents.aliases
        positions = [
            *range(len(self._names)),
            *self._index.positions(list(aliases.values())).tolist(),
        ]
        for name, position in zip((*self._names, *aliases), positions, strict=True):
            key = _loosely(name)
            index[key] = position if index.get(key, position) == position else None
        return index

    def _check_matches(self, origin: str | None, matched: int, unknown: Tally) -> None:
        """Warn if almost no link matches the documents, and fail if none of an edge list does."""
        total = matched + unknown.count
        if unknown.count == 0 or matched > _ALMOST_NONE * total:
            return
        message = (
            f"{matched:,} of {total:,} links match the documents. The links name ids such as "
            f"{', '.join(map(quoted, unknown.examples[:3]))}, but the documents have ids such as "
            f"{', '.join(map(quoted, self._names[:3]))}."
        )
        if origin is None:
            self._context.findings.warn(f"Only {message}")
            return
        message += " Choose the columns with --id-column, --source-column and --target-column."
        options = self._context.options
        if matched == 0 and options.vocabulary is None and options.earlier is None:
            raise LinkTopicsError(f"{origin}: {message}")
        self._context.findings.warn(f"{origin}: only {message}")

    def _check_numbering(self) -> None:
        """Refuse links that seem to count from 1, which would all join the wrong documents."""
        if not self._saw_past_last or self._context.options.first_id is not None:
            return
        if 0 not in self._sources and 0 not in self._targets:
            raise LinkTopicsError(
                f"The documents have no ids, so they are numbered from 0, but the links name "
                f"document {self._past_last} and never 0. If they count from 1, give "
                "--first-id 1; if not, --first-id 0."
            )


class NameIndex:
    """A hash table from name to position, which is probed a batch at a time.

    It beats a dictionary once that outgrows the processor's cache, because the cache misses of a
    batch overlap.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._names = np.array([*names, None], object)
        self._mask = 2 ** (4 * len(names)).bit_length() - 1
        self._slots = np.full(self._mask + 1, -1, np.intc)
        slots = self._slots_of(names)
        self._slots[slots] = np.arange(len(names))
        displaced = np.flatnonzero(self._slots[slots] != np.arange(len(names))).tolist()
        self._displaced = {names[position]: position for position in displaced}

    def positions(self, names: Sequence[str]) -> IntArray:
        """The position of each name, or -1 for one that is absent."""
        positions = self._slots[self._slots_of(names)]
        others = np.flatnonzero(self._names[positions] != np.array(names, object)).tolist()
        positions[others] = [self._displaced.get(names[other], -1) for other in others]
        return positions

    def _slots_of(self, names: Sequence[str]) -> IntArray:
        return np.fromiter(map(hash, names), np.int64, len(names)) & self._mask


def _loosely(name: str) -> str:
    """An id apart from letter case, Unicode form, a DOI's address and a number's format."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return plain_number(_ADDRESS_PREFIX.sub("", name))


def _count_words(documents: Documents, context: Context) -> tuple[Pruned, dict[str, str]]:
    """The counts, and the language of each document that helped to choose the stop words."""
    options, texts = context.options, documents.texts
    own_tokens = documents.pretokenised or options.pretokenised
    tokeniser = options.tokeniser or Tokeniser(pretokenised=own_tokens)
    is_prose = texts is not None and not tokeniser.pretokenised
    votes = _votes(documents, context) if is_prose and not options.languages else {}
    languages = _elected(votes, context) if votes and not options.for_model else options.languages
    if is_prose and not options.for_model:
        tokeniser = _prose_tokeniser(languages, options.earlier)
    if texts is None:
        found = _given_counts(documents, context)
        tokeniser = options.tokeniser or tokeniser_for(found.words)
    else:
        found = _counted(documents, documents.unchanged, tokeniser)
    if options.vocabulary is not None:
        return _onto_vocabulary(found, tokeniser, documents, context), votes
    pruning = Pruning((), (), options.min_documents, options.max_share, options.max_words)
    if options.tokeniser is None:
        pruning = pruning._replace(languages=languages, stop_words=own_stop_words(context))
    if documents.unchanged and options.earlier:
        pruned = _pruned_with(options.earlier, found, documents, tokeniser, pruning)
    else:
        pruned = prune(found, tokeniser, pruning, texts is not None)
    for cause, words in pruned.dropped.items():
        context.findings.prune(cause, [word for word in words if not is_masked(word)])
    return pruned, votes


def _prose_tokeniser(languages: Sequence[str], earlier: EarlierReading | None) -> Tokeniser:
    """A model keeps the rules and the forms that it has, since its topics are made of them."""
    if earlier:
        return Tokeniser(languages=earlier.tokeniser.languages, forms=earlier.tokeniser.forms)
    return stop_words.tokeniser_of(languages)


def _counted(documents: Documents, skipped: frozenset[str], tokeniser: Tokeniser) -> WordCounts:
    """Count the texts' words, with an empty row for each of the `skipped` ids."""
    texts = documents.texts or ()
    if not skipped:
        return tokeniser.count_all(texts if isinstance(texts, list) else list(texts))
    rows = [row for row, id_ in enumerate(documents.ids) if id_ not in skipped]
    counts, words = tokeniser.count_all([texts[row] for row in rows])
    spread = selection_matrix(np.array(rows, np.int64), len(texts)).T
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
    """Id → detected language, for a sample of the documents.

    A reading over a model's vocabulary needs no language, but stores these for a later sync.
    """
    earlier, for_model = context.options.earlier, context.options.tokeniser is not None
    if for_model and not (documents.origin and earlier):
        return {}
    votes, unread, texts = {}, {}, documents.texts or ()
    for row in stop_words.sampled_rows(documents.ids):
        is_unchanged = (id_ := documents.ids[row]) in documents.unchanged
        if is_unchanged and earlier and id_ in earlier.languages:
            votes[id_] = earlier.languages[id_]
        elif not (is_unchanged and for_model):
            votes[id_], unread[id_] = _NO_LANGUAGE, texts[row]
    found = zip(unread, stop_words.votes_of(unread.values()), strict=True)
    return votes | {id_: code for id_, code in found if code}


def _given_counts(documents: Documents, context: Context) -> WordCounts:
    """A reader's own counts, with a distinct word for each column."""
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


def own_stop_words(context: Context) -> list[str]:
    own = context.options.stop_words
    if isinstance(own, Path):
        lines = (line for _, line in InputFile(own, context).filled_lines())
        own = [word for line in lines if line[0] != "#" for word in line.replace(",", " ").split()]
    return [*own, *context.options.former_stop_words]


def _onto_vocabulary(
    found: WordCounts, tokeniser: Tokeniser, documents: Documents, context: Context
) -> Pruned:
    """Counts over a model's words. Other words are spare, except in unchanged notes."""
    vocabulary = list(context.options.vocabulary or ())
    known, found = set(vocabulary), tokeniser.join_forms(found)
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
