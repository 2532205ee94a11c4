"""The estimator's methods that score and suggest links, and the same for a bare FittedModel."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.checks import is_collection
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.model.editing.later import place_when_asked
from linktopics.model.editing.whereabouts import has_files
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.queries import rows_of
from linktopics.model.suggest.suggester import Related, Suggester
from linktopics.model.suggest.suggestion import Suggestion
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
    unasked: bool = False,
    n_jobs: int | None = 1,
) -> list[list[Suggestion]]:
    """Up to `n` missing links for each of the fitted documents at `rows`, the best first."""
    suggester = Suggester(fitted, direction=direction, scorer=scorer, n_jobs=n_jobs)
    return suggester.best(np.asarray(rows, np.int64), n, reasons, unasked)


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
    if fitted.ranker and fitted.ranker.mentions:
        return f"{cause}, so text similarity (TF-IDF cosine) and mentions rank the suggestions."
    return f"{cause}, so text similarity alone (TF-IDF cosine) ranks the suggestions."


def _ends(pairs: Any) -> tuple[list[Any], list[Any]]:
    """The sources and the targets."""
    if hasattr(pairs, "columns"):  # Iterating over a frame would not give its rows.
        named = {"source", "target"} <= set(pairs.columns)
        pairs = (pairs[["source", "target"]] if named else pairs).to_numpy()
    sources, targets = [], []
    for pair in pairs if is_collection(pairs) else [pairs]:
        if not is_collection(pair) or len(ends := tuple(pair)) != 2:
            raise LinkTopicsError(
                f"{reprlib.repr(pair)} is not a pair of ids. Give a list of (source, target)."
            )
        sources.append(ends[0])
        targets.append(ends[1])
    return sources, targets


class SuggestingMixin:
    _fitted: FittedModel
    n_jobs: int | None

    def link_scores(
        self,
        X: Any,
        *,
        links: Any = None,
        embeddings: Any = None,
        direction: str | None = None,
        scorer: str = "ranker",
    ) -> FloatArray:
        """The scores that `suggest` ranks by, of new documents against all; higher is likelier.

        Parameters
        ----------
        X : the new documents, in any form that `transform` takes.
        links, embeddings, direction, scorer : as in `suggest`.

        Returns
        -------
        A row for each new document, and a column for each fitted document and then each new one.

        Examples
        --------
        >>> from linktopics import LinkTopicModel
        >>> model = LinkTopicModel(2, n_sweeps=5, random_state=0).fit([[2, 0], [0, 3]])
        >>> model.link_scores([[1, 0]], scorer="text").tolist()
        [[1.0, 0.0, 1.0]]
        """
        suggester = self._suggester(direction, scorer, new=X, links=links, embeddings=embeddings)
        return suggester.scores(suggester.new_rows)

    def score_pairs(
        self,
        pairs: Iterable[Sequence[Any]],
        *,
        direction: str | None = None,
        scorer: str = "ranker",
    ) -> FloatArray:
        """The scores that `suggest` ranks by, for given pairs of fitted documents.

        Parameters
        ----------
        pairs : (source id, target id) for each pair, or a table of two such columns. A pair may be
            linked already, and its score has then seen that link.
        direction : as in `suggest`, whose record for a source and a target has the same score.
            The source is the document asked about, or with "in" the target is.
        scorer : as in `suggest`.

        Returns
        -------
        One score a pair, in their order; higher is likelier.

        Examples
        --------
        >>> from linktopics import LinkTopicModel
        >>> counts = [[2, 1, 0], [2, 1, 0], [0, 0, 3]]
        >>> model = LinkTopicModel(2, n_sweeps=5, random_state=0).fit(counts)
        >>> model.score_pairs([(0, 1), (0, 2)], scorer="text").round(2).tolist()
        [1.0, 0.0]
        """
        sources, targets = (rows_of(self._fitted, ids) for ids in _ends(pairs))
        return self._suggester(direction, scorer).pair_scores(sources, targets)

    def suggest(
        self,
        ids: str | int | Iterable[str | int] | None = None,
        n: int = 10,
        *,
        text: Any = None,
        links: Any = None,
        embeddings: Any = None,
        direction: str | None = None,
        scorer: str = "ranker",
        where: str | Iterable[str] | None = None,
    ) -> list[Suggestion]:
        """Links that are missing, as records of source, target, score and reasons, the best first.

        Parameters
        ----------
        ids : one fitted document or many, each of which gets `n` suggestions. With neither `ids`
            nor `text`, the result is the `n` best missing links of the whole collection.
        n : the number of suggestions.
        text : new documents instead: a text, texts, a Corpus or counts.
        links : the links that the new documents have already: the ids that one links to, a list of
            ids for each, or a matrix (new × fitted).
        embeddings : a vector for each new document, if the model was fitted with your own.
        direction : on a directed model, "out" (the default) for what a document should link to,
            "in" for what should link to it, or "both". An undirected model has one answer to all.
        scorer : "ranker", "model" for the topic model's own score, or "text" for TF-IDF cosine.
        where : conditions on the metadata, such as "tags=insects" or "year>=2020". Only documents
            that meet them all are offered; for the whole collection, at both ends of a link.

        Examples
        --------
        >>> from linktopics import LinkTopicModel
        >>> model = LinkTopicModel(2, n_sweeps=5, random_state=0)
        >>> model = model.fit([[2, 0], [1, 0], [0, 3]], vocabulary=["bees", "bread"])
        >>> model.suggest(0, scorer="text")
        [Suggestion(source='0', target='1', score=1.0, reasons=['shared words: bees'])]
        """
        if ids is not None and text is not None:
            raise LinkTopicsError("both ids and text were given. Ask about one at a time.")
        for name, given in (("links", links), ("embeddings", embeddings)):
            if given is not None and text is None:
                raise LinkTopicsError(
                    f"{name}= are those of new documents. Pass their text= as well."
                )
        suggester = self._suggester(
            direction, scorer, where=where, new=text, links=links, embeddings=embeddings
        )
        if ids is None and text is None:
            found = suggester.best_of_all(n, None)
        else:
            rows = suggester.new_rows if ids is None else rows_of(self._fitted, ids)
            found = [suggestion for own in suggester.best(rows, n) for suggestion in own]
        # Plain strings, since some serialisers refuse a subclass.
        found = [one._replace(reasons=list(map(str, one.reasons))) for one in found]
        if text is None and has_files(self._fitted):
            place_when_asked(self._fitted, found)
        return found

    def related(
        self,
        ids: str | int | Iterable[str | int] | None = None,
        n: int = 10,
        *,
        where: str | Iterable[str] | None = None,
        linked: bool = True,
    ) -> list[Related]:
        """The nearest documents by words and links, whether they are linked already or not.

        Parameters
        ----------
        ids : one fitted document or many. By default, all of them.
        n : the most to list for each.
        where : as in `suggest`. Only documents that meet the conditions are listed.
        linked : False leaves out the documents that are linked with it already, either way.

        Returns
        -------
        Records of source, target, score, reasons and linked, each document's nearest first.

        Examples
        --------
        >>> from linktopics import LinkTopicModel
        >>> model = LinkTopicModel(2, n_sweeps=5, random_state=0)
        >>> model = model.fit([[2, 0], [1, 0], [0, 3]], vocabulary=["bees", "bread"])
        >>> [(one.target, one.reasons, one.linked) for one in model.related(0)]
        [('1', ['shared words: bees'], False)]
        """
        rows = None if ids is None else rows_of(self._fitted, ids)
        suggester = Suggester(self._fitted, where=where, n_jobs=self.n_jobs)
        return [one for own in suggester.related(rows, n, linked=linked).values() for one in own]

    def _suggester(self, direction: str | None, scorer: str, **options: Any) -> Suggester:
        if message := fallback(self._fitted, scorer):
            warn(message)
        return Suggester(
            self._fitted, direction=direction, scorer=scorer, n_jobs=self.n_jobs, **options
        )
