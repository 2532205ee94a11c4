"""Topics, communities and link suggestions from one fit."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.container import Tree
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.inputs import zero_where_empty
from linktopics.corpus.table import Metadata
from linktopics.corpus.training_data import training_corpus
from linktopics.estimators.methods import DescribingMixin, EditingMixin, SuggestingMixin
from linktopics.estimators.wsbm import BlockModel
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import completion_likelihood, fit_model
from linktopics.model.update.changes import Changes, apply_changes
from linktopics.model.update.sync import as_remembered
from linktopics.model.update.updating import SWEEPS, updated
from linktopics.topics.checkpoints import Checkpoint
from linktopics.topics.parameters import Parameters
from linktopics.topics.settings import Settings, resolve_settings


class LinkTopicModel(
    SuggestingMixin,
    EditingMixin,
    DescribingMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseEstimator,
):
    """A relational topic model with block priors (Yang, Boyd-Graber and Resnik 2016).

    Parameters
    ----------
    n_topics : by default √documents, up to 100.
    n_blocks : the number of communities; by default as many as the data supports. In the other
        two forms it is the most to use, by default 0.7 √documents, up to 100.
    model : "lbh", "lbs", "bs", "lch", "rtm" or "lda".
    form : "tuned"; "published", for the paper's link score and its authors' priors; or "literal",
        for that model fitted by the paper's Algorithms 1 and 2 as they are written, which is slow.
    directed : whether a link from one document to another differs from the link back.
    n_sweeps : passes of the sampler over the tokens. By default the tuned form stops when it has
        settled, after 80 to 300, and the other two make 300.
    alpha, beta : fixed Dirichlet priors, for each topic of a document and each word of a topic.
        The tuned form learns them by default.
    alpha_prime : α′, the Dirichlet prior on each topic of a block.
    nu : ν, the standard deviation of the Gaussian prior on each of the weights η, τ and ρ.
    c : the weight of the hinge loss.
    a, b : the shape and rate of the Gamma prior on each link rate Ω between two blocks.
    gamma : γ, the Dirichlet prior on the blocks' sizes. For every prior, None is the form's own
        value, which docs/models.md lists. One that has no part in the fit gives a warning.
    negative_ratio : unlinked pairs that the sampler sees for each link.
    exact : sweep even a large corpus in one piece, on one thread, so that no count is ever stale.
    ranker : train the ranking stage behind `suggest`. Without it, the model's own score ranks.
    embeddings : give the ranker sentence embeddings too, which needs the `embeddings` extra. Or
        your own vectors, as in `fit`.
    random_state, n_jobs : as in scikit-learn. The result does not depend on `n_jobs`.

    Attributes
    ----------
    components_ : topics × words; each row is a distribution. Topic 0 is the largest.
    doc_topics_ : documents × topics; each row is a distribution.
    block_model_ : the communities, as a fitted BlockModel; None in "lda" and "rtm".
    community_levels_ : documents × levels of nested communities, the coarsest first. One column is
        `block_model_.labels_`.
    community_confidence_ : the probability of each document's community. None where the blocks are
        the paper's: outside the tuned form, in "lch", and in a model saved by version 0.1.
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
    ) -> Self:
        """Find the topics and communities, and learn to suggest links.

        Parameters
        ----------
        X : a Corpus; texts; lists of tokens; bags of (word, count), as gensim makes them; or
            documents × words counts, as an array, a sparse matrix or a data frame. A frame's labels
            name the documents and the words. Fractions are refused, never rounded.
        y : ignored.
        links : documents × documents, whole-number weights from row to column, in place of a
            Corpus's own. A labelled frame is matched to the documents by label.
        vocabulary : the words of the columns or of the bags' numbers, as a list, a gensim
            Dictionary or CountVectorizer's `vocabulary_`. With texts or tokens, the words to count.
        embeddings : your own vectors, a row for each document, as one more signal for the ranker.
            `suggest`, `link_scores` and `update` then need those of new documents.
        checkpoint : a file in which the chain is saved, at Ctrl-C and from time to time.
        checkpoint_every : the fewest seconds between two such saves.
        resume : go on from `checkpoint`.
        client : a Dask client, on whose cluster the topic sweeps run.
        """
        corpus, lexicon = training_corpus(X, y, links=links, vocabulary=vocabulary)
        if resume and checkpoint is None:
            raise LinkTopicsError("there is nothing to resume from. Pass checkpoint= as well.")
        saved = None
        if checkpoint is not None:
            saved = Checkpoint(checkpoint, resume=resume, every=checkpoint_every)
        return self._adopt(fit_model(corpus, lexicon, self.get_params(), embeddings, saved, client))

    def update(
        self,
        corpus: Corpus | None = None,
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
        corpus : documents from `read_corpus`. One with a known id replaces the old one. Their links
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
        counts = self._fitted.lexicon.count(X)
        return zero_where_empty(self._fitted.fit.infer(counts).proportions, counts)

    def score(self, X: Any, y: Any = None) -> float:
        """The held-out log-likelihood of X's words, in nats a token; higher is better.

        Half of each document's tokens give its topics, which predict the other half. X should be
        documents that the fit did not see, in any form that `transform` takes. `y` is ignored.
        """
        return completion_likelihood(self._fitted.fit, self._fitted.lexicon.count(X))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, atomically, for `linktopics.load` and the command line."""
        self._fitted.save(path)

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
    def ids_(self) -> list[str]:
        return self._fitted.ids

    @property
    def metadata_(self) -> Metadata:
        return self._fitted.documents.metadata

    @property
    def vocabulary_(self) -> list[str]:
        return self._fitted.vocabulary

    @property
    def _fitted(self) -> FittedModel:  # type: ignore[override]
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This LinkTopicModel is not fitted yet. Call fit first.")
        return self._model

    @property
    def _n_features_out(self) -> int:
        return self._fitted.fit.settings.n_topics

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
