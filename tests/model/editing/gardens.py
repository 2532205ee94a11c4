"""Small folders of notes, and quick models of them."""

import warnings

from linktopics import LinkTopicModel, LinkTopicsWarning, read_corpus
from linktopics.suggestions.suggestion import Suggestion


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def read(root, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinkTopicsWarning)
        return read_corpus(root, min_documents=1, max_share=1.0, language="en", **options)


def fit(root, directed=False, **options):
    model = LinkTopicModel(1, model="lda", n_sweeps=1, directed=directed, random_state=0)
    return model.fit(read(root, **options))


def suggestions(pairs):
    return [Suggestion(*pair, 0.0, []) for pair in pairs]


def written(root, files, source, target, see_also=False, **options):
    """The source's text once the link is accepted, or None. Give a page's id, title or path."""
    model = fit(write(root, files), **options)
    columns = model.ids_, read(root, **options).titles, model.metadata_["path"]
    rows = {name: row for column in columns for row, name in enumerate(column)}
    pair = model.ids_[rows[source]], model.ids_[rows[target]]
    before = contents(root)
    if model.accept(Suggestion(*pair, 0.0, []), see_also=see_also):
        return contents(root)[columns[2][rows[source]]].decode()
    assert contents(root) == before
    return None


GARDEN = {
    ".obsidian/app.json": "{}",
    "Bees.md": "Bees fly far. They visit red clover and compost heaps.\n",
    "Compost.md": "Compost heaps rot, and so they warm the worms.\n",
    "plants/Red clover.md": "Red clover is a legume with red flowers.\n",
}
