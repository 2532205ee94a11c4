"""The report of a word model: the graph of each component."""

from typing import TYPE_CHECKING, Any

import numpy as np

from linktopics.model.describe.names import label
from linktopics.model.describe.profiles import best
from linktopics.report.page import PageData, Report, render, rounded
from linktopics.words.distribution.graph import strongest_pairs

if TYPE_CHECKING:
    from linktopics.estimators.lpmrf_base import WordModel

_MOST_PAIRS = 100_000  # of each sign, shared out among the components
_TOP_WORDS = 15


def word_report(model: "WordModel", title: str) -> Report:
    words = model.vocabulary_ or [str(column) for column in range(model.n_features_in_)]
    most = max(_MOST_PAIRS // len(model.distributions_), 1)
    components = [_component(model, n, words, most) for n in range(len(model.distributions_))]
    kept = sum(len(one["pairs"]) for one in components)
    total = sum(one["positive"] + one["negative"] for one in components)
    left_out = [f"The report lists the strongest {kept:,} of the {total:,} pairs."] * (kept < total)
    data = {
        "kind": "topic" if hasattr(model, "split") else "component",
        "method": model.method,
        "tokens": int(model.components_.sum()),
        "words": words,
        "components": components,
        "leftOut": left_out,
    }
    return render(title, PageData.of(data), ["words/graph.js", "words/main.js"], left_out)


def _component(model: "WordModel", number: int, words: list[str], most: int) -> dict[str, Any]:
    phi, counts = model.distributions_[number].phi, model.components_[number]
    top = best(counts.astype(float), min(_TOP_WORDS, int(np.count_nonzero(counts)))).tolist()
    return {
        "name": label(words[word] for word in top),
        "share": rounded(counts.sum() / model.components_.sum()),
        "collapsed": rounded(model.collapsed_shares_[number]),
        "top": [(word, int(counts[word])) for word in top],
        "positive": int((phi.data > 0).sum()) // 2,
        "negative": int((phi.data < 0).sum()) // 2,
        "pairs": [(a, b, rounded(weight)) for a, b, weight in strongest_pairs(phi, most)],
    }
