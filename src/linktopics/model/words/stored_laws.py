"""One component's law as plain arrays, and back."""

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.storage import fields
from linktopics.storage.container import Tree
from linktopics.words.distribution import checks
from linktopics.words.distribution.count_law import CountLaw
from linktopics.words.distribution.field import Field, to_rows
from linktopics.words.distribution.graph import PairEvidence
from linktopics.words.distribution.law import Law
from linktopics.words.fitting.pseudolikelihood import LARGEST_ENTRY
from linktopics.words.normaliser.annealing import Estimate
from linktopics.words.normaliser.local import LocalCurve
from linktopics.words.normaliser.normaliser import Normaliser
from linktopics.words.polya.ladder import Ladder
from linktopics.words.polya.presence_law import PresenceLaw
from linktopics.words.polya.urn import WEIGHT_RANGE
from linktopics.words.polya.urn_law import UrnLaw

_MOST_CHAINS = 1024
_LEAST_THETA = -400  # Below it, a word's odds could round to 0.


def law_to_tree(law: Law) -> Tree:
    if isinstance(law, PresenceLaw):
        return {"law": "presence", **_presence_to_tree(law)}
    if isinstance(law, CountLaw):
        return {"law": "counts", **_counts_to_tree(law)}
    return {"law": "urn", "urn": law.urn}


def law_from_tree(tree: Tree) -> Law:
    if tree["law"] == "urn":
        return UrnLaw(_urn(tree, None))
    return {"presence": _presence_from_tree, "counts": _counts_from_tree}[tree["law"]](tree)


def _urn(tree: Tree, n_words: int | None) -> FloatArray:
    return fields.array(tree["urn"], np.float64, (n_words,), *WEIGHT_RANGE)


def _field(tree: Tree) -> Field:
    theta = checks.as_theta(tree["theta"])
    fields.require(abs(np.logaddexp.reduce(theta)) < 1e-6, "θ is normalised")
    return Field(theta, to_rows(checks.as_phi(tree["phi"], len(theta))))


def _presence_to_tree(law: PresenceLaw) -> Tree:
    return {
        "theta": law.theta,
        "phi": law.phi,
        "length_scale": law.length_scale,
        "n_chains": law.ladder.n_chains,
        "seed": law.ladder.seed,
        "estimates": law.ladder.estimates,
        "variety": law.variety,
        "urn": law.urn,
        "evidence": law.evidence and law.evidence._asdict(),
    }


def _presence_from_tree(tree: Tree) -> Law:
    field, scale = _field(tree), checks.positive("length_scale", tree["length_scale"])
    fields.array(field.theta, np.float64, (None,), _LEAST_THETA)
    fields.array(field.phi.values, np.float64, (None,), -LARGEST_ENTRY, LARGEST_ENTRY)
    n_chains = fields.whole(tree["n_chains"], 1, _MOST_CHAINS)
    ladder = Ladder(field, scale, n_chains, fields.whole(tree["seed"]))
    ladder.estimates = fields.array(tree["estimates"], np.float64, (None, 2))
    fields.require(not ladder.estimates[0].any(), "the empty set has the weight 1")
    shape = (len(field.phi.values) // 2,)
    evidence = PairEvidence(
        fields.array(tree["evidence"]["together"], np.int64, shape, 0),
        fields.array(tree["evidence"]["expected"], np.float64, shape, fields.SMALL),
        fields.array(tree["evidence"]["chance"], np.float64, shape, 0),
        fields.array(tree["evidence"]["evidence"], np.float64, shape, 0),
    )
    variety = fields.array(tree["variety"], np.float64, (5,))
    return PresenceLaw(ladder, variety, _urn(tree, len(field.theta)), evidence)


def _counts_to_tree(law: CountLaw) -> Tree:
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


def _counts_from_tree(tree: Tree) -> Law:
    field = _field(tree)
    normaliser = Normaliser(
        field,
        checks.positive("length_scale", tree["length_scale"]),
        None if tree["hints"] is None else checks.as_counts(tree["hints"], len(field.theta)),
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
