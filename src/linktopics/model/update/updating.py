"""Bringing a model's fit, names and ranker up to date with its changed collection.

A small change is patched into the fit (`topics/patching.py`). After a larger one the sampler runs
again, starting from the earlier fit.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from linktopics.base.arrays import Sparse, canonical, selection_matrix
from linktopics.base.errors import warn
from linktopics.base.threads import thread_count
from linktopics.model.fitted import FittedModel
from linktopics.model.mention_search import updated_mentions
from linktopics.model.update.changes import Changed, Changes, apply_changes
from linktopics.naming.names import Namer, Names, carried_names
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.ranker_training import update_ranker
from linktopics.topics.fit import LinkFit
from linktopics.topics.patching import Backlog, patch_fit
from linktopics.topics.seeds import pseudo_counts, seed_lists

SWEEPS = 50
"""Of a pass over the whole collection, unless a number is given."""


def without_documents(
    fitted: FittedModel, ids: Iterable[str], n_jobs: int | None = 1
) -> FittedModel:
    """A new model that has forgotten these documents, and whatever only they contributed.

    That includes the names that a user gave to their topics and communities. An ordinary update
    would leave such a name on the emptied community, or pass it to one with similar words.
    """
    changed = apply_changes(fitted, Changes(remove=list(ids)))
    gone = np.setdiff1d(np.arange(len(fitted.ids)), changed.rows)
    fitted = replace(fitted, names=fitted.names.without_those_of(fitted.fit, gone))
    return updated(fitted, changed, None, n_jobs)


def updated(
    fitted: FittedModel, changed: Changed, n_sweeps: int | None, n_jobs: int | None
) -> FittedModel:
    """The updated model. `fitted` is left as it was.

    With `n_sweeps`, the sampler always runs. Without it, the same words and links keep the very
    same fit, and a small change is patched in and added to the model's backlog.
    """
    thread_count(n_jobs)  # A patch uses none, but a wrong number is refused all the same.
    embedded = _embeddings(fitted, changed, n_jobs)  # First, since it may refuse the documents.
    fit, backlog, resampled = _refitted(fitted, changed, embedded, n_sweeps, n_jobs)
    model = replace(
        fitted,
        fit=fit,
        documents=changed.documents,
        lexicon=changed.lexicon,
        spare=changed.spare,
        references=changed.references,
        origin=changed.origin,
        sources=changed.sources,
        names=_names(fitted, changed, fit, resampled),
        evaluation=fitted.evaluation if fit is fitted.fit else None,
        backlog=backlog,
        embedded=embedded,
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
            keeps_projection=not resampled,
            old_columns=changed.old_columns,
            n_jobs=n_jobs,
        )
    if fitted.evaluation and not model.evaluation:
        warn(
            "Dropped the model's held-out figures, which were of the earlier fit. "
            "`linktopics evaluate --store` measures them again."
        )
    return model


def _embeddings(
    fitted: FittedModel, changed: Changed, n_jobs: int | None
) -> StoredEmbeddings | None:
    if fitted.embedded is None:
        return None
    texts, given, rows = dict(changed.texts), changed.given, changed.documents.rows
    if given and given.texts and fitted.embedded.passages:
        read = (row for row, id_ in enumerate(given.ids) if id_ not in given.unchanged)
        texts |= {rows[given.ids[row]]: given.texts[row] for row in read}
    return fitted.embedded.updated(changed.old_rows, texts, changed.embeddings, n_jobs)


def _refitted(
    fitted: FittedModel,
    changed: Changed,
    embedded: StoredEmbeddings | None,
    n_sweeps: int | None,
    n_jobs: int | None,
) -> tuple[LinkFit, Backlog | None, bool]:
    """The fit, its backlog, and whether the sampler ran."""
    old, n_new = fitted.fit, int((changed.old_columns < 0).sum())
    pairs = (changed.counts, old.counts), (changed.links, old.links)
    is_same = (changed.documents.ids, changed.lexicon.words) == (fitted.ids, fitted.vocabulary)
    if n_sweeps is None and is_same and not any((now != before).nnz for now, before in pairs):
        return old, fitted.backlog, False
    # The words that leave keep an empty column until their tokens have been taken from the topics.
    columns, width = changed.old_columns.copy(), old.counts.shape[1] + n_new
    columns[columns < 0] = np.arange(old.counts.shape[1], width)
    placing = selection_matrix(columns, width)
    counts = canonical(changed.counts @ placing, np.int32)
    patch = None
    if n_sweeps is None:
        patch = patch_fit(old, fitted.backlog, changed.rows, counts, changed.links)
    fit, backlog = patch or (_resampled(fitted, changed, placing, embedded, n_sweeps, n_jobs), None)
    if len(columns) < width:
        fit = replace(
            fit,
            counts=changed.counts,
            topic_word=canonical(fit.topic_word[:, columns], np.float32),
            weights=fit.weights._replace(tau=fit.weights.tau[columns]),
        )
    return fit, backlog, patch is None


def _resampled(
    fitted: FittedModel,
    changed: Changed,
    placing: Sparse,
    embedded: StoredEmbeddings | None,
    n_sweeps: int | None,
    n_jobs: int | None,
) -> LinkFit:
    """Run the sampler. `placing` takes the changed vocabulary to the earlier fit's columns."""
    # Late, since importing the sampler takes longer than a patch.
    from linktopics.topics.initialisation import EarlierFit
    from linktopics.topics.training import fit_topic_model

    settings = replace(fitted.fit.settings, n_sweeps=SWEEPS if n_sweeps is None else n_sweeps)
    if settings.form == "literal":
        warn(
            "the paper's algorithms have no update, so this one uses the published form's sampler "
            "on the same model. Fit afresh for a result that is theirs alone."
        )
    lists = seed_lists(fitted.parameters["seed_words"])
    if (seeds := pseudo_counts(lists, changed.lexicon, changed.counts)) is not None:
        seeds = canonical(seeds @ placing, np.int32)
    rows = changed.old_rows
    if fitted.backlog:
        rows = np.where(fitted.backlog.placed[rows], -1, rows)
    return fit_topic_model(
        canonical(changed.counts @ placing, np.int32),
        changed.links,
        settings,
        references=changed.references.outside if changed.references else None,
        seeds=seeds,
        n_jobs=n_jobs,
        embeddings=embedded.vectors if embedded else None,
        earlier=EarlierFit(fitted.fit, rows),
    )


