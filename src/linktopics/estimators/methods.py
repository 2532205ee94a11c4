"""The methods of `LinkTopicModel` that ask a fitted model, and need no scikit-learn."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from os import PathLike
from typing import Any, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError, is_collection, warn
from linktopics.describing.cited_works import cited_records
from linktopics.describing.summaries import Record, community_records, topic_records
from linktopics.describing.trends import trend_records
from linktopics.editing.anchor_text import Notes
from linktopics.editing.editor import Editor, Proposal, patch_of, top_of
from linktopics.model.fitted import FittedModel
from linktopics.ranking.ranker import FEWEST_LINKS, scorer_in_use
from linktopics.suggestions import dismissals
from linktopics.suggestions.dismissals import has_files, origin_of
from linktopics.suggestions.drafts import draft_records
from linktopics.suggestions.questions import rows_of
from linktopics.suggestions.recommender import Recommender, Related
from linktopics.suggestions.suggestion import Place, Suggestion

# Places that are found only if they are wanted, since reading notes is slower than ranking.


def place_when_asked(fitted: FittedModel, suggestions: Sequence[Suggestion]) -> None:
    """The first `place` that is asked for finds them all."""
    pairs = [(one.source, one.target) for one in suggestions]

    @cache
    def all_places() -> list[Place | None]:
        from linktopics.editing.placing import places

        return places(fitted, pairs)

    for number, one in enumerate(suggestions):
        one._find_place = partial(lambda number: all_places()[number], number)


# The estimator's methods that score and suggest links, and the same for a bare FittedModel.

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
    suggester = Recommender(fitted, direction=direction, scorer=scorer, n_jobs=n_jobs)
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
    suggester = Recommender(fitted, direction=direction, scorer=scorer, n_jobs=n_jobs)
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
        suggester = Recommender(self._fitted, where=where, n_jobs=self.n_jobs)
        return [one for own in suggester.related(rows, n, linked=linked).values() for one in own]

    def _suggester(self, direction: str | None, scorer: str, **options: Any) -> Recommender:
        if message := fallback(self._fitted, scorer):
            warn(message)
        return Recommender(
            self._fitted, direction=direction, scorer=scorer, n_jobs=self.n_jobs, **options
        )


# The estimator's methods that act on suggestions, and the same for a bare FittedModel.


def patch(
    editor: Editor, suggestions: Iterable[Suggestion], *, see_also: bool
) -> tuple[bytes, list[Proposal]]:
    """The diff, and the links that it adds. It warns of the others."""
    added = editor.add_all(suggestions, editor.hold, see_also=see_also)
    return patch_of(editor.held, top_of(editor.notes.origin.root)), [one for _, one in added]


class EditingMixin:
    _fitted: FittedModel

    def accept(
        self, suggestions: Suggestion | Iterable[Suggestion], *, see_also: bool = False
    ) -> list[Suggestion]:
        """Write links into their notes, each at its `place`, and return those that were written.

        No other byte of a file changes. One that cannot be written safely, as when its note has
        changed since the model read it, is left out with a warning. `update` takes the links in.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.
        see_also : list the target under "See also" where the note has no words that name it.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = (bees := pathlib.Path(folder, "Bees.md")).write_text("They visit clover.")
        ...     _ = pathlib.Path(folder, "Clover.md").write_text("A legume.")
        ...     pathlib.Path(folder, ".obsidian").mkdir()
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     _ = model.accept(model.suggest("Bees", scorer="text"))
        ...     bees.read_text()
        'They visit [[clover]].'
        """
        given = _listed(suggestions)
        editor = Editor(Notes(self._fitted, [one[:2] for one in given]))
        try:
            return [one for one, _ in editor.add_all(given, editor.write, see_also=see_also)]
        finally:
            self._fitted.origin = editor.notes.origin

    def patch(
        self, suggestions: Suggestion | Iterable[Suggestion], *, see_also: bool = False
    ) -> bytes:
        """What `accept` would do, as a diff for `git apply`. No file is changed.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.
        see_also : list the target under "See also" where the note has no words that name it.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "Bees.md").write_bytes(b"They visit clover.\\n")
        ...     _ = pathlib.Path(folder, "Clover.md").write_bytes(b"A legume.\\n")
        ...     pathlib.Path(folder, ".obsidian").mkdir()
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     model.patch(model.suggest("Bees", scorer="text")).splitlines()[-2:]
        [b'-They visit clover.', b'+They visit [[clover]].']
        """
        given = _listed(suggestions)
        editor = Editor(Notes(self._fitted, [one[:2] for one in given]))
        return patch(editor, given, see_also=see_also)[0]

    def dismiss(self, suggestions: Suggestion | Iterable[Suggestion]) -> None:
        """Never suggest these again. They are kept in `.linktopics-dismissed`, with the notes.

        Parameters
        ----------
        suggestions : one or more of those that `suggest` gave.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "Bees.md").write_text("They visit clover.")
        ...     _ = pathlib.Path(folder, "Clover.md").write_text("A legume.")
        ...     model = LinkTopicModel(1, n_sweeps=5).fit(read_corpus(folder))
        ...     model.dismiss(model.suggest("Bees", scorer="text"))
        ...     model.suggest("Bees", scorer="text")
        []
        """
        dismissals.dismiss(origin_of(self._fitted).root, [one[:2] for one in _listed(suggestions)])


def _listed(given: Suggestion | Iterable[Suggestion]) -> list[Suggestion]:
    listed = [given] if isinstance(given, Suggestion) else list(given)
    if not all(isinstance(one, Suggestion) for one in listed):
        raise LinkTopicsError("these are not suggestions. Give some of those that suggest gave.")
    return listed


# The estimator's methods that describe a fitted model.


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
