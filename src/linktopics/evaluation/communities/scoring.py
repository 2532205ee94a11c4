"""How well communities agree with known classes, which no fit ever sees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from linktopics.base.arrays import IntArray
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.corpus.corpus import Corpus
from linktopics.evaluation.communities.baselines import baseline_labels
from linktopics.topics.settings import MAX_BLOCKS, Settings
from linktopics.topics.training import fit_communities, fit_links


def score_communities(
    corpus: Corpus, labels: str | Sequence[Any], settings: Settings, n_jobs: int | None
) -> dict[str, Any]:
    """Ours as `settings` give them, then ours and the baselines given the number of classes."""
    if not settings.variant.blocks:
        raise LinkTopicsError(f"the {settings.model} model has no communities to score. Use lbh.")
    classes = numbered_classes(corpus, labels)
    n_classes = int(classes.max()) + 1
    found = {
        "communities": community_labels(corpus, settings, n_jobs),
        "given_number": community_labels(corpus, replace(settings, n_blocks=n_classes), n_jobs),
        **baseline_labels(corpus.counts, corpus.links, n_classes, settings.seed),
    }
    methods = [{"method": name, **agreement(classes, own)} for name, own in found.items()]
    return {"classes": n_classes, "labelled": int((classes >= 0).sum()), "methods": methods}


def community_labels(corpus: Corpus, settings: Settings, n_jobs: int | None) -> IntArray:
    """The communities of a fit, without its topics where they need none."""
    if not settings.finds_communities:
        return fit_links(corpus.counts, corpus.links, settings, n_jobs=n_jobs).labels
    references = corpus.references.outside if corpus.references else None
    with single_threaded_blas(), thread_map(n_jobs) as map_:
        return fit_communities(corpus.counts, corpus.links, references, settings, map_).labels


def agreement(classes: IntArray, labels: IntArray) -> dict[str, Any]:
    """Over the documents whose class is not -1."""
    known = classes[classes >= 0], labels[classes >= 0]
    return {
        "groups": len(np.unique(labels)),
        "nmi": float(normalized_mutual_info_score(*known)),
        "ari": float(adjusted_rand_score(*known)),
    }


def numbered_classes(corpus: Corpus, labels: str | Sequence[Any]) -> IntArray:
    """From the name of some metadata, or a class a document. An unknown class is -1."""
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
