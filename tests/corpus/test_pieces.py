from collections import Counter

import numpy as np
import pytest

from linktopics.corpus import pieces
from linktopics.corpus.pieces import PieceTable

# Pieces that differ only in their length, or in one byte on either side of 8 and of 16.
ALIKE = [
    "a" * length + end
    for length in (0, 1, 6, 7, 8, 9, 14, 15, 16, 17, 40)
    for end in ("a", "b", "\0", "\t", "é", "\ud800")
]


@pytest.mark.parametrize(("batch", "remembered"), [(1, 10**6), (300, 20), (10**6, 10**6)])
def test_counts_are_those_of_a_dictionary_however_the_texts_are_batched(
    monkeypatch, batch, remembered
):
    monkeypatch.setattr(pieces, "_BATCH", batch)
    monkeypatch.setattr(pieces, "_MOST_REMEMBERED", remembered)
    rng = np.random.default_rng(0)
    chosen = [rng.integers(len(ALIKE), size=size).tolist() for size in rng.integers(12, size=150)]
    texts = [(" " * rng.integers(1, 3)).join(ALIKE[n] for n in own) for own in chosen]
    met = []

    def columns_of(piece):  # None, one or two.
        met.append(n := ALIKE.index(piece))
        return [n, 0][: n % 3]

    rows = PieceTable(columns_of).count(text.encode(*pieces.UTF_8) for text in texts)
    for own, row in zip(chosen, rows.matrix().toarray(), strict=True):
        expected = Counter(column for n in own for column in [n, 0][: n % 3])
        assert {column: count for column, count in enumerate(row) if count} == expected
    in_order = list(dict.fromkeys(n for own in chosen for n in own))
    assert list(dict.fromkeys(met)) == in_order
    assert (len(met) > len(in_order)) == (remembered < len(ALIKE))


@pytest.mark.parametrize("texts", [[], [b""], [b"  ", b""]])
def test_texts_without_pieces_give_empty_rows(texts):
    assert PieceTable(lambda piece: [0]).count(texts).matrix().shape == (len(texts), 0)
