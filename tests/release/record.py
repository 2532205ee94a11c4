"""Write the folder 0.1.0: models, their answers and the public surface, all from that release.

It imports the release's own modules, so run it from the top of this checkout as

    git worktree add ../released 824b38f
    PYTHONPATH=../released/src python -m tests.release.record

Run it again only to ask the release something more, never to make a failing test pass.
"""

import json
import tempfile
import zlib
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

import linktopics
from linktopics import BlockModel, LinkTopicModel, LPMRFMixture, LPMRFTopicModel, read_corpus
from linktopics.storage import container
from tests.release import surface
from tests.release.answers import (
    FILES,
    N_SUGGESTIONS,
    UNFINISHED,
    answers,
    parameters,
    plain,
    suggestions,
)
from tests.release.collection import write_collection


def link_models(corpus):
    def fit(data=corpus, links=None, **options):
        options = {"n_blocks": 6, "n_sweeps": 60, "ranker": False, "random_state": 0, **options}
        return LinkTopicModel(4, **options).fit(data, links=links)

    with patch("linktopics.ranking.training.encoder", _word_hasher):
        embedded = fit(ranker=True, embeddings=True)
    ranked = {"ranked": fit(ranker=True), "directed": fit(ranker=True, directed=True)}
    assert all(model._fitted.ranker.network for model in (embedded, *ranked.values()))
    return ranked | {
        "embedded": embedded,
        "text-fallback": fit(read_corpus(FILES / "notes.csv"), ranker=True),
        "lda": fit(model="lda"),
        "lch": fit(model="lch"),
        "published": fit(form="published"),
        "bare-counts": fit(corpus.counts, corpus.links),
        "named": fit().rename(topics={1: "Über loaves"}, communities={0: "The first circle"}),
    }


def _word_hasher():
    """Stands in for the sentence encoder, which only a fit and new text need."""

    def encode(texts, n_jobs):
        slots = ([zlib.crc32(word.encode()) % 16 for word in text.split()] for text in texts)
        vectors = np.array([np.bincount(own, minlength=16) for own in slots], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return SimpleNamespace(encode=encode, digest="made up")


def other_models(corpus):
    few = read_corpus(FILES / "notes.csv", max_words=24)
    fixed = {"penalty": 0.002, "length_factor": 2.0, "cap": 2.0}
    return {
        "blocks": BlockModel(6, random_state=0).fit(corpus.links),
        "blocks-directed": BlockModel(6, directed=True, random_state=0).fit(corpus.links),
        "mixture": LPMRFMixture().fit(few),
        "mixture-published": LPMRFMixture(2, method="published").fit(few),
        "mixture-multinomial": LPMRFMixture(2, method="multinomial").fit(few.counts),
        "word-topics": LPMRFTopicModel(2, **fixed).fit(few),
        "word-topics-published": LPMRFTopicModel(2, method="published").fit(few),
    }


def interrupted_fit(scratch):
    """Keep the checkpoint of sweep 40, and return what the fit ends with."""
    from linktopics.fitting.checkpoints import Checkpoint

    save, output = Checkpoint.save, scratch / "unfinished.ltm"

    def keep(checkpoint, state):
        save(checkpoint, state)
        if state.sweeps == 40:
            (FILES / checkpoint.path.name).write_bytes(checkpoint.path.read_bytes())

    with patch.object(Checkpoint, "save", keep):
        surface.run(*UNFINISHED, "-o", output, "--checkpoint-every", 0)
    model = linktopics.load(output)
    labels, shares = model.block_model_.labels_, model.doc_topics_.round(2)
    return plain({"parameters": parameters(model), "labels": labels, "doc_topics": shares})


def record(scratch):
    write_collection(FILES)
    corpus = read_corpus(FILES / "notes.csv", links=FILES / "links.csv")
    models = link_models(corpus) | other_models(corpus)
    for name, model in models.items():
        model.save(FILES / f"{name}.ltm")
    evaluation = surface.run("evaluate", "--store", FILES / "named.ltm", "--n-folds", 2)
    loaded = {name: linktopics.load(FILES / f"{name}.ltm") for name in models}
    suggesting = {name: model for name, model in loaded.items() if hasattr(model, "suggest")}
    _write(
        "answers.json",
        models={name: answers(model) for name, model in loaded.items()},
        suggestions={name: suggestions(one, N_SUGGESTIONS) for name, one in suggesting.items()},
        evaluation=plain(evaluation),
        resumed=interrupted_fit(scratch),
    )
    parts = {
        "library": surface.library(),
        "flags": surface.flags(),
        "outputs": surface.outputs(scratch / "outputs"),
        "demo": {"demo": surface.keys(surface.run("demo", "-o", scratch))},
    }
    ordered = {
        part: {key: sorted(facts[key]) for key in sorted(facts)} for part, facts in parts.items()
    }
    _write("surface.json", **ordered)


def _write(name, **parts):
    """One line for each entry of each part."""

    def lines(part):
        return ",\n".join(f"  {json.dumps(key)}: {json.dumps(part[key])}" for key in part)

    text = ",\n".join(f' "{key}": {{\n{lines(part)}\n }}' for key, part in parts.items())
    (FILES / name).write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    assert container.VERSION == 1, "this is not the release"
    FILES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
