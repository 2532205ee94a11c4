"""`evaluate`: suggestions against held-out links, or communities against known classes.

This file checks the request and scores communities. link_ranking.py measures the suggestions.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.base.errors import LinkTopicsError, as_seed, check_choice
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.corpus.corpus import Corpus, links_among
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation.baselines import baseline_labels
from linktopics.evaluation.link_ranking import BOTH, PROTOCOLS, evaluate_links, make_trials
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import embedder
from linktopics.topics.settings import MAX_BLOCKS, Settings
from linktopics.topics.training import fit_communities, fit_topic_model


def evaluate(
    corpus: Corpus | None = None,
    *,
    protocol: str = "documents",
    model: LinkTopicModel | None = None,
    folds: Any = None,
    n_folds: int = 5,
    store: bool = False,
    labels: Any = None,
) -> dict[str, Any]:
    """Measure how well held-out links are ranked, beside the baselines.

    Parameters
    ----------
    corpus : the collection, from `read_corpus`. With `store` it may be left out, and is only
        checked against the model's own.
    protocol : "documents" holds out documents with all their links, "links" a tenth of the links
        at a time, and "both" does each in turn. "time" holds out the newest documents.
    model : a LinkTopicModel whose settings each fold is fitted with; the defaults if None. Its
        `random_state`, or else 0, also draws the folds. Its own `embeddings` are cut by fold.
    folds : each document's fold, for the protocol "documents". They are random by default.
    n_folds : the number of random folds, or of trials with hidden links.
    store : measure the fitted `model` on its own collection, with the numbers of topics and blocks
        that it has, and keep the result in it for `save` and the report.
    labels : score the communities against these classes instead, beside k-means and a block model.
        The name of some metadata, or one class a document with None where it is unknown.

    Returns
    -------
    What `linktopics evaluate --json` prints, which docs/files.md describes.

    Examples
    --------
    >>> from linktopics import LinkTopicModel, evaluate
    >>> counts, links = np.tile([[3, 0], [0, 3]], (6, 1)), np.eye(12, k=2)
    >>> model = LinkTopicModel(2, n_sweeps=5, random_state=0).fit(counts, links=links)
    >>> (result,) = evaluate(model=model, n_folds=2, store=True)["protocols"]
    >>> {one["method"]: one["plr"]["mean"] for one in result["methods"]}["tfidf"]
    3.0
    """
    check_choice("protocol", protocol, (*PROTOCOLS, "both"))
    if folds is not None and protocol in ("links", "time"):
        raise LinkTopicsError('folds= holds documents out. Drop it, or use protocol="both".')
    if model is not None and not isinstance(model, LinkTopicModel):
        raise LinkTopicsError('model= takes a LinkTopicModel, such as LinkTopicModel(model="lda").')
    if not isinstance(corpus, Corpus) and not (store and corpus is None):
        raise LinkTopicsError(
            "there is no collection to measure. Pass a Corpus from read_corpus, or a fitted "
            "model= with store=True."
        )
    if labels is not None and (store or folds is not None or protocol != "documents"):
        raise LinkTopicsError("labels take no store, folds or protocol. Leave those out.")
    model = LinkTopicModel() if model is None else model
    estimator = clone(model)
    if store:
        fitted = model._fitted
        corpus = _own_collection(fitted, corpus)
        estimator.set_params(**own_parameters(fitted))
        if fitted.embedded:
            estimator.embeddings = fitted.embedded.vectors
    assert corpus is not None
    estimator.random_state = seed = as_seed(estimator.random_state or 0)
    result: dict[str, Any] = {"documents": len(corpus), "links": corpus.links.nnz, "protocols": []}
    if labels is not None:
        settings, embed = estimator._settings(len(corpus)), embedder(corpus, estimator.get_params())
        vectors = embed().vectors if embed else None
        scores = _score_communities(corpus, labels, settings, model.n_jobs, vectors)
        return {**result, "communities": scores}

    chosen = {"documents": n_folds if folds is None else folds, "links": n_folds, "time": 1}
    names = BOTH if protocol == "both" else (protocol,)
    for name in names:
        make_trials(corpus, name, chosen[name], seed)  # Refuses now, not after the first protocol.
    result["protocols"] = [
        evaluate_links(corpus, estimator, protocol=name, folds=chosen[name], seed=seed)
        for name in names
    ]
    if store:
        model._fitted.evaluation = deepcopy(result)
    return result


def own_parameters(fitted: FittedModel) -> dict[str, Any]:
    """The estimator's parameters, with the numbers of topics and blocks that its fit chose.

    The defaults depend on the size of the collection, so a fold would otherwise choose others.
    """
    settings, partition = fitted.fit.settings, fitted.fit.partition
    n_blocks = settings.n_blocks or (partition and partition.n_blocks)
    chosen = {"n_topics": settings.n_topics, "n_blocks": n_blocks}
    given = {name: value for name, value in fitted.parameters.items() if name != "n_jobs"}
    return {**given, **chosen, "random_state": settings.seed}


def _own_collection(fitted: FittedModel, given: Corpus | None) -> Corpus:
    """The corpus that the model holds. `given` must have the same documents and links."""
    fit = fitted.fit
    own = Corpus(
        **vars(fitted.documents.take(range(fit.n_documents))),
        vocabulary=fitted.vocabulary,
        counts=fit.counts,
        links=fit.links,
        tokeniser=fitted.tokeniser or Tokeniser(),
        references=fitted.references,
    )
    if given is None:
        return own
    rows = given._table.rows
    order = [rows[id_] for id_ in fitted.ids] if rows.keys() == fitted.rows.keys() else None
    if order is None or (links_among(given.links, np.array(order)) != fit.links).nnz:
        raise LinkTopicsError(
            "the model holds other documents or links than these. Leave them out, or give the "
            "files and the reading options that it was fitted with."
        )
    return own


def _score_communities(
    corpus: Corpus,
    labels: str | Sequence[Any],
    settings: Settings,
    n_jobs: int | None,
    embeddings: FloatArray | None,
) -> dict[str, Any]:
    """Score our communities as `settings` give them, and every method given the number of classes.

    No method sees the classes themselves.
    """
    if not settings.variant.blocks:
        raise LinkTopicsError(f"the {settings.model} model has no communities to score. Use lbh.")
    classes = _numbered_classes(corpus, labels)
    n_classes = int(classes.max()) + 1
    found = {
        "communities": community_labels(corpus, settings, n_jobs, embeddings),
        "given_number": community_labels(
            corpus, replace(settings, n_blocks=n_classes), n_jobs, embeddings
        ),
        **baseline_labels(corpus.counts, corpus.links, n_classes, settings.seed),
    }
    methods = [{"method": name, **agreement(classes, own)} for name, own in found.items()]
    return {"classes": n_classes, "labelled": int((classes >= 0).sum()), "methods": methods}


def community_labels(
    corpus: Corpus, settings: Settings, n_jobs: int | None, embeddings: FloatArray | None = None
) -> IntArray:
    """Each document's community. Topics are fitted only if the communities depend on them."""
    if not settings.finds_communities:
        return fit_topic_model(corpus.counts, corpus.links, settings, n_jobs=n_jobs).labels
    references = corpus.references.outside if corpus.references else None
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        return fit_communities(
            corpus.counts, corpus.links, references, settings, map_, embeddings=embeddings
        ).labels


