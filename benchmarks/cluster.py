"""A fit on a Dask cluster, beside the same work on threads.

    python -m benchmarks.cluster [quality] [memory] [--labelled CHECKOUT] [--work FOLDER]

The collection is written as Parquet. The cluster is two worker processes of one thread each, on
this machine, under `--limit` GB each. The local fit has two threads. Both sides read the files,
fit, save the model, and write every document's topics and ten best missing links.

`quality` hides a twentieth of the documents, for their likelihood, and a tenth of the other linked
pairs, for hits@10. It takes 100,000 generated documents, and any `--labelled` collection, of which
the cluster is also made to sample only a third. `memory` takes `--size` generated documents and a
tenth as many, with five links each, and gives each side's peak resident memory. There the local
side only fits, and writes no tables.
"""

import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness import header, isolated, parser, row, run_parts
from benchmarks.labelled import fetched_collection
from benchmarks.synthetic import plant
from linktopics.base import progress
from linktopics.corpus.corpus import pair_folds, split_links
from linktopics.corpus.training_data import training_corpus
from linktopics.files.context import Options
from linktopics.files.findings import Findings
from linktopics.model.fitted import FittedModel
from linktopics.model.fitting import completion_likelihood, fit_model
from linktopics.partitioned import neighbourhoods, partitioned_chain
from linktopics.partitioned.partition_reading import Partitions
from linktopics.partitioned.partitioned_fit import fit_partitions
from linktopics.partitioned.result_tables import ResultTables
from linktopics.topics.checkpoints import Checkpoint
from linktopics.topics.parameters import Parameters

ROWS_PER_FILE = 25_000


def texts_of(corpus, rows: slice) -> list[str]:
    if corpus.texts:
        return corpus.texts[rows]
    counts = corpus.counts[rows]
    tokens = pa.array(corpus.vocabulary).take(np.repeat(counts.indices, counts.data))
    starts = np.append(0, counts.sum(axis=1).cumsum())
    return pa.compute.binary_join(pa.ListArray.from_arrays(starts, tokens), " ").to_pylist()


def write_parquet(corpus, links, folder: Path) -> None:
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    ids, step = pa.array(corpus.ids), min(ROWS_PER_FILE, len(corpus) // 4 + 1)
    for first in range(0, len(corpus), step):
        rows = slice(first, first + step)
        table = pa.table({"id": ids[rows], "text": texts_of(corpus, rows)})
        pq.write_table(table, folder / "docs" / f"{first:09}.parquet")
    ends = dict(zip(("source", "target"), map(ids.take, links.nonzero()), strict=True))
    pq.write_table(pa.table(ends), folder / "links.parquet", row_group_size=250_000)


def write_generated(n_documents: int, folder: Path) -> None:
    planted = plant(n_documents, links_per_document=5.05)
    write_parquet(planted.corpus, planted.corpus.links, folder)
    np.save(folder / "classes.npy", planted.blocks)


def fit(folder: Path, name: str, address: str | None, chosen: dict, sample=None, with_tables=True):
    """Write NAME.ltm and NAME.tables. Returns the seconds, those of each stage, and the traffic."""
    stages, runners = {}, []

    @contextmanager
    def clock(description, total):
        began = time.perf_counter()
        yield lambda _: None
        stages[description] = stages.get(description, 0) + time.perf_counter() - began

    class Watched(partitioned_chain.ShardRunner):
        def close(self) -> None:
            runners.append(self.traffic)
            super().close()

    start, tables = time.perf_counter(), folder / f"{name}.tables"
    parameters = Parameters(random_state=0, n_jobs=2, **chosen).as_dict()
    saved = Checkpoint(folder / f"{name}.checkpoint", resume=False)
    files = Partitions.of_files([folder / "docs"], [folder / "links.parquet"], Options())
    with progress.reporting(clock):
        if address is None:
            corpus, lexicon = training_corpus(files.read_whole(Findings()))
            fitted = fit_model(corpus, lexicon, parameters, None, saved)
            del corpus
            if with_tables:
                ResultTables(tables).write_whole(fitted, 2)
        else:
            from distributed import Client

            neighbourhoods.SAMPLE_DOCUMENTS = sample or neighbourhoods.SAMPLE_DOCUMENTS
            watched = mock.patch("linktopics.partitioned.partitioned_fit.ShardRunner", Watched)
            with Client(address, set_as_default=False) as client, watched:
                fitted = fit_partitions(files, parameters, client, saved, tables, lambda *_: None)
    fitted.save(folder / f"{name}.ltm")
    saved.remove()
    return time.perf_counter() - start, stages, runners[0] if runners else None


@contextmanager
def cluster(limit: float):
    """A scheduler's address, and a list whose one item is the workers' joint peak in GB."""
    from distributed import Client, LocalCluster

    place = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    peak, done = [0.0], threading.Event()
    with LocalCluster(n_workers=2, memory_limit=limit * 1e9, **place) as own, Client(own) as client:
        workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]

        def watch() -> None:
            while not done.wait(0.2):
                peak[0] = max(peak[0], sum(one.memory_info().rss for one in workers) / 1e9)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield own.scheduler_address, peak
        finally:
            done.set()


