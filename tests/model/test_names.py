from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicModel, LinkTopicsError, load, read_corpus
from linktopics.corpus.training_data import Lexicon
from linktopics.naming import phrasebook
from linktopics.naming.key_phrases import (
    NameCandidate,
    NameCandidates,
    TakenNames,
    label,
    repeats,
    slots_of,
    wordings,
)
from linktopics.naming.profiles import sample
from tests.named_subjects import FILLER, SUBJECTS, fit, records, subject_model, subject_of
from tests.saved_models import contents
from tests.small_models import KINDS, small_model

PHRASES = [subject.split("; ")[0] for subject in SUBJECTS]


def leads(model):
    ordered = sorted(model.communities(), key=subject_of)
    return [record["name"].split(", ")[0] for record in ordered]


def assert_no_name_is_shared(model):
    owners, levels = {}, model.community_levels_
    for level, labels in enumerate(levels.T):
        for record in model.communities(level=level, n_documents=0):
            members = np.flatnonzero(labels == record["community"]).tolist()
            assert owners.setdefault(record["name"].lower(), members) == members


def test_communities_and_topics_are_named_by_their_phrases_as_the_text_writes_them():
    model = subject_model()
    assert leads(model) == PHRASES
    assert {slot for one in model.topics() for slot in one["name"].split(", ")} >= set(PHRASES)


def test_a_sample_of_the_documents_gives_the_same_names(monkeypatch):
    monkeypatch.setattr(phrasebook, "_MOST_DOCUMENTS", 40)
    model = fit(records(), n_sweeps=5)
    assert leads(model) == PHRASES
    model.update(read_corpus(list(records(160, 40))), n_sweeps=1)
    rows = contents(model).names.phrasebook.rows
    assert len(set(rows)) == 40 and rows.max() >= 160


def test_a_sample_has_every_group_and_prefers_the_rows_that_are_not_last():
    groups = np.repeat([0, 1, 2], [9_000, 990, 10])
    rows = sample(groups, 140, last=np.arange(10_000) % 2 == 1)
    assert np.bincount(groups[rows]) == pytest.approx([103, 34, 3], abs=1)
    assert not (rows % 2).any()


def test_counts_are_named_from_their_titles_and_failing_that_from_their_words():
    corpus = replace(read_corpus(list(records())), texts=None, metadata={})
    model = LinkTopicModel(4, n_blocks=4, n_sweeps=5, ranker=False, random_state=0)
    assert [lead.lower() for lead in leads(model.fit(corpus))] == [p.lower() for p in PHRASES]
    for record in model.fit(replace(corpus, titles=corpus.ids)).communities():
        slots, subject = record["name"].split(", "), SUBJECTS[subject_of(record)].lower()
        assert len(slots) == 3 and all(slot in subject for slot in slots)
        assert not {"ada", "lovelace"} <= set(slots)


def test_a_subject_that_an_update_brings_is_named_by_its_phrase_after_saving(tmp_path):
    rows = [{**row, "links": []} for row in records()]
    fit([row for d, row in enumerate(rows) if d % 4 < 2], n_blocks=None).save(tmp_path / "m.ltm")
    model = load(tmp_path / "m.ltm").update(read_corpus(rows), n_sweeps=5)
    assert set(leads(model)) >= set(PHRASES)
    assert_no_name_is_shared(model)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "lda"])
def test_no_two_communities_share_a_name(kind):
    assert_no_name_is_shared(small_model(kind))


def test_groups_with_the_same_words_still_get_different_names():
    taken, words = TakenNames(["Wasps, BEES"]), [NameCandidate("bees"), NameCandidate("wasps")]
    assert [taken.add(wordings(words), number) for number in (3, 4)] == [
        "bees, wasps (3)",
        "bees, wasps (4)",
    ]
    assert taken.add(wordings([*words, NameCandidate("hives", 0.0)]), 5) == "bees, wasps, hives"


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("magnetic films", "magnetization", True),
        ("BPMR", "bit patterned media", True),
        ("low-density parity-check", "ldpc", True),
        ("Guido van Rossum", "Guido", True),
        ("обучение", "обучения", True),
        ("机器学习", "学习", True),
        ("constant", "constraint", False),
        ("HAMR", "hard disks", False),
    ],
)
def test_what_counts_as_saying_one_thing_twice(one, other, same):
    assert repeats(one, other) == repeats(other, one) == same


