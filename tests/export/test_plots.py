"""Figures for a notebook, and fonts for the letters that matplotlib's own lacks."""

import io
import warnings
from pathlib import Path

import matplotlib
import pytest
from matplotlib import font_manager
from matplotlib.image import imread

from linktopics import (
    LinkTopicModel,
    LinkTopicsError,
    LinkTopicsWarning,
    plot_map,
    plot_topics,
    plot_trends,
    read_corpus,
)

TEXTS = ["bee bee bee hive hive wax", "soil soil soil worm worm loam"]
ROWS = [{"text": TEXTS[n % 2], "year": 2020 + n % 3} for n in range(12)]


def fitted(rows=ROWS, **options):
    corpus = read_corpus(rows, language="en", **options)
    return LinkTopicModel(2, n_sweeps=20, ranker=False, random_state=0).fit(corpus)


def words_in(figure):
    return [[label.get_text() for label in axes.get_yticklabels()] for axes in figure.axes]


@pytest.mark.parametrize("plot", [plot_map, plot_topics, plot_trends])
def test_a_figure_shows_itself_as_a_picture(plot):
    red, _, blue, _ = imread(io.BytesIO(plot(fitted())._repr_png_())).T
    assert (blue - red > 0.01).mean() > 0.01  # Our greys are bluish too; text and axes are not.


def test_the_bars_are_the_chosen_topics_words_and_probabilities():
    model = fitted()
    figure, words = plot_topics(model, [1], n_words=3), model.topics(n_words=3)[1]["words"]
    assert words_in(figure) == [[one["word"] for one in words]]
    widths = [bar.get_width() for bar in figure.axes[0].patches]
    assert widths == pytest.approx([one["probability"] for one in words])
    with pytest.raises(LinkTopicsError, match="no topic 2"):
        plot_topics(model, [2])


def test_private_documents_are_drawn_only_when_asked_for(tmp_path):
    for n, text in enumerate([*TEXTS * 6, *["---\nprivate: true\n---\n" + "quokka " * 9] * 2]):
        (tmp_path / f"{n}.md").write_text(text)
    model = fitted(tmp_path, include_private=True)
    assert "quokka" not in str(words_in(plot_topics(model)))
    assert "quokka" in str(words_in(plot_topics(model, include_private=True)))


def test_an_installed_font_supplies_the_letters_that_the_usual_one_lacks(monkeypatch):
    model = fitted().rename(topics={0: "\N{MATHEMATICAL BOLD CAPITAL A}"})
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(LinkTopicsWarning, match="Install a font"):
        plot_topics(model, [0])
    stix = str(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"))
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [stix])
    with warnings.catch_warnings(action="error"):
        assert plot_topics(model, [0])._repr_png_()
