"""From a corpus to a fitted model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from linktopics.base.errors import LinkTopicsError
from linktopics.communities.block_model import warn_if_degenerate
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.labels import as_embeddings
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.gate.training import storable
from linktopics.corpus.text.word_counts import HashedCounts, WordCounts
from linktopics.model.describe.names import default_names
from linktopics.model.fitted import FittedModel
from linktopics.model.sources import Sources
from linktopics.model.suggest.phrases import mentions_in
from linktopics.ranking.stored_embeddings import StoredEmbeddings, check_encodable
from linktopics.ranking.training.train import train_ranker
from linktopics.topics.checkpoints import Checkpoint
from linktopics.topics.settings import settings_of
from linktopics.topics.training import fit_links


def fit_model(
    corpus: Corpus,
    lexicon: Lexicon,
    parameters: dict[str, Any],
    embeddings: Any = None,
    checkpoint: Checkpoint | None = None,
    client: Any = None,
) -> FittedModel:
    """`parameters` are the estimator's. The model shares no array with the corpus."""
    settings = settings_of(parameters, len(corpus))
    n_jobs, embed = parameters["n_jobs"], embedder(corpus, parameters, embeddings)
    if not _is_flag(parameters["embeddings"]):  # Vectors are data, which the ranker keeps.
        parameters = {**parameters, "embeddings": False}
    if checkpoint and parameters["random_state"] is None:
        settings = checkpoint.with_its_seed(settings)
    settings.warn_of_idle_priors(has_links=corpus.links.nnz > 0)
    fit = fit_links(
        corpus.counts,
        corpus.links,
        settings,
        # References to the documents themselves are links, and must not count twice.
        references=corpus.references.outside if corpus.references else None,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        client=client,
    )
    if fit.communities:
        fit.communities.warn_if_arbitrary()
    elif fit.partition and settings.variant.blocks == "wsbm" and not settings.hyper.tuned:
        remedy = "The tuned form, which is the default, allows for degrees and reads the words too."
        warn_if_degenerate(fit.partition, fit.links, fit.settings.n_blocks or 1, remedy)
    spare = corpus.spare or WordCounts.nothing(len(corpus))
    fitted = FittedModel(
        fit,
        corpus._table.take(range(len(corpus))),
        lexicon,
        HashedCounts.of(spare),
        default_names(fit, corpus, lexicon),
        None,
        storable(parameters),
        Sources.of(corpus),
        references=corpus.references and corpus.references.pruned(),
        origin=corpus.origin,
    )
    if parameters["ranker"]:
        fitted.ranker = train_ranker(
            fit,
            vocabulary=lexicon.words,
            titles=fitted.count_titles(fitted.titles),
            embedded=embed() if embed else None,
            references=fitted.references,
            mentions=mentions_in(corpus, fitted),
            n_jobs=n_jobs,
        )
    # Copied last, when the sampler and the ranker have given their memory back.
    fitted.fit = replace(fit, counts=fit.counts.copy(), links=fit.links.copy())
    return fitted


def embedder(
    corpus: Corpus, parameters: dict[str, Any], given: Any = None
) -> Callable[[], StoredEmbeddings] | None:
    """What will make the embeddings, if any are wanted. Whatever is wrong is refused now.

    `given`, or else the parameter, is a flag for the encoder or a caller's own vectors.
    """
    wanted = parameters["embeddings"] if given is None else given
    if _is_flag(wanted) and not wanted:
        return None
    if not parameters["ranker"]:
        raise LinkTopicsError("embeddings serve only the ranker, which is switched off.")
    own = None if _is_flag(wanted) else as_embeddings(wanted, corpus.ids)
    if own is None:
        check_encodable(corpus.texts)
    return partial(StoredEmbeddings.of, corpus.texts, own, parameters["n_jobs"])


def _is_flag(value: Any) -> bool:
    return isinstance(value, Integral | np.bool_ | None)
