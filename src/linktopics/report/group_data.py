"""The topics and communities of a report.

A share that the terminal prints is rounded here, to the same places, and never again.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.model.describe.profiles import CommunityProfiles, TopicProfiles, best
from linktopics.model.fitted import FittedModel
from linktopics.report.page import rounded

MOST_COMMUNITIES = 500
MOST_MAPPED = 100
_WORDS = 20
_DOCUMENTS = 10
_TOPICS_PER_COMMUNITY = 200
_SLIDER = np.linspace(0, 1, 21)
_COLOURS = 6


def topic_data(fitted: FittedModel) -> list[dict[str, Any]]:
    """Each topic has every word that some position of the slider brings to the top."""
    profiles, topics = TopicProfiles(fitted.fit), []
    for topic, name in enumerate(fitted.names.topics):
        words = dict(
            pair for step in _SLIDER for pair in profiles.words(topic, _WORDS, step).pairs()
        )
        topics.append(
            {
                "name": name,
                "share": rounded(profiles.shares[topic], 6),
                "percent": f"{profiles.shares[topic]:.1%}",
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


def community_data(fitted: FittedModel, profiles: CommunityProfiles) -> list[dict[str, Any]]:
    """The largest communities that have members, in the order of their numbers."""
    return [
        {
            "number": number,
            "name": fitted.names.communities[number],
            "size": int(profiles.sizes[number]),
            "inside": int(profiles.links_inside[number]),
            "outside": int(profiles.links_outside[number]),
            "words": [fitted.vocabulary[word] for word in profiles.words(number, 10).numbers],
            "topics": [
                (topic, round(100 * share))
                for topic, share in profiles.topics(number, _TOPICS_PER_COMMUNITY).pairs()
                if round(100 * share)
            ],
        }
        for number in _largest(profiles, MOST_COMMUNITIES).tolist()
    ]


def map_data(fitted: FittedModel, profiles: CommunityProfiles) -> dict[str, Any] | None:
    """Tables over the mapped communities, ordered so that alike ones are neighbours."""
    if fitted.fit.partition is None:
        return None
    numbers = _largest(profiles, MOST_MAPPED)
    links = sparse.csr_array(profiles.links[numbers][:, numbers]).toarray()
    topics = _roots(fitted.fit.block_topic[numbers])
    order, colours = _families(np.hstack([topics, 0.7 * _roots(links + links.T)]))
    return {
        "communities": numbers[order].tolist(),
        "colours": colours[order].tolist(),
        "links": links[np.ix_(order, order)].tolist(),
        "likeness": (topics[order] @ topics[order].T).round(2).tolist(),
        "omega": [list(map(rounded, row)) for row in fitted.fit.partition.omega(numbers[order])],
    }


def _largest(profiles: CommunityProfiles, most: int) -> IntArray:
    sizes = profiles.sizes
    return np.sort(best(sizes.astype(float), min(most, int(np.count_nonzero(sizes)))))


def _roots(rows: FloatArray) -> FloatArray:
    """Square roots of shares, between which the Euclidean distance is Hellinger's."""
    return np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-12))


def _families(points: FloatArray) -> tuple[IntArray, IntArray]:
    """An order, and a colour each. Few colours can be told apart, so alike points share one."""
    if len(points) < 2:
        return np.zeros((2, len(points)), int)  # type: ignore[return-value]
    tree = hierarchy.linkage(points, "ward", optimal_ordering=True)
    colours = hierarchy.cut_tree(tree, min(_COLOURS, len(points) - 1)).ravel()
    return hierarchy.leaves_list(tree), colours if len(points) > _COLOURS else np.arange(
        len(points)
    )
