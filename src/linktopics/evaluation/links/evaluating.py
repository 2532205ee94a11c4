"""`evaluate`: how well the suggestions find links that were held out."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone

from linktopics.base.checks import as_seed, check_choice
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.splits import links_among
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation.communities.scoring import score_communities
from linktopics.evaluation.links.link_ranking import evaluate_links
from linktopics.evaluation.links.protocols import BOTH, PROTOCOLS, make_trials
from linktopics.model.fitted import FittedModel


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
    What `linktopics evaluate --json` prints, which docs/evaluation.md describes.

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
        if fitted.ranker and fitted.ranker.embedded:
            estimator.embeddings = fitted.ranker.embedded.vectors
    assert corpus is not None
    estimator.random_state = seed = as_seed(estimator.random_state or 0)
    result: dict[str, Any] = {"documents": len(corpus), "links": corpus.links.nnz, "protocols": []}
    if labels is not None:
        scores = score_communities(corpus, labels, estimator._settings(len(corpus)), model.n_jobs)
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
    """As they were given, but with what the fit chose: a default depends on the collection."""
    settings, partition = fitted.fit.settings, fitted.fit.partition
    n_blocks = settings.n_blocks or (partition and partition.n_blocks)
    chosen = {"n_topics": settings.n_topics, "n_blocks": n_blocks}
    given = {name: value for name, value in fitted.parameters.items() if name != "n_jobs"}
    return {**given, **chosen, "random_state": settings.seed}


def _own_collection(fitted: FittedModel, given: Corpus | None) -> Corpus:
    """What the model holds, which `given` must agree with."""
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
