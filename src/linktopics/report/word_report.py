"""The report of a word model: the graph of each component."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from linktopics.model.describe.profiles import best
from linktopics.model.describe.slots import label
from linktopics.model.word_model import COLLAPSED, FittedWords
from linktopics.report.page import PageData, Report, render, rounded
from linktopics.words.word_graph import LinkedWords, WordGraph

_MOST_PAIRS = 60_000  # of each kind, shared out among the components
_TOP_WORDS = 15


def word_report(model: FittedWords, title: str) -> Report:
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
    top = best(counts.astype(float), min(_TOP_WORDS, int(np.count_nonzero(counts)))).tolist()
    return {
        "name": label(words[word] for word in top),
        "share": float(counts.sum() / model.totals.sum()),
        "collapsed": float(collapsed) if collapsed > COLLAPSED else 0,
        "top": [(word, int(counts[word])) for word in top],
        "positive": int((phi.data > 0).sum()) // 2,
        "negative": int((phi.data < 0).sum()) // 2,
        "uses": counts.tolist(),
        "graph": graph_data(model.graph(most, number), model.lexicon.columns),
    }


def graph_data(graph: WordGraph, numbers: Mapping[str, int]) -> dict[str, Any]:
    """Each pair is its two words' numbers, its strength, and `together` and `expected` if known."""

    def cells(pair: LinkedWords) -> tuple[Any, ...]:
        ends = numbers[pair.first], numbers[pair.second]
        if pair.evidence is None or pair.expected is None:
            return *ends, rounded(abs(pair.weight))
        return *ends, round(pair.evidence, 1), pair.together, rounded(pair.expected, 3)

    return {kind: list(map(cells, pairs)) for kind, pairs in graph._asdict().items()}
