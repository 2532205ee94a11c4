"""Saving and opening a word model. Kernels trust whatever passes the checks here."""

from os import PathLike

import numpy as np

from linktopics.base import fields
from linktopics.base.arrays import FloatArray
from linktopics.base.container import Tree, checked_contents, read_model, write_container
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.corpus.table import numbers
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.training_data import Lexicon
from linktopics.model.word_model import SIZE_NAMES, FittedWords, Validation, WordOptions
from linktopics.words import lpmrf
from linktopics.words.admixture import Admixture
from linktopics.words.annealing import Estimate
from linktopics.words.count_distribution import CountDistribution
from linktopics.words.count_normaliser import CountNormaliser, LocalCurve
from linktopics.words.distribution import Distribution, PairEvidence
from linktopics.words.field import Field, to_rows
from linktopics.words.lpmrf import MAX_LENGTH
from linktopics.words.mixture import FiniteMixture
from linktopics.words.polya import WEIGHT_RANGE, DirichletMultinomial
from linktopics.words.polya_admixture import PolyaAdmixture
from linktopics.words.presence_distribution import PresenceDistribution
from linktopics.words.presence_normaliser import PresenceNormaliser
from linktopics.words.pseudolikelihood import MAX_ENTRY
from linktopics.words.selection import Hyperparameters
from linktopics.words.unusualness import SurpriseBaseline, UnusualnessScale

_MAX_CHAINS = 1024  # well above what a fit chooses, and small enough to allocate
_MIN_THETA = -400  # below it, a word's odds could round to 0


def save_words(model: FittedWords, path: str | PathLike[str]) -> None:
    """Write a model, atomically."""
    write_container(path, model.options.kind, _to_tree(model))


def open_words(path: str | PathLike[str]) -> FittedWords:
    """Read a model of either kind."""
    kind, tree = read_model(path)
    if kind not in SIZE_NAMES:
        raise file_error(path, "this is not a word model. Make one with `linktopics words fit`.")
    with checked_contents(path):
        return words_from_tree(kind, tree)


def _to_tree(model: FittedWords) -> Tree:
    lexicon, (seen, unseen, fingerprints) = model.lexicon, model.scale
    return {
        "parameters": model.options.parameters(),
        "distributions": [
            _distribution_to_tree(distribution) for distribution in model.mixture.distributions
        ],
        "settings": [one._asdict() for one in model.settings],
        "collapsed_shares": model.collapsed_shares,
        "components": model.totals,
        "weights": model.mixture.weights,
        "n_iter": model.rounds,
        "mean_lengths": model.mean_lengths,
        "median_length": model.median_length,
        "vocabulary": lexicon.words if lexicon.named else None,
        "tokeniser": lexicon.tokeniser and lexicon.tokeniser.to_tree(),
        "validation": model.validation and model.validation._asdict(),
        "holds_private": model.holds_private,
        "yardsticks": {
            "seen": seen._asdict(),
            "unseen": unseen._asdict(),
            "fingerprints": fingerprints,
        },
    }


