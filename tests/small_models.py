"""Small fitted models for the tests of what users see. Each is fitted once, then copied."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse

from linktopics import LinkTopicModel
from tests.planted_links import plant

AWKWARD_IDS = ["a/b #1?%41", "\x1b[31mred", "=SUM(A1)", "__proto__", "x]]<b>y", "naïve 文書"]
AWKWARD_TITLES = [
    "</script><script>window.ran = 1</script>",
    "<!--<script> \x1b]0;title\x07",
    '=HYPERLINK("x")',
    "<img src=x onerror='window.ran = 1'>",
    "[click](javascript:alert(1))",
    "Café {{ 7 * 7 }} & \u2028 more",
]
AWKWARD_URLS = ["javascript:window.ran=1", "https://example.org/a?b=1&c=2", "data:text/html,x"]


def awkward_corpus():
    """The planted collection, with text that must stay text in its first documents."""
    corpus = plant().corpus
    return replace(
        corpus,
        ids=AWKWARD_IDS + corpus.ids[6:],
        titles=AWKWARD_TITLES + corpus.titles[6:],
        urls=AWKWARD_URLS + [""] * (len(corpus) - 3),
        vocabulary=["<b>&word", "=1+1", *corpus.vocabulary[2:]],
    )


def _fit(data, n_topics=4, **options):
    options = {"n_blocks": 4, "n_sweeps": 100, "ranker": False, "random_state": 0, **options}
    return LinkTopicModel(n_topics, **options).fit(data)


def _with_gaps():
    """The first ten documents have no words, and the first twenty no links."""
    corpus = plant().corpus
    wordy, linked = (sparse.diags_array(np.arange(120) >= n, dtype=np.int32) for n in (10, 20))
    return replace(corpus, counts=wordy @ corpus.counts, links=linked @ corpus.links @ linked)


def _emptied():
    model = _fit(plant().corpus)
    return model.update(remove=np.array(model.ids_)[model.block_model_.labels_ == 1].tolist())


_MAKERS = {
    "plain": lambda: _fit(plant().corpus, ranker=True),
    "awkward": lambda: _fit(awkward_corpus(), ranker=True),
    "directed": lambda: _fit(plant().corpus, directed=True),
    "lda": lambda: _fit(plant().corpus, model="lda"),
    "components": lambda: _fit(_with_gaps(), model="lch"),
    "gaps": lambda: _fit(_with_gaps()),
    "bare counts": lambda: _fit(plant().corpus.counts),
    "one topic": lambda: _fit(plant().corpus, 1, n_blocks=1, n_sweeps=1),
    "one document": lambda: _fit(np.array([[2, 0, 1]]), 5),
    "emptied community": _emptied,
}
KINDS = list(_MAKERS)


@cache
def _made(kind):
    return _MAKERS[kind]()


def small_model(kind="plain"):
    return copy.deepcopy(_made(kind))
