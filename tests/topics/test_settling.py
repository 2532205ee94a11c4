import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from linktopics import LinkTopicModel
from linktopics.base.threads import serial_map
from linktopics.topics import initialisation, sampler
from linktopics.topics.checkpoints import Checkpoint
from linktopics.topics.sampler import averaged_sweeps
from linktopics.topics.settings import Settings
from tests.linked_texts import GROUPS, linked_texts
from tests.planted_links import same_tree

LARGE = 10**7
UNTIL_SETTLED = {"n_sweeps": None}


def trace(level_from, length=30):
    return [(10 * point, -7 + 0.1 * min(point, level_from / 10)) for point in range(length)]


@pytest.mark.parametrize(
    ("n_tokens", "level_from", "expected"),
    [
        (LARGE, 0, range(80, 40, -2)),
        (LARGE, 50, range(110, 70, -2)),
        (LARGE, 1_000, range(240, 200, -2)),
        (50_000, 0, range(200, 100, -5)),
        (0, 0, range(300, 200, -5)),
    ],
)
def test_a_chain_is_averaged_once_its_trace_is_level(n_tokens, level_from, expected):
    assert averaged_sweeps(None, n_tokens, trace(level_from)) == expected


def test_a_trace_that_turns_round_is_not_level():
    turning = [(10 * point, -0.05 * abs(point - 4)) for point in range(6)]
    assert averaged_sweeps(None, LARGE, turning) is None


@pytest.mark.parametrize("n_sweeps", [1, 7, 100, 300, 2_000])
def test_a_given_number_of_sweeps_is_obeyed(n_sweeps):
    averaged = averaged_sweeps(n_sweeps, LARGE, trace(0))
    assert averaged[0] == n_sweeps
    assert len(averaged) <= 20
    assert averaged[-1] > 0.8 * n_sweeps


def test_the_papers_form_makes_its_full_number_of_sweeps(fit, monkeypatch):
    monkeypatch.setattr("linktopics.topics.settings.MAX_SWEEPS", 7)
    assert fit(settings={**UNTIL_SETTLED, "form": "published"})["trace"][-1, 0] == 7


def test_a_fit_stops_at_the_same_sweep_on_two_threads_and_after_kills(
    fit, tmp_path, before_sweep, monkeypatch
):
    def kill():
        raise SystemExit

    monkeypatch.setattr(sampler, "_MIN_TOKEN_DRAWS", 0)
    unbroken, path = fit(settings=UNTIL_SETTLED), tmp_path / "fit.checkpoint"
    last = int(unbroken["trace"][-1, 0])
    assert 80 <= last < 300
    for number, sweep in enumerate((15, last // 2, last // 2 + 1, last - 1)):
        before_sweep(sweep, kill)
        with pytest.raises(SystemExit):
            fit(settings=UNTIL_SETTLED, checkpoint=Checkpoint(path, resume=number > 0, every=0))
    for _ in range(2):
        resumed = fit(settings=UNTIL_SETTLED, checkpoint=Checkpoint(path, resume=True), n_jobs=2)
        assert same_tree(unbroken, resumed)


def test_the_start_clusters_documents_outside_its_sample_too(monkeypatch):
    monkeypatch.setattr(initialisation, "_MAX_CLUSTERED", 100)
    monkeypatch.setattr(initialisation, "_CELLS_PER_TASK", 500)
    counts = linked_texts().counts
    clusters = initialisation.cluster_topics(counts, Settings(2 * GROUPS, None), serial_map)
    found = clusters.nearest(counts, 2 * GROUPS, serial_map)
    assert normalized_mutual_info_score(np.arange(len(found)) % GROUPS, found) > 0.7


@pytest.mark.parametrize("seed", range(4))
def test_words_that_all_subjects_use_get_the_spare_topic(seed):
    rng, subjects = np.random.default_rng(0), np.arange(160) % 4
    own = rng.poisson(2.0 * np.eye(4).repeat(15, axis=1)[subjects])
    filler = rng.poisson(rng.uniform(0.1, 1.3, (160, 1)), (160, 30))
    model = LinkTopicModel(5, n_blocks=4, n_sweeps=60, ranker=False, random_state=seed)
    assert model.fit(np.hstack([own, filler])).components_[:, 60:].sum(axis=1).max() > 0.9
