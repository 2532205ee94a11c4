"""Running something in a new process, of this tree or of another, and where its time went.

    python -m benchmarks.steps RESULT.json command fit ...
    python -m benchmarks.steps RESULT.json fit DOCS [LINKS]

It imports only names that every release has.
"""

import json
import runpy
import signal
import sys
import time
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

# A moment belongs to the first of these that has a frame on the main thread's stack.
STEPS = {
    "imports": ("importlib._bootstrap",),
    "compiling": ("numba.core.compiler",),
    "files": ("linktopics.base.container",),
    "communities": ("linktopics.topics.training",),
    "weights": ("linktopics.topics.link_regression",),
    "sweeps": ("linktopics.topics.training",),
    "names": ("linktopics.naming.names",),
    "mentions": ("linktopics.model.mention_search",),
    "reading": ("linktopics.reading", "linktopics.cli.demo_corpus"),
    "ranker": ("linktopics.ranking.training",),
    "wording": ("linktopics.suggestions.suggestion",),
    "search": ("linktopics.suggestions",),
    "map": ("linktopics.describing.layout",),
    "word graphs": ("linktopics.words",),
}


@contextmanager
def sampled(seconds: Counter):
    """Add the CPU time of all threads to the step that the main one is in."""
    last = time.process_time()

    def sample(_, frame) -> None:
        nonlocal last
        names = []
        while frame:
            names.append(frame.f_globals.get("__name__", ""))
            frame = frame.f_back
        found = (step for step, homes in STEPS.items() if any(n.startswith(homes) for n in names))
        now = time.process_time()
        seconds[next(found, "other")] += now - last
        last = now

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def command(seconds: Counter, *arguments: str) -> None:
    sys.argv = ["linktopics", *arguments]
    with sampled(seconds), suppress_success():
        runpy.run_module("linktopics", run_name="__main__")


@contextmanager
def suppress_success():
    try:
        yield
    except SystemExit as stop:
        if stop.code:
            raise


def fit(seconds: Counter, docs: str, links: str | None = None) -> None:
    """The default fit alone, once its kernels are loaded."""
    from linktopics import LinkTopicModel, read_corpus

    warnings.simplefilter("ignore")
    corpus = read_corpus(docs, links=links)
    LinkTopicModel(n_sweeps=30, random_state=0).fit(corpus)
    with sampled(seconds):
        LinkTopicModel(random_state=0).fit(corpus)


def peak_gigabytes() -> float:
    """Not by getrusage, whose peak a new process inherits from its parent."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e9


if __name__ == "__main__":
    result, kind, *given = sys.argv[1:]
    {"command": command, "fit": fit}[kind](steps := Counter(), *given)
    Path(result).write_text(json.dumps([steps, peak_gigabytes()]))
