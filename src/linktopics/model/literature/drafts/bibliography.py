"""Finding the works of a draft's own bibliography among those that a collection knows."""

from collections import defaultdict
from collections.abc import Sequence

from linktopics.corpus.references import CitedWork
from linktopics.model.literature.citations import Citations
from linktopics.reading.citations.references.identity import EVIDENCE, IdentityClues
from linktopics.reading.citations.work import squashed

_DISTINCTIVE_TITLE = 30  # characters. A shorter one, like "Introduction", may be another work's.


def _long_title(work: CitedWork) -> tuple[object, ...]:
    return (squashed(work.title),) if len(work.title) >= _DISTINCTIVE_TITLE else ()


# A long title is enough whatever the year, so that citing a preprint counts as citing its paper.
_EVIDENCE = (*EVIDENCE, IdentityClues(_long_title, lambda work, other: True))


def match_works(own: Sequence[CitedWork], citations: Citations) -> list[set[int]]:
    """For each of the draft's works, the numbers of those that may be the same."""
    found: list[set[int]] = [set() for _ in own]
    wanted = defaultdict(list)
    for place, work in enumerate(own):
        for kind, evidence in enumerate(_EVIDENCE):
            for key in evidence.keys(work):
                wanted[kind, key].append(place)
    for number, work in citations.described() if own else ():
        for kind, evidence in enumerate(_EVIDENCE):
            for place in (p for key in evidence.keys(work) for p in wanted.get((kind, key), ())):
                if evidence.confirms(work, own[place]):
                    found[place].add(number)
    return found
