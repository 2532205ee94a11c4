"""`choose_numbers`: comparing numbers of topics and blocks, with a table and a plot.

The blocks are chosen first: unless some are given, they are those that a fit finds by itself. The
topics are then compared under that number. model_selection.py has the measures and the rule.
"""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import sem

from linktopics.base.atomic import atomic_write
from linktopics.base.errors import LinkTopicsError, check_count, warn
from linktopics.base.plot import BLUE, GREY, ORANGE, render
from linktopics.estimators.frames import corpus_to_fit
from linktopics.estimators.link_topic_model import LinkTopicModel
from linktopics.evaluation.coherence import MEASURES, measure_named
from linktopics.evaluation.model_selection import (
    BlockScorer,
    Comparison,
    ComparisonPlan,
    NumberSearch,
    TopicScorer,
)
from linktopics.topics.settings import MAX_BLOCKS, MAX_TOPICS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# With fewer, a held-out fifth or tenth would be too small to compare on.
FEWEST_DOCUMENTS = 20
FEWEST_LINKS = 20
_MOST_SEEDS = 100

_FOOTNOTE = (
    "Points are means over seeds, ± one standard error. Filled points are on the shortlist: "
    "their held-out likelihood is as good as the best, or nearly. Where it keeps rising, the "
    "fewest topics that cohere as well are recommended."
)
_WIDTH, _ROW_HEIGHT = 8.5, 2.1  # inches
_LABEL_GAP = 0.11  # The share of an axis that a number of three digits needs.

Record = dict[str, Any]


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
        return render(partial(_draw_choice, chosen, self.coherence), path, "choice plot")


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
    corpus, _ = corpus_to_fit(X, links=links)
    counts, links, n = corpus.counts, corpus.links, len(corpus)
    settings = LinkTopicModel(
        model=model, directed=directed, n_sweeps=n_sweeps, random_state=random_state
    )._settings(n)
    sign = 1 if measure_named(coherence).higher_is_better else -1
    check_count("the number of seeds", n_seeds, _MOST_SEEDS)
    if n_seeds < 2:
        raise LinkTopicsError("one seed cannot show stability or noise. Use 2 or more.")
    topics = _checked_numbers(topics, "topics", MAX_TOPICS)
    blocks = _checked_numbers(blocks, "blocks", MAX_BLOCKS)
    if n < FEWEST_DOCUMENTS:
        raise LinkTopicsError(
            f"there are {n} documents, and holding some out needs at least {FEWEST_DOCUMENTS}. "
            "Fit with the default numbers."
        )
    plan, by_blocks = ComparisonPlan(settings, n_seeds, coherence, n_jobs), None
    if settings.variant.blocks != "wsbm":
        if blocks:
            warn(f"The {settings.model} model takes no number of blocks, so none is compared.")
    elif links.nnz < FEWEST_LINKS:
        warn(f"With fewer than {FEWEST_LINKS} links, no number of blocks is compared.")
    else:
        references = corpus.references.outside if corpus.references else None
        scorer = BlockScorer(counts, links, references, plan)
        search = NumberSearch("blocks", scorer, Comparison({}, sign, one_split=False))
        by_blocks = search.among(blocks) if blocks else search.beside(scorer.supported(), n // 2)
        plan = plan._replace(settings=replace(settings, n_blocks=by_blocks.recommended()))
    comparison, most = Comparison({}, sign, one_split=True), min(n // 2, MAX_TOPICS)
    search = NumberSearch("topics", TopicScorer(counts, links, plan), comparison)
    by_topics = search.among(topics) if topics else search.around(settings.n_topics, 2, most)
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
                else {"mean": float(values.mean()), "standard_error": float(sem(values))}
                for measure, values in scores._asdict().items()
            },
        }
        for number, scores in sorted(comparison.scores.items())
    ]


def _checked_numbers(numbers: Iterable[int] | None, noun: str, most: int) -> list[int] | None:
    if numbers is None:
        return None
    listed = list(numbers) if isinstance(numbers, Iterable) else [numbers]
    if not listed:
        raise LinkTopicsError(f"no numbers of {noun} were given. List some, or leave them out.")
    for number in listed:
        check_count(f"a number of {noun}", number, most)
    return sorted(set(map(int, listed)))


def _draw_choice(
    rows: list[tuple[str, int, list[Record]]], coherence: str, figure: "Figure"
) -> None:
    """Draw a row of panels for topics and one for blocks, with a panel for each measure.

    Each of `rows` is a noun, the recommended number, and the records of the numbers tried.
    """
    figure.set_size_inches(_WIDTH, _ROW_HEIGHT * len(rows) + 0.2)
    figure.set_layout_engine("constrained")
    measure, strips = MEASURES[coherence], figure.subfigures(len(rows), squeeze=False).flat
    for strip, (noun, chosen, records) in zip(strips, rows, strict=True):
        unit = "token" if noun == "topics" else "link"
        measures = {
            "likelihood": ("Held-out likelihood", f"gain in nats a {unit}", True),
            "coherence": ("Coherence", measure.label, measure.higher_is_better),
            "link_rank": ("Link ranking", "mean rank", False),
            "stability": ("Stability", "agreement of seeds", True),
        }
        heading = f"Number of {noun}: {chosen} is recommended"
        strip.suptitle(heading, x=0.005, ha="left", weight="bold", size=9)
        for axes, key in zip(strip.subplots(1, len(measures)), measures, strict=True):
            title, label, higher_is_better = measures[key]
            better = "higher" if higher_is_better else "lower"
            axes.set_title(f"{title}\n({better} is better)", loc="left", size=7)
            axes.set(xlabel=noun, ylabel=label)
            _draw_panel(axes, records, chosen, key)
    figure.supxlabel(textwrap.fill(_FOOTNOTE, 170), size=6, color=GREY)


def _draw_panel(axes: "Axes", records: list[Record], chosen: int, key: str) -> None:
    if not (known := [record for record in records if record[key]]):
        axes.text(0, 0.9, "Not measurable on these data", color=GREY)
        axes.set_axis_off()
        return
    numbers, listed = (np.array([r[name] for r in known]) for name in ("number", "shortlisted"))
    means, errors = (np.array([r[key][name] for r in known]) for name in ("mean", "standard_error"))
    axes.axvline(chosen, color=ORANGE, linestyle="--", lw=0.8)
    axes.errorbar(numbers, means, errors, fmt="o-", color=BLUE, lw=1, markersize=4, mfc="white")
    axes.plot(numbers[listed], means[listed], "o", color=BLUE, markersize=4, zorder=3)
    axes.set_xscale("log")
    axes.minorticks_off()
    ticks = _spaced_ticks([chosen, *numbers.tolist()])
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _spaced_ticks(numbers: list[int]) -> list[int]:
    """Of two labels that would collide on a logarithmic axis, the earlier is kept."""
    gap, kept = _LABEL_GAP * np.ptp(np.log(numbers)), list[int]()
    for number in numbers:
        if all(abs(np.log(number / other)) > gap for other in kept):
            kept.append(number)
    return kept