def test_a_person_who_goes_by_either_name_takes_one_slot():
    texts = ["Ada", "Lovelace", "engine", "Ada Lovelace"]
    salience = np.zeros((20, 4), np.float32)
    salience[:5, 0], salience[5:10, 1], salience[2:6, 2], salience[0, 3] = 0.4, 0.4, 0.4, 0.1
    book = phrasebook.Phrasebook(texts, np.arange(20), sparse.csr_array(salience))
    counts = sparse.csr_array(salience[:, :3])
    candidates = NameCandidates(book, Lexicon(["ada", "lovelace", "engine"], None), counts)
    groups = candidates.groups(sparse.csr_array([[1.0] * 10 + [0.0] * 10]))
    found = candidates.of_group(groups, 0, np.arange(3), unlisted=0.0)
    assert next(wordings(found)) == "Ada, engine"


def name_of_the_first_twenty(uses):
    """`uses` gives each phrase's documents, of forty, and its salience in them."""
    salience = np.zeros((40, len(uses)), np.float32)
    for column, (rows, value) in enumerate(uses.values()):
        salience[rows, column] = value
    book = phrasebook.Phrasebook(list(uses), np.arange(40), sparse.csr_array(salience))
    candidates = NameCandidates(book, Lexicon(["other"], None), sparse.csr_array((40, 1)))
    groups = candidates.groups(sparse.csr_array([[1.0] * 20 + [0.0] * 20]))
    return next(wordings(candidates.of_group(groups, 0, np.arange(1), unlisted=1.0)))


def test_a_phrase_of_a_few_members_does_not_name_them_all():
    rest = {"expression": (range(8, 18), 0.2)}
    assert name_of_the_first_twenty({"pattern matching": (range(4), 0.45), **rest}) == (
        "pattern matching, expression"
    )
    assert name_of_the_first_twenty({"pattern matching": (range(8), 0.3), **rest}) == (
        "pattern matching"
    )


@pytest.mark.parametrize(("salience", "name"), [(0.23, "menu entry"), (0.1, "menu")])
def test_a_word_gives_way_to_a_phrase_with_it_that_is_nearly_as_good(salience, name):
    uses = {"menu": (range(20), 0.44), "menu entry": (range(20), salience)}
    assert name_of_the_first_twenty(uses) == name


def test_filler_is_a_background_topic_that_leads_and_names_no_community():
    model = subject_model()
    (background,) = (topic for topic in model.topics() if topic["background"])
    assert set(background["name"].split(", ")) <= set(FILLER)
    for record in model.communities(n_topics=5):
        assert record["topics"][-1]["topic"] == background["topic"]
        assert not set(record["name"].replace(",", "").split()) & set(FILLER)


@pytest.mark.parametrize("kind", ["plain", "one topic", "one document"])
def test_topics_that_all_have_subjects_have_no_background(kind):
    assert not any(topic["background"] for topic in small_model(kind).topics())


def test_an_area_is_renamed_by_its_level_and_keeps_the_name_through_an_update():
    model = subject_model()
    communities = model.communities()
    model.rename(communities={1: "Mine"}, level=0)
    assert model.communities() == communities
    model.update(remove="10.1/7", n_sweeps=2)
    assert model.communities(level=0)[1]["name"] == "Mine"
    with pytest.raises(LinkTopicsError, match="there is no level 9"):
        model.rename(communities={0: "Mine"}, level=9)


def test_a_label_skips_a_second_form_of_a_word():
    assert label(["type", "types", "typing", "class", "classes", "query", "queries"]) == (
        "type, class, query"
    )


def test_a_topic_without_words_still_has_a_name():
    names = [topic["name"] for topic in small_model("one document").topics()]
    assert len(names) == 5
    assert all(names)


def test_new_names_survive_saving_and_updating(tmp_path):
    small_model().rename(topics={1: " Mine "}, communities={2: "Ours"}).save(tmp_path / "m.ltm")
    model = load(tmp_path / "m.ltm").update(remove="doc5", n_sweeps=2)
    assert (model.topics()[1]["name"], model.communities()[2]["name"]) == ("Mine", "Ours")


@pytest.mark.parametrize(
    "wrong", [{4: "x"}, {-1: "x"}, {"0": "x"}, {0: " "}, {0: "x" * 201}, {0: 1}]
)
def test_one_bad_name_changes_none(wrong):
    model = small_model()
    with pytest.raises(LinkTopicsError, match="community"):
        model.rename(topics={0: "Mine"}, communities=wrong)
    assert model.topics() == small_model().topics()


def test_groups_of_one_number_at_two_levels_get_one_mark_each():
    taken = TakenNames(["bees"])
    names = [taken.add(["bees"], 6) for _ in range(2)]
    assert names == ["bees (6)", "bees (6.2)"] and slots_of(names[1]) == ["bees"]
