"""The estimator's methods that describe a fitted model."""

from collections.abc import Mapping
from typing import Any, Self

from linktopics.base.errors import LinkTopicsError
from linktopics.model.describe.summaries import Record, community_records, topic_records
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.cited import cited_records


class DescribingMixin:
    _fitted: FittedModel

    def topics(
        self, *, n_words: int = 10, n_documents: int = 3, relevance: float = 1.0
    ) -> list[Record]:
        """A dictionary for each topic: its number, name, share, top words and top documents.

        `n_words` and `n_documents` say how many of each.
        `relevance` runs from 1, the likeliest words, to 0, the words most peculiar to the topic.
        `background` marks a topic that has no subject, only words that most documents use.
        """
        return topic_records(self._fitted, n_words, n_documents, relevance)

    def communities(
        self,
        *,
        level: int | None = None,
        n_words: int = 10,
        n_topics: int = 3,
        n_documents: int = 3,
    ) -> list[Record]:
        """A dictionary for each community: its size, links, words, topics and central documents.

        `n_words`, `n_topics` and `n_documents` say how many of each. `level` is a column of
        `community_levels_`, where 0 is the coarsest; by default, the one that equals the labels.

        Each also has its `parent` in the level above, its `stability` and whether it `survives`
        another start, how many members were placed `by_text` alone, its `strays`, and from the
        metadata its leading `authors`, `sources` and `keywords`, and its `years`.
        One that `update` has emptied keeps its place in the list, with a `size` of 0.
        """
        return community_records(self._fitted, n_words, n_topics, n_documents, level=level)

    def cited(self, *, n: int = 20, n_per_community: int = 3) -> Record:
        """The most cited `works`, inside the collection or not, and those of the `communities`.

        `n` and `n_per_community` say how many to list overall, and for each community.
        """
        return cited_records(self._fitted, n, n_per_community)

    def rename(
        self,
        *,
        topics: Mapping[int, str] | None = None,
        communities: Mapping[int, str] | None = None,
        level: int | None = None,
    ) -> Self:
        """Give `topics` and `communities` names of your own, as number → name.

        `level` says whose numbers the communities' are, as in `communities`.
        """
        fitted = self._fitted
        fitted.names = fitted.names.changed(fitted.fit, topics or {}, communities or {}, level)
        return self


def fitted_of(model: Any) -> FittedModel:
    if not isinstance(model, DescribingMixin):
        raise LinkTopicsError(f"this takes a fitted LinkTopicModel, not a {type(model).__name__}.")
    return model._fitted
