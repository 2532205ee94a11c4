"""From documents to a fitted word model."""

from typing import Any

import numpy as np

from linktopics.base.arrays import Sparse
from linktopics.base.checks import as_seed
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.base.threads import Map
from linktopics.corpus.gate.training import training_corpus
from linktopics.model.words.fitted import COLLAPSED, FittedWords, threads
from linktopics.model.words.options import WordOptions
from linktopics.model.words.validation import validate
from linktopics.words.distribution.checks import as_counts
from linktopics.words.distribution.field import lengths_of
from linktopics.words.fitting.component import URN, Fitter, non_empty
from linktopics.words.mixtures.admixture import fit_topics
from linktopics.words.mixtures.mixture import fit_mixture
from linktopics.words.mixtures.urn_admixture import fit_urn_topics

_MOST_WORDS = 50_000  # Every pair is looked at once, so the time grows with its square.


def fit_words(
    kind: str, parameters: dict[str, Any], X: Any, vocabulary: Any = None, client: Any = None
) -> FittedWords:
    """`parameters` are those of the estimator that `kind` names."""
    options, seed = WordOptions.checked(kind, parameters), as_seed(parameters["random_state"])
    fixed = options.fixed_settings()
    corpus, lexicon = training_corpus(X, vocabulary=vocabulary)
    # Empty documents have probability 1 under any parameters, so a fit has no use for them.
    counts = non_empty(as_counts(corpus.counts))
    _check_size(counts, options)
    with threads(parameters["n_jobs"]) as run:
        fitter = Fitter(options.method, fixed, seed, run, run if client is None else _on(client))
        fit_admixture = fit_urn_topics if fitter.has_repeats else fit_topics
        fit_blend = fit_admixture if options.has_topics else fit_mixture
        fit = fit_blend(counts, options.size, options.max_iter, fitter)
        collapsed = np.array(list(map(fitter.finish, fit.components, fit.parts)))
        scale, validation = validate(counts, fit, fitter)
    totals = np.array([part.sum(axis=0) for part in fit.parts])
    model = FittedWords(
        options,
        fit.blend,
        lexicon,
        [component.settings for component in fit.components],
        collapsed,
        totals,
        totals.sum(axis=1) / [max(non_empty(part).shape[0], 1) for part in fit.parts],
        int(np.median(lengths_of(counts))),
        fit.rounds,
        scale,
        validation,
    )
    _warn_of_flaws(model)
    return model


def _check_size(counts: Sparse, options: WordOptions) -> None:
    n_documents, n_words = counts.shape
    if options.size > n_documents:
        raise LinkTopicsError(
            f"{options.size} components need at least as many documents with words, and there "
            f"are {n_documents}. Fit fewer components."
        )
    if n_words > _MOST_WORDS and options.method not in ("multinomial", URN):
        raise LinkTopicsError(
            f"There are {n_words:,} words, and pairs are fitted for up to "
            f"{_MOST_WORDS:,}. Keep the commonest, with max_words or --max-words."
        )


def _on(client: Any) -> Map:
    from linktopics.links.fitting.runners.workers import cluster_map

    return cluster_map(client)


def _warn_of_flaws(model: FittedWords) -> None:
    remedy = (
        "Its probabilities are a local estimate. The default method gives true ones."
        if model.options.method == "published"
        else "Lower the cap, or leave it to be chosen."
    )
    for number, share in enumerate(model.collapsed_shares):
        name = "The fit" if model.size == 1 else f"Component {number}"
        if not model.totals[number].any():
            warn(f"{name} is empty. Fit fewer components.")
        elif share > COLLAPSED:
            warn(
                f"{name} has collapsed: at some lengths, {share:.0%} of its probability lies "
                f"on documents unlike any that it was fitted on. {remedy}"
            )
