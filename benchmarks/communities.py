"""Communities against published classes and beside the baselines, and how far seeds agree.

    python -m benchmarks.communities [classes] [seeds] [topics] [feedback] [authors]
                                     [--also FOLDER]...

`classes` gives every method but Leiden the number of classes. `seeds` uses the default settings,
on the shared corpora and on any collections given with --also. `topics` scores each document's main
topic, with as many topics as classes. `feedback` lets a fit's topics move its communities again.
`authors` asks how often two papers with the same first author share a group. No fit sees a class
or an author.
"""

import time
import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from unittest import mock

import igraph
import leidenalg
import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import header, parser, row, shared_corpus
from linktopics import LinkTopicModel, LinkTopicsWarning, read_corpus, topic_coherence
from linktopics.base.threads import serial_map
from linktopics.communities.block_model import symmetric_unless_directed
from linktopics.communities.inference import MAX_ITERATIONS, TextWeighting, run_em
from linktopics.communities.joint_model import ObservedData
from linktopics.evaluation.baselines import baseline_labels
from linktopics.evaluation.evaluate import agreement, community_labels
from linktopics.topics.settings import Settings, default_topics
from linktopics.topics.training import fit_topic_model


def labelled(data: Path, thinned: bool = True):
    """Names, corpora and their classes."""
    for name in ("cora-labelled", "citeseer"):
        corpus = read_corpus(data / name / "corpus.ldac", links=data / name / "links.tsv")
        classes = numbered((data / name / "labels.txt").read_text().splitlines())
        yield name, corpus, classes
        if thinned and name == "cora-labelled":
            links = corpus.links.tocoo()
            kept = np.random.default_rng(0).permutation(links.nnz)[: links.nnz // 4]
            few = sparse.csr_array(
                (links.data[kept], (links.row[kept], links.col[kept])), links.shape
            )
            yield "a quarter of its links", replace(corpus, links=few), classes
    corpus, files = shared_corpus(data, "webkb"), (data / "webkb").glob("*.content")
    lines = (line.split() for file in files for line in file.read_text().splitlines())
    classes = {cells[0]: cells[-1] for cells in lines}
    yield "webkb", corpus, numbered([classes[id_] for id_ in corpus.ids])


def numbered(names) -> np.ndarray:
    return np.unique(names, return_inverse=True)[1]


def ours(corpus, n_groups, seed) -> np.ndarray:
    return community_labels(corpus, Settings(1, n_groups, seed=seed), 1)


def leiden(weights, seed, resolution=1.0) -> np.ndarray:
    pairs = sparse.triu(weights.maximum(weights.T), k=1).tocoo()
    graph = igraph.Graph(weights.shape[0], np.column_stack([pairs.row, pairs.col]).tolist())
    how = {"weights": pairs.data.tolist(), "resolution_parameter": resolution, "seed": seed}
    found = leidenalg.find_partition(graph, leidenalg.RBConfigurationVertexPartition, **how)
    return np.array(found.membership)


def between_seeds(runs) -> str:
    return f"{np.mean([adjusted_rand_score(*pair) for pair in combinations(runs, 2)]):.2f}"


def classes(options) -> None:
    names, cells = [], defaultdict(list)
    for name, corpus, truth in labelled(options.data):
        runs, n_classes = defaultdict(list), int(truth.max()) + 1
        for seed in range(options.seeds):
            found = {
                "linktopics": ours(corpus, n_classes, seed),
                "leiden": leiden(corpus.links, seed),
                **baseline_labels(corpus.counts, corpus.links, n_classes, seed),
            }
            for method, labels in found.items():
                runs[method].append(labels)
        names.append(name)
        for method, own in runs.items():
            scores = [agreement(truth, labels) for labels in own]
            nmi, ari = (np.mean([score[key] for score in scores]) for key in ("nmi", "ari"))
            cells[method].append(f"{nmi:.3f} / {ari:.2f} / {between_seeds(own)}")
    header("NMI / ARI / ARI between seeds", *names)
    for method, own in cells.items():
        row(method, *own)


def seeds(options) -> None:
    export = read_corpus(options.data / "magnetic-recording" / "savedrecs.txt")
    corpora = {name: shared_corpus(options.data, name) for name in ("cora", "peps")}
    corpora |= {"magnetic-recording": export, **{path: read_corpus(path) for path in options.also}}
    header("Collection", "Documents", "Communities", "ARI between seeds", "Time ÷ topic sweeps")
    for name, corpus in corpora.items():
        runs, seconds = [ours(corpus, None, seed) for seed in range(options.seeds)], {}
        settings = Settings(default_topics(len(corpus)), None)
        references = corpus.references and corpus.references.outside
        with mock.patch("time.perf_counter", time.process_time):
            fit_topic_model(
                corpus.counts, corpus.links, settings, references=references, seconds=seconds
            )
        numbers = ", ".join(str(labels.max() + 1) for labels in runs)
        ratio = seconds["blocks"] / (seconds["topics"] + seconds["warm-up"])
        row(name, len(corpus), numbers, between_seeds(runs), f"{ratio:.1f}")


def topics(options) -> None:
    header("Corpus", "Model", "NMI of the main topic", "NPMI")
    for name, corpus, truth in labelled(options.data, thinned=False):
        for kind in ("lbh", "lda"):
            scores = []
            for seed in range(options.seeds):
                model = LinkTopicModel(truth.max() + 1, model=kind, ranker=False, random_state=seed)
                main = model.fit(corpus).doc_topics_.argmax(axis=1)
                scores.append((agreement(truth, main)["nmi"], np.mean(topic_coherence(model))))
            errors = np.std(scores, axis=0, ddof=1) / np.sqrt(len(scores))
            row(name, kind, *map("{:.3f} ± {:.3f}".format, np.mean(scores, axis=0), errors))


def feedback(options) -> None:
    header("Corpus", "NMI", "With the topics", "Between seeds", "With the topics", "Moved")
    for name, corpus, truth in labelled(options.data):
        before, after = [], []
        for seed in range(options.seeds):
            settings = Settings(default_topics(len(corpus)), int(truth.max()) + 1, seed=seed)
            fit = fit_topic_model(corpus.counts, corpus.links, settings)
            # Each document's topic counts take the place of its references, as a second vocabulary.
            tokens = sparse.csr_array(fit.doc_topic.toarray().round().astype(np.int32))
            observed = ObservedData(
                corpus.counts, symmetric_unless_directed(corpus.links, False), False, tokens
            )
            weighting = TextWeighting(fit.communities.text_weight, fit.communities.centred)
            before.append(fit.labels)
            after.append(
                run_em(observed, fit.labels, weighting, MAX_ITERATIONS, serial_map, True).labels
            )
        nmi = (np.mean([agreement(truth, one)["nmi"] for one in runs]) for runs in (before, after))
        agreed, moved = map(between_seeds, (before, after)), np.not_equal(before, after).mean()
        row(name, *(f"{value:.3f}" for value in nmi), *agreed, f"{moved:.1%}")


def authors(options) -> None:
    corpus = read_corpus(options.data / "magnetic-recording" / "savedrecs.txt")
    first = numbered(
        [
            (names or [id_])[0]
            for names, id_ in zip(corpus.metadata["authors"], corpus.ids, strict=True)
        ]
    )
    same = np.nonzero(np.triu(first[:, None] == first, k=1))
    cites = corpus.references.cites.astype(float)
    coupling = cites @ sparse.diags_array(1 / np.maximum(cites.sum(axis=0) - 1, 1)) @ cites.T

    def groups(labels) -> int:
        return int((np.bincount(labels) > 2).sum())

    runs = [ours(corpus, None, seed) for seed in range(options.seeds)]
    peers = []
    for seed, labels in enumerate(runs):
        tried = [leiden(coupling, seed, resolution) for resolution in np.geomspace(0.3, 3, 15)]
        peers.append(min(tried, key=lambda other: abs(groups(other) - groups(labels))))
    header("Method", "Groups of 3 or more", "Same first author", "Any two papers", "Between seeds")
    for name, own in (("linktopics", runs), ("Leiden on the coupling", peers)):
        together = np.mean([labels[same[0]] == labels[same[1]] for labels in own])
        chance = np.mean([labels[:, None] == labels for labels in own])
        sizes = ", ".join(str(groups(labels)) for labels in own)
        row(name, sizes, f"{together:.2f}", f"{chance:.2f}", between_seeds(own))


def main() -> None:
    parts = {part.__name__: part for part in (classes, seeds, topics, feedback, authors)}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts))
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--also", type=Path, action="append", default=[])
    options = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
