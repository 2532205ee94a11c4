"""The topics and communities of a report.

A share that the terminal prints is rounded here, to the same places, and never again.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.model.describe.profiles import CommunityProfiles, TopicProfiles, best
from linktopics.model.describe.summaries import community_records
from linktopics.model.fitted import FittedModel
from linktopics.report.group_graphs import community_graphs, topic_graphs
from linktopics.report.page import rounded
from linktopics.report.shown_text import shown_value

MOST_COMMUNITIES = 500
MOST_IN_MATRIX = 100
_WORDS = 20
_DOCUMENTS = 10
_TOPICS_PER_COMMUNITY = 200
_SLIDER = np.linspace(0, 1, 21)


def topic_data(fitted: FittedModel) -> list[dict[str, Any]]:
    """Each topic has every word that some position of the slider brings to the top."""
    profiles, topics = TopicProfiles(fitted.fit), []
    graphs = topic_graphs(fitted, profiles)
    for topic, name in enumerate(fitted.names.topics):
        words = dict(
            pair for step in _SLIDER for pair in profiles.words(topic, _WORDS, step).pairs()
        )
        topics.append(
            {
                "name": name,
                "share": rounded(profiles.shares[topic], 6),
                "percent": f"{profiles.shares[topic]:.1%}",
                "wordGraph": graphs.get(topic),
                "background": bool(profiles.background[topic]),
                "words": [
                    (fitted.vocabulary[w], rounded(phi, 6), rounded(profiles.word_marginal[w], 6))
                    for w, phi in sorted(words.items())
                ],
                "documents": [
                    (row, round(100 * share))
                    for row, share in profiles.documents(topic, _DOCUMENTS).pairs()
                ],
            }
        )
    return topics


def community_data(fitted: FittedModel, level: int) -> list[dict[str, Any]]:
    """The largest communities that have members, in the order of their numbers."""
    profiles = CommunityProfiles(fitted.fit, level)
    numbers = _largest(profiles, MOST_COMMUNITIES).tolist()
    graphs = community_graphs(fitted, profiles)
    records = community_records(fitted, 10, _TOPICS_PER_COMMUNITY, _DOCUMENTS, numbers, level)
    return [
        {
            **{key: one[key] for key in ("name", "size", "level", "parent", "survives", "years")},
            "number": one["community"],
            "inside": one["links_inside"],
            "outside": one["links_outside"],
            "stability": one["stability"] and rounded(one["stability"]),
            "byText": one["by_text"],
            "words": [word["word"] for word in one["words"]],
            "topics": [
                (topic["topic"], round(100 * topic["share"]))
                for topic in one["topics"]
                if round(100 * topic["share"])
            ],
            "wordGraph": graphs.get(one["community"]),
            "central": [fitted.rows[document["id"]] for document in one["documents"]],
            "leading": {
                key: [(shown_value(value["name"]), value["documents"]) for value in one[key]]
                for key in ("authors", "sources", "keywords")
            },
        }
        for one in records
    ]


def matrix_data(fitted: FittedModel, profiles: CommunityProfiles) -> dict[str, Any] | None:
    """Tables over the largest communities, area by area, with alike ones side by side."""
    if fitted.fit.partition is None:
        return None
    numbers = _largest(profiles, MOST_IN_MATRIX)
    links = sparse.csr_array(profiles.links[numbers][:, numbers]).toarray()
    topics = _roots(fitted.fit.block_topic[numbers])
    order = _alike_together(np.hstack([topics, 0.7 * _roots(links + links.T)]))
    if profiles.parents is not None:
        order = order[np.argsort(profiles.parents[numbers[order]], kind="stable")]
    return {
        "communities": numbers[order].tolist(),
        "links": links[np.ix_(order, order)].tolist(),
        "omega": [list(map(rounded, row)) for row in fitted.fit.partition.omega(numbers[order])],
    }


def _largest(profiles: CommunityProfiles, most: int) -> IntArray:
    sizes = profiles.sizes
    return np.sort(best(sizes.astype(float), min(most, int(np.count_nonzero(sizes)))))


def _roots(rows: FloatArray) -> FloatArray:
    """Square roots of shares, between which the Euclidean distance is Hellinger's."""
    return np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-12))


def _alike_together(points: FloatArray) -> IntArray:
    if len(points) < 2:
        return np.arange(len(points))
    return hierarchy.leaves_list(hierarchy.linkage(points, "ward", optimal_ordering=True))
