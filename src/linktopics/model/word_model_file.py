"""A word model's file. Kernels trust what passes the checks here."""

from os import PathLike

import numpy as np

from linktopics.base.arrays import FloatArray
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.table import numbers
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.model.word_model import SIZE_NAMES, FittedWords, Validation, WordOptions
from linktopics.storage import fields
from linktopics.storage.container import Tree, checked_contents, read_model, write_container
from linktopics.words import lpmrf
from linktopics.words.admixture import Admixture, WordMixture
from linktopics.words.annealing import Estimate
from linktopics.words.count_distribution import CountLaw, Law
from linktopics.words.field import Field, PairEvidence, to_rows
from linktopics.words.lpmrf import LONGEST
from linktopics.words.mixture import UnusualnessScale, UsualLikelihood
from linktopics.words.normaliser import LocalCurve, Normaliser
from linktopics.words.polya import WEIGHT_RANGE, UrnLaw
from linktopics.words.polya_admixture import UrnAdmixture
from linktopics.words.presence_distribution import PresenceLaw
from linktopics.words.presence_normaliser import Ladder
from linktopics.words.pseudolikelihood import LARGEST_ENTRY
from linktopics.words.selection import Hyperparameters

# One component's law as plain arrays, and back.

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
    theta = lpmrf.as_theta(tree["theta"])
    fields.require(abs(np.logaddexp.reduce(theta)) < 1e-6, "θ is normalised")
    return Field(theta, to_rows(lpmrf.as_phi(tree["phi"], len(theta))))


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
    field, scale = _field(tree), lpmrf.positive("length_scale", tree["length_scale"])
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
        lpmrf.positive("length_scale", tree["length_scale"]),
        None if tree["hints"] is None else lpmrf.as_counts(tree["hints"], len(field.theta)),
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


# A word model's file. Kernels trust what passes the checks here.


def save_words(model: FittedWords, path: str | PathLike[str]) -> None:
    write_container(path, model.options.kind, _to_tree(model))


def open_words(path: str | PathLike[str]) -> FittedWords:
    kind, tree = read_model(path)
    if kind not in SIZE_NAMES:
        raise file_error(path, "this is not a word model. Make one with `linktopics words fit`.")
    with checked_contents(path):
        return words_from_tree(kind, tree)


def _to_tree(model: FittedWords) -> Tree:
    lexicon, (seen, unseen, fingerprints) = model.lexicon, model.scale
    return {
        "parameters": model.options.parameters(),
        "distributions": [law_to_tree(law) for law in model.blend.laws],
        "settings": [one._asdict() for one in model.settings],
        "collapsed_shares": model.collapsed_shares,
        "components": model.totals,
        "weights": model.blend.weights,
        "n_iter": model.rounds,
        "mean_lengths": model.mean_lengths,
        "median_length": model.median_length,
        "vocabulary": lexicon.words if lexicon.named else None,
        "tokeniser": lexicon.tokeniser and lexicon.tokeniser.to_tree(),
        "validation": model.validation and model.validation._asdict(),
        "yardsticks": {
            "seen": seen._asdict(),
            "unseen": unseen._asdict(),
            "fingerprints": fingerprints,
        },
    }


def words_from_tree(kind: str, tree: Tree) -> FittedWords:
    try:
        options = WordOptions.checked(kind, tree["parameters"])
        laws = [law_from_tree(one) for one in tree["distributions"]]
    except LinkTopicsError as error:  # The remedy for a file is not the one for an argument.
        raise ValueError(str(error)) from error
    size, (n_words,) = len(laws), {len(law.theta) for law in laws}
    settings = [_settings(one) for one in tree["settings"]]
    fields.require(len(settings) == size, "each component has settings")
    weights = fields.array(tree["weights"], np.float64, (size,), fields.SMALL, 1e6)
    fields.require(options.has_topics or np.isclose(weights.sum(), 1), "the weights add up to 1")
    totals = fields.array(tree["components"], np.int64, (size, n_words), 0, 2**53)
    fields.require(totals.any(), "there were tokens")
    (has_repeats,) = {law.urn is not None for law in laws}
    admixture = UrnAdmixture if has_repeats else Admixture
    return FittedWords(
        options._replace(size=size),
        (admixture if options.has_topics else WordMixture)(laws, weights),
        _lexicon(tree, n_words),
        settings,
        fields.array(tree["collapsed_shares"], np.float64, (size,), 0, 1.001),
        totals,
        fields.array(tree["mean_lengths"], np.float64, (size,), 0, LONGEST),
        fields.whole(tree["median_length"], 1, LONGEST),
        fields.whole(tree["n_iter"], 1),
        _scale(tree["yardsticks"], n_words),
        fields.optional(_validation, tree["validation"]),
    )


def _validation(tree: Tree) -> Validation:
    figures = (fields.number(tree[name], 0, np.inf) for name in Validation._fields[1:])
    return Validation(fields.whole(tree["documents"], 1), *figures)


def _settings(tree: Tree) -> Hyperparameters:
    values = Hyperparameters(**fields.record(tree, Hyperparameters._fields))
    return Hyperparameters(*(fields.optional(fields.number, one, 0) for one in values))


def _lexicon(tree: Tree, n_words: int) -> Lexicon:
    if tree["vocabulary"] is None:
        return Lexicon(numbers(n_words), None, named=False)
    tokeniser = fields.optional(Tokeniser.from_tree, tree["tokeniser"])
    return Lexicon(fields.texts(tree["vocabulary"], n_words), tokeniser)


def _scale(tree: Tree, n_words: int) -> UnusualnessScale:
    def usual(part: Tree) -> UsualLikelihood:
        knots = fields.array(part["log_lengths"], np.float64, (None,), 0, np.log(2 * LONGEST))
        fields.require(len(knots), "some lengths are usual")
        return UsualLikelihood(
            fields.optional(fields.array, part["theta"], np.float64, (n_words,), -1e6, 0),
            knots,
            fields.array(part["centres"], np.float64, knots.shape),
            fields.array(part["spreads"], np.float64, knots.shape, fields.SMALL),
        )

    fingerprints = fields.array(tree["fingerprints"], np.int64, (None,), -np.inf, np.inf)
    return UnusualnessScale(usual(tree["seen"]), usual(tree["unseen"]), fingerprints)
