"""From a corpus to a fitted model."""

from dataclasses import replace
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.gate.training import storable
from linktopics.corpus.text.word_counts import WordCounts
from linktopics.links.fitting.checkpoints import Checkpoint
from linktopics.links.fitting.loop import fit_links
from linktopics.links.fitting.settings import Settings
from linktopics.model.describe.names import default_names
from linktopics.model.fitted import FittedModel
from linktopics.ranking.training.train import check_embeddings, train_ranker


def fit_model(
    corpus: Corpus,
    lexicon: Lexicon,
    settings: Settings,
    parameters: dict[str, Any],
    *,
    checkpoint: Checkpoint | None,
    client: Any,
) -> FittedModel:
    """`parameters` are the estimator's. The model shares no array with the corpus."""
    n_jobs, embeddings = parameters["n_jobs"], parameters["embeddings"]
    if embeddings:
        if not parameters["ranker"]:
            raise LinkTopicsError("embeddings serve only the ranker, which is switched off.")
        check_embeddings(corpus.texts)
    if checkpoint and parameters["random_state"] is None:
        settings = checkpoint.with_its_seed(settings)
    fit = fit_links(
        corpus.counts, corpus.links, settings, n_jobs=n_jobs, checkpoint=checkpoint, client=client
    )
    spare = corpus.spare or WordCounts.nothing(len(corpus))
    fitted = FittedModel(
        fit,
        corpus._table.take(range(len(corpus))),
        lexicon,
        WordCounts(spare.counts.sorted_indices(), list(spare.words)),
        default_names(fit, lexicon.words),
        None,
        storable(parameters),
        references=corpus.references and corpus.references.pruned(),
    )
    if parameters["ranker"]:
        fitted.ranker = train_ranker(
            fit,
            vocabulary=lexicon.words,
            titles=fitted.count_titles(fitted.titles),
            texts=corpus.texts,
            embeddings=embeddings,
            n_jobs=n_jobs,
        )
    # Copied last, when the sampler and the ranker have given their memory back.
    fitted.fit = replace(fit, counts=fit.counts.copy(), links=fit.links.copy())
    return fitted
