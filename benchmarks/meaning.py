"""What embeddings add to suggested links and to `related`.

    python -m benchmarks.meaning [links] [related] --notes FOLDER... --fetched CHECKOUT...

`links` gives hits@10 for held-out documents, without embeddings and with them. `related` counts how
often a document's ten nearest share its class or folder, beside plain cosines of the same vectors.
`--fetched` takes the checkouts of benchmarks/labelled.py. Neither measure reads topics, so the
sampler makes one sweep.
"""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.harness import header, parser, row, run_parts
from benchmarks.labelled import fetched_collection
from linktopics import LinkTopicModel, read_corpus
from linktopics.evaluation.link_ranking import evaluate_links
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.encoder import choose_encoder

N_RELATED, N_ASKED = 10, 1_000


@cache
def collection(path: Path, is_fetched: bool):
    """Its name, corpus, classes and vectors."""
    if is_fetched:
        name, corpus, classes = fetched_collection(path)
    else:
        name, corpus = "/".join(path.parts[-2:]), read_corpus(path)
        classes = np.unique([str(f) for f in corpus.metadata["folder"]], return_inverse=True)[1]
    vectors = StoredEmbeddings.encoded(corpus.texts, choose_encoder(None), -1).vectors
    return name, corpus, classes, vectors


def collections(options):
    yield from (collection(path, False) for path in options.notes)
    yield from (collection(path, True) for path in options.fetched)


def estimator(**parameters) -> LinkTopicModel:
    return LinkTopicModel(2, model="lda", n_sweeps=1, random_state=0, **parameters)


def links(options) -> None:
    header("", "hits@10", "with embeddings")
    for name, corpus, _, vectors in collections(options):
        cells = []
        for embeddings in (False, vectors):
            methods = evaluate_links(corpus, estimator(embeddings=embeddings))["methods"]
            (hits,) = (method["hits_at_10"] for method in methods if method["method"] == "ranker")
            cells.append(f"{hits['mean']:.3f} ± {hits['standard_error']:.3f}")
        row(name, *cells)


def related(options) -> None:
    header("", "Same class: cosine", "related", "with embeddings", "trust")
    for name, corpus, classes, vectors in collections(options):
        asked = np.random.default_rng(0).permutation(np.flatnonzero(classes >= 0))[:N_ASKED]
        cosines = vectors[asked] @ vectors.T
        cosines[np.arange(len(asked)), asked] = -1
        found = [(np.repeat(asked, N_RELATED), np.argsort(-cosines)[:, :N_RELATED].ravel())]
        for embeddings in (False, vectors):
            model = estimator(ranker=False, embeddings=embeddings).fit(corpus)
            pairs = model.related([corpus.ids[d] for d in asked], N_RELATED)
            found.append(np.array([[model._fitted.rows[i] for i in one[:2]] for one in pairs]).T)
        # A neighbour without a class is not counted, and a place left empty is a miss.
        n = N_RELATED * len(asked)
        same = (np.sum(classes[a] == classes[b]) / (n - np.sum(classes[b] < 0)) for a, b in found)
        row(name, *(f"{share:.3f}" for share in same), f"{model._fitted.index.meaning_trust:.2f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--notes", type=Path, nargs="+", default=[], metavar="FOLDER")
    arguments.add_argument("--fetched", type=Path, nargs="+", default=[], metavar="CHECKOUT")
    run_parts(arguments, links, related)


if __name__ == "__main__":
    main()
