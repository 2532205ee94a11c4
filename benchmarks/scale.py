"""How time and memory grow with documents, topics and blocks, on generated collections.

    python -m benchmarks.scale [documents] [hub] [topics] [blocks]

`documents` fits a tenth of a million documents and then all, with default settings, and `hub`
links one document with a twentieth of the others. The peak includes the input and writing the file.
"""

import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import header, isolated, parser, row
from benchmarks.synthetic import generate, plant
from linktopics import LinkTopicModel
from linktopics.base import progress
from linktopics.communities.block_model import (
    density_matched_prior,
    exposures,
    symmetric_unless_directed,
)
from linktopics.communities.block_sampler import BlockChain
from linktopics.topics.sampler import WARM_UP
from linktopics.topics.settings import Settings
from linktopics.topics.training import fit_topic_model


def whole_fit(n_documents: int, hub: int, threads: int) -> list[str]:
    planted, stages = plant(n_documents, hub=hub, links_per_document=5.05), Counter()

    @contextmanager
    def clock(description, total):
        began = time.perf_counter()
        yield lambda _: None
        stages[description] += time.perf_counter() - began

    model, start = LinkTopicModel(random_state=0, n_jobs=threads), time.perf_counter()
    with progress.reporting(clock), tempfile.TemporaryDirectory() as folder:
        model.fit(planted.corpus).save(Path(folder) / "model.ltm")
    seconds, fit = time.perf_counter() - start, model._fitted.fit
    sizes = n_documents, hub, fit.counts.data.sum(), fit.links.nnz, int(fit.trace[-1, 0])
    return [
        *(f"{size:,}" for size in sizes),
        f"{seconds:.0f}",
        f"{normalized_mutual_info_score(planted.blocks, fit.partition.labels):.3f}",
        "; ".join(f"{stage} {spent:.0f}" for stage, spent in stages.items()),
    ]


def _fits(cases, threads: int) -> None:
    header("Documents", "Hub", "Tokens", "Links", "Sweeps", "Fit, s", "NMI", "Stages, s", "Peak GB")
    for case in cases:
        cells, peak = isolated(whole_fit, *case, threads)
        row(*cells, f"{peak:.2f}")


def documents(options) -> None:
    _fits([(options.size // 10, 0), (options.size, 0)], options.threads)


def hub(options) -> None:
    _fits([(options.size, options.size // 20)], options.threads)


def topics(options) -> None:
    corpus, sweeps = generate(10_000, n_words=10_000), 60
    header("K", "lda, ns a token", "lbh, ns a token")
    for n_topics in (125, 250, 500, 1_000, 2_000, 4_000):
        costs = []
        for model in ("lda", "lbh"):
            settings, steps = Settings(n_topics, 50, model, n_sweeps=sweeps, alpha=0.01), {}
            fit_topic_model(corpus.counts, corpus.links, settings, seconds=steps)
            costs.append(steps["topics"] / (sweeps - WARM_UP) / corpus.counts.sum())
        row(n_topics, *(f"{cost * 1e9:.0f}" for cost in costs))


def blocks(options) -> None:
    links = symmetric_unless_directed(generate(30_000, length=2).links, False)
    header("L", "µs a document")
    for n_blocks in (25, 100, 400, 1_600):
        how = {"directed": False, "exposure": exposures(links, True), "seed": 0}
        chain = BlockChain(links, n_blocks, density_matched_prior(links), **how)
        labels = chain.sweep(np.arange(30_000, dtype=np.int32) % n_blocks, 0)
        start = time.perf_counter()
        chain.sweep(labels, 1)
        row(n_blocks, f"{(time.perf_counter() - start) / 30_000 * 1e6:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (documents, hub, topics, blocks)}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts))
    arguments.add_argument("--size", type=int, default=1_000_000)
    arguments.add_argument("--threads", type=int, default=2)
    options = arguments.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
