"""The signals of each version of the ranker.

A stored network is read with the signals that it was trained on, so a released signal never
changes. To add or alter one, write it in a file of its own and list it in a new version.
"""

from linktopics.ranking.features.effort import FULL_EFFORT, Effort
from linktopics.ranking.features.signal import Signal
from linktopics.ranking.signals.coupling import COUPLING
from linktopics.ranking.signals.degree import DEGREE
from linktopics.ranking.signals.link_back import LINK_BACK
from linktopics.ranking.signals.meaning import MEANING
from linktopics.ranking.signals.mentions import MENTIONS
from linktopics.ranking.signals.neighbours import NEIGHBOURS
from linktopics.ranking.signals.similar import SIMILAR
from linktopics.ranking.signals.titles import TITLES
from linktopics.ranking.signals.topic_model import BLOCKS, LEXICAL, TOPICS
from linktopics.ranking.signals.traits import TRAITS
from linktopics.ranking.signals.words import WORDS

_TEXT_AND_LINKS = (WORDS, SIMILAR, NEIGHBOURS, DEGREE, TRAITS, LINK_BACK, TITLES, MEANING)

SIGNALS: dict[int, tuple[Signal, ...]] = {
    1: (*_TEXT_AND_LINKS, TOPICS, LEXICAL, BLOCKS),
    # The topic model's signals ranked no better, and cost a fit for each rehearsal.
    2: (*_TEXT_AND_LINKS, COUPLING, MENTIONS),
    3: (*_TEXT_AND_LINKS, COUPLING, MENTIONS),
}
# Longer and wider walks ranked hardly better, and took most of a search in a large collection.
EFFORT = {1: FULL_EFFORT, 2: FULL_EFFORT, 3: Effort(120, 2, 2, 300, 4_000, 100, True)}
NEWEST = max(SIGNALS)
