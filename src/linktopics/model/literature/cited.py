"""The most cited works, whether or not they are among the documents."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray
from linktopics.model.describe.summaries import Record, check_lengths, chosen
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.citations import Citations


def cited_records(
    fitted: FittedModel, n: int = 20, n_per_community: int = 3, only: Iterable[int] | None = None
) -> Record:
    """The `n` most cited works of the collection, and those of each community, or of `only`."""
    check_lengths(n=n, n_per_community=n_per_community)
    citations = Citations.of(fitted)
    names, size = fitted.names.communities, len(fitted.ids)
    members = sparse.csr_array((np.ones(size, np.int32), (fitted.fit.labels, np.arange(size))))
    members.resize(max(len(names), members.shape[0]), size)
    by_community = members @ citations.matrix

    def of_community(number: int) -> Record:
        counts = by_community[[number]]
        ranked = _most_cited(citations, counts.indices, counts.data, n_per_community)
        works = [{**citations.record(work), "cited_by_community": count} for work, count in ranked]
        return {"community": number, "name": names[number], "works": works}

    cited = np.flatnonzero(citations.cited_by)
    ranked = _most_cited(citations, cited, citations.cited_by[cited], n)
    return {
        "works": [citations.record(work) for work, _ in ranked],
        "communities": list(map(of_community, chosen(only, len(names), "community"))),
    }


def _most_cited(
    citations: Citations, works: IntArray, counts: IntArray, n: int
) -> list[tuple[int, int]]:
    """Works and counts. A tie goes to the work that is cited less overall, as the more specific."""
    order = np.lexsort((works, citations.cited_by[works], -counts))[:n]
    return list(zip(works[order].tolist(), counts[order].tolist(), strict=True))
