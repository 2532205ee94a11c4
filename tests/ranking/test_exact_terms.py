"""An exact rare term wins a search, even one that the model does not count."""

import pytest

from linktopics import LinkTopicModel, read_corpus

NOTES = {
    "wanted": 'Since v1.2.3, use .NET or zymurgy.\n\n```\n<svg fill="currentColor"></svg>\n```\n'
    "Write `<datalist>`, as commit 3f2a9c1d7e5b4a60 did. Bees fly over the long wet meadow.",
    "Plots in R": "Draw the honey of each year.",
    "Catch 22": "A novel.",
    "near": "The net of v1.2.4, and of v1.2.30.",
    "private": "---\nprivate: true\n---\n`<xylophone></xylophone>`",
    **{f"bees{n}": "Bees make honey in a hive." for n in range(12)},
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    for name, text in NOTES.items():
        (folder / f"{name}.md").write_text(text)
    corpus = read_corpus(folder, language="en")
    return LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(corpus)


@pytest.mark.parametrize(
    "query",
    [
        "v1.2.3",
        "what changed for the honey in v1.2.3?",
        ".NET",
        "currentColor",
        "<datalist>",
        "3f2a9c1d7e5b4a60",
        "bees honey hive zymurgy",
    ],
)
def test_the_document_with_the_exact_term_comes_first(model, query):
    first, *rest = model.search(query)
    assert first.id == "wanted"
    assert all(first.score > hit.score for hit in rest)


def test_a_private_note_is_not_looked_in(model):
    assert model.search("xylophone") == []


@pytest.mark.parametrize(("query", "title"), [("R", "Plots in R"), ("22", "Catch 22")])
def test_a_term_too_short_to_be_counted_is_found_in_titles(model, query, title):
    assert [hit.id for hit in model.search(query)] == [title]
