"""A model's figures as matplotlib objects, which a notebook shows inline.

They are drawn by the code that `export_files` uses: `figures.py` for the map and the trends, and
`draw_topic_words` here. Like an export, they leave private documents out unless asked.
"""

import textwrap
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

from linktopics.base.errors import LinkTopicsError, check_choice, check_count
from linktopics.base.plot import BLUE, GREY, inline_figure
from linktopics.describing.summaries import Record, topic_records
from linktopics.estimators.loading import fitted_of
from linktopics.naming.profiles import TopicProfiles, best
from linktopics.output.figures import draw_map, draw_trends
from linktopics.output.model_tables import LinkTables
from linktopics.output.public import public_view
from linktopics.output.spreadsheets import escape_controls

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS, _MOST_PANELS, _MOST_WORDS = 4, 20, 50  # Twenty panels of ten words fill a page.
_BAR_HEIGHT, _PANEL_MARGIN = 0.115, 0.55  # inches
_TITLE_WIDTH, _WORD_WIDTH = 28, 18  # Latin letters


def plot_map(model: Any, *, include_private: bool = False) -> "Figure":
    """The map of a fitted `model`'s communities. `include_private` is as in `export_files`.

    >>> from linktopics import LinkTopicModel
    >>> model = LinkTopicModel(2, n_sweeps=5, ranker=False).fit(["bee hive", "soil worm"] * 3)
    >>> len(plot_map(model).axes)
    1
    """
    return inline_figure(partial(draw_map, tables=_tables(model, include_private)))


def plot_topics(
    model: Any,
    topics: Iterable[int] | None = None,
    *,
    n_words: int = 10,
    include_private: bool = False,
) -> "Figure":
    """A bar chart of the `n_words` likeliest words for each of a fitted `model`'s `topics`.

    By default these are the 20 largest. `include_private` is as in `export_files`.

    >>> from linktopics import LinkTopicModel
    >>> model = LinkTopicModel(2, n_sweeps=5, ranker=False).fit(["bee hive", "soil worm"] * 3)
    >>> len(plot_topics(model).axes)
    2
    """
    check_count("the number of words", n_words, _MOST_WORDS)
    if topics is not None:
        topics = list(topics) if isinstance(topics, Iterable) else [topics]
        if not topics:
            raise LinkTopicsError("topics is empty. Give some numbers, or leave it out.")
    tables = _tables(model, include_private)
    return inline_figure(partial(draw_topic_words, tables=tables, topics=topics, n_words=n_words))


def plot_trends(model: Any, kind: str = "topics", *, include_private: bool = False) -> "Figure":
    """The shares over time of a fitted `model`'s "topics" or "communities", as `kind` says.

    `include_private` is as in `export_files`.

    >>> from linktopics import LinkTopicModel, read_corpus
    >>> rows = [{"text": "bees honey", "year": 2020}, {"text": "bees wax", "year": 2022}]
    >>> model = LinkTopicModel(1, n_sweeps=2).fit(read_corpus(rows, language="en"))
    >>> len(plot_trends(model).axes)
    2
    """
    check_choice("kind", kind, ("topics", "communities"))
    tables = _tables(model, include_private)
    if kind == "communities" and not tables.fitted.fit.partition:
        raise LinkTopicsError('this model has no communities. Plot its "topics".')
    return inline_figure(partial(draw_trends, kind, tables=tables))


def draw_topic_words(
    figure: "Figure", tables: LinkTables, topics: list[int] | None = None, n_words: int = 10
) -> None:
    """Draw a panel of bars for each of the `topics`, by default the largest, on one scale."""
    shares = TopicProfiles(tables.fitted.fit).shares
    chosen = topics or sorted(best(shares, _MOST_PANELS).tolist())
    records = topic_records(tables.fitted, n_words, 0, only=chosen)
    columns, rows = min(len(records), _COLUMNS), -(-len(records) // _COLUMNS)
    width = figure.get_figwidth() * max(columns, 2) / _COLUMNS
    figure.set_size_inches(width, rows * (_BAR_HEIGHT * n_words + _PANEL_MARGIN) + 0.2)
    figure.set_layout_engine("constrained")
    top = max((word["probability"] for one in records for word in one["words"]), default=1)
    for place, record in enumerate(records, 1):
        _draw_bars(figure.add_subplot(rows, columns, place), record, n_words, top)
    caption = "Each word's share of its topic."
    if topics is None and len(records) < len(shares):
        caption += f" The {len(records)} largest of {len(shares):,} topics."
    if any(record["background"] for record in records):
        caption += " Grey: a background topic."
    figure.supxlabel(caption, size=6)


def _draw_bars(axes: "Axes", record: Record, n_words: int, top: float) -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    words, places = record["words"], range(len(record["words"]))
    colour = GREY if record["background"] else BLUE
    axes.barh(places, [word["probability"] for word in words], 0.7, color=colour)
    axes.set_yticks(places, [_wrapped(word["word"], _WORD_WIDTH, 1) for word in words])
    axes.set(xlim=(0, top), ylim=(n_words - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if top > 0.03 else 1))
    axes.tick_params("x", labelsize=6, length=2)
    axes.tick_params("y", labelsize=6, length=0)
    axes.spines[["top", "right"]].set_visible(False)
    title = _wrapped(f"{record['topic']}: {record['name']}", _TITLE_WIDTH, 2)
    axes.set_title(title, loc="right", size=7)


def _wrapped(text: str, width: int, lines: int) -> str:
    """At most so many lines. A Chinese, Japanese or Korean letter is as wide as two Latin ones."""
    text = escape_controls(text)
    wide = sum(east_asian_width(letter) == "W" for letter in text)
    letters = round(width * len(text) / (len(text) + wide)) if text else width
    found = textwrap.wrap(text, letters)
    return "\n".join(found[:lines]) + "…" * (len(found) > lines)


def _tables(model: Any, include_private: bool) -> LinkTables:
    return LinkTables(public_view(fitted_of(model), include_private, model.n_jobs))
