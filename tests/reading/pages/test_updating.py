"""An update with one unchanged note keeps the links that it made through an alias."""

from dataclasses import replace

import pytest

from linktopics import LinkTopicModel, LinkTopicsWarning, read_corpus
from tests.saved_models import contents

NOTES = {
    "Bees.md": "honey hive",
    "Soil.md": "---\naliases: [Earth]\n---\ncompost worms [[Bees]]",
    "Wasps.md": "paper nests [[Earth]]",
}


def links_after_update(root, note, *, has_metadata):
    corpus = read_corpus(root)
    model = LinkTopicModel(n_topics=2, n_blocks=1, n_sweeps=2, ranker=False, random_state=0)
    model.fit(corpus if has_metadata else replace(corpus, metadata={}))
    model.update(read_corpus(note, known_ids=model.ids_))
    return contents(model).fit.links.nnz


@pytest.mark.parametrize("has_metadata", [True, False])
def test_the_alias_is_read_from_the_note_beside_it(folder, has_metadata):
    root = folder(NOTES)
    assert links_after_update(root, root / "Wasps.md", has_metadata=has_metadata) == 2


def test_away_from_its_folder_the_models_aliases_serve_or_else_the_loss_is_told(folder, write):
    root, copy = folder(NOTES), write("copy/Wasps.md", NOTES["Wasps.md"])
    assert links_after_update(root, copy, has_metadata=True) == 2
    with pytest.warns(LinkTopicsWarning, match="Wasps → Earth.*could not be checked"):
        assert links_after_update(root, copy, has_metadata=False) == 1
