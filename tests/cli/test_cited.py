"""`cited`."""

from collections import Counter

import pytest

from linktopics import LinkTopicModel, read_corpus
from linktopics.corpus.references import CitedWork
from linktopics.describing.cited_works import label
from tests.reading import writers
from tests.reading.writers import Paper
from tests.saved_models import contents
from tests.small_models import small_model

# Two groups of four papers. 50 is everyone's classic, and 51 and 52 are one group's each.
LISTS = [[50, 51], [0, 50, 51], [0, 1, 50, 51], [0, 2, 50], [50, 52], [4, 52], [4, 5, 50], [6, 52]]


def name(number, what):
    return f"{writers.surname(number)} ({writers.year(number)}). {what}"


def test_works_are_ranked_by_their_citers_overall_and_in_each_community(cli, tmp_path):
    papers = [Paper(n, f"Paper {n}", "bees" if n < 4 else "ants", c) for n, c in enumerate(LISTS)]
    corpus = read_corpus(writers.scopus_new(tmp_path, papers).docs, language="en")
    model = LinkTopicModel(2, n_blocks=2, n_sweeps=5, ranker=False, random_state=0).fit(corpus)
    model.save(path := tmp_path / "model.ltm")
    result = cli("cited", path, "--per-community", 20, "--json").json
    assert result == model.cited(n_per_community=20)

    def counts(lists):
        return Counter(name(n, writers.title_of(papers, n)) for cited in lists for n in cited)

    assert {work["label"]: work["cited_by"] for work in result["works"]} == counts(LISTS)
    first, second = result["works"][:2]
    assert (first["cited_by"], first["id"], first["cites"]) == (6, None, None)
    assert (second["cited_by"], second["id"], second["cites"]) == (3, corpus.ids[0], 2)
    assert len(result["communities"]) == len(model.communities()) > 0
    for record in result["communities"]:
        members = model.block_model_.labels_ == record["community"]
        expected = counts(cited for cited, member in zip(LISTS, members, strict=True) if member)
        assert {work["label"]: work["cited_by_community"] for work in record["works"]} == expected

    lines = cli("cited", path, "--top", 2, "--per-community", 0).out.splitlines()
    assert [line.split(None, 2) for line in lines[1:]] == [
        ["6", "outside", name(50, "Another work, numbered 50")],
        ["3", "2", name(0, "Paper 0")],
    ]


def test_without_references_the_links_are_counted():
    model = small_model("plain")
    citers = (contents(model).fit.links.toarray() > 0).sum(axis=0)
    works = model.cited(n=5)["works"]
    assert [work["cited_by"] for work in works] == sorted(citers, reverse=True)[:5]
    assert all(citers[model.ids_.index(work["id"])] == work["cited_by"] for work in works)


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (CitedWork(("10.5555/a",), "van Roe, AB", 2001, "Moss", "Walls"), "van Roe (2001). Moss"),
        (CitedWork(author="Roe, A", source="WALLS"), "Roe (n.d.). WALLS"),
        (CitedWork(year=2001, title="Moss"), "Moss (2001)"),
        (CitedWork(("w7",)), "W7"),
    ],
)
def test_a_label_makes_do_with_what_is_known(work, expected):
    assert label(work) == expected
