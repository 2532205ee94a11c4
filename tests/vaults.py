"""Folders of notes, for the tests of what is suggested among them."""

from itertools import product

import numpy as np

from linktopics import LinkTopicModel, read_corpus

_COLOURS = ["amber", "azure", "coral", "ebony", "ivory", "jade", "lilac", "olive", "ruby", "sable"]
_THINGS = ["barn", "brook", "cliff", "field", "grove", "heath", "marsh", "ridge"]
NAMES = [" ".join(words) for words in product(_COLOURS, _THINGS)]


def write(folder, notes):
    for name, text in notes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.md").write_text(text, encoding="utf-8")
    return folder


def fitted_vault(folder, **options):
    model = LinkTopicModel(2, model="lda", n_sweeps=1, random_state=0, n_jobs=1, **options)
    return model.fit(read_corpus(folder))


def mentioning_vault():
    """Each note links to three at random. Note n < 8 also names note n + 40, without a link.

    All have the words of some names in the wrong order, so that counting words finds nothing.
    """
    rng, notes = np.random.default_rng(0), {}
    for n, name in enumerate(NAMES):
        others = [other for other in NAMES if other not in (name, NAMES[(n + 40) % 80])]
        links, decoys = np.split(rng.choice(others, 6, replace=False), 2)
        parts = [f"[[{other}]]" for other in links] + [" ".join(d.split()[::-1]) for d in decoys]
        parts += [f"word{word}" for word in rng.integers(60, size=8)]
        notes[name] = ", ".join([*parts, *([NAMES[n + 40]] if n < 8 else [])])
    return notes
