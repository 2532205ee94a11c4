"""The report's filter applies a condition as the command line does."""

import re

from linktopics import LinkTopicModel, make_report, read_corpus
from tests.corpus.test_conditions import CASES
from tests.report.driving import go, names_in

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
