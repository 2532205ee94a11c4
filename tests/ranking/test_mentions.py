"""Mentions of titles, aliases and labels as evidence for a link."""

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicModel, LinkTopicsWarning, load, read_corpus
from linktopics.ranking import ranker_training
from linktopics.ranking.queries import Queries
from linktopics.ranking.scorer import compute_features
from linktopics.ranking.search_index import Index, SideInformation
from linktopics.ranking.signals.mention_signals import MENTIONS
from linktopics.suggestions.recommender import Recommender
from tests.saved_models import contents
from tests.vaults import NAMES, fitted_vault, mentioning_vault, write

GARDEN = {
    "Bee hotel": "---\naliases: [insect house]\n---\nDrill holes in logs.",
    "Clover": "A legume that feeds soil.",
    "April": "Built [[Bee hotel|the nesting box]] and sowed [[Clover]].",
    "May": "Checked the nesting box. Sowed more clover by the clover patch.",
    "June": "Two insect houses are full. Mowed [[Clover|the white clover]].",
}


@pytest.fixture
def garden(tmp_path):
    return fitted_vault(write(tmp_path / "garden", GARDEN))


def seen(model, hidden=()):
    """Each feature by (source, target), as training would have it with these links hidden."""
    fitted = contents(model)
    links, n = fitted.fit.links.toarray(), len(fitted.ids)
    for source, target in hidden:
        links[fitted.rows[source], fitted.rows[target]] = 0
    side_info = SideInformation(mentions=fitted.ranker.mentions)
    index = Index(fitted.fit.counts, sparse.csr_array(links), False, None, side_info)
    columns = compute_features(
        [MENTIONS], Queries(index, None, np.arange(n)), np.tile(np.arange(n), (n, 1))
    )
    return {
        name.removeprefix("mentions."): {
            (fitted.ids[s], fitted.ids[t]): round(float(np.expm1(values[s, t]) / 10), 3)
            for s, t in zip(*values.nonzero(), strict=True)
            if s != t
        }
        for name, values in columns.items()
    }


def test_features_equal_their_values_by_hand(garden):
    found = seen(garden)
    house, box, clover = ("June", "Bee hotel"), ("May", "Bee hotel"), ("May", "Clover")
    assert found["name_of_target"] == {house: 1, clover: 1}
    assert found["long_of_target"] == {house: 1, box: 1}
    # "Clover" is in three pages, its own among them, and "the nesting box" in two. One is added.
    assert found["labelled_of_target"] == found["linked_of_target"] == {box: 0.333, clover: 0.25}
    assert found["likely_of_target"] == {house: 0.25, box: 0.333, clover: round(1.25 / 4, 3)}
    assert found["repeated_of_target"][clover] == round(np.log(3) * 1.25 / 4, 3)
    assert found["rare_of_target"][house] == round(np.log(6 / 2) / np.log(6), 3)
    assert found["likely_of_query"] == {
        (t, s): v for (s, t), v in found["likely_of_target"].items()
    }


@pytest.mark.parametrize(
    ("source", "target", "link", "words"),
    [
        ("April", "Bee hotel", "[[Bee hotel|the nesting box]]", "the nesting box"),
        ("April", "Clover", "[[Clover]]", "Clover"),
        ("June", "Clover", "[[Clover|the white clover]]", "the white clover"),
    ],
)
def test_a_hidden_link_looks_just_like_its_plain_words(
    garden, tmp_path, source, target, link, words
):
    unlinked = {**GARDEN, source: GARDEN[source].replace(link, words)}
    expected = seen(fitted_vault(write(tmp_path / "unlinked", unlinked)))
    assert seen(garden, [(source, target)]) == expected
    assert ((source, target) in expected["likely_of_target"]) == (target == "Clover")


