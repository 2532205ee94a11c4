"""Refusing, before it starts, a fit that this machine cannot hold."""

import math
import os
from contextlib import suppress

import numpy as np
import psutil

from linktopics.base.arrays import Sparse
from linktopics.base.cgroups import memory_left
from linktopics.base.errors import LinkTopicsError
from linktopics.base.lanes import padded
from linktopics.links.fitting.runners.shards import shard_count
from linktopics.links.fitting.settings import Settings

MAX_TOKENS = 2**31 - 1
_OVERRIDE = "LINKTOPICS_MEMORY_GB"


def estimate_bytes(counts: Sparse, links: Sparse, settings: Settings, n_threads: int) -> int:
    """The memory that a fit adds to its input, at its peak."""
    (n, n_words), width = counts.shape, padded(settings.n_topics)
    n_tokens = int(counts.data.sum(dtype="int64"))
    literal = settings.form == "literal"
    n_shards = 1 if settings.exact or literal else shard_count(n_tokens, n_words * width)
    copies = min(n_threads, n_shards) + 1 if n_shards > 1 else 0
    pairs = links.nnz * (1 + settings.negative_ratio) if settings.variant.loss else 0
    parts = (
        6 * n_tokens + 4 * counts.nnz,  # words, topics and word vectors
        8 * n * width,  # N_dk, its frozen copy and its average
        4 * n_words * width * (2 + copies),  # N_kv, its average and the threads' copies
        51 * pairs + 16 * links.nnz,
        16 * min(n_tokens, n * width),  # the sparse result
    )
    chain = sum(parts) + (pairs * _bytes_a_pair(counts, settings) if literal else 0)
    # The search for communities is over before the chain starts: its views, vectors and messages.
    search = 900 * n + 8 * counts.nnz + 100 * links.nnz if settings.finds_communities else 0
    return int(max(chain, search))


def _bytes_a_pair(counts: Sparse, settings: Settings) -> float:
    """Of a regression on every pair, with its copies. The other forms fit a sample of them."""
    with_word = np.bincount(counts.indices) / counts.shape[0]
    # Linked documents share about twice as many words as two taken at random.
    shared_words = 2 * float(with_word @ with_word) * settings.variant.lexical
    return 36 * (settings.n_topics + shared_words)


def check_fits(counts: Sparse, links: Sparse, settings: Settings, n_threads: int) -> None:
    n_tokens = int(counts.data.sum(dtype="int64"))
    if n_tokens > MAX_TOKENS:
        raise LinkTopicsError(
            f"the documents hold {n_tokens:,} tokens, and the limit is {MAX_TOKENS:,}. "
            "Fit a sample of them, or prune the commonest words."
        )
    needed = estimate_bytes(counts, links, settings, n_threads)
    check_memory(needed, "this fit", "Use fewer topics, threads, words or documents.")


def check_memory(needed: int, job: str, remedy: str) -> None:
    """Refuse a `job` that needs more bytes than are free."""
    if needed > (free := available_bytes()):
        raise LinkTopicsError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            f"free. {remedy} To try anyway, set the environment variable "
            f"{_OVERRIDE}={math.ceil(needed / 1e9)}."
        )


def available_bytes() -> float:
    """What the machine and this process's control groups have free, or what the user says."""
    if not (stated := os.environ.get(_OVERRIDE)):
        return min(psutil.virtual_memory().available, memory_left())
    with suppress(ValueError):
        if (gigabytes := float(stated)) > 0:
            return gigabytes * 1e9
    raise LinkTopicsError(
        f"{_OVERRIDE} is {stated!r}, which is not a number of gigabytes. Use one such as 16."
    )
