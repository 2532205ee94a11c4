"""The word graphs of a link model's largest topics and communities."""

from typing import Any

import numpy as np

from linktopics.base.arrays import IntArray
from linktopics.model.describe.profiles import CommunityProfiles, TopicProfiles, best
from linktopics.model.fitted import FittedModel
from linktopics.report.word_report import graph_data
from linktopics.words.word_graph import glimpse

# These bound the cost, whatever the size of the collection.
_MOST_GROUPS, _DOCUMENTS, _WORDS = 30, 400, 40
_PAIRS = 20
_RELEVANCE = 0.6

Graphs = dict[int, dict[str, Any] | None]


def topic_graphs(fitted: FittedModel, topics: TopicProfiles) -> Graphs:
    graphs: Graphs = {}
    for topic in _largest(topics.shares):
        rows, words = topics.documents(topic, _DOCUMENTS), topics.words(topic, _WORDS, _RELEVANCE)
        graphs[topic] = _graph(fitted, rows.numbers, words.numbers)
    return graphs


def community_graphs(fitted: FittedModel, communities: CommunityProfiles) -> Graphs:
    graphs: Graphs = {}
    for one in _largest(communities.sizes):
        rows = communities.members(one)
        sample = rows[:: -(-len(rows) // _DOCUMENTS)]
        graphs[one] = _graph(fitted, sample, communities.words(one, _WORDS).numbers)
    return graphs


def _largest(sizes: Any) -> list[int]:
    return best(sizes.astype(float), min(_MOST_GROUPS, int(np.count_nonzero(sizes)))).tolist()


def _graph(fitted: FittedModel, rows: IntArray, columns: IntArray) -> dict[str, Any] | None:
    """None where no pair is clear."""
    words = [fitted.vocabulary[column] for column in columns]
    graph = glimpse(fitted.fit.counts[rows][:, columns], words, _PAIRS)
    if not graph.positive and not graph.negative:
        return None
    numbers = {word: number for number, word in enumerate(words)}
    return {"words": words, "documents": len(rows), "graph": graph_data(graph, numbers)}
