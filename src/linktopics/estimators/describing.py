"""The estimator's methods that describe a fitted model."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

from linktopics.base.errors import LinkTopicsError
from linktopics.model.describe.summaries import Record, community_records, topic_records
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.cited import cited_records
from linktopics.model.literature.drafts.advice import draft_records
from linktopics.model.literature.trends import trend_records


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

    def trends(self, *, level: int | None = None) -> Record:
        """The size of the `topics` and `communities` in each of the `years`, and their trends.

        `level` is as in `communities`. It needs the metadata `year`; docs/trends.md has the keys.

        >>> from linktopics import LinkTopicModel, read_corpus
        >>> rows = [{"text": "bees honey", "year": 2020}, {"text": "bees wax", "year": 2022}]
        >>> model = LinkTopicModel(1, n_sweeps=2).fit(read_corpus(rows, language="en"))
        >>> model.trends()["years"]
        [2020, 2022]
        """
        return trend_records(self._fitted, level)

    def draft(
        self,
        text: str | PathLike[str],
        *,
        bibliography: Any = None,
        n: int = 20,
        outside: bool = False,
        year: int | None = None,
    ) -> Record:
        """The `works` that a draft should cite, the best first, each with its `reasons`.

        Parameters
        ----------
        text : the draft's text, or the `Path` of a LaTeX, Markdown or plain file.
        bibliography : the path of its own BibTeX or RIS file, or several. Their works are
            evidence, and are never offered.
        n : how many works to list.
        outside : also offer the works that the documents cite, but that are not among them.
        year : offer no later work, and take no evidence from one.

        Examples
        --------
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> corpus = read_corpus({"bees": "Bees visit clover", "soil": "Worms turn the soil"})
        >>> (work,) = LinkTopicModel(2, n_sweeps=2).fit(corpus).draft("On worms")["works"]
        >>> work["id"], work["reasons"]
        ('soil', ['shared words: worms'])
        """
        return draft_records(self._fitted, text, bibliography, n, outside, year)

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
