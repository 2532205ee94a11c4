"""Fitting a model to a corpus, and scoring it on held-out documents.

`fit_model` runs the sampler, names the topics and communities, and trains the ranker. `fit_blocks`
fits the block model to a graph alone. `completion_likelihood` measures a fit by document completion
(Wallach et al. 2009): half of a new document's tokens give its θ, which predicts the other half.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike, fspath
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.errors import LinkTopicsError, as_seed, check_count, check_positive
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.communities.block_model import (
    Partition,
    density_matched_prior,
    exposures,
    renumber_by_size,
    symmetric_unless_directed,
    warn_if_degenerate,
)
from linktopics.communities.block_sampler import BlockChain
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.inputs import as_embeddings
from linktopics.corpus.training_data import Lexicon, storable
from linktopics.corpus.word_counts import HashedCounts, WordCounts
from linktopics.model.fitted import FittedModel
from linktopics.model.mention_search import mentions_in
from linktopics.model.source_record import Sources
from linktopics.naming.names import blank_names, default_names
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.encoder import choose_encoder
from linktopics.ranking.ranker_training import train_ranker
from linktopics.reading.citations.editions import with_editions
from linktopics.topics.checkpoints import Checkpoint
from linktopics.topics.fit import LinkFit
from linktopics.topics.seeds import check_seeds, pseudo_counts, seed_lists
from linktopics.topics.settings import MAX_BLOCKS, default_blocks, resolve_settings
from linktopics.topics.training import fit_topic_model

_CELLS_PER_PIECE = 4_000_000  # This bounds the dense rows of θ and φ that are gathered at once.


def fit_model(
    corpus: Corpus,
    lexicon: Lexicon,
    parameters: dict[str, Any],
    embeddings: Any = None,
    checkpoint: Checkpoint | None = None,
    client: Any = None,
    named: bool = True,
) -> FittedModel:
    """Fit a link topic model, which shares no array with the corpus.

    Parameters
    ----------
    parameters : the fields of `Parameters`.
    embeddings : the caller's own vectors, shape (D, dimensions), in place of that parameter.
    client : a Dask client, to sample on a cluster.
    named : False saves naming the topics and communities, for a model that is only measured.
    """
    settings = resolve_settings(parameters, len(corpus), len(lexicon.words))
    seeds = seed_lists(parameters.get("seed_words"))
    check_seeds(seeds, lexicon, settings.n_topics)
    parameters = {**parameters, "seed_words": seeds or None}
    n_jobs, embed = parameters["n_jobs"], embedder(corpus, parameters, embeddings)
    if isinstance(wanted := parameters["embeddings"], str | PathLike):
        parameters = {**parameters, "embeddings": fspath(wanted)}
    elif not _is_flag(wanted):  # Vectors are data, which the model keeps apart.
        parameters = {**parameters, "embeddings": False}
    if checkpoint and parameters["random_state"] is None:
        settings = checkpoint.with_its_seed(settings)
    settings.warn_of_idle_priors(has_links=corpus.links.nnz > 0)
    embedded = embed() if embed else None
    fit = fit_topic_model(
        corpus.counts,
        corpus.links,
        settings,
        embeddings=embedded.vectors if embedded else None,
        # References to the documents themselves are links, and must not count twice.
        references=corpus.references.outside if corpus.references else None,
        seeds=pseudo_counts(seeds, lexicon, corpus.counts),
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        client=client,
    )
    if fit.communities:
        fit.communities.warn_if_arbitrary()
    elif fit.partition and settings.variant.blocks == "wsbm" and not settings.hyper.tuned:
        remedy = "The tuned form, which is the default, allows for degrees and reads the words too."
        warn_if_degenerate(fit.partition, fit.links, fit.settings.n_blocks or 1, remedy)
    fitted = named_model(fit, corpus, lexicon, parameters, embedded, named)
    if parameters["ranker"]:
        fitted.ranker = train_ranker(
            fit,
            vocabulary=lexicon.words,
            titles=fitted.count_titles(fitted.titles),
            embedded=embedded,
            references=fitted.references,
            mentions=mentions_in(corpus, fitted),
            n_jobs=n_jobs,
        )
    # Copied last, when the sampler and the ranker have given their memory back.
    fitted.fit = replace(fit, counts=fit.counts.copy(), links=fit.links.copy())
    return fitted


def named_model(
    fit: LinkFit,
    corpus: Corpus,
    lexicon: Lexicon,
    parameters: dict[str, Any],
    embedded: StoredEmbeddings | None = None,
    named: bool = True,
) -> FittedModel:
    """The model of a new `fit` of `corpus`, with its names, and as yet no ranker."""
    return FittedModel(
        fit,
        corpus._table.take(range(len(corpus))),
        lexicon,
        HashedCounts.of(corpus.spare or WordCounts.nothing(len(corpus))),
        default_names(fit, corpus, lexicon) if named else blank_names(fit),
        None,
        storable(parameters),
        Sources.of(corpus),
        references=corpus.references and with_editions(corpus.references.pruned()),
        origin=corpus.origin,
        embedded=embedded,
    )


def embedder(
    corpus: Corpus, parameters: dict[str, Any], given: Any = None
) -> Callable[[], StoredEmbeddings] | None:
    """Check the request for embeddings now, and return a function that makes them later.

    `given`, or else the parameter, is a flag for the default encoder, the name of another, or a
    caller's own vectors. The result is None if no embeddings are wanted.
    """
    wanted = parameters["embeddings"] if given is None else given
    if _is_flag(wanted) and not wanted:
        return None
    if not (_is_flag(wanted) or isinstance(wanted, str | PathLike)):
        return partial(StoredEmbeddings.own, as_embeddings(wanted, corpus.ids))
    if corpus.texts is None:
        raise LinkTopicsError(
            "sentence embeddings need the documents' text, and these are word counts. "
            "Give the text, or leave embeddings off."
        )
    source = choose_encoder(None if _is_flag(wanted) else wanted)
    return partial(StoredEmbeddings.encoded, corpus.texts, source, parameters["n_jobs"])


def _is_flag(value: Any) -> bool:
    return isinstance(value, Integral | np.bool_ | None)


def fit_blocks(
    graph: Sparse,
    *,
    n_blocks: int | None,
    directed: bool,
    degree_corrected: bool,
    n_sweeps: int,
    a: float,
    b: float | None,
    gamma: float,
    random_state: object,
    n_jobs: int | None,
) -> Partition:
    """Check the options, sample the blocks of `graph`, and climb to the nearest mode.

    `graph` is (n_nodes, n_nodes), with whole weights. The options are those of `BlockModel`.
    """
    links = symmetric_unless_directed(graph, directed := bool(directed))
    if not links.shape[0]:
        raise LinkTopicsError("the graph has no nodes. Pass at least one.")
    n_blocks = default_blocks(links.shape[0]) if n_blocks is None else n_blocks
    check_count("the number of blocks", n_blocks, MAX_BLOCKS)
    check_count("the number of sweeps", n_sweeps, 10**9)
    for name, value in (("a", a), ("b", 1 if b is None else b), ("gamma", gamma)):
        check_positive(name, value, 1e-9, 1e15)

    prior = density_matched_prior(links, float(a), float(gamma))
    prior = prior._replace(b=float(b or prior.b))
    seed, exposure = as_seed(random_state), exposures(links, degree_corrected)
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        chain = BlockChain(
            links, int(n_blocks), prior, directed=directed, exposure=exposure, seed=seed, map_=map_
        )
        labels = chain.start()
        with progress.task("Sampling blocks", n_sweeps) as advance:
            for sweep in range(n_sweeps):
                labels = chain.sweep(labels, sweep)
                advance(1)
        labels = renumber_by_size(chain.settle(labels))

    partition = chain.partition(labels, int(labels.max()) + 1)
    remedy = "The links may hold no groups" if degree_corrected else "Try degree_corrected=True"
    warn_if_degenerate(partition, links, n_blocks, f"{remedy}{', or leave b out' if b else ''}.")
    return partition


def completion_likelihood(fit: LinkFit, counts: Sparse) -> float:
    """The log-likelihood of held-out documents, shape (n, V), in nats per token.

    The split ignores the model's seed, so that all models are scored on the same tokens.
    """
    # A word that the fit never saw would measure its smoothing, not its topics.
    known = sparse.csr_array(counts.multiply(fit.counts.sum(axis=0) > 0))
    known.eliminate_zeros()
    read, hidden = split_tokens(known, np.random.default_rng(0))
    if not hidden.nnz:
        raise LinkTopicsError(
            "these documents have too few of the model's words to be scored. Give more of them."
        )
    return predictive_log_likelihood(fit.infer(read).proportions, fit.word_probability, hidden)


def split_tokens(counts: Sparse, rng: np.random.Generator) -> tuple[Sparse, Sparse]:
    """Split word counts into observed and hidden ones, each token with probability one half."""
    read = counts.copy()
    read.data = rng.binomial(counts.data, 0.5).astype(np.int32)
    read.eliminate_zeros()
    return read, sparse.csr_array(counts - read)


def predictive_log_likelihood(
    theta: FloatArray, word_probability: FloatArray, hidden: Sparse
) -> float:
    """The mean of log Σ_k θ_dk φ_kv over the hidden tokens.

    The shapes are (n, K) for θ, (V, K) for φ, and (n, V) for `hidden`.
    """
    entries, total = hidden.tocoo(), 0.0
    step = max(_CELLS_PER_PIECE // theta.shape[1], 1)
    for first in range(0, entries.nnz, step):
        span = slice(first, first + step)
        probability = np.einsum(
            "ik,ik->i", theta[entries.row[span]], word_probability[entries.col[span]]
        )
        total += entries.data[span] @ np.log(probability)
    return float(total / entries.data.sum())
