"""The map, the trends and the topics' words, drawn at the width of a printed page.

The `plot_` functions return matplotlib figures, which a notebook shows inline. Like an export,
which uses the same `draw_` functions, they leave private documents out unless asked. matplotlib is
imported inside the functions, since most exports draw nothing.
"""

import textwrap
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

import numpy as np

from linktopics.base.errors import LinkTopicsError, check_choice, check_count
from linktopics.base.plot import BLUE, COLOURS, GREY, PAGE_WIDTH, inline_figure
from linktopics.describing import treemap
from linktopics.describing.layout import HEIGHT, POOLED, UNPLACED, WIDTH, Region
from linktopics.describing.summaries import Record, topic_records
from linktopics.describing.trends import by_trend, trend_records
from linktopics.estimators.loading import fitted_of
from linktopics.naming.profiles import CommunityProfiles, TopicProfiles, best
from linktopics.output.model_tables import LinkTables
from linktopics.output.public import public_view
from linktopics.output.spreadsheets import escape_controls

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_UNITS_PER_POINT = WIDTH / (72 * PAGE_WIDTH)
_TYPE_SIZES = (8, 7, 6)  # points, tried in turn
_LINE_SPACING = 1.15
_MOST_VECTOR_DOTS = 10_000  # More are rasterised, to keep an SVG file small.
_GROUND_INK, _DOT_INK = 0.1, 0.8  # shares of the full colour
_KEY_WIDTH = 66  # letters
_KEY_STYLE: dict[str, Any] = {"loc": "upper center", "frameon": False, "handlelength": 0.8}

# With the panel of documents a year, the trends fill at most five rows: one page.
_COLUMNS, _MOST_PANELS = 4, 19
_ROW_HEIGHT = 1.5  # inches
_TREND_COLOURS = {"rising": COLOURS[0], "fading": COLOURS[5]}
_NO_TREND = {
    "unclear": "no clear trend",
    "untested": "untested",
    "unstable": "unstable: no verdict",
}

_TOPIC_COLUMNS, _MOST_TOPICS, _MOST_WORDS = 4, 20, 50  # Twenty panels of ten words fill a page.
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
    chosen = topics or sorted(best(shares, _MOST_TOPICS).tolist())
    records = topic_records(tables.fitted, n_words, 0, only=chosen)
    columns, rows = min(len(records), _TOPIC_COLUMNS), -(-len(records) // _TOPIC_COLUMNS)
    width = figure.get_figwidth() * max(columns, 2) / _TOPIC_COLUMNS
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


def draw_map(figure: "Figure", tables: LinkTables) -> None:
    """Draw each community as a named region, in the colour that it has in the report.

    A name that does not fit its region goes in the legend, under the region's number.
    """
    from matplotlib.patches import Patch, Polygon

    layout, profiles = tables.layout, CommunityProfiles(tables.fitted.fit)
    figure.set_figheight(PAGE_WIDTH * HEIGHT / WIDTH)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, HEIGHT))
    axes.set_axis_off()
    key, colours = [], np.full(len(layout.places), GREY)
    for region in sorted(layout.regions, key=lambda one: (one.level, one.number < 0, one.number)):
        if region.level < profiles.level:
            axes.add_patch(Polygon(region.outline, facecolor=_tint(GREY, _GROUND_INK), lw=0))
        elif region.level == profiles.level:
            ground, line = _tint(region.colour, _GROUND_INK), _tint(region.colour, _DOT_INK)
            axes.add_patch(Polygon(region.outline, facecolor=ground, edgecolor=line, linewidth=0.5))
            colours[region.rows] = line
            if not _write_name(axes, region):
                _write_label(axes, region, _number(region), _TYPE_SIZES[-1])
                label = f"{_number(region)}: {_name(region)}"
                key.append(Patch(visible=False, label=textwrap.fill(label, _KEY_WIDTH)))
    _draw_dots(axes, layout.places, colours, profiles.degrees)
    if key:
        figure.legend(handles=key, bbox_to_anchor=(0.5, -0.045), ncols=2, **_KEY_STYLE)


def _tint(colour: str, ink: float) -> str:
    """The colour mixed with white. `ink` is the colour's share."""
    from matplotlib.colors import to_hex, to_rgb

    return to_hex(tuple(1 - ink * (1 - np.array(to_rgb(colour)))))


def _name(region: Region) -> str:
    return " ".join(escape_controls(region.name).split())


def _number(region: Region) -> str:
    return {POOLED: "…", UNPLACED: "?"}.get(region.number, str(region.number))