def nmi(folder: Path, name: str, ids, classes) -> float:
    if (path := folder / f"{name}.tables/documents").exists():
        found = pd.read_parquet(path, columns=["id", "community"]).set_index("id").community
    else:
        model = FittedModel.open(folder / f"{name}.ltm")
        found = pd.Series(model.fit.labels, model.ids)
    labels, known = found[ids].fillna(-1), classes >= 0
    return normalized_mutual_info_score(classes[known], labels[known])


def compare(title: str, corpus, classes, sides: dict, options) -> None:
    folder, is_new = options.work / title, np.arange(len(corpus)) % 20 == 0
    seen, new_texts = corpus[~is_new], texts_of(corpus[is_new], slice(None))
    shown, hidden = split_links(seen.links, pair_folds(seen.links, 10, 0) == 1)
    write_parquet(seen, shown, folder)
    sources, targets = (np.array(seen.ids)[end] for end in (hidden + hidden.T).nonzero())
    wanted = pd.MultiIndex.from_arrays([sources, targets])
    for number, (side, sample) in enumerate(sides.items()):
        with cluster(options.limit) as (address, _):
            how = None if number == 0 else address, {"n_sweeps": options.sweeps}, sample
            (seconds, stages, _), _ = isolated(fit, folder, side, *how)
        fitted = FittedModel.open(folder / f"{side}.ltm")
        offered = pd.read_parquet(folder / f"{side}.tables/suggestions")[["source", "target"]]
        row(
            title,
            side,
            len(fitted.names.communities),
            f"{nmi(folder, side, seen.ids, classes[~is_new]):.3f}",
            f"{completion_likelihood(fitted.fit, fitted.lexicon.count(new_texts)):.3f}",
            f"{wanted.isin(pd.MultiIndex.from_frame(offered)).mean():.4f}",
            f"{seconds:.0f}",
            "; ".join(f"{stage} {spent:.0f}" for stage, spent in stages.items() if spent > 0.5),
        )


def quality(options) -> None:
    header("", "", "Communities", "NMI", "Log likelihood", "Hits@10", "Seconds", "Stages, s")
    sides = {"threads": None, "cluster": None}
    for checkout in options.labelled:
        title, corpus, classes = fetched_collection(checkout)
        compare(title, corpus, classes, sides | {"a third": len(corpus) // 3}, options)
    planted = plant(100_000)
    compare("generated", planted.corpus, planted.blocks, sides, options)


def memory(options) -> None:
    header("Documents", "", "Client GB", "Workers GB", "Seconds", "NMI", "MB a sweep", "Stages, s")
    for n in (options.size // 10, options.size):
        folder = options.work / str(n)
        if not (folder / "classes.npy").exists():
            isolated(write_generated, n, folder)
        for side in options.sides:
            with cluster(options.limit) as (address, workers):
                how = address if side == "cluster" else None, {"n_sweeps": options.sweeps}
                (seconds, stages, traffic), peak = isolated(fit, folder, side, *how, None, False)
            ids, classes = [f"d{number}" for number in range(n)], np.load(folder / "classes.npy")
            row(
                f"{n:,}",
                side,
                f"{peak:.2f}",
                f"{workers[0]:.2f}" if traffic else "",
                f"{seconds:.0f}",
                f"{nmi(folder, side, ids, classes):.3f}",
                " to ".join(f"{traffic[sweep] / 1e6:.1f}" for sweep in (0, -1)) if traffic else "",
                "; ".join(f"{stage} {spent:.0f}" for stage, spent in stages.items() if spent > 0.5),
            )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--labelled", type=Path, nargs="*", default=[])
    arguments.add_argument("--size", type=int, default=3_000_000)
    arguments.add_argument("--sweeps", type=int, help="By default, until the chain converges.")
    arguments.add_argument("--limit", type=float, default=4.0)
    arguments.add_argument("--sides", nargs="+", default=["cluster", "threads"])
    with tempfile.TemporaryDirectory() as folder:
        arguments.add_argument("--work", type=Path, default=folder, help="Keeps the files.")
        run_parts(arguments, quality, memory)


if __name__ == "__main__":
    main()
