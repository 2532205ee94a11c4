"""A name that a user gave to a topic or community of private notes is itself private."""

import re

import numpy as np
import pytest

from linktopics import LinkTopicModel, export_files, make_report, read_corpus
from tests.stored_collections import put

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

BEES, SOIL = "bee hive honey queen swarm pollen", "soil worm compost clay mulch spade"
KINDS = ["topics", "documents", "communities", "graphml", "vosviewer"]


@pytest.mark.parametrize("n_public", [8, 60], ids=["most of the notes", "a few notes"])
@pytest.mark.parametrize(
    "private_words",
    ["lawyer court custody hearing letter fee", f"lawyer court {BEES}"],
    ids=["words of their own", "words of public notes"],
)
def test_names_given_to_private_groups_reach_no_output(tmp_path, n_public, private_words):
    rng = np.random.default_rng(0)
    for group, words, size in (
        ("a", BEES, n_public),
        ("b", SOIL, n_public),
        ("c", private_words, 6),
    ):
        header = "---\nprivate: true\n---\n" * (group == "c")
        for n in range(size):
            links = " ".join(f"[[{group}{(n + step) % size}]]" for step in (1, 2, 3))
            text = " ".join(rng.choice(words.split(), 40))
            put(tmp_path, f"notes/{group}{n}.md", f"{header}{text} {links}")
    corpus = read_corpus(tmp_path / "notes", include_private=True, max_share=1.0)
    model = LinkTopicModel(3, n_blocks=3, n_sweeps=30, ranker=False, random_state=0).fit(corpus)
    labels, is_private = model.block_model_.labels_, np.char.startswith(model.ids_, "c")
    (community,) = set(labels[is_private].tolist())
    assert community not in labels[~is_private]
    topics = {int(model.doc_topics_[model.ids_.index("b0")].argmax()): "Kept name"}
    if BEES not in private_words:
        topics[int(model.doc_topics_[is_private].sum(axis=0).argmax())] = "Secret topic"
    model.rename(topics=topics, communities={community: "Secret circle"})

    def outputs(folder, **options):
        export_files(model, tmp_path / folder, only=KINDS, **options)
        files = (file.read_text(encoding="utf-8") for file in (tmp_path / folder).iterdir())
        return make_report(model, **options).html, "\n".join(files)

    for text in outputs("shared"):
        assert re.findall(r"Secret \w+", text) == []
        assert "Kept name" in text
    assert all("Secret circle" in text for text in outputs("whole", include_private=True))
