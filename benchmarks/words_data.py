"""The data, and the command-line arguments, of the word-model benchmarks."""

import argparse
from pathlib import Path

import numpy as np
from scipy import sparse

from linktopics import read_corpus
from linktopics.base.arrays import Sparse


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments.add_argument("--threads", type=int, default=2)
    return arguments


def classic3(data: Path) -> tuple[Sparse, Sparse]:
    """Training and test counts. Fold 0 is the test set."""
    counts = read_corpus(data / "classic3/corpus.ldac", vocab=data / "classic3/vocab.txt").counts
    held_out = np.loadtxt(data / "classic3/folds.txt") == 0
    return counts[~held_out], counts[held_out]


def every_tenth_held_out(counts: Sparse) -> tuple[Sparse, Sparse]:
    held_out = np.arange(counts.shape[0]) % 10 == 0
    return counts[~held_out], counts[held_out]


def zipf_topics(n_documents: int, n_words: int, mean_length: int = 150) -> Sparse:
    """Documents that mix a few of 50 topics, each a Zipf law with some words boosted."""
    random = np.random.default_rng(0)
    topics = random.gamma(0.3, size=(50, n_words)) / (np.arange(n_words) + 30)
    topics /= topics.sum(axis=1, keepdims=True)
    lengths = 2 + random.gamma(3, mean_length / 3, n_documents).astype(int)
    rows = [
        sparse.csr_array(random.multinomial(length, random.dirichlet([0.05] * 50) @ topics, 1))
        for length in lengths
    ]
    return sparse.vstack(rows, format="csr")
