"""Bringing the tree of an earlier format version up to date, one version at a time.

A step states what the older file meant, in that version's own terms. It never calls the code that
reads the tree, which goes on changing.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

Tree: TypeAlias = dict[str, Any]


def _from_version_1(kind: str, tree: Tree) -> None:
    if tree.get("tokeniser"):
        tree["tokeniser"].update(signed_letters=False, common_words=[])
    if kind in ("LinkTopicModel", "Checkpoint"):
        fit = tree["fit"] if kind == "LinkTopicModel" else tree
        fit["settings"]["blocks_read_text"], fit["communities"] = False, None
        own_priors = dict.fromkeys(("alpha_prime", "nu", "c", "a", "b", "gamma"))
        fit["settings"] |= own_priors
        if kind == "Checkpoint":
            tree["state"]["lambdas"] = np.zeros(0)
        else:
            tree["parameters"] |= own_priors
    if kind == "LinkTopicModel":
        columns = {name: tree.pop(name) for name in ("ids", "titles", "urls")}
        tree["documents"] = {**columns, "metadata": []}
        no_words = sparse.csr_array((len(columns["ids"]), 0), dtype=np.int32)
        tree["references"] = tree["origin"] = None
        tree["spare"] = {"counts": no_words, "words": []}
        # The file does not say which names a user chose, so each is treated with that care.
        names = tree["names"]
        names |= {"given": sorted({*names["topics"], *names["communities"]}), "subjects": []}
        names["levels"] = [names.pop("communities")]
        no_phrases = sparse.csr_array((0, 0), dtype=np.float32)
        names["phrasebook"] = {"texts": [], "rows": np.zeros(0, np.int64), "salience": no_phrases}
        if ranker := tree["ranker"]:
            ranker.update(projection=ranker.pop("space"), version=1, mentions=None)
            if ranker["network"]:
                ranker["network"]["hidden_scores"] = None
        for protocol in tree["evaluation"]["protocols"] if tree["evaluation"] else ():
            protocol["directions"] = []
    if kind in ("LPMRFMixture", "LPMRFTopicModel"):
        tree["validation"] = None
        for distribution in tree["distributions"]:
            distribution["law"] = "counts"


def _from_version_2(kind: str, tree: Tree) -> None:
    """It remembered no note, so its first update parses and searches each one."""
    if kind == "LinkTopicModel":
        n = len(tree["documents"]["ids"])
        tree.setdefault("backlog", None)
        if tree["origin"]:
            tree["origin"].setdefault("records", [""] * n)
        if mentions := tree["ranker"] and tree["ranker"]["mentions"]:
            no_stems = sparse.csr_array((n, 2**24), dtype=np.int8)
            owed = {"checksums": np.zeros(n, np.uint32), "stems": no_stems}
            mentions.setdefault("searched", owed)


def _from_version_3(kind: str, tree: Tree) -> None:
    """Every tree of version 3 is one of version 4."""


_STEPS: dict[int, Callable[[str, Tree], None]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
}
VERSION = max(_STEPS) + 1


def migrated(version: int, kind: str, tree: Tree) -> Tree:
    for earlier in range(version, VERSION):
        _STEPS[earlier](kind, tree)
    return tree
