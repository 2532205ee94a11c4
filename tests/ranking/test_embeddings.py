import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from linktopics import LinkTopicsError, evaluate, load
from linktopics.evaluation.link_ranking import evaluate_links
from linktopics.ranking import encoder
from tests.linked_texts import GROUPS, estimator, linked_model, linked_texts
from tests.saved_models import contents
from tests.stand_in_encoder import StandIn


@pytest.fixture
def dotted(monkeypatch):
    """The collection with its words shuffled, so that only the encoder can tell the groups."""
    StandIn(lambda text: np.eye(GROUPS)[text.count("~")]).install(monkeypatch)
    corpus = linked_texts()
    order = np.random.default_rng(0).permutation(len(corpus))
    texts = [corpus.texts[old][:400] + "~" * (row % GROUPS) for row, old in enumerate(order)]
    return replace(corpus, counts=corpus.counts[order], texts=texts)


def test_embeddings_rank_and_explain_what_words_cannot_and_survive_saving(dotted, tmp_path):
    estimator(embeddings=True).fit(dotted).save(tmp_path / "model.ltm")
    records = load(tmp_path / "model.ltm").suggest(text="aaword~~~", n=3)
    assert all(int(record.target[3:]) % GROUPS == 3 for record in records)
    assert all("close in meaning" in record.reasons for record in records)


def test_an_update_embeds_the_new_documents(dotted):
    model = estimator(embeddings=True).fit(dotted[np.arange(190)])
    model.update(dotted[np.arange(190, 200)], remove=["doc20"])
    groups = contents(model).embedded.vectors.argmax(axis=1)
    assert groups.tolist() == [int(id_[3:]) % GROUPS for id_ in model.ids_]


def test_embeddings_are_a_baseline_of_evaluate(dotted):
    result = evaluate_links(dotted, estimator(embeddings=True), folds=2)
    plr = {method["method"]: method["plr"]["mean"] for method in result["methods"]}
    assert plr["embeddings"] < plr["tfidf"] / 3


def test_counts_and_another_encoder_are_refused(dotted, monkeypatch):
    with pytest.raises(LinkTopicsError, match="need the documents' text"):
        estimator(embeddings=True).fit(dotted.counts, links=dotted.links)
    model = estimator(embeddings=True).fit(dotted)
    with pytest.raises(LinkTopicsError, match="must come as text"):
        model.link_scores(dotted.counts[:1])
    monkeypatch.setattr(StandIn, "digest", "other")
    with pytest.raises(LinkTopicsError, match="another sentence encoder"):
        model.suggest(text="aaword")


OWN = 7e30 * np.eye(GROUPS)[np.arange(200) % GROUPS]  # Their scale does not matter.


def test_a_callers_own_vectors_rank_and_are_asked_for_with_new_documents(dotted, tmp_path):
    paths = tmp_path / "argument.ltm", tmp_path / "parameter.ltm"
    turned = pd.DataFrame(OWN, index=dotted.ids)[::-1]
    estimator(n_sweeps=2).fit(dotted, embeddings=turned).save(paths[0])
    estimator(n_sweeps=2, embeddings=OWN).fit(dotted).save(paths[1])
    assert paths[0].read_bytes() == paths[1].read_bytes()
    model = load(paths[0])
    records = model.suggest(text="aaword", embeddings=OWN[3], n=3)
    assert all(int(record.target[3:]) % GROUPS == 3 for record in records)
    assert model.link_scores("aaword", embeddings=OWN[3])[0, :200].max() == records[0].score
    for wrong in (None, np.ones(3)):
        with pytest.raises(LinkTopicsError, match="your own embeddings, of 8 numbers"):
            model.suggest(text="aaword", embeddings=wrong)
    with pytest.raises(LinkTopicsError, match="not fitted with your own"):
        linked_model().suggest(text="aaword", embeddings=OWN[3])


def test_an_update_takes_the_vectors_of_new_and_of_unchanged_documents(dotted):
    model = estimator(n_sweeps=2).fit(dotted[:190], embeddings=OWN[:190])
    with pytest.raises(LinkTopicsError, match="embeddings= in Python"):
        model.update(dotted[190:])
    model.update(dotted[189:], embeddings=OWN[:11], remove=["doc20"], n_sweeps=1)
    groups = contents(model).embedded.vectors.argmax(axis=1)
    assert groups.tolist() == [row % GROUPS for row in (*range(20), *range(21, 189), *range(11))]


def test_evaluate_cuts_a_models_own_vectors_by_fold(dotted):
    model = estimator(n_sweeps=2).fit(dotted, embeddings=OWN)
    (result,) = evaluate(model=model, n_folds=2, store=True)["protocols"]
    plr = {method["method"]: method["plr"]["mean"] for method in result["methods"]}
    assert max(plr["embeddings"], plr["ranker"]) < plr["tfidf"] / 3


def test_a_folder_without_a_readable_model_is_named(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setenv(encoder.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(LinkTopicsError, match=r"has no model_quantized\.onnx or model\.onnx"):
        encoder.choose_encoder(None)
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("cut short")
    with pytest.raises(LinkTopicsError, match="cannot be read"):
        encoder.choose_encoder(None)


def test_the_real_encoder_finds_a_paraphrase():
    hub = pytest.importorskip("huggingface_hub")
    where = {"repo_id": encoder.REPOSITORY, "revision": encoder.REVISION}
    files = ("onnx/model_quantized.onnx", "tokenizer.json")
    cached = (hub.try_to_load_from_cache(filename=name, **where) for name in files)
    if not os.environ.get(encoder.FOLDER_VARIABLE) and not all(cached):
        pytest.skip("all-MiniLM-L6-v2 has not been downloaded")
    real = encoder.open_encoder(encoder.choose_encoder(None))
    texts = ["A puppy plays outside.", "The young dog runs in the garden.", "Tax law", "", "\ud800"]
    vectors = real.encode(texts, 2)
    np.testing.assert_array_equal(real.encode(texts, 1), vectors)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-2)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
