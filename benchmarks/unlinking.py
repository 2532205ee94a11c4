"""Turn a tenth of a collection's links back into plain words, and look for them again.

    python -m benchmarks.unlinking VAULT DOCS ...

The figures are average precisions over the whole collection's pairs. A suggestion that was never a
link counts as wrong, however good it is.
"""

import random
import re
import shutil
import tempfile
import warnings
from collections import Counter, defaultdict
from itertools import groupby, permutations
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import header, parser, row
from linktopics import Corpus, LinkTopicModel, LinkTopicsWarning, read_corpus
from linktopics.files.context import Context, Options
from linktopics.reading.folders import open_pages

LISTED = 20  # Suggestions for each hidden link. The rest count as never found.

LINK = re.compile(
    r"""(?<![!\]])(?:
      \[\[[^\[\]]+\]\[(?P<org>[^\[\]]+)\]\]
    | \[\[[^\[\]|]+\|(?P<label>[^\[\]]+)\]\]
    | \[\[(?:[^\[\]|\#]*/)?(?P<name>[^\[\]|\#/]+)(?:\#[^\[\]|]*)?\]\]
    | \[(?P<markdown>[^\[\]]+)\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]|(?![:(]))
    )""",
    re.VERBOSE,
)


class Words(NamedTuple):
    """Where a link's words are in the copy. Lines and columns count from 1."""

    path: str
    line: int
    start: int
    end: int


def letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def markup_of(link, lines: list[str]) -> list[re.Match]:
    """On the link's own line, whatever shows its words."""
    words = letters(link.label or link.target.partition("#")[0].rpartition("/")[2])
    return [m for m in LINK.finditer(lines[link.line - 1]) if letters(m[m.lastgroup]) == words]


def unlinked_copy(folder: Path, copy: Path, seed: int) -> dict[frozenset[str], list[Words]]:
    """The pairs of ids that lost all their links, either way, and the words that those had.

    A pair is drawn only if each of its links is written in a line of text, unlike an embed.
    """
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns(".git"))
    pages = open_pages([copy], Context(Options.of())).pages
    lines = {id_: page.source.split("\n") for id_, page in pages.items()}
    written = defaultdict(list)
    for id_, page in pages.items():
        for link in page.links:
            if link.page not in (None, id_):
                written[frozenset((id_, link.page))].append(
                    (id_, link, markup_of(link, lines[id_]))
                )
    able = [pair for pair, links in written.items() if all(found for *_, found in links)]
    chosen = random.Random(seed).sample(able, min(len(written) // 10, len(able)))
    edits = defaultdict(dict)
    for pair in chosen:
        for id_, link, found in written[pair]:
            edits[id_, link.line] |= {match.start(): (match, pair) for match in found}
    hidden = defaultdict(list)
    for (id_, number), own in edits.items():
        line, done = "", 0
        for _, (match, pair) in sorted(own.items()):
            line, words = line + match.string[done : match.start()], match[match.lastgroup]
            hidden[pair].append(
                Words(pages[id_].path, number, len(line) + 1, len(line + words) + 1)
            )
            line, done = line + words, match.end()
        lines[id_][number - 1] = line + lines[id_][number - 1][done:]
    for id_ in {id_ for id_, _ in edits}:
        pages[id_].file.write_text("\n".join(lines[id_]), encoding="utf-8")
    return dict(hidden)


def average_precision(scored: list, hidden: set) -> float:
    """Of (source, target, score). Equal scores are taken together."""
    best = {frozenset(one[:2]): one[2] for one in sorted(scored, key=lambda one: one[2])}
    total = hits = seen = 0
    for _, group in groupby(sorted(best, key=best.get, reverse=True), best.get):
        right = [pair in hidden for pair in group]
        hits, seen = hits + sum(right), seen + len(right)
        total += sum(right) * hits / seen
    return total / len(hidden)


def title_matching(corpus: Corpus, hidden: set) -> float:
    """Unlinked pairs where one's text has the other's title, in the best of three orders."""
    texts = [" ".join(["", *re.findall(r"\w+", text.lower()), ""]) for text in corpus.texts]
    linked, found = (corpus.links + corpus.links.T).toarray(), []
    for target, title in enumerate(corpus.titles):
        if words := " ".join(re.findall(r"\w+", title.lower())):
            users = [n for n, text in enumerate(texts) if n != target and f" {words} " in text]
            found += [(n, target, words) for n in users if not linked[n, target]]
    uses = Counter(words for *_, words in found)
    orders = (lambda words: 0, len, lambda words: -uses[words])
    ids = corpus.ids
    return max(
        average_precision([(ids[s], ids[t], order(words)) for s, t, words in found], hidden)
        for order in orders
    )


def still_hidden(corpus: Corpus, hidden: dict) -> dict:
    ends = zip(*corpus.links.nonzero(), strict=True)
    linked = {frozenset((corpus.ids[s], corpus.ids[t])) for s, t in ends}
    return {pair: words for pair, words in hidden.items() if pair not in linked}


def share_placed(recovered: list, hidden: dict) -> str:
    """The place must overlap the words of one of the pair's former links."""

    def is_right(place, words) -> bool:
        is_there = place and (place.path, place.line) == words[:2]
        return is_there and words.start - len(place.text) < place.column < words.end

    right = sum(any(is_right(s.place, w) for w in hidden[frozenset(s[:2])]) for s in recovered)
    return f"{right / max(len(recovered), 1):.0%} of {len(recovered)}"


def calibration(model: LinkTopicModel, hidden: dict) -> str:
    """The shares of the hidden links, asked at either end, with strengths below 0.1, 0.5, 0.9."""
    if not (network := model._fitted.ranker.network):
        return "no network"
    scores = model.score_pairs([ends for pair in hidden for ends in permutations(pair)])
    strengths = network.hidden_scores.strengths(scores, False)
    return " / ".join(f"{(strengths < share).mean():.0%}" for share in (0.1, 0.5, 0.9))


def measure(folder: Path, copy: Path, given) -> None:
    hidden = unlinked_copy(folder, copy, given.seed)
    corpus = read_corpus(copy)
    hidden = still_hidden(corpus, hidden)
    n = LISTED * len(hidden)
    model = LinkTopicModel(n_sweeps=given.sweeps, random_state=0, n_jobs=1).fit(corpus)
    found = model.suggest(n=n)
    ours, baseline = average_precision(found, hidden), title_matching(corpus, hidden)
    recovered = [one for one in found[: 2 * len(hidden)] if frozenset(one[:2]) in hidden]
    figures = (f"{figure:.3f}" for figure in (baseline, ours))
    checks = share_placed(recovered, hidden), calibration(model, hidden)
    row(folder, len(hidden), *figures, f"{ours / baseline:.2f}", *checks)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("folders", nargs="+", type=Path)
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--sweeps", type=int, default=5, help="the ranker reads no topics")
    given = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)
    header("", "Hidden", "Title matching", "Ranker", "Ratio", "On their words", "Strengths")
    for folder in given.folders:
        with tempfile.TemporaryDirectory() as scratch:
            measure(folder, Path(scratch, folder.name), given)


if __name__ == "__main__":
    main()
