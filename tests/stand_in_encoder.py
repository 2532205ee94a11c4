"""A sentence encoder for tests, which needs no model and no network."""

from pathlib import Path

import numpy as np

from linktopics.ranking import encoder


class StandIn:
    """Gives each text the direction that `meaning_of` computes, and lists what it has `read`."""

    digest = "stand-in"

    def __init__(self, meaning_of):
        self.meaning_of, self.read, self.places = meaning_of, [], []

    def install(self, monkeypatch):
        def load(place, revision, files, is_folder):
            self.places.append((place, revision, files[0]))
            return self, Path("snapshots", "commit", files[0])

        monkeypatch.delenv(encoder.FOLDER_VARIABLE, raising=False)
        monkeypatch.setattr(encoder, "_load", load)
        return self

    def encode(self, texts, n_jobs=1):
        self.read += texts
        vectors = np.array([self.meaning_of(text) for text in texts], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
