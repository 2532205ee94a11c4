"""The report's filter applies a condition as the command line does."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from linktopics import LinkTopicModel, make_report, read_corpus
from tests.corpus.test_conditions import CASES
from tests.report.driving import card, go, names_in
from tests.small_models import small_model

SIZE = max(len(cells) for _, cells, _, _ in CASES)


def test_the_filter_gives_the_rows_and_the_refusals_of_the_command_line(visit):
    corpus = read_corpus({str(row): "bees and clover" for row in range(SIZE)}, language="en")
    names = [f"{name} {number}" for number, (name, *_) in enumerate(CASES)]
    for name, (_, cells, _, _) in zip(names, CASES, strict=True):
        corpus.metadata[name] = cells + [None] * (SIZE - len(cells))
    model = LinkTopicModel(1, model="lda", n_sweeps=1, ranker=False).fit(corpus)
    page = visit(make_report(model, suggest_for=0).html)
    own = [("id", ["0", "1", "2", "3"], ">1.5", [2, 3]), ("title", [], "=0*", [0])]
    cases = [(name, *case[1:]) for name, case in zip(names, CASES, strict=True)]
    for name, cells, condition, expected in cases + own:
        go(page, "documents", name + condition)
        alerts = " ".join(page.get_by_role("alert").all_text_contents())
        if isinstance(expected, str):
            assert re.search(expected, alerts), (name, condition)
        else:
            unknown = range(len(cells), SIZE) if condition.startswith("!=") else []
            found = sorted(map(int, names_in(page)))
            assert (found, alerts) == ([*expected, *unknown], ""), (name, condition)


@pytest.mark.parametrize("model", [small_model, lambda: small_model("directed")])
def test_a_filter_that_passes_all_gives_the_models_own_counts(visit, model):
    page = visit(make_report(model(), suggest_for=0).html)
    start = page.url

    def counts(query):
        texts = []
        for view, title in ("", "Main communities"), ("community/1", "Linked communities"):
            page.goto(f"{start}#/{view}{query}")
            expect(page.locator("summary")).to_have_text(
                re.compile("120$|ents$" if query else "r$")
            )
            texts.append(card(page, title).inner_text())
        return texts

    assert counts("?where=id=*") == counts("")


def test_a_filter_keeps_the_shares_of_documents_with_many_topics(visit):
    counts = np.random.default_rng(0).poisson(2, (30, 60))
    model = LinkTopicModel(10, model="lda", n_sweeps=2, ranker=False, random_state=0).fit(counts)
    page = visit(make_report(model, suggest_for=0).html)

    def shares(summary):
        expect(page.locator("summary")).to_have_text(summary)
        texts = page.locator(".tile .amount").all_text_contents()
        return sorted(float(text.removesuffix("%")) for text in texts)

    go(page, "topics")
    whole = shares("Filter")
    page.goto(f"{page.url}?where=id=*")
    assert shares(re.compile("30")) == pytest.approx(whole, abs=0.7)


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_the_derived_names_choose_the_same_documents_in_the_page_and_in_a_search(visit):
    texts = {f"n{n}": "shared " + ("bee hive", "soil worm")[n % 2] for n in range(8)}
    corpus = read_corpus(texts, links=[(f"n{n}", f"n{n + 2}") for n in range(6)], language="en")
    corpus.metadata["folder"] = ["a", "a/b", "ab", None] * 2
    corpus.metadata["keywords"] = [["Thin films"], ["thin-film (TF)"], None, ["wax"]] * 2
    corpus.metadata["tags"] = [None] * 7 + [["Thin films"]]
    corpus.metadata["confidence"] = ["high"] + [None] * 7
    model = LinkTopicModel(2, n_blocks=2, n_sweeps=5, ranker=False, random_state=0).fit(corpus)
    page = visit(make_report(model, suggest_for=0).html)
    placed = [n for n in range(8) if model.community_placed_[n]]
    first = [n for n in placed if model.block_model_.labels_[n] == 0]
    assert 0 < len(first) < len(placed)
    for condition, rows in {
        "under=a": [0, 1, 4, 5],
        "keyword=thin films": [0, 1, 4, 5, 7],
        "community=0": first,
        "level0>=0": placed,
        "confidence=high": [0],
        "confidence_>1": placed,
    }.items():
        go(page, "documents", condition)
        hits = model.search("shared", where=condition)
        assert sorted(names_in(page)) == sorted(h.id for h in hits) == [f"n{n}" for n in rows]
