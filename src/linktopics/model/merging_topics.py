"""Joining topics of a fitted model, without sampling again.

A merged topic has all the tokens of its parts. Its α is their sum, as the Dirichlet distribution's
aggregation property gives. The communities and the ranker do not read the topics, and stay.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, IntArray, Sparse, canonical, selection_matrix
from linktopics.base.errors import LinkTopicsError, is_collection, warn
from linktopics.model.fitted import FittedModel
from linktopics.naming.names import Namer, Names, check_number
from linktopics.topics.fit import LinkFit

_MOST_LINKS = 100_000  # An even sample of this many settles a mean.


def with_merged_topics(fitted: FittedModel, groups: Any) -> FittedModel:
    """A new model in which each group of topics is one.

    It takes the place of its first member, and the later topics move down to close the gaps.
    """
    old = fitted.fit
    numbers = _new_numbers(groups, old.settings.n_topics)
    n_topics = int(numbers.max()) + 1
    if n_topics == len(numbers):
        return fitted
    joins = selection_matrix(numbers, n_topics).astype(np.float32)  # (old K, new K)
    fit = replace(
        old,
        settings=replace(old.settings, n_topics=n_topics),
        doc_topic=canonical(old.doc_topic @ joins, np.float32),
        topic_word=canonical(joins.T @ old.topic_word, np.float32),
        priors=old.priors._replace(alpha=old.priors.alpha @ joins),
        weights=old.weights._replace(eta=_merged_eta(old, numbers, joins)),
    )
    parameters = {**fitted.parameters, "n_topics": n_topics}
    if seeds := parameters.get("seed_words"):
        parameters["seed_words"] = [
            sorted({word for k, own in enumerate(seeds) if numbers[k] == new for word in own})
            for new in np.unique(numbers[: len(seeds)])
        ]
    if fitted.evaluation:
        warn("Dropped the model's held-out figures, which were of the topics before the merge.")
    names = _merged_names(fitted, fit, numbers)
    return replace(fitted, fit=fit, names=names, parameters=parameters, evaluation=None)


def _new_numbers(groups: Any, n_topics: int) -> IntArray:
    """Each topic's number after the merge. Groups that share a topic become one."""
    listed = list(groups) if is_collection(groups) else [groups]
    if not all(map(is_collection, listed)):
        raise LinkTopicsError(
            f"{groups!r:.60} is not a list of groups. To join topics 3 and 7, give [[3, 7]]."
        )
    first = np.arange(n_topics)
    for group in listed:
        members = first[[check_number(topic, n_topics, "topic") for topic in group]]
        first[np.isin(first, members)] = members.min(initial=n_topics)
    return np.unique(first, return_inverse=True)[1]


def _merged_eta(fit: LinkFit, numbers: IntArray, joins: Sparse) -> FloatArray:
    """The η under which each merged topic adds as much to the mean link's score as its parts did.

    A mean of the parts' η would add more, since the product z̄_k z̄′_k gains their cross terms.
    """
    eta = np.bincount(numbers, fit.weights.eta) / np.bincount(numbers)
    step = fit.links.nnz // _MOST_LINKS + 1
    one, other = (fit.documents.topics[ends[::step]] for ends in fit.links.nonzero())
    before = np.bincount(numbers, one.multiply(other).sum(axis=0) * fit.weights.topic)
    after = (one @ joins).multiply(other @ joins).sum(axis=0)
    merged = (np.bincount(numbers) > 1) & (after > 0)
    eta[merged] = before[merged] / after[merged] - fit.weights.shared[0]
    return eta


def _merged_names(fitted: FittedModel, fit: LinkFit, numbers: IntArray) -> Names:
    """A merged topic keeps the first name that a user gave to a part, or else is named afresh."""
    old, alone = fitted.names, np.bincount(numbers) == 1
    kept = [""] * len(alone)
    for name, new in zip(old.topics, numbers.tolist(), strict=True):
        if alone[new] or name in old.given:
            kept[new] = kept[new] or name
    topics, *levels = Namer(fit, fitted.lexicon, old.phrasebook).completed([kept, *old.levels])
    rows = np.where(alone, np.unique(numbers, return_index=True)[1], -1)
    subjects = [
        sparse.csr_array(selection_matrix(rows, len(numbers)) @ own, dtype=np.float32)
        for own in old.subjects[:1]
    ]
    given = sorted(set(old.given) & set(topics).union(*levels))
    return replace(old, topics=topics, given=given, subjects=subjects + old.subjects[1:])
