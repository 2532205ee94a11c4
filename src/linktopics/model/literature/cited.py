"""The most cited works, whether or not they are among the documents."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray
from linktopics.model.describe.summaries import Record, check_lengths, chosen
from linktopics.model.fitted import FittedModel
from linktopics.model.literature.labels import as_work, label


def cited_records(
    fitted: FittedModel, n: int = 20, n_per_community: int = 3, only: Iterable[int] | None = None
) -> Record:
    check_lengths(n=n, n_per_community=n_per_community)
    citations = _Citations(fitted)
    names, size = fitted.names.communities, len(fitted.ids)
    members = sparse.csr_array((np.ones(size, np.int32), (fitted.fit.labels, np.arange(size))))
    members.resize(max(len(names), members.shape[0]), size)
    by_community = members @ citations.matrix

    def of_community(number: int) -> Record:
        counts = by_community[[number]]
        ranked = citations.ranked(counts.indices, counts.data, n_per_community)
        works = [{**citations.record(work), "cited_by_community": count} for work, count in ranked]
        return {"community": number, "name": names[number], "works": works}

    cited = np.flatnonzero(citations.cited_by)
    ranked = citations.ranked(cited, citations.cited_by[cited], n)
    return {
        "works": [citations.record(work) for work, _ in ranked],
        "communities": list(map(of_community, chosen(only, len(names), "community"))),
    }


class _Citations:
    """Who cites what. Documents come first, counted by the links, which a user may have edited."""

    def __init__(self, fitted: FittedModel) -> None:
        self._documents, self._references = fitted.documents, fitted.references
        outside = [fitted.references.outside] if fitted.references else []
        links = fitted.fit.links.astype(bool)
        self.matrix = sparse.hstack([links, *outside], format="csr", dtype=np.int32)
        self.cited_by = np.bincount(self.matrix.indices, minlength=self.matrix.shape[1])

    def ranked(self, works: IntArray, counts: IntArray, n: int) -> list[tuple[int, int]]:
        """Of two that tie, the one that others cite less is more the community's own."""
        order = np.lexsort((works, self.cited_by[works], -counts))[:n]
        return list(zip(works[order].tolist(), counts[order].tolist(), strict=True))

    def record(self, number: int) -> Record:
        inside = number < len(self._documents)
        if inside or self._references is None:
            work = as_work(self._documents, number)
        else:
            work = self._references.works[number - len(self._documents)]
        return {
            "label": label(work),
            "id": self._documents.ids[number] if inside else None,
            "cited_by": int(self.cited_by[number]),
            "cites": self.matrix[[number]].nnz if inside else None,
            "author": work.author or None,
            "year": work.year,
            "title": work.title or None,
            "source": work.source or None,
            "doi": work.doi or None,
        }
