"""What many updates, or one mistaken one, do to a model's words and names."""

import numpy as np
import pytest

from linktopics import LinkTopicModel, LinkTopicsWarning, load, read_corpus
from linktopics.corpus.tokeniser import Tokeniser
from tests.linked_texts import GROUPS, linked_texts, write_files
from tests.saved_models import contents

pytestmark = pytest.mark.usefixtures("few_starts")


def notes(first, last):
    """Words by Zipf's law, so that many are rare."""
    rng = np.random.default_rng(0)
    words = rng.integers(0, np.geomspace(30, 3000, 25).astype(int), (last, 25))
    return {f"n{n}": " ".join(f"w{word}" for word in words[n]) for n in range(first, last)}


def fit(corpus, n_topics=2, **options):
    options = {"n_sweeps": 3, "ranker": False, "random_state": 0} | options
    return LinkTopicModel(n_topics, **options).fit(corpus)


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
@pytest.mark.parametrize("start", [5, 25])
def test_a_collection_grown_note_by_note_has_the_words_and_counts_of_a_fresh_fit(start, tmp_path):
    model, fresh = fit(read_corpus(notes(0, start)), model="lda"), read_corpus(notes(0, 50))
    first_words = set(model.vocabulary_)
    for last in range(start + 1, 51):
        model.update(read_corpus(notes(last - 1, last)), n_sweeps=1)
        if last % 5 == 1:
            model.save(tmp_path / "m.ltm")
            model = load(tmp_path / "m.ltm")
    assert set(fresh.vocabulary) <= set(model.vocabulary_)
    if start == 25:
        assert set(model.vocabulary_) == set(fresh.vocabulary) | first_words
    columns = [model.vocabulary_.index(word) for word in fresh.vocabulary]
    assert (contents(model).fit.counts[:, columns] != fresh.counts).nnz == 0


def test_a_new_word_is_announced_waits_and_is_split_once(cli, tmp_path, monkeypatch):
    fit(read_corpus(notes(0, 30))).save(path := tmp_path / "m.ltm")
    texts, split = [], Tokeniser._pieces  # Every way of counting a text starts here.
    monkeypatch.setattr(
        Tokeniser, "_pieces", lambda own, text: texts.append(text) or split(own, text)
    )
    (tmp_path / "a.csv").write_text("id,text\na,w20 quokka\n")
    assert "(such as quokka)" in cli("update", path, tmp_path / "a.csv", "--sweeps", 1).err
    assert texts == ["w20 quokka"] and "quokka" not in load(path).vocabulary_
    (tmp_path / "b.csv").write_text("id,text\nb,quokka\n")
    assert "quokka" not in cli("update", path, tmp_path / "b.csv", "--sweeps", 1).err
    assert load(path).vocabulary_[-1] == "quokka"


@pytest.fixture
def named():
    """Each topic and community is named by the letter that its words start with."""
    model = fit(linked_texts(), GROUPS, n_blocks=GROUPS, n_sweeps=40)
    topics, communities = letters(model)
    return model.rename(topics=dict(enumerate(topics)), communities=dict(enumerate(communities)))


def letters(model):
    groups = (model.topics(), model.communities())
    return [[g["words"][0]["word"][0] if g["words"] else "" for g in own] for own in groups]


def misnamed(model):
    groups = zip((model.topics(), model.communities()), letters(model), strict=True)
    pairs = [
        (g["name"], letter) for own, truth in groups for g, letter in zip(own, truth, strict=True)
    ]
    return [(name, letter) for name, letter in pairs if len(name) == 1 and name != letter]


def test_a_name_never_stays_on_something_else(named):
    whole = linked_texts()
    with pytest.warns(LinkTopicsWarning, match="Dropped the names"):
        named.update(whole[np.arange(200) % GROUPS < 2], sync=True)
    assert not misnamed(named) and {"a", "b"} <= {topic["name"] for topic in named.topics()}
    assert not misnamed(named.update(whole, sync=True))


def test_names_outlast_ordinary_updates(named):
    before = contents(named).names
    real = [topic["topic"] for topic in named.topics() if topic["share"] > 0.1]
    for row in range(3):
        named.update(remove=[f"doc{20 + row}"], n_sweeps=10)
    after = contents(named).names
    assert len(real) > 4 and [after.topics[k] for k in real] == [before.topics[k] for k in real]
    assert after.communities == before.communities


@pytest.mark.parametrize(("staying", "kept"), [(3, True), (150, False)])
def test_the_previous_model_is_kept_when_most_documents_go(cli, named, tmp_path, staying, kept):
    named.save(path := tmp_path / "m.ltm")
    before = path.read_bytes()
    outcome = cli("update", path, *write_files(tmp_path, linked_texts()[:staying]), "--sync")
    assert len(load(path).ids_) == staying
    others = [file for file in tmp_path.iterdir() if file.read_bytes() == before]
    assert [file.name in outcome.err for file in others] == [True] * kept
