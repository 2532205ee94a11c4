"""The speed of a fit, as ratios to tomotopy's plain LDA in the same run.

    python -m benchmarks.speed [fits] [sweeps] [--corpus cora generated] [--topics 50 500]

`fits` compares `lbh` with its communities, and the default fit with its names and ranker, with
tomotopy's 300 sweeps at K = 50. Times are the median CPU seconds of alternating runs, on one
thread.

`sweeps` gives tokens a second and each step's time. Every fit runs in a new process, after a small
one that loads the compiled kernels. Ours is timed from the counts to the finished estimates,
without the ranker. "Topic step" counts only the sweeps that include the link factor.
"""

import time
from functools import partial
from statistics import median

from benchmarks.harness import (
    add_data,
    header,
    isolated,
    parser,
    row,
    run_parts,
    shared_corpus,
    token_lists,
)
from benchmarks.synthetic import generate
from linktopics import LinkTopicModel
from linktopics.topics.sampler import WARM_UP
from linktopics.topics.settings import Settings
from linktopics.topics.training import fit_topic_model

GENERATED_DOCUMENTS = 105_000  # Just over 5 million tokens.
STEPS = ("warm-up", "topics", "blocks", "weights", "priors", "averaging")


def ours(counts, links, settings: Settings, threads: int) -> tuple[float, dict[str, float]]:
    small = generate(18_000 if counts.sum() >= 800_000 else 300, n_words=counts.shape[1])
    fit_topic_model(small.counts, small.links, Settings(16, 4, n_sweeps=WARM_UP + 1))
    fit_topic_model(small.counts[:9], small.links[:9, :9], Settings(200, 4, n_sweeps=1))
    steps, start = {}, time.perf_counter()
    fit_topic_model(counts, links, settings, n_jobs=threads, seconds=steps)
    return time.perf_counter() - start, steps


def tomotopy_seconds(counts, n_topics: int, n_sweeps: int) -> float:
    import tomotopy

    model = tomotopy.LDAModel(k=n_topics, seed=0)
    for words in filter(None, token_lists(counts)):
        model.add_doc(words)
    model.train(0, workers=1)
    return cpu_seconds(partial(model.train, n_sweeps, workers=1))


def cpu_seconds(job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def fits(options) -> None:
    header("Corpus", "Fit", "Seconds", "tomotopy", "Speed ratio")
    for name in ("cora", "peps"):
        corpus = shared_corpus(options.data, name)
        jobs = {"default": partial(LinkTopicModel(random_state=0, n_jobs=1).fit, corpus)}
        if name == "cora":
            settings = Settings(50, 35, "lbh", n_sweeps=300)
            jobs["lbh, 300 sweeps"] = partial(
                fit_topic_model, corpus.counts, corpus.links, settings
            )
        for job in jobs.values():
            job()  # Loads the kernels.
        runs = [
            (tomotopy_seconds(corpus.counts, 50, 300), *map(cpu_seconds, jobs.values()))
            for _ in range(options.repeats)
        ]
        peer, *own = map(median, zip(*runs, strict=True))
        for label, seconds in zip(jobs, own, strict=True):
            row(name, label, f"{seconds:.2f}", f"{peer:.2f}", f"{peer / seconds:.2f}")


def compare(name: str, corpus, n_topics: int, n_sweeps: int) -> None:
    data, n_tokens = (corpus.counts, corpus.links), int(corpus.counts.sum())
    peer, peak = isolated(tomotopy_seconds, corpus.counts, n_topics, n_sweeps)

    def line(label, seconds, topic_step, peak, steps) -> None:
        rate = f"{n_tokens * n_sweeps / seconds / 1e6:.1f}"
        split = ", ".join(f"{step} {steps[step]:.2f}" for step in STEPS if step in steps)
        figures = f"{seconds:.2f}", rate, f"{peer / seconds:.2f}", topic_step, f"{peak:.2f}"
        row(name, n_topics, n_sweeps, label, *figures, split)

    line("tomotopy", peer, "", peak, {})
    for model in ("lda", "lbh"):
        settings = Settings(n_topics, 35 if name == "cora" else 100, model, n_sweeps=n_sweeps)
        for threads in (1, 2) if n_tokens >= 5_000_000 else (1,):
            (seconds, steps), peak = isolated(ours, *data, settings, threads)
            topic_step = peer / n_sweeps / (steps["topics"] / (n_sweeps - WARM_UP))
            line(f"{model}, {threads} thread(s)", seconds, f"{topic_step:.2f}", peak, steps)


def sweeps(options) -> None:
    header(
        *("Corpus", "K", "Sweeps", "Program", "Seconds", "Million tokens/s", "Whole fit ×"),
        *("Topic step ×", "Peak GB", "Seconds in each step"),
    )
    for name in options.corpus:
        made = name == "generated"
        corpus = generate(GENERATED_DOCUMENTS) if made else shared_corpus(options.data, name)
        for n_topics in options.topics:
            compare(name, corpus, n_topics, options.sweeps or (100 if made else 300))


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--corpus", nargs="+", default=["cora", "peps", "generated"])
    arguments.add_argument("--topics", nargs="+", type=int, default=[50, 500])
    arguments.add_argument("--sweeps", type=int, help="by default 300, or 100 when generated")
    arguments.add_argument("--repeats", type=int, default=3, help="for `fits`")
    run_parts(arguments, fits, sweeps)


if __name__ == "__main__":
    main()
