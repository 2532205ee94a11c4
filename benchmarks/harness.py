"""The shared corpora, and measuring in a process of its own."""

import argparse
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.steps import peak_gigabytes
from linktopics import Corpus, LinkTopicsWarning, read_corpus

FILES = {
    "cora": ("cora/corpus.ldac", "cora/links.tsv"),
    "webkb": ("webkb", None),
    "peps": ("peps/docs.jsonl", "peps/links.csv"),
}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    arguments.add_argument("--data", type=Path, default=Path("../shared/data"))
    return arguments


def shared_corpus(data: Path, name: str) -> Corpus:
    docs, links = FILES[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinkTopicsWarning)  # WebKB's self-links.
        return read_corpus(data / docs, links=links and data / links)


def shared_folds(data: Path, name: str) -> np.ndarray:
    return np.loadtxt(data / name / "folds.txt", int)


def token_lists(counts: sparse.csr_array) -> list[list[str]]:
    """Documents as the peers take them. A word is its column's number."""
    words = np.array([str(column) for column in range(counts.shape[1])], object)
    tokens = words[np.repeat(counts.indices, counts.data)]
    return [row.tolist() for row in np.split(tokens, np.cumsum(counts.sum(axis=1))[:-1])]


def isolated(function, *arguments):
    """The function's result, and the peak memory in GB of the new process that ran it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    return function(*arguments), peak_gigabytes()


def row(*cells) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