def words_from_tree(kind: str, tree: Tree) -> FittedWords:
    """The model in a file's contents. Raises ValueError where they are inconsistent."""
    try:
        options = WordOptions.checked(kind, tree["parameters"])
        distributions = [_distribution_from_tree(one) for one in tree["distributions"]]
    except LinkTopicsError as error:  # The remedy for a file is not the one for an argument.
        raise ValueError(str(error)) from error
    size, (n_words,) = len(distributions), {len(one.theta) for one in distributions}
    settings = [_settings(one) for one in tree["settings"]]
    fields.require(len(settings) == size, "each component has settings")
    weights = fields.array(tree["weights"], np.float64, (size,), fields.SMALL, 1e6)
    fields.require(options.has_topics or np.isclose(weights.sum(), 1), "the weights add up to 1")
    totals = fields.array(tree["components"], np.int64, (size, n_words), 0, 2**53)
    fields.require(totals.any(), "there were tokens")
    (has_repeats,) = {distribution.urn is not None for distribution in distributions}
    admixture = PolyaAdmixture if has_repeats else Admixture
    return FittedWords(
        options._replace(size=size),
        (admixture if options.has_topics else FiniteMixture)(distributions, weights),
        _lexicon(tree, n_words),
        settings,
        fields.array(tree["collapsed_shares"], np.float64, (size,), 0, 1.001),
        totals,
        fields.array(tree["mean_lengths"], np.float64, (size,), 0, MAX_LENGTH),
        fields.whole(tree["median_length"], 1, MAX_LENGTH),
        fields.whole(tree["n_iter"], 1),
        _scale(tree["yardsticks"], n_words),
        fields.optional(_validation, tree["validation"]),
        fields.flag(tree["holds_private"]),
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
    def usual(part: Tree) -> SurpriseBaseline:
        knots = fields.array(part["log_lengths"], np.float64, (None,), 0, np.log(2 * MAX_LENGTH))
        fields.require(len(knots), "some lengths are usual")
        return SurpriseBaseline(
            fields.optional(fields.array, part["theta"], np.float64, (n_words,), -1e6, 0),
            knots,
            fields.array(part["centres"], np.float64, knots.shape),
            fields.array(part["spreads"], np.float64, knots.shape, fields.SMALL),
        )

    fingerprints = fields.array(tree["fingerprints"], np.int64, (None,), -np.inf, np.inf)
    return UnusualnessScale(usual(tree["seen"]), usual(tree["unseen"]), fingerprints)


def _distribution_to_tree(distribution: Distribution) -> Tree:
    """One component as plain arrays. The key "law" names its family."""
    if isinstance(distribution, PresenceDistribution):
        return {"law": "presence", **_presence_to_tree(distribution)}
    if isinstance(distribution, CountDistribution):
        return {"law": "counts", **_counts_to_tree(distribution)}
    return {"law": "urn", "urn": distribution.urn}


def _distribution_from_tree(tree: Tree) -> Distribution:
    if tree["law"] == "urn":
        return DirichletMultinomial(_urn(tree, None))
    return {"presence": _presence_from_tree, "counts": _counts_from_tree}[tree["law"]](tree)


def _urn(tree: Tree, n_words: int | None) -> FloatArray:
    return fields.array(tree["urn"], np.float64, (n_words,), *WEIGHT_RANGE)


def _field(tree: Tree) -> Field:
    theta = lpmrf.as_theta(tree["theta"])
    fields.require(abs(np.logaddexp.reduce(theta)) < 1e-6, "θ is normalised")
    return Field(theta, to_rows(lpmrf.as_phi(tree["phi"], len(theta))))


def _presence_to_tree(distribution: PresenceDistribution) -> Tree:
    return {
        "theta": distribution.theta,
        "phi": distribution.phi,
        "length_scale": distribution.length_scale,
        "n_chains": distribution.normaliser.n_chains,
        "seed": distribution.normaliser.seed,
        "estimates": distribution.normaliser.estimates,
        "variety": distribution.size_coefficients,
        "urn": distribution.urn,
        "evidence": distribution.evidence and distribution.evidence._asdict(),
    }


def _presence_from_tree(tree: Tree) -> Distribution:
    field, scale = _field(tree), lpmrf.positive("length_scale", tree["length_scale"])
    fields.array(field.theta, np.float64, (None,), _MIN_THETA)
    fields.array(field.phi.values, np.float64, (None,), -MAX_ENTRY, MAX_ENTRY)
    n_chains = fields.whole(tree["n_chains"], 1, _MAX_CHAINS)
    normaliser = PresenceNormaliser(field, scale, n_chains, fields.whole(tree["seed"]))
    normaliser.estimates = fields.array(tree["estimates"], np.float64, (None, 2))
    fields.require(not normaliser.estimates[0].any(), "the empty set has the weight 1")
    shape = (len(field.phi.values) // 2,)
    evidence = PairEvidence(
        fields.array(tree["evidence"]["together"], np.int64, shape, 0),
        fields.array(tree["evidence"]["expected"], np.float64, shape, fields.SMALL),
        fields.array(tree["evidence"]["chance"], np.float64, shape, 0),
        fields.array(tree["evidence"]["evidence"], np.float64, shape, 0),
    )
    size_coefficients = fields.array(tree["variety"], np.float64, (5,))
    return PresenceDistribution(
        normaliser, size_coefficients, _urn(tree, len(field.theta)), evidence
    )


def _counts_to_tree(distribution: CountDistribution) -> Tree:
    normaliser = distribution.normaliser
    lengths = sorted(normaliser.estimates)
    return {
        "theta": distribution.theta,
        "phi": distribution.phi,
        "length_scale": distribution.length_scale,
        "hints": normaliser.start_documents,
        "seed": normaliser.seed,
        "lengths": np.array(lengths, np.int64),
        "estimates": np.reshape([normaliser.estimates[length] for length in lengths], (-1, 2)),
        "local": normaliser.local and normaliser.local._asdict(),
    }


def _counts_from_tree(tree: Tree) -> Distribution:
    field = _field(tree)
    normaliser = CountNormaliser(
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
    return CountDistribution(normaliser)