def agreement(classes: IntArray, labels: IntArray) -> dict[str, Any]:
    """NMI and the adjusted Rand index, over the documents whose class is known (not -1)."""
    known = classes[classes >= 0], labels[classes >= 0]
    return {
        "groups": len(np.unique(labels)),
        "nmi": float(normalized_mutual_info_score(*known)),
        "ari": float(adjusted_rand_score(*known)),
    }


def _numbered_classes(corpus: Corpus, labels: str | Sequence[Any]) -> IntArray:
    """Number the classes from 0, with -1 for unknown. `labels` may name a metadata column."""
    if isinstance(labels, str):
        if labels not in corpus.metadata:
            names = ", ".join(corpus.metadata) or "there is none"
            raise LinkTopicsError(f'no metadata or file is named "{labels}". Metadata: {names}.')
        labels = corpus.metadata[labels]
    if len(labels) != len(corpus):
        raise LinkTopicsError(
            f"there are {len(labels):,} labels for {len(corpus):,} documents. Give one for each."
        )
    numbers: dict[Any, int] = {}
    classes = np.full(len(corpus), -1)
    for row, label in enumerate(labels):
        if isinstance(label, list | tuple):
            if len(label) > 1:
                raise LinkTopicsError(
                    f'"{corpus.ids[row]}" has {len(label)} labels. Use labels with one class each.'
                )
            label = label[0] if label else None
        if label is not None and str(label) not in ("", "nan", "<NA>"):
            classes[row] = numbers.setdefault(label, len(numbers))
    labelled = int((classes >= 0).sum())
    if not 2 <= len(numbers) <= min(labelled - 1, MAX_BLOCKS):
        raise LinkTopicsError(
            f"the number of classes is {len(numbers):,}, among {labelled:,} labelled documents. "
            f"Use labels that sort the documents into 2 to {MAX_BLOCKS:,} groups."
        )
    return classes
