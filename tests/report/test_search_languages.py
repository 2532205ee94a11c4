"""A report's search finds words as the model counted them, in a real browser."""

import pytest

from linktopics import LinkTopicModel, make_report, read_corpus
from tests.report.driving import card, names_in

COLLECTIONS = {
    "ru": (["пчела пчела улей", "пчела сад", "лампа улей сад лампа"], "лампами"),
    "zh": (["学生喜欢音乐", "图书馆有音乐", "图书馆的历史小说"], "图书馆历史"),
}


@pytest.mark.parametrize("language", COLLECTIONS)
def test_a_query_need_not_be_in_the_counted_form(language, visit):
    texts, query = COLLECTIONS[language]
    corpus = read_corpus(dict(zip("abc", texts, strict=True)), language=language, min_documents=1)
    model = LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(corpus)
    page = visit(make_report(model, suggest_for=0).html)
    page.get_by_role("searchbox").fill(query)
    assert names_in(card(page, "Documents")) == ["c"]
