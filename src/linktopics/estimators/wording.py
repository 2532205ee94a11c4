"""A suggestion's evidence, put into the model's own words and names."""

from collections.abc import Callable

from linktopics.estimators.fitted import FittedModel
from linktopics.ranking.search import Evidence


def reason(evidence: Evidence, fitted: FittedModel, id_of: Callable[[int], str]) -> str:
    return "shared words: " + ", ".join(fitted.vocabulary[word] for word in evidence.items)
