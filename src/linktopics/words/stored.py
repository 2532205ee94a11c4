"""A fitted LPMRF as plain arrays, and back. Kernels trust what passes these checks."""

from typing import Any

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.base.errors import LinkTopicsError
from linktopics.storage.container import Tree
from linktopics.words.distribution import checks
from linktopics.words.distribution.field import Field, to_rows, to_square
from linktopics.words.mixtures.unusual import UnusualnessScale, UsualLikelihood
from linktopics.words.normaliser.annealing import Estimate
from linktopics.words.normaliser.local import LocalCurve
from linktopics.words.normaliser.normaliser import Normaliser


def partition_to_tree(partition: Normaliser) -> Tree:
    lengths = sorted(partition.estimates)
    return {
        "theta": partition.field.theta,
        "phi": to_square(partition.field.phi),
        "length_scale": partition.length_scale,
        "hints": partition.hints,
        "seed": partition.seed,
        "lengths": np.array(lengths, np.int64),
        "estimates": np.reshape([partition.estimates[length] for length in lengths], (-1, 2)),
        "local": partition.local and partition.local._asdict(),
    }


def partition_from_tree(tree: Tree) -> Normaliser:
    try:
        theta = checks.as_theta(tree["theta"])
        partition = Normaliser(
            Field(theta, to_rows(checks.as_phi(tree["phi"], len(theta)))),
            checks.positive("length_scale", tree["length_scale"]),
            None if tree["hints"] is None else checks.as_counts(tree["hints"], len(theta)),
            checks.whole("seed", tree["seed"], 0),
        )
        lengths = checks.as_lengths(tree["lengths"])
    except LinkTopicsError as error:  # The remedy for a file is not the one for an argument.
        raise ValueError(str(error)) from error
    if abs(np.logaddexp.reduce(theta)) > 1e-6:
        raise ValueError("θ is not normalised")
    estimates = finite(tree["estimates"], len(lengths), 2).tolist()
    partition.estimates = dict(zip(lengths.tolist(), map(Estimate._make, estimates), strict=True))
    if (local := tree["local"]) is not None:
        size = len(local["lengths"])
        partition.local = LocalCurve(
            float(finite(local["coefficient"])),
            finite(local["lengths"], size).astype(np.int64),
            finite(local["values"], size),
            finite(local["errors"], size),
        )
    return partition


def yardsticks_to_tree(yardsticks: UnusualnessScale) -> Tree:
    seen, unseen, fingerprints = yardsticks
    return {"seen": seen._asdict(), "unseen": unseen._asdict(), "fingerprints": fingerprints}


def yardsticks_from_tree(tree: Tree, n_words: int) -> UnusualnessScale:
    def one(part: Tree) -> UsualLikelihood:
        theta, *bands = (part[name] for name in UsualLikelihood._fields)
        yardstick = UsualLikelihood(
            finite(theta, n_words), *(finite(b, len(bands[0])) for b in bands)
        )
        if yardstick.spreads.min() <= 0:
            raise ValueError("a spread that is not positive")
        return yardstick

    return UnusualnessScale(
        one(tree["seen"]), one(tree["unseen"]), tree["fingerprints"].astype(np.int64)
    )


def finite(values: Any, *shape: int) -> FloatArray:
    array = np.asarray(values, np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError("an array of the wrong shape, or not finite")
    return array