def _draw_dots(axes: "Axes", places: np.ndarray, colours: np.ndarray, degrees: np.ndarray) -> None:
    """Draw the documents, larger where they have more links, and a legend of the sizes."""
    spacing = min(np.sqrt(0.6 * WIDTH * HEIGHT / len(places)), 35) / _UNITS_PER_POINT
    many = max(int(np.quantile(degrees, 0.99)), 1)

    def area(links: Any) -> Any:
        return (spacing * (0.3 + 0.45 * np.sqrt(np.minimum(links / many, 1)))) ** 2

    x, y = places.T
    axes.scatter(x, y, area(degrees), colours, lw=0, rasterized=len(places) > _MOST_VECTOR_DOTS)
    for links in sorted({0, many // 4, many}) if degrees.any() else [0]:
        label = f"{links:,} or more" if links == many else f"{links:,} link{'s' * (links != 1)}"
        axes.scatter(
            [], [], area(links), GREY, lw=0, label=label if links else "A document with no links"
        )
    axes.legend(bbox_to_anchor=(0.5, 0), ncols=3, **_KEY_STYLE)


def _write_name(axes: "Axes", region: Region) -> bool:
    """Write the name in the largest type and fewest lines that fit. Return whether any did."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.textpath import text_to_path

    outline, middle = Path(region.outline), treemap.centre(region.outline)
    measure = text_to_path.get_text_width_height_descent
    for size in _TYPE_SIZES:
        font = FontProperties(size=size)
        for letters in (28, 22, 17, 13):
            lines = textwrap.wrap(_name(region), letters, break_long_words=False)
            widths = [measure(line, font, ismath=False)[0] for line in lines]
            half = np.array([max(widths, default=0), _LINE_SPACING * size * len(lines)]) / 2
            corners = middle + _UNITS_PER_POINT * half * [[1, 1], [1, -1], [-1, 1], [-1, -1]]
            if outline.contains_points(corners).all():
                _write_label(axes, region, "\n".join(lines), size)
                return True
    return False


def _write_label(axes: "Axes", region: Region, text: str, size: float) -> None:
    ground = {
        "boxstyle": "round,pad=0.2",
        "facecolor": _tint(region.colour, _GROUND_INK),
        "alpha": 0.8,
        "lw": 0,
    }
    x, y = treemap.centre(region.outline)
    axes.text(
        x, y, text, size=size, ha="center", va="center", linespacing=_LINE_SPACING, bbox=ground
    )


def draw_trends(kind: str, figure: "Figure", tables: LinkTables) -> None:
    """Draw a small panel for each of the "topics" or "communities", as `kind` says.

    The first panel counts the documents of each year. If there are too many groups, those with a
    trend are shown first, and then the largest. A thin tail of years is one point at its median, so
    the axis spans the years that have data.
    """
    from matplotlib.ticker import MaxNLocator

    result = trend_records(tables.fitted)
    subjects = by_trend(result[kind])
    ranked = sorted(subjects, key=lambda r: (r["trend"] not in _TREND_COLOURS, -sum(r["sizes"])))
    records, times = by_trend(ranked[:_MOST_PANELS]), [one["median"] for one in result["periods"]]
    rows = len(records) // _COLUMNS + 1
    figure.set_figheight(_ROW_HEIGHT * rows + 0.4)
    figure.set_layout_engine("constrained")
    first, *panels = (figure.add_subplot(rows, _COLUMNS, n + 1) for n in range(len(records) + 1))
    first.bar(result["years"], result["documents"], color=GREY)
    first.set_title("All documents", loc="left", size=7)
    first.set_ylabel("Documents a year", size=6.5)
    first.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    top = 1.15 * max(max(record["by_period"]["shares_high"]) for record in records)
    for place, (axes, record) in enumerate(zip(panels, records, strict=True), 1):
        _draw_panel(axes, record, times, top)
        if place == 1 or place % _COLUMNS == 0:
            axes.set_ylabel("Share of documents", size=6.5)
    span = (times[0], times[-1]) if times[1:] else (result["years"][0], result["years"][-1])
    for place, axes in enumerate((first, *panels)):
        axes.set_xlim(span[0] - 0.6, span[1] + 0.6)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.tick_params(labelsize=6, length=2)
        axes.spines[["top", "right"]].set_visible(False)
        if place + _COLUMNS > len(panels):
            axes.set_xlabel("Year", size=6.5)
    caption = _caption(result, kind, len(records), len(subjects))
    figure.supxlabel(textwrap.fill(caption, 160), size=6, x=0.01, ha="left")


def _draw_panel(axes: "Axes", record: Record, times: list[float], top: float) -> None:
    """Draw one group's share in each period, with its 95% band and its verdict."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    trend, colour = record["trend"], _TREND_COLOURS.get(record["trend"], GREY)
    shares, low, high = (record["by_period"][f"shares{end}"] for end in ("", "_low", "_high"))
    line = "--" if trend == "unstable" else "-"
    axes.fill_between(times, low, high, color=colour, alpha=0.18, lw=0)
    axes.plot(times, shares, line, color=colour, lw=1, marker="o", markersize=1.8, clip_on=False)
    axes.set_ylim(0, top)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if top > 0.04 else 1))
    name = textwrap.fill(escape_controls(record["name"]), 26, max_lines=2, placeholder="…")
    axes.set_title(name, loc="left", size=7)
    verdict = _NO_TREND.get(trend) or f"{trend}, {100 * record['change']:+.2g} points a year"
    verdict = verdict.replace("-", "−")
    axes.text(0.04, 0.98, verdict, transform=axes.transAxes, va="top", size=6, color=colour)


def _caption(result: Record, kind: str, shown: int, total: int) -> str:
    parts = [
        f"The {kind}' shares of {sum(result['documents']):,} documents, with 95% intervals.",
        "Verdicts allow for the records' length and kind, at a false discovery rate of 5%.",
    ]
    if any(one["first"] < one["last"] for one in result["periods"]):
        parts.append("Thin years are pooled, and drawn at their median.")
    if shown < total:
        parts.append(f"{shown} of {total:,} are shown: those with a trend, then the largest.")
    left_out = {
        "undated documents": result["undated"],
        "unplaced documents": result["unplaced"],
        "background topics": len(result[kind]) - total,
    }
    if counts := [f"{what} ({count:,})" for what, count in left_out.items() if count]:
        parts.append(f"Left out: {', '.join(counts)}.")
    return " ".join(parts)
