"""On a first run, compiling a fit's later kernels in a second process, which leaves them on disk.

Numba compiles one kernel at a time in a process. The command meanwhile reads its files and compiles
the search for communities.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from linktopics.base.threads import thread_count

_DOCUMENTS, _WORDS = 60, 12


@contextmanager
def compiling_ahead(threads: int) -> Iterator[None]:
    from linktopics.links.topics.sweep import awaits_compiling

    if thread_count(threads) < 2 or not awaits_compiling():
        yield
        return
    # Without -P, a file of the user's in the working folder could stand in for a module.
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.kill()


def run_later_kernels() -> None:
    """A tiny fit without communities, its ranker, and a word graph as the report draws them."""
    import numpy as np
    from scipy import sparse

    from linktopics.links.fitting.loop import fit_links
    from linktopics.links.fitting.settings import Settings
    from linktopics.model.words.glimpse import glimpse
    from linktopics.ranking.training.train import train_ranker

    group = np.arange(_DOCUMENTS) % 2
    rates = 0.1 + (group[:, None] == np.arange(_WORDS) % 2)
    counts = sparse.csr_array(np.random.default_rng(0).poisson(rates), dtype=np.int32)
    links = sparse.eye_array(_DOCUMENTS, k=2, dtype=np.int32, format="csr")
    fit = fit_links(counts, links, Settings(2, None, "lch", "published", n_sweeps=2))
    words = list(map(str, range(_WORDS)))
    train_ranker(fit, vocabulary=words, titles=None, embedded=None, n_jobs=1)
    glimpse(counts, words, 1)


if __name__ == "__main__":
    run_later_kernels()
