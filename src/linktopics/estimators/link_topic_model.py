"""`LinkTopicModel`: topics, communities and link suggestions from one fit.

The estimator only holds its parameters and a `FittedModel`. Each method documents its arguments
and hands them to the function or class that the command line calls too.
"""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.container import Tree
from linktopics.base.errors import LinkTopicsError, is_collection, warn
from linktopics.corpus.inputs import zero_where_empty
from linktopics.corpus.table import Metadata
from linktopics.describing.cited_works import cited_records
from linktopics.describing.summaries import Record, community_records, topic_records
from linktopics.describing.trends import trend_records
from linktopics.editing.anchor_text import Notes
from linktopics.editing.editor import Editor, patch_of, top_of
from linktopics.estimators.frames import as_read, corpus_to_fit, fit_dask_frame, new_texts
from linktopics.estimators.wsbm import BlockModel
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import completion_likelihood, fit_model
from linktopics.model.merging_topics import with_merged_topics
from linktopics.model.update.changes import Changes, apply_changes
from linktopics.model.update.sync import as_remembered
from linktopics.model.update.updating import SWEEPS, updated
from linktopics.naming.profiles import TopicProfiles
from linktopics.suggestions.dismissals import dismiss, has_files, origin_of
from linktopics.suggestions.drafts import draft_records
from linktopics.suggestions.questions import rows_of
from linktopics.suggestions.recommender import Recommender, Related, fallback
from linktopics.suggestions.suggestion import Place, Suggestion
from linktopics.suggestions.text_search import Hit
from linktopics.topics.checkpoints import Checkpoint
from linktopics.topics.parameters import Parameters
from linktopics.topics.settings import Settings, resolve_settings


class LinkTopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A relational topic model with block priors (Yang, Boyd-Graber and Resnik 2016).

    Parameters
    ----------
    n_topics : by default √documents, up to 100, and at most one for every four words.
    n_blocks : the number of communities; by default as many as the data supports. In the other
        two forms it is the most to use, by default 0.7 √documents, up to 100.
    model : "lbh", "lbs", "bs", "lch", "rtm" or "lda".
    form : "tuned"; "published", for the paper's link score and its authors' priors; or "literal",
        for that model fitted by the paper's Algorithms 1 and 2 as they are written, which is slow.
    directed : whether a link from one document to another differs from the link back.
    n_sweeps : passes of the sampler over the tokens. By default the tuned form stops when it has
        converged, after 80 to 300, and the other two make 300.
    seed_words : a list of words for each of the first topics, such as [["bee", "hive"], ["soil"]].
        They steer those topics, which keep their numbers.
    alpha, beta : fixed Dirichlet priors, for each topic of a document and each word of a topic.
        The tuned form learns them by default.
    alpha_prime : α′, the Dirichlet prior on each topic of a block.
    nu : ν, the standard deviation of the Gaussian prior on each of the weights η, τ and ρ.
    c : the weight of the hinge loss.
    a, b : the shape and rate of the Gamma prior on each link rate Ω between two blocks.
    gamma : γ, the Dirichlet prior on the blocks' sizes. For every prior, None is the form's own
        value, which docs/methods.md lists. One that has no part in the fit gives a warning.
    negative_ratio : unlinked pairs that the sampler sees for each link.
    exact : sweep even a large corpus in one piece, on one thread, so that no count is ever stale.
    ranker : train the ranking stage behind `suggest`. Without it, the model's own score ranks.
    embeddings : read the texts' meaning too, which needs the `embeddings` extra. True is the
        default encoder; another ONNX sentence model is named by its repository on Hugging Face or
        its folder. Or your own vectors, as in `fit`.
    random_state, n_jobs : as in scikit-learn. The result does not depend on `n_jobs`.

    Attributes
    ----------
    components_ : topics × words; each row is a distribution. The largest come first, after
        any seeded ones.
    doc_topics_ : documents × topics; each row is a distribution.
    block_model_ : the communities, as a fitted BlockModel; None in "lda" and "rtm".
    community_levels_ : documents × levels of nested communities, the coarsest first. One column is
        `block_model_.labels_`.
    community_confidence_ : the probability of each document's community. None where the blocks are
        the paper's: outside the tuned form, in "lch", and in a model saved by version 0.1.
    community_placed_ : False for a document that says too little to be in any community. Its label
        is still the nearest one. None where the blocks are the paper's.
    ids_, vocabulary_ : the names of the documents and the words.
    metadata_ : name → one value a document, None where it is unknown.

    Examples
    --------
    >>> texts = ["bees make honey and wax"] * 6 + ["ants dig nests in soil"] * 6
    >>> model = LinkTopicModel(2, n_sweeps=30, ranker=False, random_state=0).fit(texts)
    >>> model.doc_topics_.shape
    (12, 2)
    >>> bool(model.transform("honey").argmax() == model.doc_topics_[0].argmax())
    True
    """

    def __init__(
        self,
        n_topics: int | None = Parameters.n_topics,
        *,
        n_blocks: int | None = Parameters.n_blocks,
        model: str = Parameters.model,
        form: str = Parameters.form,
        directed: bool = Parameters.directed,
        n_sweeps: int | None = Parameters.n_sweeps,
        seed_words: Sequence[Sequence[str]] | None = Parameters.seed_words,
        alpha: float | None = Parameters.alpha,
        beta: float | None = Parameters.beta,
        alpha_prime: float | None = Parameters.alpha_prime,
        nu: float | None = Parameters.nu,
        c: float | None = Parameters.c,
        a: float | None = Parameters.a,
        b: float | None = Parameters.b,
        gamma: float | None = Parameters.gamma,
        negative_ratio: float = Parameters.negative_ratio,
        exact: bool = Parameters.exact,
        ranker: bool = Parameters.ranker,
        embeddings: Any = Parameters.embeddings,
        random_state: Any = Parameters.random_state,
        n_jobs: int | None = Parameters.n_jobs,
    ) -> None:
        self.n_topics = n_topics
        self.n_blocks = n_blocks
        self.model = model
        self.form = form
        self.directed = directed
        self.n_sweeps = n_sweeps
        self.seed_words = seed_words
        self.alpha = alpha
        self.beta = beta
        self.alpha_prime = alpha_prime
        self.nu = nu
        self.c = c
        self.a = a
        self.b = b
        self.gamma = gamma
        self.negative_ratio = negative_ratio
        self.exact = exact
        self.ranker = ranker
        self.embeddings = embeddings
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        links: Any = None,
        vocabulary: Any = None,
        embeddings: Any = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_every: float = 10.0,
        resume: bool = False,
        client: Any = None,
        tables: str | PathLike[str] | None = None,
    ) -> Self:
        """Find the topics and communities, and learn to suggest links.

        Parameters
        ----------
        X : a Corpus; a data frame with text, as `read_corpus` takes it; texts; lists of tokens;
            bags of (word, count), as gensim makes them; or documents × words counts, as an array,
            a sparse matrix or a data frame, whose labels name the documents and the words.
            Fractions are refused, never rounded. A Dask DataFrame with text stays on its cluster.
        y : ignored.
        links : documents × documents, whole-number weights from row to column, in place of a
            Corpus's own. A labelled frame is matched to the documents by label. Or a list of
            links in any form that `read_corpus` takes, such as a frame of sources and targets.
        vocabulary : the words of the columns or of the bags' numbers, as a list, a gensim
            Dictionary or CountVectorizer's `vocabulary_`. With texts or tokens, the words to count.
        embeddings : your own vectors, a row for each document, in place of an encoder's.
            `suggest`, `related`, `link_scores` and `update` then need those of new documents.
        checkpoint : a file in which the chain is saved, at Ctrl-C and from time to time.
        checkpoint_every : the fewest seconds between two such saves.
        resume : go on from `checkpoint`.
        client : a Dask client, on whose cluster the topic sweeps run. With a Dask DataFrame all the
            work does, and the default is the current client.
        tables : with a Dask DataFrame, a folder for the Parquet tables of each document's topics,
            community and missing links. A large collection's model holds only a sample.
        """
        if resume and checkpoint is None:
            raise LinkTopicsError("there is nothing to resume from. Pass checkpoint= as well.")
        saved = None
        if checkpoint is not None:
            saved = Checkpoint(checkpoint, resume=resume, every=checkpoint_every)
        if hasattr(X, "npartitions"):
            if vocabulary is not None or embeddings is not None:
                raise LinkTopicsError("a Dask DataFrame takes no vocabulary= or embeddings=.")
            return self._adopt(fit_dask_frame(X, links, self.get_params(), client, saved, tables))
        if tables is not None:
            raise LinkTopicsError("tables= is for a Dask DataFrame. Use export_files or to_frame.")
        corpus, lexicon = corpus_to_fit(X, y, links=links, vocabulary=vocabulary)
        return self._adopt(fit_model(corpus, lexicon, self.get_params(), embeddings, saved, client))

    def update(
        self,
        corpus: Any = None,
        *,
        remove: Iterable[str] = (),
        add_links: Iterable[tuple[Any, ...]] = (),
        remove_links: Iterable[tuple[Any, ...]] = (),
        sync: bool = False,
        embeddings: Any = None,
        n_sweeps: int | None = None,
    ) -> Self:
        """Add, change and remove documents and links, going on from the present topics.

        Topics and communities keep their numbers, and a name lasts as long as its subject.

        Parameters
        ----------
        corpus : a `Corpus` or a frame. A document with a known id replaces the old one. Their links
            are added, and replace their outgoing ones where the documents list their own.
            Its files are read again if the model remembers options that it was read without.
        remove : the ids of documents to remove.
        add_links, remove_links : (source id, target id), with an optional weight.
        sync : `corpus` is the whole collection, so all other documents and links go. Without a
            corpus, the model reads its own files again, and parses only the notes that changed.
            What was added or removed by hand stays so.
        embeddings : a vector for each document of `corpus`, if the model was fitted with your own.
        n_sweeps : passes of the sampler over the whole collection. By default a small change is
            patched in, and there are 50 once much has changed, or if no change is given.
        """
        corpus = as_read(corpus)
        removed = [remove] if isinstance(remove, str | int) else list(remove)
        changes = Changes(corpus, removed, list(add_links), list(remove_links), sync, embeddings)
        if n_sweeps is None and not any((corpus is not None, sync, *changes[1:4])):
            n_sweeps = SWEEPS
        changed = apply_changes(self._fitted, as_remembered(self._fitted, changes))
        return self._adopt(updated(self._fitted, changed, n_sweeps, self.n_jobs))

    def transform(self, X: Any) -> FloatArray:
        """Documents × topics: the proportions of X, in any form that `fit` takes, or one text.

        A document with none of the model's words gets a row of zeros, with a warning.
        """
        counts = self._count(X)
        return zero_where_empty(self._fitted.fit.infer(counts).proportions, counts)

    def predict(self, X: Any) -> IntArray:
        """The main topic of each document of X, in any form that `transform` takes.

        That is its largest, apart from background topics. It is -1 where no word is known.

        >>> texts = ["bees make honey and wax"] * 6 + ["ants dig nests in soil"] * 6
        >>> model = LinkTopicModel(2, seed_words=[["soil"]], ranker=False, random_state=0)
        >>> model.fit(texts).predict(["ants", "honey", "quokka"]).tolist()
        [0, 1, -1]
        """
        fit, counts = self._fitted.fit, self._count(X)
        return TopicProfiles(fit).main_topics(fit.infer(counts).proportions, counts)

    def get_feature_names_out(self, input_features: Any = None, *, names: bool = False) -> Any:
        """The columns of `transform`: "linktopicmodel0" and so on, or with `names` the topics'.

        `input_features` is as in scikit-learn.
        """
        numbered = super().get_feature_names_out(input_features)
        return np.array(self._fitted.names.topics, object) if names else numbered

    def score(self, X: Any, y: Any = None) -> float:
        """The held-out log-likelihood of X's words, in nats a token; higher is better.

        Half of each document's tokens give its topics, which predict the other half. X should be
        documents that the fit did not see, in any form that `transform` takes. `y` is ignored.
        """
        return completion_likelihood(self._fitted.fit, self._count(X))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, atomically, for `linktopics.load` and the command line."""
        self._fitted.save(path)

    # Topics and communities.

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
        `coverage` says how well its name fits its members, and it is `mixed` where that is low.
        It may be `unstable`, and `unplaced` lists the documents that are only nearest to it.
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

        `level` is as in `communities`. It needs the metadata `year`; docs/files.md has the keys.
        Shares are also given `by_period`, for the `periods` that pool thin years. An "unstable"
        community and a "background" topic get that word in place of a trend.

        >>> from linktopics import LinkTopicModel, read_corpus
        >>> rows = [{"text": "bees honey", "year": 2020}, {"text": "bees wax", "year": 2022}]
        >>> model = LinkTopicModel(1, n_sweeps=2).fit(read_corpus(rows, language="en"))
        >>> model.trends()["years"]
        [2020, 2022]
        """
        return trend_records(self._fitted, level)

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

    def merge_topics(self, groups: Iterable[Iterable[int]]) -> Self:
        """Join each of the `groups` of topics into one, as in `merge_topics([[3, 7]])`.

        It takes the group's lowest number, and later topics move down to close the gaps. It keeps
        a name that you gave to a member. `n_topics` and `seed_words` change to match.
        """
        self._adopt(with_merged_topics(self._fitted, groups))
        merged = self._fitted.parameters
        return self.set_params(n_topics=merged["n_topics"], seed_words=merged["seed_words"])

    # Suggestions and their scores.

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
        _check_question(ids, text, links, embeddings)
        recommender = self._recommender(
            direction, scorer, where=where, new=text, links=links, embeddings=embeddings
        )
        rows = None if ids is None else rows_of(self._fitted, ids)
        lists = recommender.suggest(rows if text is None else recommender.new_rows, n)
        # Reasons become plain strings, since some serialisers refuse a subclass.
        found = [one._replace(reasons=list(map(str, one.reasons))) for own in lists for one in own]
        if text is None and has_files(self._fitted):
            place_when_asked(self._fitted, found)
        return found

    def related(
        self,
        ids: str | int | Iterable[str | int] | None = None,
        n: int = 10,
        *,
        text: Any = None,
        links: Any = None,
        embeddings: Any = None,
        where: str | Iterable[str] | None = None,
        linked: bool = True,
    ) -> list[Related]:
        """The nearest documents by words, links and any embeddings, linked already or not.

        Parameters
        ----------
        ids : one fitted document or many. By default, all of them.
        n : the most to list for each.
        text, links, embeddings : new documents in place of `ids`, as in `suggest`.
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
        _check_question(ids, text, links, embeddings)
        rows = None if ids is None else rows_of(self._fitted, ids)
        given = {"new": text, "links": links, "embeddings": embeddings}
        recommender = Recommender(self._fitted, where=where, n_jobs=self.n_jobs, **given)
        rows = rows if text is None else recommender.new_rows
        return [one for own in recommender.related(rows, n, linked=linked).values() for one in own]

    def search(
        self,
        query: str,
        n: int = 10,
        *,
        where: str | Iterable[str] | None = None,
        passages: bool = False,
        embeddings: Any = None,
    ) -> list[Hit]:
        """Documents for a query, by its words and, with embeddings, its meaning; the best first.

        Parameters
        ----------
        query : words, or a question. Documents with an exact rare term, such as a code, lead.
        n : the most to list.
        where : as in `suggest`. Only documents that meet the conditions are listed.
        passages : also read each hit's best `passage` from its file, where that is at hand.
        embeddings : the query's vector, if the model was fitted with your own. Without it, such a
            model searches by words.

        Returns
        -------
        Records of id, title, score and passage.

        Examples
        --------
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> corpus = read_corpus({"bees": "Bees visit clover", "soil": "Worms turn the soil"})
        >>> [hit.id for hit in LinkTopicModel(2, n_sweeps=2).fit(corpus).search("a worm")]
        ['soil']
        """
        recommender = Recommender(self._fitted, where=where, embeddings=embeddings)
        return recommender.search(query, n, passages=passages)

    def draft(
        self,
        text: str | PathLike[str],
        *,
        bibliography: Any = None,
        n: int = 20,
        outside: bool = False,
        year: int | None = None,
        embeddings: Any = None,
    ) -> Record:
        """The `works` that a draft should cite, the best first, each with its `reasons`.

        Parameters
        ----------
        text : the draft's text, or the `Path` of a PDF, Word, LaTeX, Markdown or plain file.
        bibliography : the path of its own BibTeX or RIS file, or several. Their works are
            evidence, and are never offered.
        n : how many works to list.
        outside : also offer the works that the documents cite, but that are not among them.
        year : offer no later work, and take no evidence from one.
        embeddings : the draft's vector, if the model was fitted with your own.

        Examples
        --------
        >>> from linktopics import LinkTopicModel, read_corpus
        >>> corpus = read_corpus({"bees": "Bees visit clover", "soil": "Worms turn the soil"})
        >>> (work,) = LinkTopicModel(2, n_sweeps=2).fit(corpus).draft("On worms")["works"]
        >>> work["id"], work["reasons"]
        ('soil', ['shared words: worms'])
        """
        return draft_records(self._fitted, text, bibliography, n, outside, year, embeddings)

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
        recommender = self._recommender(
            direction, scorer, new=X, links=links, embeddings=embeddings
        )
        return recommender.scores(recommender.new_rows)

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
        sources, targets = (rows_of(self._fitted, ids) for ids in _sources_and_targets(pairs))
        return self._recommender(direction, scorer).pair_scores(sources, targets)

    # Acting on suggestions in a folder of notes.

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
        given = _as_suggestions(suggestions)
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
        given = _as_suggestions(suggestions)
        editor = Editor(Notes(self._fitted, [one[:2] for one in given]))
        editor.add_all(given, editor.hold, see_also=see_also)
        return patch_of(editor.held, top_of(editor.notes.origin.root))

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
        dismiss(origin_of(self._fitted).root, [one[:2] for one in _as_suggestions(suggestions)])

    # Fitted attributes, and what scikit-learn asks of an estimator.

    @property
    def components_(self) -> FloatArray:
        return self._fitted.fit.word_probability.T

    @cached_property
    def doc_topics_(self) -> FloatArray:
        return self._fitted.fit.proportions()

    @property
    def block_model_(self) -> BlockModel | None:
        fit = self._fitted.fit
        if fit.partition is None:
            return None
        (a, b, gamma), directed = fit.partition.prior, fit.partition.directed
        model = BlockModel(fit.settings.n_blocks, directed=directed, a=a, b=b, gamma=gamma)
        model.degree_corrected = fit.settings.degree_corrected
        return model._adopt(fit.partition)

    @property
    def community_levels_(self) -> IntArray | None:
        fit = self._fitted.fit
        return fit.levels if fit.partition else None

    @property
    def community_confidence_(self) -> FloatArray | None:
        found = self._fitted.fit.communities
        return found.confidence if found else None

    @property
    def community_placed_(self) -> BoolArray | None:
        found = self._fitted.fit.communities
        return found.placed if found else None

    @property
    def ids_(self) -> list[str]:
        return self._fitted.ids

    @property
    def metadata_(self) -> Metadata:
        return self._fitted.documents.metadata

    @property
    def vocabulary_(self) -> list[str]:
        return self._fitted.vocabulary

    @property
    def _fitted(self) -> FittedModel:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This LinkTopicModel is not fitted yet. Call fit first.")
        return self._model

    @property
    def _n_features_out(self) -> int:
        return self._fitted.fit.settings.n_topics

    def _count(self, X: Any) -> Sparse:
        return self._fitted.lexicon.count(new_texts(X, self._fitted.sources))

    def _recommender(self, direction: str | None, scorer: str, **options: Any) -> Recommender:
        if "new" in options:
            options["new"] = new_texts(options["new"], self._fitted.sources)
        if message := fallback(self._fitted, scorer):
            warn(message)
        return Recommender(
            self._fitted, direction=direction, scorer=scorer, n_jobs=self.n_jobs, **options
        )

    def _adopt(self, fitted: FittedModel) -> Self:
        self._model, self.n_features_in_ = fitted, len(fitted.vocabulary)
        self.__dict__.pop("doc_topics_", None)
        return self

    def _settings(self, n_documents: int) -> Settings:
        return resolve_settings(self.get_params(deep=False), n_documents)

    @classmethod
    def _from_tree(cls, tree: Tree) -> Self:
        fitted = FittedModel.from_tree(tree)
        return cls(**fitted.parameters)._adopt(fitted)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def place_when_asked(fitted: FittedModel, suggestions: Sequence[Suggestion]) -> None:
    """Make each suggestion's `place` lazy, since reading the notes is slower than ranking.

    The first place that is asked for finds them all.
    """
    pairs = [(one.source, one.target) for one in suggestions]

    @cache
    def all_places() -> list[Place | None]:
        from linktopics.editing.placing import places

        return places(fitted, pairs)

    for number, one in enumerate(suggestions):
        one._find_place = partial(lambda number: all_places()[number], number)


def _check_question(ids: Any, text: Any, links: Any, embeddings: Any) -> None:
    if ids is not None and text is not None:
        raise LinkTopicsError("both ids and text were given. Ask about one at a time.")
    for name, given in (("links", links), ("embeddings", embeddings)):
        if given is not None and text is None:
            raise LinkTopicsError(f"{name}= are those of new documents. Pass their text= as well.")


def _sources_and_targets(pairs: Any) -> tuple[list[Any], list[Any]]:
    """Split a list of pairs of ids, or a table of them, into its two columns."""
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


def _as_suggestions(given: Suggestion | Iterable[Suggestion]) -> list[Suggestion]:
    listed = [given] if isinstance(given, Suggestion) else list(given)
    if not all(isinstance(one, Suggestion) for one in listed):
        raise LinkTopicsError("these are not suggestions. Give some of those that suggest gave.")
    return listed
