"""What cutting a corpus into shards costs: held-out quality, and a cluster's traffic.

    python -m benchmarks.sharding [quality] [cluster]

`quality` cuts Cora as finely as the largest corpus is cut, which is far harsher than the default of
one shard at its size. `cluster` starts two workers on this machine and kills one during the fit.
"""

import os
import threading
import time
from unittest import mock

import numpy as np
import psutil

from benchmarks.harness import header, parser, row, shared_corpus, shared_folds
from benchmarks.synthetic import generate
from linktopics import LinkTopicModel
from linktopics.communities import block_sampler
from linktopics.model.fitting import predictive_log_likelihood, split_tokens
from linktopics.ranking.signals.untrained import model_scores
from linktopics.topics import sampler
from linktopics.topics.settings import Settings
from linktopics.topics.training import fit_topic_model


def held_out(corpus, seen, seed: int, exact: bool) -> tuple[float, float]:
    """Log likelihood a token, and the mean rank of links from held-out to fitted documents."""
    model = LinkTopicModel(exact=exact, ranker=False, random_state=seed)
    fit = model.fit(corpus.counts[seen], links=corpus.links[seen][:, seen])._fitted.fit
    shown, hidden = split_tokens(corpus.counts[~seen], np.random.default_rng(0))
    likelihood = predictive_log_likelihood(model.transform(shown), fit.word_probability, hidden)
    scores = model_scores(fit, fit.infer(corpus.counts[~seen]).documents, fit.documents, "both")
    ranks = 1 + np.argsort(np.argsort(-scores, axis=1), axis=1)
    return likelihood, ranks[(corpus.links + corpus.links.T)[~seen][:, seen].nonzero()].mean()


def quality(options) -> None:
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


def cluster(options) -> None:
    from distributed import Client, LocalCluster

    from linktopics.topics import cluster as runners

    corpus, settings = generate(100_000), Settings(100, 100, n_sweeps=50)
    data, start = (corpus.counts, corpus.links, settings), time.perf_counter()
    local = fit_topic_model(*data, n_jobs=2)
    print(f"\nTwo threads: {time.perf_counter() - start:.0f} s")
    header("Two workers", "Seconds", "Same model", "MB in the first sweep", "MB in the last")
    place = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **place) as scheduler, Client(scheduler) as client:
        delay = None
        for label in ("unbroken", "one killed"):
            runner, victim = runners.ClusterRunner(client), max(client.run(os.getpid).values())
            if delay:
                threading.Timer(delay, psutil.Process(victim).kill).start()
            start = time.perf_counter()
            with mock.patch.object(runners, "ClusterRunner", return_value=runner):
                fit = fit_topic_model(*data, client=client)
            seconds = time.perf_counter() - start
            same, delay = (fit.doc_topic != local.doc_topic).nnz == 0, 0.6 * seconds
            row(label, f"{seconds:.0f}", same, *(f"{runner.traffic[s] / 1e6:.1f}" for s in (0, -1)))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=["quality", "cluster"])
    options = arguments.parse_args()
    for name in options.parts:
        {"quality": quality, "cluster": cluster}[name](options)


if __name__ == "__main__":
    main()