def test_a_round_counts_the_words_of_the_bare_wikilinks_that_it_hides(tmp_path, monkeypatch):
    checked, batch_examples = [], ranker_training._batch_examples

    def checking(queries, truth, order, rng):
        if queries.new is None or queries.new.side_info.mentions:  # Not the shortened texts.
            counts = sparse.vstack([docs.counts for docs in queries.sets]).toarray()
            for source, target in zip(*truth.out.nonzero(), strict=True):
                name = corpus.titles[order[target]].split()
                checked.append(all(counts[source, corpus.vocabulary.index(word)] for word in name))
        return batch_examples(queries, truth, order, rng)

    monkeypatch.setattr(ranker_training, "_batch_examples", checking)
    corpus = read_corpus(write(tmp_path, mentioning_vault()))
    LinkTopicModel(2, model="lda", n_sweeps=1, random_state=0, n_jobs=1).fit(corpus)
    assert len(checked) > 100 and all(checked)


def test_the_ranker_finds_mentions_that_the_words_alone_cannot_tell(tmp_path):
    fitted_vault(write(tmp_path / "vault", mentioning_vault())).save(tmp_path / "model.ltm")
    model = load(tmp_path / "model.ltm")
    expected = {(NAMES[n], NAMES[n + 40], f"mentions “{NAMES[n + 40]}”") for n in range(8)}
    assert {(s.source, s.target, s.reasons[0]) for s in model.suggest(n=8)} == expected
    assert model.suggest(text=f"About the {NAMES[17]}.", n=1)[0].target == NAMES[17]
    asked_at_the_other_end = model.suggest(NAMES[40], 1)[0]
    assert f"“{NAMES[0]}” mentions “{NAMES[40]}”" in asked_at_the_other_end.reasons


def test_mentions_count_where_there_are_too_few_links_to_train_on(garden):
    with pytest.warns(LinkTopicsWarning, match="and mentions rank"):
        found = {(s.source, s.target): s for s in garden.suggest()}
    assert found["June", "Bee hotel"].reasons == ["mentions “insect house”"]
    assert found["June", "Bee hotel"].strength is None
    assert garden.score_pairs([("June", "Bee hotel")], scorer="text") == 0


@pytest.mark.parametrize(("directed", "direction"), [(False, None), (True, "out"), (True, "in")])
def test_the_best_mentions_are_the_unlinked_names_and_read_from_the_text(
    tmp_path, directed, direction
):
    fitted = contents(fitted_vault(write(tmp_path, mentioning_vault()), directed=directed))
    recommender = Recommender(fitted, direction=direction)
    found = recommender.best_mentions(100)
    assert {one[:2] for one in found} == {(NAMES[n], NAMES[n + 40]) for n in range(8)}
    assert [one[:2] for one in recommender.best_mentions(3)] == [one[:2] for one in found[:3]]
    recommender.offered = ~np.isin(fitted.ids, [NAMES[0], NAMES[41]])
    assert {one.source for one in recommender.best_mentions(100)} == set(NAMES[2:8])


def test_a_text_of_unknown_words_is_still_sent_to_the_note_that_it_names(garden):
    assert "clovers" not in garden.vocabulary_
    with pytest.warns(LinkTopicsWarning, match="and mentions rank"):
        assert [one.target for one in garden.suggest(text="clovers")] == ["Clover"]


@pytest.mark.parametrize("whole", [False, True])
def test_an_update_gives_the_mentions_of_a_new_fit(garden, tmp_path, whole):
    changes = {"May": "Only clover.", "July": "Moved the nesting box to [[Clover|the lawn]]."}
    folder = write(tmp_path / "garden", changes)
    (folder / "June.md").unlink()
    files = folder if whole else [folder / f"{name}.md" for name in changes]
    garden.update(read_corpus(files, known_ids=garden.ids_), remove="June", n_sweeps=1)
    assert seen(garden) == seen(fitted_vault(folder))
    assert ("July", "Bee hotel") in seen(garden)["labelled_of_target"]


def test_a_part_of_a_corpus_knows_only_the_labels_of_its_own_links(tmp_path):
    corpus = read_corpus(write(tmp_path, GARDEN))
    part = corpus[[id_ != "April" for id_ in corpus.ids]]
    assert [label.words for label in part.link_labels] == ["the white clover"]
    found = seen(LinkTopicModel(2, n_sweeps=1).fit(part))["likely_of_target"]
    assert found.keys() == {("June", "Bee hotel"), ("May", "Clover")}
