import json
import os
from typing import NamedTuple

import pytest
from hypothesis import settings

# Each core has a worker, so the threads of NumPy's BLAS would only wait for one another.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keep what is extracted from the tests' papers out of the user's cache folder."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", lambda *_, **__: folder)
        yield folder


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("topics", path, "--json").json`."""
    from linktopics.cli.app import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def few_chains():
    """Rougher normalisers, for tests that fit word models and are not about A_L's precision."""
    from linktopics.words.count_distribution import LocalEffort

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("linktopics.words.annealing._MAX_CHAINS", 48)
        patch.setattr("linktopics.words.component.PUBLISHED", LocalEffort(10, 20, 50))
        patch.setattr("linktopics.words.presence_normaliser._CHAINS", (12, 24))
        yield


@pytest.fixture(scope="module")
def few_starts():
    """A short search for communities. Not for a module that uses the fits which tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("linktopics.communities.candidates._RUNS_RANGE", (8, 8))
        yield


@pytest.fixture(scope="module")
def dask_client():
    """A real scheduler with two worker processes, on the loopback address."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
