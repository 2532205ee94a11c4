"""Communities and related documents against published classes, which no method sees.

    python -m benchmarks.communities [classes] [links] [embeddings] [bertopic] [seeds] [names]
                                     [related] [--labelled CHECKOUT]... [--also FOLDER]...

`classes` compares the communities with the baselines'. Every method but Leiden is given the number
of classes. `links` fits with none, a tenth, a third and all of the links. `embeddings` adds
embeddings, beside k-means on each view. `seeds` measures how far seeds agree by default.

`bertopic` needs that package. It gives BERTopic our encoder, and k-means in place of HDBSCAN, so
that it knows the number of classes too. Both are timed from raw text to topics, on every core.

`names` searches the members' own texts for the terms of each default name, in any number or case,
and gives the share of the placed members that have one.

`related` counts how often a document's ten nearest share its class, beside TF-IDF. "Crowding" is
the share of all those places that go to the most linked hundredth of the documents.

`--labelled` adds a collection that `benchmarks.labelled` can read. `embeddings` and `bertopic` need
one. `--also` adds a collection to `seeds`, `names` and `related`. Its subfolders serve as classes.
"""

import re
import time
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from unittest import mock

import igraph
import leidenalg
import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from benchmarks.harness import (
    add_data,
    header,
    parser,
    row,
    run_parts,
    shared_corpus,
)
from benchmarks.labelled import fetched_collection, numbered, shared_collections
from linktopics import LinkTopicModel, read_corpus
from linktopics.evaluation.baselines import LSA_DIMENSIONS, baseline_labels, tfidf_vectors
from linktopics.evaluation.evaluate import agreement, community_labels
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.encoder import choose_encoder, open_encoder
from linktopics.suggestions.recommender import Recommender
from linktopics.topics.settings import Settings, default_topics
from linktopics.topics.training import fit_topic_model

N_RELATED = 10


def labelled(options):
    """Names, corpora and their classes."""
    yield from shared_collections(options.data)
    yield from map(fetched_collection, options.labelled)


def ours(corpus, n_groups, seed, embeddings=None) -> np.ndarray:
    return community_labels(corpus, Settings(1, n_groups, seed=seed), 1, embeddings)


def with_share_of_links(corpus, share: float):
    pairs = sparse.triu(corpus.links.maximum(corpus.links.T)).tocoo()
    kept = np.random.default_rng(0).permutation(pairs.nnz)[: int(share * pairs.nnz)]
    few = sparse.csr_array((pairs.data[kept], (pairs.row[kept], pairs.col[kept])), pairs.shape)
    return replace(corpus, links=few)


def mean_nmi(truth, runs) -> str:
    return f"{np.mean([agreement(truth, labels)['nmi'] for labels in runs]):.3f}"


def leiden(weights, seed) -> np.ndarray:
    pairs = sparse.triu(weights.maximum(weights.T), k=1).tocoo()
    graph = igraph.Graph(weights.shape[0], np.column_stack([pairs.row, pairs.col]).tolist())
    how = {"weights": pairs.data.tolist(), "seed": seed}
    found = leidenalg.find_partition(graph, leidenalg.RBConfigurationVertexPartition, **how)
    return np.array(found.membership)


def between_seeds(runs) -> str:
    return f"{np.mean([adjusted_rand_score(*pair) for pair in combinations(runs, 2)]):.2f}"


def classes(options) -> None:
    names, cells = [], defaultdict(list)
    for name, corpus, truth in labelled(options):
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


def links(options) -> None:
    header("NMI", "No links", "A tenth", "A third", "All")
    for name, corpus, truth in labelled(options):
        thinned = (with_share_of_links(corpus, share) for share in (0, 1 / 10, 1 / 3, 1))
        runs = ([ours(one, truth.max() + 1, s) for s in range(options.seeds)] for one in thinned)
        row(name, *(mean_nmi(truth, own) for own in runs))


def embeddings(options) -> None:
    views = ("LSA", "embeddings", "both")
    baselines = (f"k-means on {view}{spread}" for view in views for spread in ("", ", spread"))
    header("NMI", "linktopics", "with embeddings", *baselines)
    for name, corpus, truth in map(fetched_collection, options.labelled):
        vectors = StoredEmbeddings.encoded(corpus.texts, choose_encoder(None), 1).vectors
        n_classes, every_seed = int(truth.max()) + 1, range(options.seeds)
        runs = [[ours(corpus, n_classes, s, own) for s in every_seed] for own in (None, vectors)]
        words = tfidf_vectors(corpus.counts, len(corpus))
        lsa = normalize(TruncatedSVD(LSA_DIMENSIONS, random_state=0).fit_transform(words))
        meaning = normalize(vectors - vectors.mean(axis=0))
        around = (corpus.links + corpus.links.T).astype(bool) + sparse.eye_array(len(corpus))
        step = normalize(around, "l1")
        for view in (lsa, meaning, np.hstack([lsa, meaning])):
            for points in (view, normalize(step @ (step @ view))):
                models = (KMeans(n_classes, n_init=10, random_state=s) for s in every_seed)
                runs.append([model.fit_predict(points) for model in models])
        row(name, *(mean_nmi(truth, own) for own in runs))


