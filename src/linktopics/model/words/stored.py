"""A word model's file. Kernels trust what passes the checks here."""

from os import PathLike

import numpy as np

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.table import numbers
from linktopics.corpus.text.tokeniser import Tokeniser
from linktopics.model.words.fitted import FittedWords, Validation
from linktopics.model.words.options import SIZE_NAMES, WordOptions
from linktopics.model.words.stored_laws import law_from_tree, law_to_tree
from linktopics.storage import fields
from linktopics.storage.container import Tree, checked_contents, read_model, write_container
from linktopics.words.distribution.checks import LONGEST
from linktopics.words.fitting.selection import Hyperparameters
from linktopics.words.mixtures.admixture import Admixture
from linktopics.words.mixtures.mixture import WordMixture
from linktopics.words.mixtures.unusual import UnusualnessScale, UsualLikelihood
from linktopics.words.mixtures.urn_admixture import UrnAdmixture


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
