"""A small literature in which each theme has its own classics, outside the collection."""

import random

from linktopics import read_corpus
from tests.reading import writers
from tests.reading.writers import Paper

THEMES = [
    ["bee", "hive", "honey", "pollen", "wax", "queen"],
    ["printer", "paper", "jams", "toner", "tray", "thick"],
    ["river", "boat", "oar", "bank", "weir", "lock"],
]
N = 90


def classics(theme):
    """Numbered so that `writers.year` dates them before the papers that cite them."""
    return [120 + 30 * n for n in range(4 * theme, 4 * theme + 4)]


def papers():
    """Paper n has theme n % 3 and the year 1990 + n % 30. It cites two classics, and up to two
    earlier papers on its theme. Of the classics, the first two go together, as do the last two.
    """
    rng, made = random.Random(0), []
    for n in range(N):
        earlier = [m for m in range(n % 3, N, 3) if m % 30 < n % 30]
        pair = classics(n % 3)[2 * (n // 30 == 1) :][:2]
        text = " ".join(rng.choices(THEMES[n % 3], k=30))
        made.append(Paper(n, f"Study {n}", text, pair + rng.sample(earlier, min(2, len(earlier)))))
    return made


def read(folder, given=None):
    return read_corpus(writers.wos_plain(folder, given or papers()).docs, language="en")
