"""Search, and meaning in `related`, `draft`, the candidates and the map."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, load, read_corpus
from linktopics.describing.layout import lay_out
from linktopics.ranking import encoder, retrieval
from linktopics.ranking.encoder import key_passages, passages_of
from tests.linked_texts import GROUPS, linked_texts
from tests.saved_models import contents
from tests.stand_in_encoder import StandIn

SYNONYMS = [{"dog", "puppy"}, {"death", "dying"}, {"compiler", "build"}, {"bread", "loaf"}]
FILLER = "Nothing much happened on that day, nor on the next one, as the diary shows.\n\n"
NOTES = {
    "Walks": "---\ntags: [pets]\n---\nThe dog needs a walk.",
    "Kennel": "A dog sleeps in the kennel.",
    "Endings": "Death comes to all.",
    "Tools": "The compiler is slow to build.",
    "Baking": "Bread rises. My oven shows E4021 and fault 73519, and I write C++ meanwhile.",
    "Diary": FILLER * 80 + "At last I sliced some bread." + f"\n\n{FILLER}" * 20,
}


def synonyms(text):
    words = set(text.lower().replace(".", " ").split())
    return [*(len(words & own) for own in SYNONYMS), 0.01]


@pytest.fixture
def stand_in(monkeypatch):
    return StandIn(synonyms).install(monkeypatch)


@pytest.fixture
def notes(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for name, text in NOTES.items():
        (folder / f"{name}.md").write_text(text)
    return folder


def fit(corpus, **options):
    options = {"model": "lda", "n_sweeps": 1, "random_state": 0, "ranker": False, **options}
    return LinkTopicModel(2, **options).fit(corpus)


def found(model, query, **options):
    return [hit.id for hit in model.search(query, **options)]


def test_words_alone_rank_by_bm25_over_rare_common_and_kept_words():
    texts = [
        f"common {'kept ' * (d % 5) * (d < 9)} rare{d} {f'pad{d % 7} ' * d}" for d in range(30)
    ]
    model, query = fit(texts), ["common", "kept", "rare4"]
    assert set(query) & set(model.vocabulary_) == {"kept"}
    tokens, scores = [text.split() for text in texts], np.zeros(30)
    for word in query:
        spread = sum(word in own for own in tokens)
        idf = math.log(1 + (30 - spread + 0.5) / (spread + 0.5))
        for d, own in enumerate(tokens):
            half = 1.5 * (0.25 + 0.75 * len(own) / np.mean(list(map(len, tokens))))
            scores[d] += idf * own.count(word) / (own.count(word) + half)
    first, *hits = model.search(" ".join(query), 30)
    assert first.id == "4" and first.score > 1
    ratios = [hit.score / scores[int(hit.id)] for hit in hits]
    assert ratios == pytest.approx([ratios[0]] * 29)


def test_a_paraphrase_is_found_only_with_embeddings(notes, stand_in):
    corpus = read_corpus(notes)
    assert found(fit(corpus), "what of dying") == []
    assert found(fit(corpus), "kennels") == ["Kennel"]
    assert found(fit(corpus, embeddings=True), "what of dying")[0] == "Endings"


@pytest.mark.parametrize("term", ["E4021", "C++", "73519"])
def test_an_exact_rare_term_wins_against_words_and_meaning(notes, stand_in, term):
    model = fit(read_corpus(notes), embeddings=True)
    assert found(model, f"slow compiler build with {term}")[:2] == ["Baking", "Tools"]


def test_numbers_are_read_from_a_table_and_never_stored(tmp_path):
    (table := tmp_path / "faults.csv").write_text("id,text\na,oven fault 73519\nb,oven fault 404\n")
    model = fit(read_corpus(table))
    assert [(h.id, h.passage) for h in model.search("404", passages=True)] == [
        ("b", "oven fault 404")
    ]
    table.unlink()
    with pytest.warns(LinkTopicsWarning, match="keeps no numbers"):
        assert found(model, "404") == []


def test_the_command_shows_the_passage_deep_in_a_note_until_that_changes(notes, stand_in, cli):
    path = notes.parent / "model.ltm"
    assert "--embeddings" in cli("fit", notes, "-o", path, "--sweeps", 1).err
    assert "--embeddings" not in cli("fit", notes, "-o", path, "--sweeps", 1, "--embeddings").err
    hits = {hit["id"]: hit for hit in cli("search", path, "a loaf", "--top", 2, "--json").json}
    assert hits.keys() == {"Baking", "Diary"} and "sliced some bread" in hits["Diary"]["passage"]
    assert "The dog needs" in (out := cli("search", path, "puppy", "--where", "tags=pets").out)
    assert "Kennel" not in out
    (notes / "Endings.md").write_text("---\nprivate: true\n---\nDeath and my password.")
    assert cli("search", path, "dying", "--json").json[0]["passage"] is None


def test_an_empty_query_and_a_model_without_words_are_refused():
    with pytest.raises(LinkTopicsError, match="Say what to search for"):
        fit(["bees", "ants"]).search(" ")
    with pytest.raises(LinkTopicsError, match="no words to search"):
        fit([[1, 0], [0, 1]]).search("bees")


def test_a_callers_own_vectors_serve_search_where_the_query_has_one():
    model = fit(["bees", "ants", "worms"], embeddings=np.eye(3))
    assert found(model, "ants") == ["1"]
    assert found(model, "soil", embeddings=[0, 0, 1]) == ["2"]


@pytest.mark.parametrize(
    "text", ["One. Two!\nThree " * 500, "word " * 999, "蜂蜜" * 999, "x" * 2001]
)
def test_passages_are_short_and_hold_the_whole_text(text):
    passages = passages_of(text)
    assert max(len(passage.encode()) for passage in passages) <= 600
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_a_long_text_embeds_few_passages_with_its_opening_and_what_is_new_in_it():
    text = "".join(f"Day {day} was like the other days. " for day in range(2000))
    chosen = key_passages(f"{text[:30_000]} Otters arrived. {text[30_000:]}")
    assert len(chosen) == 6 and chosen[0].startswith("Day 0") and "Otters" in " ".join(chosen)


def test_an_update_embeds_only_new_passages_and_equals_a_fresh_fit(notes, stand_in, tmp_path):
    fit(read_corpus(notes), embeddings=True).save(path := tmp_path / "model.ltm")
    assert len(stand_in.read) == len(set(stand_in.read))
    stand_in.read.clear()
    (notes / "Kennel.md").unlink()
    (notes / "Diary.md").write_text(NOTES["Diary"] + "A puppy came.")
    (notes / "Endings.md").write_text("Death comes not to all.")  # No counted word changes.
    model = load(path).update(sync=True)
    assert [("puppy" in text, "not to" in text) for text in stand_in.read] == [(1, 0), (0, 1)]
    updated, fresh = (
        contents(m).embedded for m in (model, fit(read_corpus(notes), embeddings=True))
    )
    np.testing.assert_equal(tuple(updated.passages), tuple(fresh.passages))
    np.testing.assert_array_equal(updated.vectors, fresh.vectors)


def test_removing_a_note_needs_no_encoder_and_leaves_none_of_its_passages(notes, stand_in):
    model = fit(read_corpus(notes), embeddings=True)
    stand_in.places.clear()
    passages = contents(model.update(remove=["Endings"])).embedded.passages
    assert not stand_in.places
    assert passages.cosines(np.eye(5)[1]).max() < 0.1
    assert found(model, "a loaf")[0] in ("Baking", "Diary")


def test_a_stored_model_opens_the_encoder_that_it_was_fitted_with(notes, stand_in, cli):
    cli(
        "fit", notes, "-o", path := notes.parent / "m.ltm", "--sweeps", 1, "--encoder", "some/other"
    )
    load(path).search("puppy")
    assert stand_in.places[-1] == ("some/other", "commit", "model_quantized.onnx")
    assert "neither a folder nor" in cli("fit", notes, "-o", path, "--encoder", "./missing").err


def test_a_released_model_keeps_the_unquantised_encoder_and_reads_openings(monkeypatch, request):
    model = load(request.config.rootpath / "tests/release/format-1/embedded.ltm")
    embedded = contents(model).embedded
    stand_in = StandIn(lambda text: embedded.vectors[0]).install(monkeypatch)
    stand_in.digest = embedded.encoder.digest
    model.suggest(text=NOTES["Diary"])
    assert stand_in.places == [(encoder.REPOSITORY, encoder.REVISION, "model.onnx")]
    assert stand_in.read == [NOTES["Diary"]]


def test_related_answers_for_a_new_note_by_words_and_by_meaning(notes, stand_in, cli):
    plain, model = (fit(read_corpus(notes), embeddings=flag) for flag in (False, True))
    assert plain.related(text="a slow compiler")[0].target == "Tools"
    (one,) = model.related(text="on dying", n=1)
    assert (one.target, one.reasons) == ("Endings", ["close in meaning"])
    model.save(path := notes.parent / "model.ltm")
    lists = cli("related", path, "--new", notes / "Walks.md", "--json").json
    assert lists["Walks"][0]["id"] == "Kennel" and len(lists) == 1


def test_draft_and_a_ranker_without_links_find_a_paraphrase(notes, stand_in):
    model = fit(read_corpus(notes), embeddings=True, ranker=True)
    work = model.draft("on dying")["works"][0]
    assert work["id"] == "Endings" and "close in meaning" in work["reasons"]
    with pytest.warns(LinkTopicsWarning, match="and meaning"):
        assert model.suggest(text="on dying")[0].target == "Endings"


def test_embeddings_that_say_nothing_of_the_links_are_not_trusted():
    corpus, noise = linked_texts(), np.random.default_rng(0).standard_normal((200, 4))
    lists = (fit(corpus, embeddings=own).related(n=5) for own in (False, noise))
    plain, noisy = ({one[:2] for one in own} for own in lists)
    assert len(plain & noisy) > 0.8 * len(plain)


def test_candidates_come_from_meaning_where_the_words_point_elsewhere(monkeypatch):
    monkeypatch.setattr(retrieval, "CANDIDATES", 40)
    corpus, own = linked_texts(), np.eye(GROUPS)[np.arange(200) % GROUPS]
    corpus = replace(corpus, counts=corpus.counts[np.random.default_rng(0).permutation(200)])
    records = fit(corpus, embeddings=own, ranker=True).suggest(text="aaword", embeddings=own[3])
    assert [int(record.target[3:]) % GROUPS for record in records] == [3] * 10


def test_the_map_puts_documents_that_are_close_in_meaning_side_by_side():
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=200)
    model = fit(rng.poisson(0.5, (200, 50)), embeddings=np.eye(4)[groups])
    places = lay_out(contents(model)).places
    assert np.mean(groups[KDTree(places).query(places, 2)[1][:, 1]] == groups) > 0.6
