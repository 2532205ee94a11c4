"""On a first run, compiling a fit's later kernels in a second process, which leaves them on disk.

Numba compiles one kernel at a time in a process. The command meanwhile reads its files and compiles
the search for communities.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from linktopics.base.threads import thread_count

_DOCUMENTS, _WORDS = 60, 12  # Tiny, but with enough links for the ranker to be trained.


@contextmanager
def compiling_ahead(threads: int) -> Iterator[None]:
    """Run the second process meanwhile, if there is a spare core and the kernels are not cached."""
    from linktopics.topics.sweep import awaits_compiling

    if thread_count(threads) < 2 or not awaits_compiling():
        yield
        return
    # Without -P, a file of the user's in the working folder could stand in for a module.
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.communicate()


def _end_with_the_command() -> None:
    """Exit when the command's end of the pipe closes, as it does even if it is killed."""
    pipe = os.dup(0)
    os.close(0)  # On Windows, a read that waits on standard input can stall loading a library.

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def run_later_kernels() -> None:
    """A tiny fit without communities, its ranker, and a word graph as the report draws them."""
    import numpy as np
    from scipy import sparse

    from linktopics.ranking.ranker_training import train_ranker
    from linktopics.topics.settings import Settings
    from linktopics.topics.training import fit_topic_model
    from linktopics.words.word_graph import glimpse

    group = np.arange(_DOCUMENTS) % 2
    rates = 0.1 + (group[:, None] == np.arange(_WORDS) % 2)
    counts = sparse.csr_array(np.random.default_rng(0).poisson(rates), dtype=np.int32)
    links = sparse.eye_array(_DOCUMENTS, k=2, dtype=np.int32, format="csr")
    fit = fit_topic_model(counts, links, Settings(2, None, "lch", "published", n_sweeps=2))
    words = list(map(str, range(_WORDS)))
    train_ranker(fit, vocabulary=words, titles=None, embedded=None, n_jobs=1)
    glimpse(counts, words, 1)


if __name__ == "__main__":
    _end_with_the_command()
    run_later_kernels()
