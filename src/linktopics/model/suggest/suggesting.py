"""The estimator's methods that score and suggest links, and the same for a bare FittedModel."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.queries import rows_of
from linktopics.model.suggest.suggester import Suggester, Suggestion
from linktopics.ranking.ranker import FEWEST_LINKS, scorer_in_use

__all__ = ["SuggestingMixin", "Suggestion", "fallback", "suggest_all", "suggest_for_rows"]


def suggest_for_rows(
    fitted: FittedModel,
    rows: Sequence[int] | IntArray,
    n: int,
    *,
    direction: str | None = None,
    scorer: str = "ranker",
    reasons: bool = True,
    n_jobs: int | None = 1,
) -> list[list[Suggestion]]:
    """Up to `n` missing links for each of the fitted documents at `rows`, the best first."""
    suggester = Suggester(fitted, direction=direction, scorer=scorer, n_jobs=n_jobs)
    return suggester.best(np.asarray(rows, np.int64), n, reasons)


def suggest_all(
    fitted: FittedModel,
    n: int,
    *,
    per_document: int | None = None,
    direction: str | None = None,
    scorer: str = "ranker",
    reasons: bool = True,
    n_jobs: int | None = 1,
) -> list[Suggestion]:
    """The `n` best missing links of the whole collection, each pair once."""
    suggester = Suggester(fitted, direction=direction, scorer=scorer, n_jobs=n_jobs)
    return suggester.best_of_all(n, per_document, reasons)


def fallback(fitted: FittedModel, scorer: str = "ranker") -> str | None:
    """A sentence on what ranks instead, if the ranker is asked for and the model has none."""
    in_use, n_links = scorer_in_use(fitted.fit, fitted.ranker, scorer), fitted.fit.links.nnz
    if in_use == scorer:
        return None
    if in_use == "model":
        return "this model was fitted without the ranker, so its own score ranks the suggestions."
    cause = f"the links ({n_links:,}) did not teach the ranker anything that the text does not say"
    if n_links < FEWEST_LINKS:
        cause = f"the collection has too few links to learn from ({n_links})"
    return f"{cause}, so text similarity alone (TF-IDF cosine) ranks the suggestions."


class SuggestingMixin:
    _fitted: FittedModel
    n_jobs: int | None

    def link_scores(
        self, X: Any, *, links: Any = None, direction: str | None = None, scorer: str = "ranker"
    ) -> FloatArray:
        """The scores that `suggest` ranks by, of new documents against all; higher is likelier.

        X holds counts, texts or a Corpus. The result has a row for each new document, and a column
        for each fitted document and then each new one. The options are those of `suggest`.
        """
        suggester = self._suggester(X, links, direction, scorer)
        return suggester.scores(suggester.new_rows)

    def suggest(
        self,
        ids: str | int | Iterable[str | int] | None = None,
        n: int = 10,
        *,
        text: Any = None,
        links: Any = None,
        direction: str | None = None,
        scorer: str = "ranker",
    ) -> list[Suggestion]:
        """Links that are missing, as records of source, target, score and reasons, the best first.

        Parameters
        ----------
        ids : one fitted document or many, each of which gets `n` suggestions. With neither `ids`
            nor `text`, the result is the `n` best missing links of the whole collection.
        text : new documents instead: a text, texts, a Corpus or counts.
        links : the links that the new documents have already: the ids that one links to, a list of
            ids for each, or a matrix (new × fitted).
        direction : on a directed model, "out" (the default) for what a document should link to,
            "in" for what should link to it, or "both". An undirected model has one answer to all.
        scorer : "ranker", "model" for the topic model's own score, or "text" for TF-IDF cosine.
        """
        if ids is not None and text is not None:
            raise LinkTopicsError("both ids and text were given. Ask about one at a time.")
        if links is not None and text is None:
            raise LinkTopicsError("links= are those of new documents. Pass their text= as well.")
        suggester = self._suggester(text, links, direction, scorer)
        if ids is None and text is None:
            return suggester.best_of_all(n, None)
        rows = suggester.new_rows if ids is None else rows_of(self._fitted, ids)
        return [suggestion for own in suggester.best(rows, n) for suggestion in own]

    def _suggester(self, new: Any, links: Any, direction: str | None, scorer: str) -> Suggester:
        if message := fallback(self._fitted, scorer):
            warn(message)
        return Suggester(
            self._fitted,
            new=new,
            links=links,
            direction=direction,
            scorer=scorer,
            n_jobs=self.n_jobs,
        )
