"""How far a search looks around a query. Features depend on it, so it is part of a version."""

from typing import NamedTuple

from linktopics.ranking.index.nearest import NEAREST


class Effort(NamedTuple):
    nearest: int = NEAREST  # documents with similar text
    text_steps: int = 3  # of the walk from those
    link_steps: int = 3  # of the walk from the query's own neighbours
    walk_width: int = 1_000  # A walk keeps this many documents after each step,
    walk_work: int = 20_000  # and reads about this many links to take it.
    candidates: int = 400  # the targets that are scored for a short list
    weighs_votes: bool = False  # by titles, degree and context, not the groups' best linked


FULL_EFFORT = Effort()
