"""What a stored model answers, asked in the same way of the release and of today's code."""

import json
from pathlib import Path

import numpy as np

import linktopics
from linktopics import BlockModel, LinkTopicModel

FILES = Path(__file__).parent / "format-1"
NOTES = [FILES / "notes.csv", "--links", FILES / "links.csv"]
# The fit that was interrupted.
UNFINISHED = ["fit", *NOTES, "--topics", 4, "--blocks", 6, "--sweeps", 60, "--threads", 1]
TEXTS = [
    "The queen left the hive with a swarm, and the honey is in the comb.",
    "A loaf of rye for the harbour, under the moon: flour, yeast, tide and comets.",
]


def answers(model):
    found = {"class": type(model).__name__, "parameters": parameters(model)}
    if isinstance(model, BlockModel):
        return plain({**found, **_blocks(model)})
    return plain({**found, **(_links if isinstance(model, LinkTopicModel) else _words)(model)})


def parameters(model):
    return {name: value for name, value in model.get_params().items() if name != "n_jobs"}


def plain(value):
    """As JSON holds it, with six significant digits."""
    text = json.dumps(value, default=lambda array: array.tolist())
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.6g}"))


def _blocks(model):
    return {"labels": model.labels_, "omega": model.omega_}


def _links(model):
    new, table = _new_documents(model), linktopics.to_frame(model, "documents")
    found = {
        "ids": " ".join(model.ids_),
        "vocabulary": " ".join(model.vocabulary_),
        "topics": model.topics(n_words=4, n_documents=2),
        "communities": model.communities(n_words=3, n_topics=1, n_documents=1),
        "blocks": model.block_model_ and _blocks(model.block_model_),
        "doc_topics": model.doc_topics_[::16],
        "components": model.components_[:, ::16],
        "documents": json.loads(table[::40].to_json(orient="records")),
    }
    if new is not None:
        found["transform"] = model.transform(new)
    return found


def _new_documents(model):
    if model.embeddings:  # New text would need the encoder.
        return None
    return _counts(model) if model.vocabulary_[0] == "0" else TEXTS


def _counts(model):
    return np.arange(2 * model.n_features_in_).reshape(2, -1) % 7 // 5


def _words(model):
    counts = _counts(model)
    return {
        "vocabulary": model.vocabulary_,
        "weights": model.weights_,
        "settings": model.settings_,
        "components": model.components_,
        "theta": [one.theta for one in model.distributions_],
        "pairs": [one.strongest_pairs(3) for one in model.distributions_],
        "scores": model.score_samples(counts),
        "unusualness": model.unusualness(counts),
        "transform": model.transform(counts),
    }
