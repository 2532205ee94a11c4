"""Short labels for topics and communities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from linktopics.fitting.fit import LinkFit


@dataclass
class Names:
    topics: list[str]
    communities: list[str]

    def to_tree(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        return cls(**tree)


def default_names(fit: LinkFit, vocabulary: list[str]) -> Names:
    tops = np.argsort(-fit.word_probability, axis=0)[:3].T
    topics = [", ".join(vocabulary[word] for word in top) for top in tops]
    return Names(
        topics, [topics[k] for k in fit.block_topic.argmax(axis=1)] if fit.partition else []
    )
