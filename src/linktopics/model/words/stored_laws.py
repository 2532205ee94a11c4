"""One component's law as plain arrays, and back."""

import numpy as np

from linktopics.storage import fields
from linktopics.storage.container import Tree
from linktopics.words.distribution import checks
from linktopics.words.distribution.count_law import CountLaw
from linktopics.words.distribution.field import Field, to_rows
from linktopics.words.distribution.law import Law
from linktopics.words.normaliser.annealing import Estimate
from linktopics.words.normaliser.local import LocalCurve
from linktopics.words.normaliser.normaliser import Normaliser


def law_to_tree(law: Law) -> Tree:
    assert isinstance(law, CountLaw)
    normaliser = law.normaliser
    lengths = sorted(normaliser.estimates)
    return {
        "theta": law.theta,
        "phi": law.phi,
        "length_scale": law.length_scale,
        "hints": normaliser.hints,
        "seed": normaliser.seed,
        "lengths": np.array(lengths, np.int64),
        "estimates": np.reshape([normaliser.estimates[length] for length in lengths], (-1, 2)),
        "local": normaliser.local and normaliser.local._asdict(),
    }


def law_from_tree(tree: Tree) -> Law:
    theta = checks.as_theta(tree["theta"])
    fields.require(abs(np.logaddexp.reduce(theta)) < 1e-6, "θ is normalised")
    normaliser = Normaliser(
        Field(theta, to_rows(checks.as_phi(tree["phi"], len(theta)))),
        checks.positive("length_scale", tree["length_scale"]),
        None if tree["hints"] is None else checks.as_counts(tree["hints"], len(theta)),
        fields.whole(tree["seed"]),
    )
    lengths = fields.array(tree["lengths"], np.int64, (None,), 0).tolist()
    estimates = fields.array(tree["estimates"], np.float64, (len(lengths), 2)).tolist()
    normaliser.estimates = dict(zip(lengths, map(Estimate._make, estimates), strict=True))
    if (local := tree["local"]) is not None:
        knots = fields.array(local["lengths"], np.int64, (None,), 0)
        normaliser.local = LocalCurve(
            fields.number(local["coefficient"]),
            knots,
            *(fields.array(local[name], np.float64, knots.shape) for name in ("values", "errors")),
        )
    return CountLaw(normaliser)
