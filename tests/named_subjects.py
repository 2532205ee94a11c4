"""Prose about four subjects in two areas, with filler, metadata, and a few odd documents."""

import copy
from functools import cache

import numpy as np

from linktopics import LinkTopicModel, read_corpus

# A subject's phrase comes first, and then other things that are said of it.
SUBJECTS = [
    "bit patterned media; BPM; islands; island; lithography; templates; nanodots; etching",
    "FePt films; anisotropy; annealing; coercivity; grains; sputtering; ordering; substrate",
    "Ada Lovelace; engine; cards; notes; Bernoulli; loom; translation; memoir",
    "type hints; typing; checker; generics; annotations; stubs; protocols; variance",
]
AREAS = [
    "disk; density; head; field; layer; storage; track; drive; servo; spindle; platter; sector",
    "program; code; logic; symbol; loop; rule; branch; routine; operand; compiler; syntax; stack",
]
FILLER = [f"{a}{b}ing" for a in "bcdfg" for b in ("al", "em", "ir", "on", "ut", "ax")]
N = 160


def records(first=0, n=N):
    """Document d is on subject d % 4, and links within that and within its area."""
    rng = np.random.default_rng(first)
    for d in range(first, first + n):
        own, area = SUBJECTS[d % 4].split("; "), AREAS[d % 4 // 2].split("; ")
        said = [own[0]] * 2 + [*rng.choice(own, 8), *rng.choice(area, 20)]
        said += [*rng.choice(FILLER, rng.integers(2, 40))]
        yield {
            "id": f"10.1/{d}",
            "title": f"On {own[0]} And {rng.choice(FILLER)}".title(),
            "text": "We saw " + " and the ".join(rng.permutation(said)) + ".",
            "links": [f"10.1/{other}" for other in range(d - 8, d, 4) if other >= first]
            + [f"10.1/{d ^ 1}"],
            "authors": [f"Lead{d % 4}, A", f"Guest{d}, B"],
            "source": f"Journal {d % 4 // 2}",
            "keywords": [own[2]],
            "year": 2000 + d % 4 + d // 80,
        }


def fit(rows, **options):
    options = {"n_sweeps": 60, "ranker": False, "random_state": 0, "n_blocks": 4, **options}
    return LinkTopicModel(5, **options).fit(read_corpus(list(rows), max_share=1.0))


@cache
def _fitted():
    return fit([*records(), {"id": "odd", "text": "the and of"}])


def subject_model():
    return copy.deepcopy(_fitted())


def subject_of(record):
    return int(record["documents"][0]["id"].removeprefix("10.1/")) % 4
