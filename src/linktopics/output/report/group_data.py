"""The report's data on groups: topics, communities, their map and trends, and word graphs.

Each function returns the JSON that one view of the page draws. A share that the terminal also
prints is rounded here, to the same places, and the page does not round it again.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.describing.layout import HEIGHT, Layout
from linktopics.describing.summaries import Record, community_records
from linktopics.describing.trends import by_trend, has_years, trend_records
from linktopics.model.fitted import FittedModel
from linktopics.model.word_model import COLLAPSED, FittedWords
from linktopics.naming.key_phrases import label
from linktopics.naming.profiles import CommunityProfiles, TopicProfiles, best
from linktopics.output.report.html_page import PageData, Report, render, rounded
from linktopics.words.word_graph import LinkedWords, WordGraph, glimpse

_MOST_PAIRS = 60_000  # of each kind, shared out among the components
_TOP_WORDS = 15

# These bound the cost of a link model's word graphs, whatever the size of the collection.
_MOST_GROUPS, _GRAPH_DOCUMENTS, _GRAPH_WORDS = 30, 400, 40
_GRAPH_PAIRS = 20
_RELEVANCE = 0.6  # the λ that Sievert and Shirley (2014) recommend

Graphs = dict[int, dict[str, Any]]

MOST_COMMUNITIES = 500
MOST_IN_MATRIX = 100
_WORDS = 20
_DOCUMENTS = 10
_TOPICS_PER_COMMUNITY = 200
_SLIDER = np.linspace(0, 1, 21)  # the positions of the page's relevance slider

_STEPS_PER_UNIT = 10  # Whole numbers keep the map's JSON short.

# A chain is level if its last quarter moves by less than this share of its whole climb.
_LEVEL_SHARE = 0.015
_NEGLIGIBLE = 0.01  # nats a token
_FEWEST_POINTS = 3
_MOST_POINTS = 500


def topic_data(fitted: FittedModel) -> list[dict[str, Any]]:
    """Each topic, with every word that some position of the relevance slider would show."""
    profiles, topics = TopicProfiles(fitted.fit), []
    graphs = _topic_graphs(fitted, profiles)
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
    numbers = np.sort(_largest(profiles.sizes, MOST_COMMUNITIES)).tolist()
    graphs = _community_graphs(fitted, profiles)
    records = community_records(fitted, 10, _TOPICS_PER_COMMUNITY, _DOCUMENTS, numbers, level)
    return [
        {
            **{key: one[key] for key in ("name", "size", "level", "parent", "survives", "years")},
            "unstable": one["unstable"],
            "coverage": one["coverage"] and int(100 * one["coverage"]),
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
        }
        for one in records
    ]


def matrix_data(fitted: FittedModel, profiles: CommunityProfiles) -> dict[str, Any] | None:
    """Link counts and rates Ω between the largest communities, or None without communities.

    Communities with the same parent are adjacent, and within it, those with similar topics and
    links.
    """
    if fitted.fit.partition is None:
        return None
    numbers = np.sort(_largest(profiles.sizes, MOST_IN_MATRIX))
    links = sparse.csr_array(profiles.links[numbers][:, numbers]).toarray()
    topics = _root_shares(fitted.fit.block_topic[numbers])
    order = _dendrogram_order(np.hstack([topics, 0.7 * _root_shares(links + links.T)]))
    if profiles.parents is not None:
        order = order[np.argsort(profiles.parents[numbers[order]], kind="stable")]
    return {
        "communities": numbers[order].tolist(),
        "links": links[np.ix_(order, order)].tolist(),
        "omega": [list(map(rounded, row)) for row in fitted.fit.partition.omega(numbers[order])],
    }


def _largest(sizes: FloatArray | IntArray, most: int) -> IntArray:
    """The places of the `most` largest sizes above zero, largest first."""
    return best(sizes.astype(float), min(most, int(np.count_nonzero(sizes))))


def _root_shares(rows: FloatArray) -> FloatArray:
    """Square roots of each row's shares, so that Euclidean distance is Hellinger distance."""
    return np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-12))


def _dendrogram_order(points: FloatArray) -> IntArray:
    """An order of the rows in which neighbours are similar, by Ward's clustering."""
    if len(points) < 2:
        return np.arange(len(points))
    return hierarchy.leaves_list(hierarchy.linkage(points, "ward", optimal_ordering=True))


def trend_data(fitted: FittedModel) -> dict[str, Any] | None:
    """The shares by period and their slopes, in percentage points. None without years."""
    if not has_years(fitted):
        return None
    result = trend_records(fitted)

    def series(record: Record, key: str) -> dict[str, Any]:
        change = [record[f"change{end}"] for end in ("", "_low", "_high")]
        shares = np.array([record["by_period"][f"shares{end}"] for end in ("", "_low", "_high")])
        return {
            "number": record[key],
            "name": record["name"],
            "trend": record["trend"],
            "change": None if None in change else np.round(100 * np.array(change), 2).tolist(),
            "shares": np.round(100 * shares, 2).tolist(),
        }

    dated = (record for record in result["communities"] if any(record["sizes"]))
    largest = sorted(dated, key=lambda r: -sum(r["sizes"]))[:MOST_COMMUNITIES]
    return {
        **{key: result[key] for key in ("periods", "undated", "unplaced")},
        "topics": [series(record, "topic") for record in by_trend(result["topics"])],
        "communities": [series(record, "community") for record in by_trend(largest)],
    }


