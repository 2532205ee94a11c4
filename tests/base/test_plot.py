"""The SVG plotter."""

from xml.etree import ElementTree

import pytest

from linktopics.base.plot import Axis, Panel, Series, plot, round_axis


def test_points_lie_at_the_ticks_of_their_values_and_text_stays_text():
    panel = Panel(
        "<b>", Axis(0, 200, [100, 101]), round_axis(3, 9), [Series("a", [(100, 8)], radius=2)]
    )
    drawn = plot("it's & ours", {"heading": [panel]}, (200, 100))
    root = ElementTree.fromstring(drawn)
    texts, dot = {text.text: text for text in root.findall(".//{*}text")}, root.find(".//{*}circle")
    assert float(dot.get("cx")) == float(texts["100"].get("x"))
    assert float(dot.get("cy")) == pytest.approx(float(texts["8"].get("y")), abs=4)
    assert "<b>" in texts and "101" not in texts
    assert 'class="linktopics"' in drawn[:500] and "<title>it's &amp; ours" in drawn[:500]
