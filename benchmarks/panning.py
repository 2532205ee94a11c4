"""The report's map in Chromium: the time of a frame while panning, and of a redraw at rest.

    python -m benchmarks.panning [--documents 5000 50000]

The map of a generated collection is zoomed in and then dragged, a step a frame. Frames are timed on
the clock, where 16.7 ms is 60 a second, and in the CPU time of the page's own thread. The browser
is the `chromium` on the PATH, without a GPU.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import header, parser, row
from benchmarks.synthetic import generate
from linktopics import LinkTopicModel, make_report
from tests.report.browser import chromium

STEPS = 120
RECORD_FRAMES = """() => {
    window.frameTimes = [];
    const tick = (time) => frameTimes.push(time) && requestAnimationFrame(tick);
    requestAnimationFrame(tick);
}"""


def measure(page) -> list[float]:
    """Milliseconds: the median and the 95th percentile of a frame, its CPU time, and a redraw's."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def cpu() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(one["value"] for one in metrics if one["name"] == "ThreadTime")

    page.get_by_role("button", name="Zoom in").click()
    box = page.locator(".stage").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.evaluate(RECORD_FRAMES)
    began = cpu()
    for angle in np.linspace(0, 2 * np.pi, STEPS):
        page.mouse.move(x + 200 * np.sin(angle), y + 100 * np.sin(2 * angle))
    dragged, frames = cpu(), np.diff(page.evaluate("frameTimes"))
    page.mouse.up()
    page.wait_for_function("() => !document.querySelector('.sheet').style.transform")
    return [*np.percentile(frames, [50, 95]), (dragged - began) / STEPS, cpu() - dragged]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--documents", type=int, nargs="+", default=[5_000, 50_000])
    sizes = arguments.parse_args().documents
    header("Documents", "Median frame, ms", "95th percentile", "CPU ms a frame", "CPU ms to redraw")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for size in sizes:
            model = LinkTopicModel(20, n_blocks=30, n_sweeps=5, ranker=False, random_state=0)
            model.fit(generate(size, n_blocks=30))
            make_report(model, suggest_for=0).save(path := Path(folder, "report.html"))
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(path.as_uri())
            row(f"{size:,}", *(f"{value:.1f}" for value in measure(page)))
            page.close()


if __name__ == "__main__":
    main()
