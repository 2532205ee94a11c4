"""The report of a word model: the graph of each component."""

from typing import Any

import numpy as np

from linktopics.model.describe.profiles import best
from linktopics.model.describe.slots import label
from linktopics.model.words.fitted import FittedWords
from linktopics.report.page import PageData, Report, render, rounded
from linktopics.words.distribution.graph import strongest_pairs

_MOST_PAIRS = 100_000  # of each sign, shared out among the components
_TOP_WORDS = 15


def word_report(model: FittedWords, title: str) -> Report:
    words = model.lexicon.words
    most = max(_MOST_PAIRS // model.size, 1)
    components = [_component(model, n, words, most) for n in range(model.size)]
    kept = sum(len(one["pairs"]) for one in components)
    total = sum(one["positive"] + one["negative"] for one in components)
    left_out = [f"The report lists the strongest {kept:,} of the {total:,} pairs."] * (kept < total)
    data = {
        "kind": "topic" if model.options.has_topics else "component",
        "method": model.options.method,
        "tokens": int(model.totals.sum()),
        "words": words,
        "components": components,
        "leftOut": left_out,
    }
    return render(title, PageData.of(data), ["words/graph.js", "words/main.js"], left_out)


def _component(model: FittedWords, number: int, words: list[str], most: int) -> dict[str, Any]:
    phi, counts = model.blend.laws[number].phi, model.totals[number]
    top = best(counts.astype(float), min(_TOP_WORDS, int(np.count_nonzero(counts)))).tolist()
    return {
        "name": label(words[word] for word in top),
        "share": rounded(counts.sum() / model.totals.sum()),
        "collapsed": rounded(model.collapsed_shares[number]),
        "top": [(word, int(counts[word])) for word in top],
        "positive": int((phi.data > 0).sum()) // 2,
        "negative": int((phi.data < 0).sum()) // 2,
        "pairs": [(a, b, rounded(weight)) for a, b, weight in strongest_pairs(phi, most)],
    }
