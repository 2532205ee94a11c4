"""Bringing a fitted model up to date with its collection."""

from dataclasses import replace

from linktopics.base.errors import warn
from linktopics.links.fitting.continuation import EarlierFit
from linktopics.links.fitting.loop import fit_links
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.phrases import updated_mentions
from linktopics.model.update.carried_names import carried_names
from linktopics.model.update.changes import Changed
from linktopics.ranking.training.train import update_ranker


def updated(
    fitted: FittedModel, changed: Changed, n_sweeps: int, n_jobs: int | None
) -> FittedModel:
    """A new model; `fitted` is left as it was. Held-out figures no longer apply."""
    previous, embedded = fitted.fit, fitted.ranker.embedded if fitted.ranker else None
    if embedded:  # First, since it may refuse the new documents.
        embedded = embedded.updated(changed.old_rows, changed.texts, changed.embeddings, n_jobs)
    settings = replace(previous.settings, n_sweeps=n_sweeps)
    if settings.form == "literal":
        warn(
            "the paper's algorithms have no update, so this one uses the published form's sampler "
            "on the same model. Fit afresh for a result that is theirs alone."
        )
    fit = fit_links(
        changed.counts,
        changed.links,
        settings,
        references=changed.references.outside if changed.references else None,
        n_jobs=n_jobs,
        earlier=EarlierFit(previous, changed.old_rows),
    )
    names = carried_names(fitted, changed, fit)
    model = replace(
        fitted,
        fit=fit,
        documents=changed.documents,
        lexicon=changed.lexicon,
        spare=changed.spare,
        references=changed.references,
        origin=changed.origin,
        names=names,
        evaluation=None,
    )
    if fitted.ranker:
        model.ranker = update_ranker(
            fitted.ranker,
            fit,
            vocabulary=changed.lexicon.words,
            titles=model.count_titles(model.titles),
            embedded=embedded,
            references=model.references,
            mentions=updated_mentions(fitted, model, changed.given),
            n_jobs=n_jobs,
        )
    return model