def _names(fitted: FittedModel, changed: Changed, fit: LinkFit, resampled: bool) -> Names:
    """The names afterwards. A name goes with its phrase, unless a user gave it."""
    old, lexicon = fitted.names, changed.lexicon
    before, now = (
        t.listed_words if t else frozenset() for t in (fitted.tokeniser, lexicon.tokeniser)
    )
    book = old.phrasebook.updated(
        changed.old_rows, changed.documents, changed.texts, lexicon, fit.levels[:, -1], now - before
    )
    gone = {*old.phrasebook.texts, *fitted.vocabulary}.difference(book.texts, lexicon.words)
    names = replace(old, phrasebook=book).forgetting(
        phrase for phrase in gone if phrase.lower() not in lexicon.columns
    )
    moved = selection_matrix(changed.old_columns, len(fitted.vocabulary)).T.astype(np.float32)
    if resampled:
        return carried_names(names, fitted.fit, fit, lexicon, moved)
    if lexicon.words != fitted.vocabulary:
        names.subjects = [canonical(words @ moved, np.float32) for words in names.subjects]
    lists = [names.topics, *names.levels]
    if fit is not fitted.fit or not all(map(all, lists)):
        names.topics, *names.levels = Namer(fit, lexicon, book).completed(lists, names.given)
    return names
