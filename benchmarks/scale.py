"""How time and memory grow with the collection, and what sampling in shards costs.

    python -m benchmarks.scale [documents] [hub] [topics] [blocks] [shards]

`documents` fits 100,000 and then a million generated documents with default settings, and `hub`
links one document with a twentieth of the others. The peak includes the input and writing the file.
`topics` and `blocks` time a sweep as their number grows.

`shards` measures held-out quality with Cora cut as finely as the largest corpus is, though its
default is one shard.
"""

import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import (
    add_data,
    header,
    isolated,
    parser,
    row,
    run_parts,
    shared_corpus,
    shared_folds,
)
from benchmarks.synthetic import generate, plant
from linktopics import LinkTopicModel
from linktopics.base import progress
from linktopics.communities import block_sampler
from linktopics.communities.block_model import (
    density_matched_prior,
    exposures,
    symmetric_unless_directed,
)
from linktopics.communities.block_sampler import BlockChain
from linktopics.model.fitting import predictive_log_likelihood, split_tokens
from linktopics.ranking.signals.untrained import model_scores
from linktopics.topics import sampler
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


def held_out(corpus, seen, seed: int, exact: bool) -> tuple[float, float]:
    """Log likelihood a token, and the mean rank of links from held-out to fitted documents."""
    model = LinkTopicModel(exact=exact, ranker=False, random_state=seed)
    fit = model.fit(corpus.counts[seen], links=corpus.links[seen][:, seen])._fitted.fit
    shown, hidden = split_tokens(corpus.counts[~seen], np.random.default_rng(0))
    likelihood = predictive_log_likelihood(
        fit.infer(shown).proportions, fit.word_probability, hidden
    )
    scores = model_scores(fit, fit.infer(corpus.counts[~seen]).documents, fit.documents, "both")
    ranks = 1 + np.argsort(np.argsort(-scores, axis=1), axis=1)
    return likelihood, ranks[(corpus.links + corpus.links.T)[~seen][:, seen].nonzero()].mean()


def shards(options) -> None:
    corpus, seen = shared_corpus(options.data, "cora"), shared_folds(options.data, "cora") != 0
    header("Shards", "Log likelihood, mean ± SD of 5 seeds", "Mean rank of links")
    for n_shards in (1, 8, 64):
        with (
            mock.patch.object(sampler, "shard_count", return_value=n_shards),
            mock.patch.object(block_sampler, "_DOCUMENTS_PER_SHARD", int(seen.sum()) // n_shards),
        ):
            results = np.array([held_out(corpus, seen, seed, n_shards == 1) for seed in range(5)])
        (likelihood, rank), spread = results.mean(axis=0), results.std(axis=0, ddof=1)
        row(n_shards, f"{likelihood:.3f} ± {spread[0]:.3f}", f"{rank:.0f} ± {spread[1]:.0f}")


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--size", type=int, default=1_000_000)
    arguments.add_argument("--threads", type=int, default=2)
    run_parts(arguments, documents, hub, topics, blocks, shards)


if __name__ == "__main__":
    main()
