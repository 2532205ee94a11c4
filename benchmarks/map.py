"""Whether a document's six nearest neighbours on the map are like it.

    python -m benchmarks.map

Likeness is the cosine in scikit-learn's TF-IDF, and the share of all links that join neighbours.
t-SNE is given that same TF-IDF, and need neither keep a community together nor its dots apart.
"""

import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.manifold import TSNE

from linktopics import LinkTopicModel, read_corpus
from linktopics.base.threads import single_threaded_blas
from linktopics.describing.layout import lay_out
from linktopics.model.fitted import FittedModel

DATA = Path("..", "shared", "data")
COLLECTIONS = {
    "PEPs": (DATA / "peps" / "docs.jsonl", DATA / "peps" / "links.csv"),
    "Magnetic recording": (DATA / "magnetic-recording" / "savedrecs.txt", None),
}


def compare(fitted: FittedModel) -> None:
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(fitted.fit.counts)
    cosines = (vectors @ vectors.T).toarray()
    linked = (fitted.fit.links + fitted.fit.links.T).toarray() > 0
    started = time.process_time()
    places = lay_out(fitted).places
    between = time.process_time()
    peer = TSNE(metric="cosine", init="random", random_state=0).fit_transform(vectors)
    print(f"  {between - started:.1f} s, and t-SNE {time.process_time() - between:.1f} s")
    shuffled, finest, rng = places.copy(), fitted.fit.levels[:, -1], np.random.default_rng(0)
    for group in np.unique(finest):
        shuffled[finest == group] = rng.permutation(places[finest == group])
    for name, points in ("the map", places), ("shuffled", shuffled), ("t-SNE", peer):
        near = KDTree(points).query(points, 7)[1][:, 1:]
        cosine = np.take_along_axis(cosines, near, 1).mean()
        links = np.take_along_axis(linked, near, 1).sum() / linked.sum()
        print(f"  {name}: cosine {cosine:.3f}, {links:.0%} of links")


def main() -> None:
    for name, (documents, links) in COLLECTIONS.items():
        # The map does not read the topics, so one sweep will do.
        model = LinkTopicModel(n_sweeps=1, ranker=False, random_state=0)
        model.fit(read_corpus(documents, links=links))
        print(name)
        with single_threaded_blas():
            compare(model._fitted)


if __name__ == "__main__":
    main()
