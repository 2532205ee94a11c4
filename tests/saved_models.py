"""A model's inner parts by way of its saved file, for tests that are oracles of those parts."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from linktopics import load
from linktopics.model.fitted import FittedModel


def contents(model):
    """What the model's file holds, as the command line opens it. Changing it changes no model."""
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.ltm"))
        return FittedModel.open(path)


def with_contents(model, **parts):
    """The estimator that `load` gives for the model's file, with these parts replaced."""
    with TemporaryDirectory() as folder:
        replace(contents(model), **parts).save(path := Path(folder, "model.ltm"))
        return load(path)
