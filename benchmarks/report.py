"""The size of a large report, and how long it takes to write, open and search.

    python -m benchmarks.report [--documents 100000]

The collection is generated, with ten-word titles and an address for each document. Chromium must
be on PATH. Times are CPU times; the page's is its main thread's, until the view has been painted.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import CDPSession, Page

from benchmarks.synthetic import generate
from linktopics import LinkTopicModel, load, make_report
from tests.report.browser import chromium

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def fitted(n_documents: int, n_sweeps: int) -> LinkTopicModel:
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(rng.choice(letters, rng.integers(3, 12))) for _ in range(20_000)])
    titles = [" ".join(row) for row in rng.choice(words, (n_documents, 10))]
    urls = [f"https://example.org/10.{n}" for n in rng.integers(10**12, size=n_documents)]
    corpus = replace(generate(n_documents), titles=titles, urls=urls)
    return LinkTopicModel(n_sweeps=n_sweeps, random_state=0, n_jobs=-1).fit(corpus)


def time_views(path: Path, first_id: str) -> None:
    with chromium() as browser:
        for view in ("", f"document/{first_id}", "community/0", "matrix", "search/ab"):
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.goto(f"{path.as_uri()}#/{view}", timeout=0)
            page.wait_for_selector("h1", timeout=0)
            print(f"opening #/{view}: {(used := seconds_used(page, session)):.2f} s")
            for query in ("abc", "abc de") if view.startswith("search") else ():
                page.fill("#search", query)
                before, used = used, seconds_used(page, session)
                print(f'typing "{query}": {used - before:.2f} s')
            page.close()


def seconds_used(page: Page, session: CDPSession) -> float:
    page.evaluate(PAINTED)
    metrics = session.send("Performance.getMetrics")["metrics"]
    return next(one["value"] for one in metrics if one["name"] == "TaskDuration")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--sweeps", type=int, default=30)
    parser.add_argument("--model", type=Path, help="Keep the fit here, or reuse it.")
    parser.add_argument("--suggest-for", type=int)
    arguments = parser.parse_args()
    saved = arguments.model and arguments.model.exists()
    model = load(arguments.model) if saved else fitted(arguments.documents, arguments.sweeps)
    if arguments.model and not saved:
        model.save(arguments.model)
    started = time.process_time()
    report = make_report(model, suggest_for=arguments.suggest_for)
    print(f"writing: {time.process_time() - started:.1f} s", *report.left_out, sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        report.save(path := Path(folder, "report.html"))
        print(f"size: {path.stat().st_size / 1e6:.1f} MB")
        time_views(path, model.ids_[0])


if __name__ == "__main__":
    main()
