import numpy as np

from linktopics.words.component import Hyperparameters, PatternSearch

START = Hyperparameters(1.0, 1.0, 1.0)


def searched(gain, fixed):
    search = PatternSearch(gain, START, fixed)
    search.run()
    return search


def test_the_search_climbs_towards_the_best_settings():
    def gain(now):
        return 10 - np.log(now.penalty / 0.16) ** 2 - 9 * np.log(now.length_factor / 2) ** 2

    best = searched(gain, Hyperparameters(cap=1.0)).best
    assert np.allclose(best, [0.16, 1.96, 1.0])


def test_the_cap_stops_short_of_collapse():
    def gain(now):
        return -np.inf if now.cap > 0.2 else now.cap

    assert 0.2 / 1.4 < searched(gain, Hyperparameters(1.0, 1.0)).best.cap <= 0.2


def test_of_equally_good_models_the_sparser_wins():
    def gain(now):
        return 1.0 if now.penalty < 5 else 0.5

    assert searched(gain, Hyperparameters(None, 1.0, 1.0)).best.penalty == 4
