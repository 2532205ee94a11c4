import numpy as np
import pytest

from linktopics.ranking.scorer import PairScorer, Signal


def signal(name, is_true=True):
    def explain(queries, pairs):
        return [[name] if is_true else None for _ in pairs.targets]

    return Signal(lambda queries, targets: iter(()), (name,), explain)


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ([1, 4, 3, 2, 0], "bcd"),
        ([20, 1, 2, 0, 0], "ac"),
        ([1, -9, 0, 0, 0], "a"),
        ([1, 2, 3, 0, 4], "cba"),
        ([-1, 0, 0, 0, 0], ""),
    ],
)
def test_reasons_are_the_three_strongest_true_ones_with_a_fair_share(gains, expected):
    signals = [signal(name, is_true=name != "e") for name in "abcde"]
    scorer = PairScorer(signals, [f"{name}.value" for name in "abcde"])
    one = np.zeros(1, int)
    assert scorer.reasons(None, one, one, np.array([gains], float).T) == [[[n] for n in expected]]
