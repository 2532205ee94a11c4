"""Bringing a fitted model up to date with its collection."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from linktopics.base.errors import warn
from linktopics.base.threads import thread_count
from linktopics.corpus.text.word_counts import widened
from linktopics.links.patching.backlog import Backlog
from linktopics.links.patching.patch import patched
from linktopics.model.describe.names import Names
from linktopics.model.fitted import FittedModel
from linktopics.model.update.changes import Changed, Changes, apply_changes
from linktopics.model.update.mentions import updated_mentions
from linktopics.ranking.training.updating import update_ranker
from linktopics.topics.fit import LinkFit

SWEEPS = 50
"""Of a pass over the whole collection, unless a number is given."""


def without_documents(
    fitted: FittedModel, ids: Iterable[str], n_jobs: int | None = 1
) -> FittedModel:
    """A new model that has forgotten these documents, and whatever only they contributed."""
    return updated(fitted, apply_changes(fitted, Changes(remove=list(ids))), None, n_jobs)


def updated(
    fitted: FittedModel, changed: Changed, n_sweeps: int | None, n_jobs: int | None
) -> FittedModel:
    """A new model; `fitted` is left as it was.

    Without `n_sweeps`, the same words and links keep the very same fit. A small change is patched
    in, and then the model has a backlog.
    """
    thread_count(n_jobs)  # A patch uses none, but a wrong number is refused all the same.
    embedded = fitted.ranker.embedded if fitted.ranker else None
    if embedded:  # First, since it may refuse the new documents.
        embedded = embedded.updated(changed.old_rows, changed.texts, changed.embeddings, n_jobs)
    patch = _without_sampling(fitted, changed) if n_sweeps is None else None
    fit, backlog = patch or (_resampled(fitted, changed, n_sweeps, n_jobs), None)
    model = replace(
        fitted,
        fit=fit,
        documents=changed.documents,
        lexicon=changed.lexicon,
        spare=changed.spare,
        references=changed.references,
        origin=changed.origin,
        names=_names(fitted, changed, fit, is_patch=patch is not None),
        evaluation=fitted.evaluation if fit is fitted.fit else None,
        backlog=backlog,
    )
    if fitted.ranker:
        model.ranker = update_ranker(
            fitted.ranker,
            fit,
            vocabulary=changed.lexicon.words,
            titles=model.count_titles(model.titles),
            embedded=embedded,
            references=model.references,
            find_mentions=lambda: updated_mentions(fitted, model, changed.given),
            keeps_projection=patch is not None,
            n_jobs=n_jobs,
        )
    if fitted.evaluation and not model.evaluation:
        warn(
            "Dropped the model's held-out figures, which were of the earlier fit. "
            "`linktopics evaluate --store` measures them again."
        )
    return model


def _without_sampling(
    fitted: FittedModel, changed: Changed
) -> tuple[LinkFit, Backlog | None] | None:
    fit = fitted.fit
    pairs = (changed.counts, fit.counts), (changed.links, fit.links)
    if changed.documents.ids == fitted.ids and all(
        now.shape == before.shape and not (now != before).nnz for now, before in pairs
    ):
        return fit, fitted.backlog
    return patched(fit, fitted.backlog, changed.rows, changed.counts, changed.links)


def _resampled(
    fitted: FittedModel, changed: Changed, n_sweeps: int | None, n_jobs: int | None
) -> LinkFit:
    # Late, since importing the sampler takes longer than a patch.
    from linktopics.topics.training import EarlierFit, fit_links

    settings = replace(fitted.fit.settings, n_sweeps=SWEEPS if n_sweeps is None else n_sweeps)
    if settings.form == "literal":
        warn(
            "the paper's algorithms have no update, so this one uses the published form's sampler "
            "on the same model. Fit afresh for a result that is theirs alone."
        )
    rows = changed.old_rows
    if fitted.backlog:
        rows = np.where(fitted.backlog.placed[rows], -1, rows)
    return fit_links(
        changed.counts,
        changed.links,
        settings,
        references=changed.references.outside if changed.references else None,
        n_jobs=n_jobs,
        earlier=EarlierFit(fitted.fit, rows),
    )


def _names(fitted: FittedModel, changed: Changed, fit: LinkFit, is_patch: bool) -> Names:
    names, groups = fitted.names, fit.levels[:, -1]
    book = names.phrasebook.updated(
        changed.old_rows, changed.documents, changed.texts, changed.lexicon, groups
    )
    if is_patch:
        subjects = [widened(words, fit.counts.shape[1]) for words in names.subjects]
        return replace(names, subjects=subjects, phrasebook=book)
    from linktopics.model.update.carried_names import carried_names

    return carried_names(fitted, fit, changed.lexicon, book)
