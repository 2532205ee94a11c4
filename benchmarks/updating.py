"""Single-note updates: what they cost, what they disturb, and how they compare with a fresh fit.

    python -m benchmarks.updating VAULT ... [--updates 50] [--seeds 3]

A tenth of the links are turned back into plain words, as in `benchmarks.unlinking`. A model is
fitted on an earlier state of that copy, and then updated after each note that is written (40%),
finished (50%) or deleted (10%). Figures are the mean ± standard deviation over seeds.
"""

import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.harness import header, parser, row, run_command
from benchmarks.unlinking import LISTED, average_precision, still_hidden, unlinked_copy
from linktopics import LinkTopicModel, LinkTopicsWarning, read_corpus

WATCHED, TOP, WATCH_EVERY = 200, 5, 10


def history(folder: Path, count: int) -> dict[Path, tuple[bytes | None, bytes | None]]:
    """Some notes' contents before and after their change. None is for no file."""
    paths = [folder / path for path in read_corpus(folder).metadata["path"]]
    changes = {}
    for number, place in enumerate(np.random.default_rng(0).permutation(len(paths))[:count]):
        lines = (whole := paths[place].read_bytes()).splitlines(keepends=True)
        # Front matter stays whole.
        half = b"".join(lines[: max(len(lines) // 2, 12)])
        kinds = [(None, whole), (half, whole)] * 4 + [(half, whole), (whole, None)]
        changes[paths[place]] = kinds[number % 10]
    return changes


def put(path: Path, content: bytes | None) -> None:
    path.unlink(missing_ok=True) if content is None else path.write_bytes(content)


def fit(folder: Path, seed: int) -> LinkTopicModel:
    return LinkTopicModel(random_state=seed, n_jobs=1).fit(read_corpus(folder))


def quality(model: LinkTopicModel, hidden: dict) -> tuple[float, float]:
    """Average precision of `--all`, and the share of hidden links in the top ten of each end."""
    ends = sorted({id_ for pair in hidden for id_ in pair} & set(model.ids_))
    hits = sum(frozenset(one[:2]) in hidden for one in model.suggest(ends, 10))
    return average_precision(model.suggest(n=LISTED * len(hidden)), hidden), hits / len(hidden) / 2


def watched(model: LinkTopicModel, ids: list[str]) -> set[tuple[str, str]]:
    return {one[:2] for one in model.suggest(ids, TOP)}


def kept(before: set, after: set, changed: set[str]) -> float:
    """Of the suggestions of notes that were never offered a changed one."""
    related = {source for source, target in before | after if target in changed}
    unrelated = {pair for pair in before if pair[0] not in related}
    return len(unrelated & after) / len(unrelated)


def command_seconds(model: LinkTopicModel, path: Path) -> float:
    model.save(path)
    return run_command("update", path, "--sync", "--threads", 1).cpu


def trial(folder: Path, changes: dict, hidden: dict, seed: int) -> dict[str, float]:
    for path, (before, _) in changes.items():
        put(path, before)
    model = fit(folder, seed)
    paths = dict(zip(model.ids_, model.metadata_["path"], strict=True))
    others = [id_ for id_, path in paths.items() if folder / path not in changes]
    others = others[:: max(len(others) // WATCHED, 1)]
    stale, shares, seconds, resampled = quality(model, hidden), [], [], 0
    for number, (path, (_, after)) in enumerate(changes.items()):
        is_watched = number % WATCH_EVERY == number // WATCH_EVERY % WATCH_EVERY
        before = watched(model, others) if is_watched else set()
        put(path, after)
        if is_watched:
            seconds.append(command_seconds(model, folder.parent / "model.ltm"))
        model.update(sync=True)
        resampled += model._fitted.backlog is None
        if is_watched:
            changed = {path.relative_to(folder).with_suffix("").as_posix()}
            last = before, changed
            shares.append(kept(before, watched(model, others), changed))
    fresh = fit(folder, seed)
    models = {"never updated": stale, "updated": quality(model, hidden)}
    models["fresh fit"] = quality(fresh, hidden)
    return {
        **{f"Average precision, {name}": own[0] for name, own in models.items()},
        **{f"Hits@10, {name}": own[1] for name, own in models.items()},
        "Unrelated suggestions that an update keeps": np.mean(shares),
        "Those that a fresh fit keeps": kept(last[0], watched(fresh, others), last[1]),
        "Updates that ran the sampler": resampled,
        "CPU seconds of the command, median": np.median(seconds),
    }


def measure(source: Path, folder: Path, n_updates: int, n_seeds: int) -> None:
    hidden = unlinked_copy(source, folder, 1)
    changes = history(folder, n_updates)
    for path, (_, after) in changes.items():
        put(path, after)
    corpus = read_corpus(folder)
    hidden = {p: words for p, words in still_hidden(corpus, hidden).items() if p <= {*corpus.ids}}
    figures = defaultdict(list)
    for seed in range(n_seeds):
        for name, value in trial(folder, changes, hidden, seed).items():
            figures[name].append(value)
    header(f"{source.name}: {len(corpus):,} notes, {len(hidden):,} hidden links", "")
    for name, values in figures.items():
        row(name, f"{np.mean(values):.3f} ± {np.std(values, ddof=min(n_seeds - 1, 1)):.3f}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("folders", nargs="+", type=Path)
    arguments.add_argument("--updates", type=int, default=50)
    arguments.add_argument("--seeds", type=int, default=3)
    given = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)
    for source in given.folders:
        with tempfile.TemporaryDirectory() as scratch:
            measure(source, Path(scratch, source.name), given.updates, given.seeds)


if __name__ == "__main__":
    main()
