"""Whether the report's search box finds the document that a title or a word is about.

    python -m benchmarks.report_search [--documents FILE] [--query TEXT]...

Each query is typed into the real page in Chromium, which must be on PATH. A document's most telling
word is its highest under scikit-learn's TF-IDF of the raw text, with that library's own tokens and
stop words, so it owes nothing to the page's index. The baseline ranks by the cosine in that same
TF-IDF, and so holds every word of every text. Only the public interface is used: put another
version of linktopics on PYTHONPATH to measure its page.
"""

import argparse
import tempfile
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from linktopics import LinkTopicModel, make_report, read_corpus
from tests.report.browser import chromium

PEPS = Path("..", "shared", "data", "peps", "docs.jsonl")
SEARCH = """(queries) => queries.map((query) => {
    const box = document.getElementById("search");
    box.value = query;
    box.dispatchEvent(new Event("input"));
    const rows = document.querySelectorAll('[aria-label="Documents"] a.row');
    return [...rows].slice(0, 10).map((row) => row.getAttribute("href").split("/")[2]);
})"""
# Chromium warns of a page that changes its address thousands of times.
STILL_ADDRESS = "() => { history.replaceState = () => {}; }"


def page_results(html: str, queries: list[str]) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (path := Path(folder, "report.html")).write_text(html, "utf-8")
        page = browser.new_page(offline=True)
        page.goto(f"{path.as_uri()}#/search/a")
        page.wait_for_selector("h1")
        page.evaluate(STILL_ADDRESS)
        return [list(map(unquote, ids)) for ids in page.evaluate(SEARCH, queries)]


def share_found(ids: list[str], results: list[list[str]], top: int) -> float:
    return np.mean([id_ in found[:top] for id_, found in zip(ids, results, strict=True)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, default=PEPS)
    parser.add_argument("--query", action="append", default=[], help="Also list its results.")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.documents)
    # Search does not read the topics, so the fit can be the least that there is.
    model = LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(corpus)
    html = make_report(model, suggest_for=0).html
    tfidf = TfidfVectorizer(stop_words="english")
    vectors = tfidf.fit_transform(corpus.texts)
    words = tfidf.get_feature_names_out()[np.ravel(vectors.argmax(axis=1))].tolist()
    queries, n = [*corpus.titles, *words, *arguments.query], len(corpus)
    cosines = (tfidf.transform(queries) @ vectors.T).toarray()
    baseline = [[corpus.ids[row] for row in np.argsort(-own)[:10]] for own in cosines]
    in_page = page_results(html, queries)
    print(f"{n:,} documents; a page of {len(html.encode()) / 1e6:.2f} MB without suggestions")
    for name, results in ("the page", in_page), ("TF-IDF of the full text", baseline):
        by_title = share_found(corpus.ids, results[:n], 3)
        by_word = share_found(corpus.ids, results[n : 2 * n], 10)
        print(f"{name}: top 3 for its title {by_title:.1%}, top 10 for its word {by_word:.1%}")
    for query, found in zip(arguments.query, in_page[2 * n :], strict=True):
        print(f"{query}: {', '.join(found)}")


if __name__ == "__main__":
    main()
