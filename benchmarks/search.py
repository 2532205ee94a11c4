"""Search, beside BM25 and the encoder alone: the share of queries answered in the top five / MRR.

    python -m benchmarks.search --garden FOLDER --obsidian FOLDER --rustc FOLDER [--half tuning]

The folders are `content` in jackyzha0/jackyzha0.github.io, `en` in obsidianmd/obsidian-help, and
`src` in rust-lang/rustc-dev-guide. The queries in search_queries.csv are model-labelled: a language
model wrote them from excerpts of sampled documents, before any tuning. Only the tuning half may be
used to choose a constant.

The encoder alone reads each document's first 256 tokens, or scores its best embedded passage.
"""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import header, parser, row
from linktopics import LinkTopicModel, read_corpus
from linktopics.ranking.encoder import open_encoder
from linktopics.suggestions.recommender import Recommender

COLLECTIONS = ("garden", "obsidian", "rustc")


def bm25(corpus):
    """Lucene's, over every token but the listed stop words, numbers and rare words included."""
    counts, words = corpus.tokeniser.count_all(corpus.texts)
    columns = {w: c for c, w in enumerate(words) if w not in corpus.tokeniser.listed_words}
    lengths, counts = counts[:, list(columns.values())].sum(axis=1), counts.tocsc()
    half = 1.5 * (0.25 + 0.75 * lengths / lengths.mean())

    def scores(query):
        tf = counts[
            :, [columns[w] for w in corpus.tokeniser.split(query) if w in columns]
        ].toarray()
        spread = (tf > 0).sum(axis=0)
        return tf / (tf + half[:, None]) @ np.log1p((len(tf) - spread + 0.5) / (spread + 0.5))

    return scores


def methods(corpus) -> dict:
    """By name, a function from a query to the ids that it finds, the best first."""
    fitted = LinkTopicModel(embeddings=True, ranker=False, n_sweeps=1, random_state=0)
    fitted = fitted.fit(corpus)._fitted
    encoder, passages = open_encoder(fitted.embedded.encoder), fitted.embedded.passages
    openings = encoder.encode(corpus.texts)

    def best_passage(query):
        best = np.zeros(len(corpus))
        np.maximum.at(best, passages.documents, passages.cosines(encoder.encode([query])[0]))
        return best

    def ranked(score):
        def ids(query):
            scores = score(query)
            return [corpus.ids[d] for d in np.argsort(-scores, kind="stable") if scores[d] > 0]

        return ids

    def ours(model):
        return lambda query: [hit.id for hit in Recommender(model).search(query, len(corpus))]

    return {
        "BM25": ranked(bm25(corpus)),
        "ours, words": ours(replace(fitted, embedded=None)),
        "MiniLM, openings": ranked(lambda query: openings @ encoder.encode([query])[0]),
        "MiniLM, passages": ranked(best_passage),
        "ours, embeddings": ours(fitted),
    }


def rank_of(found: list[str], wanted: list[str]) -> float:
    return next((place for place, id_ in enumerate(found, 1) if id_ in wanted), np.inf)


def main() -> None:
    arguments = parser(__doc__)
    for name in COLLECTIONS:
        arguments.add_argument(f"--{name}", type=Path, metavar="FOLDER", required=True)
    arguments.add_argument("--half", choices=("tuning", "test"), default="test")
    given = arguments.parse_args()
    with Path(__file__).with_name("search_queries.csv").open(encoding="utf-8") as file:
        queries = [query for query in csv.DictReader(file) if query["half"] == given.half]
    ranks: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name in COLLECTIONS:
        for method, search in methods(read_corpus(getattr(given, name))).items():
            for query in (query for query in queries if query["collection"] == name):
                rank = rank_of(search(query["query"]), query["wanted"].split("|"))
                for group in (name, query["kind"], "all"):
                    ranks[method][group].append(rank)
    header("", *(groups := (*COLLECTIONS, "paraphrase", "exact", "all")))
    for method, own in ranks.items():
        found = (np.array(own[group]) for group in groups)
        row(method, *(f"{np.mean(r <= 5):.2f} / {np.mean(1 / r):.3f}" for r in found))


if __name__ == "__main__":
    main()
