"""`related` beside TF-IDF: how often the ten nearest share a class, and how far they crowd on hubs.

A folder of pages given with --also has its subfolders for classes. Neither method sees a class.
"Crowding" is the share of all places that go to the best linked hundredth of the documents.
"""

import warnings
from pathlib import Path

import numpy as np

from benchmarks.communities import labelled, numbered
from benchmarks.harness import header, parser, row
from linktopics import LinkTopicModel, LinkTopicsWarning, read_corpus
from linktopics.suggestions.recommender import Recommender

N = 10


def measure(name, corpus, classes) -> None:
    model = LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(corpus)
    fitted, everyone = model._fitted, np.arange(len(corpus))
    cosines = Recommender(fitted, scorer="text").scores(everyone)
    np.fill_diagonal(cosines, -1)
    by_text = np.repeat(everyone, N), np.argsort(-cosines, axis=1)[:, :N].ravel()
    ours = np.array([[fitted.rows[id_] for id_ in one[:2]] for one in model.related(n=N)]).T
    hubs = fitted.index.by_degree[: -(-len(corpus) // 100)]
    same = (f"{np.sum(classes[a] == classes[b]) / N / len(corpus):.3f}" for a, b in (by_text, ours))
    crowding = (f"{np.isin(b, hubs).mean():.1%}" for _, b in (by_text, ours))
    ends = np.concatenate(corpus.links.nonzero())
    row(name, *same, *crowding, f"{np.isin(ends, hubs).mean():.1%}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--also", type=Path, nargs="+", default=[], metavar="FOLDER")
    given = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)
    header("", "Same class: TF-IDF", "related", "Crowding: TF-IDF", "related", "the links")
    for collection in labelled(given.data):
        measure(*collection)
    for folder in given.also:
        corpus = read_corpus(folder)
        measure(folder, corpus, numbered(corpus.metadata["folder"]))


if __name__ == "__main__":
    main()
