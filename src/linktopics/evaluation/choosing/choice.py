"""Choosing the numbers of topics and blocks, as users see it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from linktopics.base.plot import render
from linktopics.corpus.gate.training import training_corpus
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation.choosing.choice_plot import draw_choice
from linktopics.evaluation.choosing.comparisons import compare_numbers
from linktopics.evaluation.choosing.search import Comparison, standard_error
from linktopics.evaluation.choosing.topic_trials import ComparisonPlan
from linktopics.storage.atomic import atomic_write


@dataclass(frozen=True, repr=False)
class Choice:
    """What `choose_numbers` recommends, and the measures behind it. It plots itself in a notebook.

    Attributes
    ----------
    n_topics : int
    n_blocks : int or None
        None where the model takes no number of blocks, or there are too few links to tell.
    coherence : str
        The measure of coherence that was used.
    topics, blocks : list of dict
        For each `number` tried, whether it is `shortlisted`, and the `mean` and `standard_error`
        over the seeds of its `likelihood`, `coherence`, `link_rank` and `stability`. A measure
        that the data do not allow is None.

    Examples
    --------
    >>> counts = np.kron(np.eye(2, dtype=int), np.full((20, 5), 3))  # two kinds of document
    >>> choice = choose_numbers(counts, topics=[1, 2], model="lda", n_sweeps=20)
    >>> [(tried["number"], tried["shortlisted"]) for tried in choice.topics]
    [(1, False), (2, True)]
    """

    n_topics: int
    n_blocks: int | None
    coherence: str
    topics: list[dict[str, Any]]
    blocks: list[dict[str, Any]]

    def save_plot(self, path: str | PathLike[str]) -> None:
        """Write the plot to `path`, whose name ends in .svg, .png or .pdf."""
        content = self._plot(path)
        with atomic_write(path) as file:
            file.write(content)

    def __repr__(self) -> str:
        return f"<Choice: n_topics={self.n_topics}, n_blocks={self.n_blocks}>"

    def _repr_svg_(self) -> str:
        return self._plot("choice.svg").decode()

    def _plot(self, path: str | PathLike[str]) -> bytes:
        rows = [("topics", self.n_topics, self.topics), ("blocks", self.n_blocks, self.blocks)]
        chosen = [(noun, n, tried) for noun, n, tried in rows if n]
        return render(partial(draw_choice, chosen, self.coherence), path, "choice plot")


def choose_numbers(
    X: Any,
    *,
    links: Any = None,
    topics: Iterable[int] | None = None,
    blocks: Iterable[int] | None = None,
    model: str = "lbh",
    directed: bool = False,
    coherence: str = "npmi",
    n_seeds: int = 3,
    n_sweeps: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = 1,
) -> Choice:
    """Compare numbers of topics and blocks, and recommend one of each.

    Each number is judged by held-out likelihood, coherence, link ranking and stability.

    Parameters
    ----------
    X : Corpus, or counts of shape (documents, words)
    links : matrix of shape (documents, documents), optional
        The links, where `X` holds only counts.
    topics, blocks : iterable of int, optional
        The numbers to try. By default they are searched for.
    coherence : {"npmi", "fisher", "llr"}
    n_seeds : int
        How many times each number is fitted.
    model, directed, n_sweeps, random_state, n_jobs
        As for `LinkTopicModel`.

    Examples
    --------
    >>> counts = np.kron(np.eye(2, dtype=int), np.full((20, 5), 3))  # two kinds of document
    >>> choose_numbers(counts, topics=[1, 2], model="lda", n_sweeps=20)
    <Choice: n_topics=2, n_blocks=None>
    """
    corpus, _ = training_corpus(X, links=links)
    counts, links = corpus.counts, corpus.links
    settings = LinkTopicModel(
        model=model, directed=directed, n_sweeps=n_sweeps, random_state=random_state
    )._settings(counts.shape[0])
    plan = ComparisonPlan(settings, n_seeds, coherence, n_jobs)
    references = corpus.references.outside if corpus.references else None
    by_topics, by_blocks = compare_numbers(counts, links, plan, topics, blocks, references)
    return Choice(
        by_topics.recommended(),
        by_blocks.recommended() if by_blocks else None,
        coherence,
        _records(by_topics),
        _records(by_blocks) if by_blocks else [],
    )


def _records(comparison: Comparison) -> list[dict[str, Any]]:
    shortlist = comparison.shortlist()
    return [
        {
            "number": number,
            "shortlisted": number in shortlist,
            **{
                measure: None
                if np.isnan(values).any()
                else {"mean": float(values.mean()), "standard_error": standard_error(values)}
                for measure, values in scores._asdict().items()
            },
        }
        for number, scores in sorted(comparison.scores.items())
    ]
