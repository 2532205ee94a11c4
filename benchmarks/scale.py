"""How time and memory grow with documents, topics and blocks, on generated collections.

    python -m benchmarks.scale [documents] [topics] [blocks]

`documents` fits a tenth of a million documents and then all, with the ranker, and again with a hub
of 50,000 links. The peak includes the input and writing the model file.
"""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.harness import header, isolated, parser, row
from benchmarks.synthetic import generate
from linktopics import LinkTopicModel
from linktopics.base import progress
from linktopics.links.blocks.chain import BlockChain
from linktopics.links.blocks.counts import as_modelled, exposures, matched_prior
from linktopics.links.fitting.loop import fit_links
from linktopics.links.fitting.sampler import WARM_UP
from linktopics.links.fitting.settings import Settings


def whole_fit(n_documents: int, hub: int, sweeps: int, threads: int, ranker: bool):
    """Tokens, links, seconds for the fit, and seconds for a sweep with its share of the updates."""
    corpus, ticks = generate(n_documents, hub=hub, links_per_document=5.05), []

    @contextmanager
    def clock(description, total):
        mine = description == "Sampling topics" and not ticks
        yield lambda _: ticks.append(time.perf_counter()) if mine else None

    model = LinkTopicModel(100, n_blocks=100, n_sweeps=sweeps, ranker=ranker, n_jobs=threads)
    start = time.perf_counter()
    with progress.reporting(clock), tempfile.TemporaryDirectory() as folder:
        model.set_params(random_state=0).fit(corpus).save(Path(folder) / "model.ltm")
    sweep = (ticks[-1] - ticks[-11]) / 10
    return corpus.counts.data.sum(), corpus.links.nnz, time.perf_counter() - start, sweep


def documents(options) -> None:
    header("Documents", "Hub", "Tokens", "Links", "Fit, s", "Sweep, s", "× a tenth", "Peak GB")
    tenth = None
    for n, hub in ((options.size // 10, 0), (options.size, 0), (options.size, 50_000)):
        how = options.sweeps, options.threads, not options.no_ranker
        (tokens, links, seconds, sweep), peak = isolated(whole_fit, n, hub, *how)
        tenth = tenth or sweep
        sizes = (f"{number:,}" for number in (n, hub, tokens, links))
        row(*sizes, f"{seconds:.0f}", f"{sweep:.3f}", f"{sweep / tenth:.1f}", f"{peak:.2f}")


def topics(options) -> None:
    corpus, sweeps = generate(10_000, n_words=10_000), 60
    header("K", "lda, ns a token", "lbh, ns a token")
    for n_topics in (125, 250, 500, 1_000, 2_000, 4_000):
        costs = []
        for model in ("lda", "lbh"):
            settings, steps = Settings(n_topics, 50, model, n_sweeps=sweeps, alpha=0.01), {}
            fit_links(corpus.counts, corpus.links, settings, seconds=steps)
            costs.append(steps["topics"] / (sweeps - WARM_UP) / corpus.counts.sum())
        row(n_topics, *(f"{cost * 1e9:.0f}" for cost in costs))


def blocks(options) -> None:
    links = as_modelled(generate(30_000, length=2).links, False)
    header("L", "µs a document")
    for n_blocks in (25, 100, 400, 1_600):
        how = {"directed": False, "exposure": exposures(links, True), "seed": 0}
        chain = BlockChain(links, n_blocks, matched_prior(links), **how)
        labels = chain.sweep(np.arange(30_000, dtype=np.int32) % n_blocks, 0)
        start = time.perf_counter()
        chain.sweep(labels, 1)
        row(n_blocks, f"{(time.perf_counter() - start) / 30_000 * 1e6:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (documents, topics, blocks)}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts))
    arguments.add_argument("--size", type=int, default=1_000_000)
    arguments.add_argument("--sweeps", type=int, default=40)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--no-ranker", action="store_true")
    options = arguments.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
