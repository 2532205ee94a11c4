"""Pages that are nearly copies: MinHash over runs of three words, in bands (Broder 1997)."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from linktopics.corpus.text.tokeniser import Tokeniser

LEAST_SIMILARITY = 0.7
_FEWEST_WORDS = 10
# A pair at the least similarity shares a band with probability 1 − (1 − 0.7³)¹⁶ = 0.999.
_BANDS, _ROWS = 16, 3
# A page is compared with this many of those in its band, so a thousand copies cost no more each.
_COMPARED = 3
_CHUNK = 2**14
_FACTORS = np.random.default_rng(0).integers(2**63, size=_BANDS * _ROWS + 3, dtype=np.uint64) | 1


def near_duplicates(texts: Sequence[str]) -> Iterator[tuple[int, int, float]]:
    """Each text that nearly repeats an earlier one, that one, and the share of runs in both."""
    numbers: dict[str, int] = defaultdict(itertools.count(1).__next__)
    runs: dict[int, np.ndarray] = {}
    bands: dict[tuple[int, int], list[int]] = defaultdict(list)
    split = Tokeniser().split
    for row, text in enumerate(texts):
        words = np.fromiter(map(numbers.__getitem__, split(text)), np.uint64)
        if len(words) < _FEWEST_WORDS:
            continue
        runs[row] = _runs(words)
        shared = [bands[key] for key in enumerate(_signature(runs[row]))]
        earlier = {other for rows in shared for other in (*rows[:1], *rows[1 - _COMPARED :])}
        scores = {other: _jaccard(runs[row], runs[other]) for other in sorted(earlier)}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is not None and scores[best] >= LEAST_SIMILARITY:
            yield row, best, scores[best]
        for rows in shared:
            rows.append(row)


def _runs(words: np.ndarray) -> np.ndarray:
    hashes = words[:-2] * _FACTORS[-1] + words[1:-1] * _FACTORS[-2] + words[2:] * _FACTORS[-3]
    hashes = np.sort(hashes ^ (hashes >> np.uint64(29)))
    return hashes[np.append(True, hashes[1:] != hashes[:-1])]


def _signature(runs: np.ndarray) -> list[int]:
    parts = (runs[start : start + _CHUNK] for start in range(0, len(runs), _CHUNK))
    least = np.minimum.reduce([(_FACTORS[:-3, None] * part).min(axis=1) for part in parts])
    return least.reshape(_BANDS, _ROWS).sum(axis=1).tolist()


def _jaccard(first: np.ndarray, second: np.ndarray) -> float:
    both = len(np.intersect1d(first, second, assume_unique=True))
    return both / (len(first) + len(second) - both)
