"""What names, sizes and marks say of a community's members, checked by counting on the texts."""

import re
from dataclasses import replace

import numpy as np
import pytest

from linktopics import LinkTopicModel, read_corpus, to_frame
from linktopics.describing.layout import lay_out
from linktopics.describing.summaries import community_records
from linktopics.describing.trends import trend_records
from linktopics.naming.names import default_names
from linktopics.output.model_tables import LinkTables
from linktopics.output.report.making import report_of
from tests.named_subjects import FILLER, fit, records, subject_model
from tests.saved_models import contents

WORDS = [f"{a}{b}{c}o" for a in "bdgklmnp" for b in "aeiu" for c in "rstvz"]


def counted_coverage(model, record, texts):
    labels, placed = model.community_levels_[:, record["level"]], model.community_placed_
    members = np.flatnonzero((labels == record["community"]) & placed)
    terms = "|".join(map(re.escape, record["name"].split(", ")))
    return np.mean(
        [bool(re.search(rf"\b({terms})\b", texts[model.ids_[d]], re.I)) for d in members]
    )


def names_of_halves(first_half):
    """The first community's record, where 40 documents have these texts and 40 are on bees."""
    rng = np.random.default_rng(0)
    others = (" and ".join(["bees", *rng.choice(WORDS[:8], 4)]) for _ in range(40))
    texts = [f"{text} {' and '.join(rng.choice(FILLER, 6))}." for text in (*first_half, *others)]
    corpus = read_corpus([{"text": text} for text in texts], language="en")
    model = LinkTopicModel(2, n_blocks=1, n_sweeps=2, ranker=False, random_state=0).fit(corpus)
    fitted, labels = contents(model), np.arange(80, dtype=np.int32) // 40
    found = replace(
        fitted.fit.communities,
        levels=labels[:, None],
        placed=np.ones(80, bool),
        stability=np.ones(2),
    )
    halves = replace(fitted.fit, communities=found)
    fitted = replace(fitted, fit=halves, names=default_names(halves, corpus, fitted.lexicon))
    return community_records(fitted, n_topics=0)[0]


def test_a_person_whom_few_members_mention_names_nothing():
    texts = ["Ada Lovelace, and Ada Lovelace and Ada Lovelace and"] * 5 + ["A loom and"] * 35
    record = names_of_halves(texts)
    assert (record["name"], record["coverage"]) == ("loom", 35 / 40)


def test_terms_are_added_until_most_members_have_one():
    texts = ["A steam engine and a steam engine and"] * 16 + ["A loom and"] * 9
    record = names_of_halves(texts + [f"A {word} and" for word in WORDS[20:35]])
    assert (record["name"], record["coverage"]) == ("steam engine, loom", 25 / 40)


@pytest.mark.parametrize(("looms", "name"), [(16, "Mixed: loom"), (10, "Mixed")])
def test_a_group_that_no_terms_describe_is_called_mixed(looms, name):
    texts = ["A loom and"] * looms + [f"A {WORDS[20 + n // 2]} and" for n in range(40 - looms)]
    record = names_of_halves(texts)
    assert (record["name"], record["mixed"]) == (name, True)


def test_boilerplate_names_nothing():
    stub = "This entry is a stub, number {}. Please help to expand the entry.\n"
    texts = [stub.format(n) + ("A loom and" if n < 24 else "") for n in range(40)]
    assert names_of_halves(texts)["name"] == "loom"


def test_linked_stubs_are_placed_but_their_template_names_no_community_or_topic():
    stubs = [
        {"id": word, "text": f"A stub entry on {word} and engine.", "links": [WORDS[n // 2]]}
        for n, word in enumerate(WORDS[:80])
    ]
    model = fit([*records(), *stubs], n_blocks=5)
    record = model.communities()[model.block_model_.labels_[-1]]
    assert (record["name"], record["size"]) == ("Mixed", 80)
    assert model.topics()[model.doc_topics_[-1].argmax()]["name"] == "(boilerplate)"


def test_a_community_with_no_placed_member_has_no_size_coverage_region_or_trend():
    fitted = contents(subject_model())
    found = replace(fitted.fit.communities, placed=fitted.fit.labels != 1)
    fitted = replace(fitted, fit=replace(fitted.fit, communities=found))
    record = community_records(fitted)[1]
    assert (record["size"], record["coverage"], record["documents"]) == (0, None, [])
    assert [one["community"] for one in trend_records(fitted)["communities"]] == [0, 2, 3]
    assert {one.number for one in lay_out(fitted).regions if one.level == 1} == {-2, 0, 2, 3}
    assert report_of(fitted, "Gaps", 0, None, None, 1).html.count("<title>Gaps") == 1


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
@pytest.mark.parametrize("n_sweeps", [None, 3], ids=["patched", "sampled"])
def test_names_describe_most_members_at_every_level_and_after_updates(n_sweeps):
    rows, step = list(records()), 112 if n_sweeps else 8
    model = fit(rows, n_sweeps=10).rename(communities={3: "Mine"})
    for first in range(0, 112, step):
        changed = rows[first : first + step]
        for row in changed:
            row["title"] = "Untitled"
            row["text"] = row["text"].replace("type hints", "stubs").replace("FePt films", "grains")
        model.update(read_corpus(changed, max_share=1.0, min_documents=1), n_sweeps=n_sweeps)
    texts = {row["id"]: f"{row['title']}. {row['text']}" for row in rows}
    assert model.communities()[3]["name"] == "Mine" and model.communities()[3]["coverage"] is None
    for level in range(model.community_levels_.shape[1]):
        for record in model.communities(level=level):
            if record["name"] != "Mine":
                assert counted_coverage(model, record, texts) + 1e-9 >= record["coverage"] >= 0.5


def test_a_document_without_words_has_no_community_or_main_topic_in_the_table():
    model = subject_model()
    frame = to_frame(model, "documents")
    assert frame.placed.tolist() == [True] * 160 + [False]
    for column in ("community", "community_name", "main_topic", "main_topic_name"):
        assert frame[column].isna().tolist() == [False] * 160 + [True]
    (background,) = (one["topic"] for one in model.topics() if one["background"])
    assert background in model.doc_topics_.argmax(axis=1)
    assert background not in set(frame.main_topic.dropna())


def test_the_map_and_the_tables_mark_an_unstable_community():
    fitted = contents(subject_model())
    found = replace(fitted.fit.communities, stability=np.array([1, 0.3, 1, 1]))
    fitted = replace(fitted, fit=replace(fitted.fit, communities=found))
    layout = lay_out(fitted)
    marked = [one.number for one in layout.regions if one.level == 1 and "(unstable)" in one.name]
    assert marked == [1] and layout.names[layout.groups[-1]] == "Unplaced"
    header, rows = LinkTables(fitted).documents()
    flags = [row[header.index("unstable")] for row in rows]
    assert flags == ((found.labels == 1) & found.placed).tolist()