def bertopic(options) -> None:
    from bertopic import BERTopic
    from umap import UMAP

    def peer(texts, links, n_classes, seed):
        vectors = open_encoder(choose_encoder(None)).encode(texts, -1)
        reduced = UMAP(n_components=5, min_dist=0, metric="cosine")  # A seed would cost it threads.
        groups = KMeans(n_classes, n_init=10, random_state=seed)
        return BERTopic(umap_model=reduced, hdbscan_model=groups).fit(texts, vectors).topics_

    def own(texts, links, n_classes, seed):
        model = LinkTopicModel(n_blocks=n_classes, embeddings=True, n_jobs=-1, random_state=seed)
        return model.fit(texts, links=links).block_model_.labels_

    header("NMI / seconds", "linktopics", "BERTopic")
    for name, corpus, truth in map(fetched_collection, options.labelled):
        cells = []
        for fit in (own, peer):
            runs, seconds = [], []
            for seed in range(options.seeds):
                began = time.perf_counter()
                runs.append(np.array(fit(list(corpus.texts), corpus.links, truth.max() + 1, seed)))
                seconds.append(time.perf_counter() - began)
            cells.append(f"{mean_nmi(truth, runs)} / {min(seconds):.1f}")  # The first compiles.
        row(name, *cells)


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


def names(options) -> None:
    header("Collection", "Least coverage", "Names")
    for path in options.also:
        corpus = read_corpus(path)
        model = LinkTopicModel(ranker=False, random_state=0).fit(corpus)
        labels = np.where(model.community_placed_, model.block_model_.labels_, -1)
        texts = np.array([re.sub(r"[\W_]+", " ", text) for text in corpus.texts], object)
        shares = {}
        for number, name in enumerate(one["name"] for one in model.communities()):
            terms = re.sub(r"^Mixed:? ?| \(\d+\)$", "", name).split(", ")
            stems = (re.sub(r"(ies|y|s)$", "", re.sub(r"[\W_]+", " ", term)) for term in terms)
            pattern = re.compile(rf"(?i)(?<![a-z])({'|'.join(stems)})(ies|y|e?s)?(?![a-z])")
            if any(terms):
                shares[name] = np.mean(
                    [bool(pattern.search(one)) for one in texts[labels == number]]
                )
        row(
            path,
            f"{min(shares.values()):.2f}",
            " · ".join(f"{n} {s:.2f}" for n, s in shares.items()),
        )


def related_row(name, corpus, classes) -> None:
    model = LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(corpus)
    fitted, everyone = model._fitted, np.arange(len(corpus))
    cosines = Recommender(fitted, scorer="text").scores(everyone)
    np.fill_diagonal(cosines, -1)
    by_text = np.repeat(everyone, N_RELATED), np.argsort(-cosines, axis=1)[:, :N_RELATED].ravel()
    ours = np.array([[fitted.rows[id_] for id_ in one[:2]] for one in model.related(n=N_RELATED)]).T
    hubs = fitted.index.by_degree[: -(-len(corpus) // 100)]
    same = (
        f"{np.sum(classes[a] == classes[b]) / N_RELATED / len(corpus):.3f}"
        for a, b in (by_text, ours)
    )
    crowding = (f"{np.isin(b, hubs).mean():.1%}" for _, b in (by_text, ours))
    ends = np.concatenate(corpus.links.nonzero())
    row(name, *same, *crowding, f"{np.isin(ends, hubs).mean():.1%}")


def related(options) -> None:
    header("", "Same class: TF-IDF", "related", "Crowding: TF-IDF", "related", "the links")
    for collection in labelled(options):
        related_row(*collection)
    for folder in options.also:
        corpus = read_corpus(folder)
        related_row(folder, corpus, numbered(corpus.metadata["folder"]))


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--seeds", type=int, default=5)
    arguments.add_argument("--also", type=Path, action="append", default=[], metavar="FOLDER")
    arguments.add_argument("--labelled", type=Path, action="append", default=[], metavar="CHECKOUT")
    run_parts(arguments, classes, links, embeddings, bertopic, seeds, names, related)


if __name__ == "__main__":
    main()
