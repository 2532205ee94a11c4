"""A plot is written in the format that its name says."""

import pytest

from linktopics import Choice, LinkTopicsError

MEASURED = {"mean": 0.5, "standard_error": 0.1}
MEASURES = {"likelihood": MEASURED, "coherence": MEASURED, "link_rank": None, "stability": None}
CHOICE = Choice(2, None, "npmi", [{"number": 2, "shortlisted": True, **MEASURES}], [])


@pytest.mark.parametrize(
    ("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")]
)
def test_a_plot_has_its_names_format_and_replaces_itself_with_the_same_bytes(tmp_path, name, start):
    CHOICE.save_plot(path := tmp_path / name)
    first = path.read_bytes()
    CHOICE.save_plot(path)
    assert first.startswith(start) and path.read_bytes() == first
    assert [*tmp_path.iterdir()] == [path]


def test_another_format_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(LinkTopicsError, match=r"cannot be written as \.gif"):
        CHOICE.save_plot(tmp_path / "a.gif")
    assert not [*tmp_path.iterdir()]


def test_a_plot_of_an_earlier_release_is_replaced(tmp_path):
    (path := tmp_path / "a.svg").write_text('<svg xmlns="x" class="linktopics"></svg>')
    CHOICE.save_plot(path)
    assert [*tmp_path.iterdir()] == [path]
