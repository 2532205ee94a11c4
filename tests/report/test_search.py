"""Searching and filtering a report, in a real browser."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from linktopics import LinkTopicModel, make_report, read_corpus
from linktopics.output.report import document_data
from tests.report.driving import PHONE, card, go, names_in

DOCUMENTS = {
    "RFC-0320": ("Ports", "socket socket berry"),
    "RFC-0200": ("Queues", "socket queue backlog backlog hunter2"),
    "RFC-0020": ("ASCII", "letter socket"),
    "RFC-2.0": ("Versions", "letter queue"),
    "bee": ("Bees", "hive hive hive honey"),
    "beech": ("Beech", "leaf berry berry berry"),
    "keeper": ("The keeper's year", "hive honey honey honey leaf bee bee"),
    "mail": ("E-mail filters", "letter queue dataframe"),
    "frames": ("Tables", "dataframe dataframe dataframe string"),
    "format": ("Formatting", "f-string f-string string"),
    "lodz": ("Łódź, Straße", "leaf socket socket string 机器学习"),
    "sharp": ("C# notes", "queue 机器学习 机器学习"),
    "plus": ("C++ notes", "queue"),
}
METADATA = {
    "year": [1999, 2005, 2020, *[None] * 10],
    "authors": [["Ñ. Okafor", "Li, W."], ["Li, W."], ["<img src=x>"], *[None] * 10],
    "__proto__": [0.5, None, True, *[None] * 10],
}


@cache
def model():
    with TemporaryDirectory() as folder:
        records = ({"id": id_, "title": t, "text": text} for id_, (t, text) in DOCUMENTS.items())
        (path := Path(folder, "docs.jsonl")).write_text("\n".join(map(json.dumps, records)))
        corpus = read_corpus(path, language="en", min_documents=2)
    corpus.metadata.update(METADATA)
    return LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(corpus)


def found(page, query, region="Documents"):
    page.get_by_role("searchbox").fill(query)
    return names_in(card(page, region))


def test_the_first_result_is_the_document_that_the_query_is_about(visit):
    page = visit(make_report(model(), suggest_for=0).html)
    expected = {
        "RFC 20": "ASCII",
        "rfc20": "ASCII",
        "rfc 2.0": "Versions",
        "bee": "Bees",
        "hives": "Bees",
        "honey": "The keeper's year",
        "berries": "Beech",
        "“the keeper’s year”": "The keeper's year",
        "what is honey?": "The keeper's year",
        "email filter": "E-mail filters",
        "data-frames": "Tables",
        "datafr": "Tables",
        "f-string": "Formatting",
        "lodz strasse": "Łódź, Straße",
        "机器学习": "C# notes",
        "c++": "C++ notes",
        "c#": "C# notes",
        "#": "C# notes",
        "backlog": "Queues",
        "hunter2": None,
        "okafor": "Ports",
        "li 2005": "Queues",
    }
    assert {query: next(iter(found(page, query)), None) for query in expected} == expected
    expect(card(page, "Documents")).to_contain_text("year: 2005")


def test_whole_words_come_before_parts_and_missing_words_are_not_hidden(visit):
    page = visit(make_report(model(), suggest_for=0).html)
    assert found(page, "bee") == ["Bees", "The keeper's year", "Beech"]
    assert found(page, "hive zebra") == []
    assert names_in(card(page, "With some of the words")) == ["Bees", "The keeper's year"]
    assert found(page, "(?[\\") == []


def test_signs_and_single_letters_do_not_match_every_word(visit):
    page = visit(make_report(model(), suggest_for=0).html)
    expected = {"C++": ["C++ notes"], "c#": ["C# notes"], "A*": [], ".sock": [], "q": []}
    assert {query: found(page, query) for query in expected} == expected


def test_a_word_finds_its_best_document_though_it_is_no_documents_best_word(visit, monkeypatch):
    monkeypatch.setattr(document_data, "_MOST_WORDS", 1)
    monkeypatch.setattr(document_data, "_MOST_DOCUMENTS", 1)
    assert found(visit(make_report(model(), suggest_for=0).html), "leaf") == ["Beech"]


def test_metadata_is_shown_as_text_and_leads_to_the_documents_that_share_it(visit):
    page = visit(make_report(model(), suggest_for=0).html, "#/document/RFC-0020", **PHONE)
    assert card(page, "Details").locator("dd a").all_inner_texts() == [
        "2020",
        "<img src=x>",
        "True",
    ]
    go(page, "document", "bee")
    expect(card(page, "Details")).to_have_count(0)
    go(page, "document", "RFC-0200")
    page.get_by_role("link", name="Li, W.").click()
    expect(page.locator(".row bdi")).to_have_text(["Ports", "Queues"])
    page.locator("summary").click()
    page.get_by_label("Add a condition").fill("year >= 2000")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator(".row bdi")).to_have_text(["Queues"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("link", name="Remove authors").click()
    expect(page.locator(".row bdi")).to_have_text(["Queues", "ASCII"])


def test_each_kind_of_condition_filters_and_a_wrong_one_says_why(visit):
    page = visit(make_report(model(), suggest_for=0).html)
    for conditions, titles in {
        ("year<=2005",): ["Ports", "Queues"],
        ("year>=300",): ["Ports", "Queues", "ASCII"],
        ("Authors=n. o*",): ["Ports"],
        ("authors=Li",): [],
        ("year=20??", "authors!=li*"): ["ASCII"],
        ("__proto__=0.50",): ["Ports"],
    }.items():
        go(page, "documents", *conditions)
        assert names_in(page) == titles, conditions
    for condition, remedy in ("year~2000", "name=value"), ("yaer=1", "year, authors"):
        go(page, "documents", condition)
        expect(page.get_by_role("alert")).to_contain_text(remedy)


def test_a_search_joins_irregular_plurals_but_not_new_with_news(visit):
    texts = {"School": "children children", "Press": "news news", "Shop": "new new"}
    corpus = read_corpus(texts, language="en", min_documents=1)
    fitted = LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(corpus)
    page = visit(make_report(fitted, suggest_for=0).html)
    assert found(page, "child") == ["School"]
    assert found(page, "news") == ["Press"]
