"""A model from a cluster holds a sample of its documents, and a census of them all."""

import copy
import re
from dataclasses import replace

import numpy as np
import pytest

from linktopics import LinkTopicsError, export_files, make_report, to_frame
from linktopics.topics.fit import Census
from tests.report.driving import card, go
from tests.report.test_map import papers
from tests.small_models import small_model

NOTE = "holds a sample of 120 of its 90,000 documents"


def sampled(model):
    """Community n has 1,000 (n + 1) documents, and 1 + m + n links to community m."""
    fitted = model._fitted
    numbers = np.arange(len(fitted.names.communities))
    census = Census(90_000, 5_000, 1_000 * (numbers + 1), 1 + numbers + numbers[:, None])
    fitted.fit = replace(fitted.fit, census=census)
    return model, census


@pytest.mark.parametrize(("kind", "ways"), [("plain", 1), ("directed", 2)])
def test_a_communitys_figures_are_those_of_the_census(kind, ways):
    first = sampled(small_model(kind))[0].communities()[0]
    assert (first["size"], first["links_inside"], first["links_outside"]) == (1000, 1, 9 * ways)
    assert first["by_text"] is first["documents"][0]["links_inside"] is None


def test_an_area_adds_up_its_communities():
    model, census = sampled(copy.deepcopy(papers()[0]))
    inside = np.array([one["parent"] == 1 for one in model.communities()])
    area = model.communities(level=0)[1]
    assert 1 < inside.sum() < len(inside)
    assert area["size"] == census.sizes[inside].sum()
    assert area["links_inside"] == np.triu(census.links[inside][:, inside]).sum()
    assert area["links_outside"] == census.links[inside][:, ~inside].sum()


def test_what_needs_every_document_is_refused_and_the_rest_says_so(cli, tmp_path):
    model = sampled(small_model())[0]
    model.save(path := tmp_path / "m.ltm")
    for command in "topics", "communities":
        outcome = cli(command, path)
        assert (outcome.code, " ".join(outcome.err.split()).count(NOTE)) == (0, 1)
    outcome = cli("serve", path, "--no-browser")
    assert outcome.code == 1 and "Serving needs every document" in outcome.err
    jobs = lambda: export_files(model, tmp_path), lambda: to_frame(model, "documents")
    for job in (*jobs, model.trends, model.cited):
        with pytest.raises(LinkTopicsError, match="needs every document"):
            job()


def test_the_report_gives_the_whole_counts_and_none_of_a_documents_links(visit):
    page = visit(make_report(sampled(small_model())[0]).html)
    assert page.inner_text("body").count(NOTE) == 1
    assert re.findall(r"[\d,]+", page.inner_text(".facts"))[:2] == ["90,000", "5,000"]
    assert "4,000" in card(page, "Main communities").inner_text()
    assert "Missing links" not in page.inner_text("#tabs")
    for view in ("topic", 0), ("matrix",), ("community", 0), ("documents",):
        go(page, *view)
        assert not re.search("NaN|undefined|null|false", page.inner_text("main"))
    assert not re.search(r"\d links?", page.inner_text("main"))
