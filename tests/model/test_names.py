import pytest

from linktopics import LinkTopicsError, load
from linktopics.model.describe.names import label
from tests.small_models import small_model


def test_a_label_skips_a_second_form_of_a_word():
    assert label(["type", "types", "typing", "class", "classes", "query", "queries"]) == (
        "type, class, query"
    )


def test_a_topic_without_words_still_has_a_name():
    names = [topic["name"] for topic in small_model("one document").topics()]
    assert len(names) == 5
    assert all(names)


def test_new_names_survive_saving_and_updating(tmp_path):
    small_model().rename(topics={1: " Mine "}, communities={2: "Ours"}).save(tmp_path / "m.ltm")
    model = load(tmp_path / "m.ltm").update(remove="doc5", n_sweeps=2)
    assert (model.topics()[1]["name"], model.communities()[2]["name"]) == ("Mine", "Ours")


@pytest.mark.parametrize(
    "wrong", [{4: "x"}, {-1: "x"}, {"0": "x"}, {0: " "}, {0: "x" * 201}, {0: 1}]
)
def test_one_bad_name_changes_none(wrong):
    model = small_model()
    with pytest.raises(LinkTopicsError, match="community"):
        model.rename(topics={0: "Mine"}, communities=wrong)
    assert model.topics() == small_model().topics()
