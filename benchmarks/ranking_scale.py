"""The ranker on a generated collection: training against the sampler, a query, and `--all`."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import header, isolated, parser, row
from benchmarks.synthetic import generate
from linktopics import LinkTopicModel, load
from linktopics.estimators.methods import suggest_all
from linktopics.model.fitted import FittedModel
from linktopics.ranking.ranker_training import train_ranker

QUERIES = 50


def timed(function, *arguments, **options):
    """The result, and the wall and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return result, np.array([time.perf_counter() - wall, time.process_time() - cpu])


def training_times(corpus, sweeps: int | None, threads: int):
    """A model with its ranker, and the seconds of the sampler and of the ranker."""
    model = LinkTopicModel(n_sweeps=sweeps, ranker=False, random_state=0, n_jobs=threads)
    fitted, sampler = timed(lambda: model.fit(corpus)._fitted)
    options = {"vocabulary": corpus.vocabulary, "embedded": None}
    options["titles"] = fitted.count_titles(fitted.titles)
    fitted.ranker, ranker = timed(train_ranker, fitted.fit, n_jobs=threads, **options)
    return model, sampler, ranker


def fit(path: Path, n_documents: int, sweeps: int | None, threads: int):
    training_times(generate(500), 30, 1)  # Compiles.
    model, *seconds = training_times(generate(n_documents), sweeps, threads)
    model.save(path)
    return seconds


def query(path: Path):
    model = load(path)
    ids = np.random.default_rng(0).choice(model.ids_, QUERIES).tolist()
    texts = [model._fitted.fit.counts[[row]] for row in range(QUERIES)]
    first = timed(model.suggest, ids[0])[1] + timed(model.suggest, text=texts[0])[1]
    by_id = [timed(model.suggest, id_)[1] for id_ in ids]
    by_text = [timed(model.suggest, text=text)[1] for text in texts]
    return first, np.median(by_id, axis=0), np.median(by_text, axis=0)


def whole(path: Path, threads: int):
    return timed(lambda: suggest_all(FittedModel.open(path), 1_000, n_jobs=threads))[1]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--documents", type=int, default=100_000)
    arguments.add_argument("--sweeps", type=int)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--model", type=Path, help="keep the model here, or use the one here")
    given = arguments.parse_args()

    def report(step: str, seconds, peak: float) -> None:
        row(step, *(f"{value:.3g}" for value in seconds), f"{peak:.2f}")

    header("Step", "Wall, s", "CPU, s", "Peak of the process, GB")
    with tempfile.TemporaryDirectory() as folder:
        path = given.model or Path(folder) / "model.ltm"
        if not path.exists():
            times, peak = isolated(fit, path, given.documents, given.sweeps, given.threads)
            for step, seconds in zip(("sampler", "ranker"), times, strict=True):
                report(step, seconds, peak)
        times, peak = isolated(query, path)
        steps = ("first queries, which build the index", "median query by id", "by text")
        for step, seconds in zip(steps, times, strict=True):
            report(step, seconds, peak)
        report("--all --top 1000", *isolated(whole, path, given.threads))


if __name__ == "__main__":
    main()
