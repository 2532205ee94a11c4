"""Topics and communities as plain records: what the library returns and `--json` prints.

The report and the exported tables are built from the same records. docs/files.md lists the keys.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from heapq import nsmallest
from itertools import chain
from numbers import Integral, Real
from statistics import median_low
from typing import Any, TypeAlias

from linktopics.base.errors import LinkTopicsError
from linktopics.communities.levels import MIN_STABILITY
from linktopics.corpus.conditions import keyword_key
from linktopics.corpus.table import Metadata, Value
from linktopics.model.fitted import FittedModel
from linktopics.naming.coverage import MIN_COVERAGE
from linktopics.naming.names import Namer, check_level, check_number
from linktopics.naming.profiles import CommunityProfiles, TopicProfiles, unstable_communities

_LEADING = 5  # authors, sources and keywords for each community
_LISTS = {"authors": ("authors",), "sources": ("source",), "keywords": ("keywords", "tags")}

Record: TypeAlias = dict[str, Any]


def topic_records(
    fitted: FittedModel,
    n_words: int = 10,
    n_documents: int = 3,
    relevance: float = 1.0,
    only: Iterable[int] | None = None,
) -> list[Record]:
    """A record for each topic, or for the numbers in `only`.

    `relevance` is Sievert and Shirley's (2014) λ: 1 ranks words by probability, and 0 by lift.
    """
    check_lengths(n_words=n_words, n_documents=n_documents)
    if not isinstance(relevance, Real) or not 0 <= relevance <= 1:
        raise LinkTopicsError(f"the relevance is {relevance!r}. Use a number from 0 to 1.")
    profiles = TopicProfiles(fitted.fit)
    return [
        {
            "topic": topic,
            "name": fitted.names.topics[topic],
            "share": float(profiles.shares[topic]),
            "words": [
                {"word": fitted.vocabulary[word], "probability": probability}
                for word, probability in profiles.words(topic, n_words, relevance).pairs()
            ],
            "documents": [
                {**fitted.documents.record(row), "share": share}
                for row, share in profiles.documents(topic, n_documents).pairs()
            ],
            "background": bool(profiles.background[topic]),
        }
        for topic in chosen(only, len(profiles.shares), "topic")
    ]


def community_records(
    fitted: FittedModel,
    n_words: int = 10,
    n_topics: int = 3,
    n_documents: int = 3,
    only: Iterable[int] | None = None,
    level: int | None = None,
) -> list[Record]:
    """A record for each community of a `level`, or for the numbers in `only`.

    A community that an update emptied has a record of size 0, so that a record's index is its
    number. The `unplaced` documents are nearest to it, but count in none of its figures.
    """
    check_lengths(n_words=n_words, n_topics=n_topics, n_documents=n_documents)
    profiles = CommunityProfiles(fitted.fit, check_level(level, fitted.fit))
    names = fitted.names.levels[profiles.level]
    namer = Namer(fitted.fit, fitted.lexicon, fitted.names.phrasebook)
    # A user's name is not made of terms that could be counted.
    coverage = [
        None if name in fitted.names.given else share
        for name, share in zip(names, namer.coverage(profiles.level, names), strict=True)
    ]
    unstable, is_whole = unstable_communities(fitted.fit, profiles.level), not fitted.fit.census
    return [
        {
            "community": community,
            "name": names[community],
            "coverage": (covered := coverage[community]),
            "mixed": covered is not None and covered < MIN_COVERAGE,
            "size": int(profiles.sizes[community]),
            "links_inside": int(profiles.links_inside[community]),
            "links_outside": int(profiles.links_outside[community]),
            "words": [
                {"word": fitted.vocabulary[word], "share": share}
                for word, share in profiles.words(community, n_words).pairs()
            ],
            "topics": [
                {"topic": topic, "name": fitted.names.topics[topic], "share": share}
                for topic, share in profiles.topics(community, n_topics).pairs()
            ],
            "documents": [
                {**fitted.documents.record(row), "links_inside": links if is_whole else None}
                for row, links in profiles.documents(community, n_documents).pairs()
            ],
            **_level_and_stability(fitted, profiles, community),
            "unstable": bool(unstable[community]),
            "unplaced": [
                fitted.documents.record(row) for row in profiles.unplaced(community) if is_whole
            ],
            **provenance(fitted.documents.metadata, profiles.members(community).tolist()),
        }
        for community in chosen(only, len(profiles.sizes), "community")
    ]


def sample_note(fitted: FittedModel) -> str | None:
    """What to tell the reader of a model that holds only some of its documents."""
    return fitted.fit.census and (
        f"This model holds a sample of {len(fitted.ids):,} of its "
        f"{fitted.fit.census.n_documents:,} documents. The topics' words and the communities' "
        "sizes and links count them all. Everything else comes from the sample."
    )


def provenance(metadata: Metadata, rows: list[int]) -> dict[str, Any]:
    """The commonest `authors`, `sources` and `keywords` of the `rows`, and their `years`."""
    found: dict[str, Any] = {key: _leading(metadata, names, rows) for key, names in _LISTS.items()}
    column = metadata.get("year")
    years = [year for row in rows if isinstance(year := column[row], int)] if column else []
    span = years and {"median": median_low(years), "first": min(years), "last": max(years)}
    return {**found, "years": span or None}


def _leading(metadata: Metadata, names: tuple[str, ...], rows: list[int]) -> list[dict[str, Any]]:
    """The values of these columns that the most rows have, each in its commonest spelling."""
    if not (columns := [metadata[name] for name in names if name in metadata]):
        return []
    own = [sorted({v for column in columns for v in _values(column[row])}) for row in rows]
    written = Counter(chain.from_iterable(own))
    key = cache(keyword_key) if "keywords" in names else str
    documents = Counter(chain.from_iterable({*map(key, values)} for values in own))
    spellings = {key(value): value for value, _ in reversed(written.most_common())}
    ranked = nsmallest(_LEADING, documents, lambda one: (-documents[one], one))
    return [{"name": spellings[one], "documents": documents[one]} for one in ranked]


def _values(cell: Value) -> list[str]:
    return cell if isinstance(cell, list) else [str(cell)] if cell else []


def _level_and_stability(
    fitted: FittedModel, profiles: CommunityProfiles, community: int
) -> Record:
    """A community's place in the hierarchy, and how reliable it is. None is not measured."""
    rows, found = profiles.members(community), fitted.fit.communities
    nested = profiles.level > 0 and len(rows)
    measured = found and profiles.level == found.level and len(rows)
    stability = float(found.stability[community]) if found and measured else None
    counted = None if fitted.fit.census else found  # A sample's counts would mislead.
    strays = rows[counted.strays[rows]].tolist() if counted else []
    return {
        "level": profiles.level,
        "parent": int(fitted.fit.levels[rows[0], profiles.level - 1]) if nested else None,
        "stability": stability,
        "survives": None if stability is None else stability >= MIN_STABILITY,
        "by_text": int(counted.by_text[rows].sum()) if counted else None,
        "strays": list(map(fitted.documents.record, strays)),
    }


def chosen(only: Iterable[int] | None, count: int, kind: str) -> Iterable[int]:
    """The numbers in `only`, checked to be below `count`, or else all of them."""
    return range(count) if only is None else [check_number(one, count, kind) for one in only]


def check_lengths(**lengths: Any) -> None:
    for name, length in lengths.items():
        if not isinstance(length, Integral) or int(length) < 0:
            raise LinkTopicsError(f"{name} is {length!r}. Use a whole number, 0 or more.")