def map_data(layout: Layout, rows: IntArray) -> dict[str, Any]:
    """The map's regions, and the places of the documents in `rows`.

    A region names its parent, and a document its finest region, by an index into `regions`.
    """
    regions, finest = [], np.full(len(layout.places), -1)
    for place, region in enumerate(layout.regions):
        regions.append(
            {
                **{key: getattr(region, key) for key in ("level", "number", "name", "colour")},
                "size": len(region.rows),
                "parent": int(finest[region.rows[0]]),
                "outline": _on_page(region.outline).tolist(),
            }
        )
        finest[region.rows] = place
    x, y = _on_page(layout.places[rows]).T.tolist()
    return {"regions": regions, "finest": finest[rows].tolist(), "x": x, "y": y}


def _on_page(points: FloatArray) -> IntArray:
    """Map coordinates as whole numbers, with y running downwards."""
    return np.rint(_STEPS_PER_UNIT * (points * [1, -1] + [0, HEIGHT])).astype(int)


def convergence_data(trace: FloatArray) -> dict[str, Any]:
    """Whether the chain had levelled off, by a line through the last quarter of its trace.

    `trace` has a row for each measurement: the sweep, and the log likelihood a token.
    """
    sweeps, first = np.unique(trace[:, 0], return_index=True)
    values = trace[first, 1]
    late = sweeps >= 0.75 * sweeps[-1]
    rise, verdict = None, "unknown"
    if late.sum() >= _FEWEST_POINTS:
        rise = float(np.polyfit(sweeps[late], values[late], 1)[0] * sweeps[-1] / 4)
        verdict = (
            "level" if abs(rise) < max(_LEVEL_SHARE * np.ptp(values), _NEGLIGIBLE) else "moving"
        )
    shown = np.unique(np.linspace(0, len(sweeps) - 1, _MOST_POINTS).round().astype(int))
    points = np.column_stack([sweeps, values])[shown].round(4).tolist()
    return {"trace": points, "rise": rise, "verdict": verdict}


def word_report(model: FittedWords, title: str) -> Report:
    """The report of a word model: each component's top words and strongest pairs."""
    words = model.lexicon.words
    most = max(_MOST_PAIRS // model.size, 1)
    components = [_component(model, n, words, most) for n in range(model.size)]
    kept = sum(len(pairs) for one in components for pairs in one["graph"].values())
    total = sum(one["positive"] + one["negative"] for one in components)
    left_out = [f"The report lists the strongest {kept:,} of the {total:,} pairs."] * (kept < total)
    data = {
        "kind": "topic" if model.options.has_topics else "component",
        "method": model.options.method,
        "tokens": int(model.totals.sum()),
        "words": words,
        "components": components,
        "validation": model.validation and model.validation._asdict(),
        "probabilities": model.probabilities,
        "leftOut": left_out,
    }
    return render(title, PageData.of(data), ["words/main.js"], left_out)


def _component(model: FittedWords, number: int, words: list[str], most: int) -> dict[str, Any]:
    phi, counts = model.mixture.distributions[number].phi, model.totals[number]
    collapsed = model.collapsed_shares[number]
    top = _largest(counts, _TOP_WORDS).tolist()
    return {
        "name": label(words[word] for word in top),
        "share": float(counts.sum() / model.totals.sum()),
        "collapsed": float(collapsed) if collapsed > COLLAPSED else 0,
        "top": [(word, int(counts[word])) for word in top],
        "positive": int((phi.data > 0).sum()) // 2,
        "negative": int((phi.data < 0).sum()) // 2,
        "uses": counts.tolist(),
        "graph": _graph_data(model.graph(most, number), model.lexicon.columns),
    }


def _topic_graphs(fitted: FittedModel, topics: TopicProfiles) -> Graphs:
    graphs: Graphs = {}
    for topic in _largest(topics.shares, _MOST_GROUPS).tolist():
        rows, words = (
            topics.documents(topic, _GRAPH_DOCUMENTS),
            topics.words(topic, _GRAPH_WORDS, _RELEVANCE),
        )
        graphs[topic] = _group_graph(fitted, rows.numbers, words.numbers)
    return graphs


def _community_graphs(fitted: FittedModel, communities: CommunityProfiles) -> Graphs:
    graphs: Graphs = {}
    for one in _largest(communities.sizes, _MOST_GROUPS).tolist():
        rows = communities.members(one)
        sample = rows[:: -(-len(rows) // _GRAPH_DOCUMENTS) or 1]
        graphs[one] = _group_graph(fitted, sample, communities.words(one, _GRAPH_WORDS).numbers)
    return graphs


def _group_graph(fitted: FittedModel, rows: IntArray, columns: IntArray) -> dict[str, Any]:
    """The clearly linked pairs among the words `columns` in the documents `rows`."""
    words = [fitted.vocabulary[column] for column in columns]
    graph = glimpse(fitted.fit.counts[rows][:, columns], words, _GRAPH_PAIRS)
    numbers = {word: number for number, word in enumerate(words)}
    return {"words": words, "documents": len(rows), "graph": _graph_data(graph, numbers)}


def _graph_data(graph: WordGraph, numbers: Mapping[str, int]) -> dict[str, Any]:
    """Each pair is its two words' numbers, its strength, and `together` and `expected` if known."""

    def cells(pair: LinkedWords) -> tuple[Any, ...]:
        ends = numbers[pair.first], numbers[pair.second]
        if pair.evidence is None or pair.expected is None:
            return *ends, rounded(abs(pair.weight))
        return *ends, round(pair.evidence, 1), pair.together, rounded(pair.expected, 3)

    return {kind: list(map(cells, pairs)) for kind, pairs in graph._asdict().items()}
