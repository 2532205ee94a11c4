"""Every feature of the ranker as a dense formula, sharing no code or constant with it.

Rows and columns count the fitted documents first, and then the new ones. A feature is a matrix of
queries × targets, a row for a trait of the target, or a column for one of the query.
"""

import numpy as np


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def shares(rows):
    return rows / rows.sum(axis=1, keepdims=True).clip(1e-12)


def idf_of(counts):
    return 1 + np.log((1 + len(counts)) / (1 + (counts > 0).sum(axis=0)))


def tfidf(counts, n):
    return unit((counts > 0) * (1 + np.log(counts.clip(1))) * idf_of(counts[:n]))


def alike(rows):
    return rows @ rows.T


def squashed(values, scale):
    return np.log(1 + values / scale)


class PlainFeatures:
    def __init__(self, counts, out, into, projection):
        """`out` and `into` are the links of every document with the fitted ones."""
        self.n = n = out.shape[1]
        self.counts, self.projection = counts, projection
        self.links = {"out": out * 1.0, "in": into * 1.0, "both": (out | into) * 1.0}
        self.degree = self.links["both"].sum(axis=1)
        roots = np.sqrt(self.degree[:n].clip(1))
        self.step = self.links["both"][:n] / np.outer(roots, roots)
        self.words, self.idf = tfidf(counts, n), idf_of(counts[:n])
        self.repeated = unit(counts * self.idf)
        self.points = unit(unit(self.words @ projection.axes) - projection.centre)
        self.points[counts.sum(axis=1) == 0] = 0
        cosines = self.words @ self.words[:n].T * (1 - np.eye(len(counts), n))
        self.nearest = -np.sort(-cosines)
        self.seeds = shares(np.where(cosines >= self.nearest[:, [29]], cosines**3, 0))

    def reached(self, amounts, scale):
        """A new target gets what its nearest texts get."""
        return squashed(np.hstack([amounts, amounts @ self.seeds[self.n :].T]), scale)

    def walked(self, start, steps, scale):
        return self.reached(start @ np.linalg.matrix_power(self.step, steps), scale)

    def of_words(self):
        words, cosine, present = self.words, alike(self.words), (self.counts > 0) * 1.0
        close = self.nearest[:, :10].mean(axis=1, keepdims=True) + 0.001
        ahead = (self.nearest[:, None, :100] > cosine[:, :, None] + 1e-5).sum(axis=2)
        stems = self.counts @ np.eye(words.shape[1])[self.projection.stems]
        return {
            "words.plain": cosine,
            "words.cosine": squashed(cosine, 0.05),
            "words.relative": cosine / close,
            "words.rank": np.log(1 + np.where(cosine > 0, ahead, 100)),
            "words.nearest": self.reached(self.seeds, 0.002),
            "words.repeated": squashed(alike(self.repeated), 0.05),
            "words.rare": squashed(alike(unit(words * self.idf)), 0.05),
            "words.stems": squashed(alike(tfidf(stems, self.n)), 0.05),
            "words.key_of_query": shares(words**4) @ present.T,
            "words.key_of_target": present @ shares(words**4).T,
            "words.latent": alike(self.points),
            "lift.cosine": squashed(alike(unit(words / self.idf * self.projection.lift)), 0.05),
            "query.closest": self.nearest[:, :1],
            "query.closeness": np.log(close),
        }

    def of_similar(self):
        n, points, neighbours = self.n, self.points, shares(self.links["both"])
        predicted, spread = self.words @ self.projection.ridge, points[:n]
        for _ in range(8):
            spread = 0.88 * self.step @ spread + 0.12 * points[:n]
        expected, context = unit(predicted), unit(self.step @ unit(spread) + 0.3 * unit(spread))
        context = np.vstack([context, unit(expected + neighbours @ context)[n:]])
        certainty = np.linalg.norm(predicted, axis=1)
        return {
            **{f"similar.walk_{k}": self.walked(self.seeds, k, 0.002) for k in (1, 2)},
            "similar.votes": self.reached(self.seeds @ self.links["both"][:n], 0.01),
            "similar.out": self.reached(self.seeds @ self.links["out"][:n], 0.01),
            "similar.in": self.reached(self.seeds @ self.links["in"][:n], 0.01),
            "context.expected": expected @ context.T,
            "context.both_expected": alike(expected),
            "context.borrowed": unit(self.seeds @ context[:n]) @ context.T,
            "context.point": points @ context.T,
            "context.own": alike(context),
            "context.like_neighbours": (points * (neighbours @ points[:n])).sum(axis=1),
            "context.as_expected": (expected * context).sum(axis=1),
            "context.certainty": certainty,
            "query.certainty": certainty[:, None],
        }

    def of_neighbours(self):
        links, both, n = self.links, self.links["both"], self.n
        return {
            "neighbours.common": np.log(1 + alike(both)),
            "neighbours.allocated": squashed(both / self.degree[:n].clip(1) @ both.T, 0.05),
            **{
                f"neighbours.{own}_{theirs}": np.log(1 + links[own] @ links[theirs].T)
                for own in ("out", "in")
                for theirs in ("out", "in")
            },
            **{f"neighbours.walk_{k}": self.walked(shares(both), k - 1, 0.005) for k in (2, 3)},
            "companions.words": squashed(unit(both @ self.words[:n]) @ self.words.T, 0.05),
        }

    def of_traits(self):
        degree = {way: np.log(1 + links.sum(axis=1)) for way, links in self.links.items()}
        of_both = {
            ("degree.degree", "query.degree"): degree["both"],
            ("degree.out", "query.out_degree"): degree["out"],
            ("degree.in", "query.in_degree"): degree["in"],
            ("degree.neighbour_degree", "query.neighbour_degree"): shares(self.links["both"])
            @ degree["both"][: self.n],
            ("target.new", "query.new"): np.arange(len(self.counts)) >= self.n,
            ("target.length", "query.length"): np.log(1 + (self.counts > 0).sum(axis=1)),
        }
        return {
            **{target: values for (target, _), values in of_both.items()},
            **{query: values[:, None] for (_, query), values in of_both.items()},
            "degree.unlinked": self.degree == 0,
            "target.commonness": alike(self.words)[:, : self.n].mean(axis=1),
        }

    def of_links_back(self, among):
        """A document counts as linked with itself. No fitted query has a link with a new one."""
        own = np.vstack([np.zeros((self.n, len(among))), among])
        into = np.vstack([np.zeros((self.n, len(among))), among.T])
        return {
            f"back.{way}": np.hstack([self.links[way], new]) + np.eye(len(own)) > 0
            for way, new in (("out", own), ("in", into))
        }

    def of_titles(self, titles):
        words, lengths = unit((titles > 0) * self.idf), self.counts.sum(axis=1, keepdims=True)
        half = 1.5 * (0.25 + 0.75 * lengths / lengths[: self.n].mean())
        used = shares(words) @ (self.counts / (self.counts + half)).T
        return {
            "titles.share_of_query": used,
            "titles.share_of_target": used.T,
            "titles.cosine_of_query": squashed(words @ self.repeated.T, 0.05),
            "titles.cosine_of_target": squashed(self.repeated @ words.T, 0.05),
            "titles.both": alike(words),
            "query.titled": titles.any(axis=1)[:, None],
            "target.titled": titles.any(axis=1),
        }

    def of_meaning(self, vectors):
        n = self.n
        centred = unit(vectors - vectors[:n].sum(axis=0) / (n + 10))
        cosine = alike(centred)
        others = cosine[:, :n].clip(0) * (1 - np.eye(len(vectors), n))
        nearest = -np.sort(-others)
        seeds = shares(np.where(others >= nearest[:, [29]], others**3, 0))
        ahead = (nearest[:, None, :100] > cosine[:, :, None] + 1e-5).sum(axis=2)
        around = shares(self.links["both"])
        around[n:] = shares(around[n:] + self.seeds[n:])
        expanded = unit(centred + around @ centred[:n])
        return {
            "meaning.cosine": alike(vectors),
            "meaning.borrowed": unit(self.seeds @ vectors[:n]) @ vectors.T,
            "meaning.centred": cosine,
            "meaning.rank": np.log(1 + np.where(cosine > 0, ahead, 100)),
            "meaning.context": centred @ expanded.T,
            "meaning.expanded": alike(expanded),
            "meaning.walk": self.walked(seeds, 1, 0.002),
            "query.closest_meaning": nearest[:, :10].mean(axis=1, keepdims=True) + 0.001,
        }
