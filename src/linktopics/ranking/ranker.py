"""The ranking stage, as a model file stores it."""

from dataclasses import dataclass
from typing import Any, Self

from linktopics.fitting.fit import LinkFit


@dataclass
class Ranker:
    def to_tree(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_tree(cls, tree: dict[str, Any], fit: LinkFit) -> Self:
        return cls(**tree)
