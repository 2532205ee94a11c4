"""Seed words, which steer the first topics towards subjects that a user has in mind.

This is seeded LDA (Lu, Ott, Cardie and Tsou 2011). Topic k's Dirichlet prior on word v is β + s_kv,
where s_kv is 0 unless v is one of its seeds. A Dirichlet prior is a table of pseudo-counts, so the
sampler adds s to N_kv and N_k before its first sweep, and eq 31 then reads

    (N_kv + s_kv + β) / (N_k + Σ_v s_kv + Vβ)

with no change to any kernel. The estimates count only the real tokens.
"""

from difflib import get_close_matches
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, is_collection, warn
from linktopics.corpus.training_data import Lexicon
from linktopics.corpus.word_counts import CountRows


def seed_lists(given: Any) -> list[list[str]]:
    """The parameter `seed_words`, checked to be a list of words for each seeded topic."""
    lists = [] if given is None else given
    if isinstance(lists, list | tuple) and all(map(is_collection, lists)):
        words = [list(own) for own in lists]
        if all(own and all(isinstance(word, str) for word in own) for own in words):
            return [sorted(set(map(str, own))) for own in words]
    raise LinkTopicsError(
        f"seed_words is {given!r:.60}. Give a list of words for each topic, such as "
        '[["bee", "hive"], ["soil"]].'
    )


def check_seeds(lists: list[list[str]], lexicon: Lexicon, n_topics: int) -> None:
    """Refuse a topic with no known seed, and warn of any other seed that the vocabulary lacks."""
    if len(lists) > n_topics:
        raise LinkTopicsError(
            f"seed_words has {len(lists)} lists, but n_topics is {n_topics}. Ask for more topics."
        )
    for topic, words in enumerate(lists):
        unknown = [word for word in words if not _columns(word, lexicon)]
        listed = "; ".join(_why_unknown(word, lexicon) for word in unknown)
        if unknown == words:
            raise LinkTopicsError(
                f"no seed word of topic {topic} is in the vocabulary: {listed}. Choose others."
            )
        if unknown:
            warn(f"Left out seed words of topic {topic} that are not in the vocabulary: {listed}.")


def pseudo_counts(lists: list[list[str]], lexicon: Lexicon, counts: Sparse) -> Sparse | None:
    """s, shape (seeded topics, V), or None without seeds. `counts` has shape (D, V).

    A seed counts as much as all its tokens together. So the prior holds a common word as firmly as
    a rare one, in a collection of any size, and no seed takes more of its topic than it could fill.
    """
    if not lists:
        return None
    rows = CountRows()
    for words in lists:
        rows.add_tokens({column for word in words for column in _columns(word, lexicon)})
    is_seed = rows.matrix(counts.shape[1])
    return sparse.csr_array(is_seed.multiply(counts.sum(axis=0).clip(1)), dtype=np.int32)


def _columns(seed: str, lexicon: Lexicon) -> list[int]:
    """A seed is read as any text is, so its letter case does not matter, and a phrase is split."""
    is_text = lexicon.tokeniser and seed not in lexicon.columns
    tokens = lexicon.tokeniser.split(seed) if lexicon.tokeniser and is_text else [seed]
    return [lexicon.columns[token] for token in tokens if token in lexicon.columns]


def _why_unknown(seed: str, lexicon: Lexicon) -> str:
    if lexicon.tokeniser and (word := lexicon.tokeniser.fold(seed)) in lexicon.tokeniser.stop_words:
        is_common = word in lexicon.tokeniser.common_words
        return f'"{seed}" ({"most documents have it" if is_common else "a stop word"})'
    near = get_close_matches(seed.lower(), lexicon.words, 1)
    return f'"{seed}" (the nearest is "{near[0]}")' if near else f'"{seed}"'
