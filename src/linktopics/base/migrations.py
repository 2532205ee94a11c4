"""Bringing the tree of an earlier format version up to date, one version at a time.

A step states what the older file meant, in that version's own terms. It never calls the code that
reads the tree, which goes on changing.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable
from urllib.parse import unquote

import numpy as np
from scipy import sparse

from linktopics.base.fields import Tree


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


def _from_version_3(kind: str, tree: Tree) -> None:
    """It recorded few of its sources, and held rare words and parsed notes in the clear."""
    if tokeniser := tree.get("tokeniser"):  # It was stored as the caller gave it.
        tokeniser["pretokenised"] = bool(tokeniser["pretokenised"])
        tokeniser |= {"languages": [], "forms": []}  # No language had rules of its own.
    if kind in ("LinkTopicModel", "Checkpoint"):
        # A tuned fit without communities now means the same: it keeps the blocks that it has.
        fit = tree["fit"] if kind == "LinkTopicModel" else tree
        fit["settings"].pop("blocks_read_text")
        if found := fit["communities"]:
            # Nothing put a document in its community if it had no link, and its words fitted none.
            unplaced = found["by_text"] & found["strays"]
            found |= {"placed": ~unplaced | unplaced.all(), "embedding_weight": 1.0}
            found["restarts"] = np.full((len(found["strays"]), 1), -1, np.int32)
    if kind in ("LPMRFMixture", "LPMRFTopicModel"):
        parameters, tree["holds_private"] = tree["parameters"], False
        if parameters["method"] == "auto":  # Any given setting used to select the capped fit.
            given = any(parameters[name] for name in ("penalty", "length_factor", "cap"))
            parameters["method"] = "capped" if given else "polya"
    if kind != "LinkTopicModel":
        return
    if tree["references"]:
        tree["references"]["editions"] = None
    origin, tokeniser, ids = tree["origin"], tree["tokeniser"], tree["documents"]["ids"]
    docs = [origin["root"]] if origin and origin["whole"] else []
    tree["sources"] = {
        "readings": [{"docs": docs, "links": [], "options": _options_of_version_3(tree)}],
        "without_file": np.array([not d for d in origin["digests"]] if docs else [True] * len(ids)),
        "removed": np.zeros(0, np.uint64),
        "links": {**dict.fromkeys(("listed", "added", "removed")), "untraced": _untraced(tree)},
        "keeps_columns": not tokeniser or tokeniser["min_documents"] == 0,
    }
    if origin:
        origin["records"] = origin["languages"] = [""] * len(ids)
        del origin["whole"], origin["exclude"]
    _hide_rare_words(tree)
    tree["fit"]["census"] = None
    tree["embedded"] = _embeddings_of_version_3(tree["ranker"])
    if mentions := tree["ranker"] and tree["ranker"]["mentions"]:
        # Words are stemmed differently now, so the next update searches each text again.
        no_stems = sparse.csr_array((len(ids), 2**24), dtype=np.int8)
        mentions["searched"] = {"checksums": np.zeros(len(ids), np.uint32), "stems": no_stems}
    words, communities = tree.pop("vocabulary"), tree["fit"]["communities"]
    tree["lexicon"] = {"words": words, "tokeniser": tree.pop("tokeniser"), "named": bool(tokeniser)}
    tree["names"]["level"] = communities["level"] if communities else 0
    tree["documents"]["frame_index"] = tree["parameters"]["seed_words"] = None


def _embeddings_of_version_3(ranker: Tree | None) -> Tree | None:
    """The ranker held them. The one encoder was not quantised, and read only a text's opening."""
    if not (embedded := ranker and ranker.pop("embedded")):
        return None
    encoder = {
        "place": "Xenova/all-MiniLM-L6-v2",
        "revision": "751bff37182d3f1213fa05d7196b954e230abad9",
        "file": "model.onnx",
        "digest": embedded["digest"],
    }
    is_own = embedded["digest"] is None
    return {
        "vectors": embedded["vectors"],
        "encoder": None if is_own else encoder,
        "passages": None,
    }


def _options_of_version_3(tree: Tree) -> Tree:
    """Those that the folder's record names, and those that the tokeniser shows were given."""
    origin, tokeniser, counts = tree["origin"], tree["tokeniser"], tree["fit"]["counts"]
    names = ("format", "dialect", "encoding", "exclude")
    options = {name: origin[name] for name in names if origin and origin[name]}
    if not tokeniser or tokeniser["min_documents"] == 0:
        return options
    listed = sorted(set(tokeniser["stop_words"]) - set(tokeniser["common_words"]))
    options |= {"former_stop_words": listed} if listed else {"languages": ["none"]}
    options |= {name: tokeniser[name] for name in ("pretokenised", "min_documents", "max_words")}
    if options["max_words"] == 100_000:
        del options["max_words"]
    n, widest = counts.shape[0], np.bincount(counts.indices).max()
    if n >= 20 and widest > n / 2 and not tokeniser["common_words"]:
        options["max_share"] = 1.0
    return options


def _untraced(tree: Tree) -> sparse.csr_array:
    """The links that may be from an edge list: 2 if the note's record lacks them, 1 with none."""
    links, origin = tree["fit"]["links"].tocoo(), tree["origin"]
    doubt = np.ones(links.nnz, np.int32)
    if links.nnz and (references := tree["references"]):
        cites = references["cites"].tocoo()
        cited = zip(cites.row.tolist(), references["documents"][cites.col].tolist(), strict=True)
        pairs = zip(links.row.tolist(), links.col.tolist(), strict=True)
        doubt[list(map(set(cited).__contains__, pairs))] = 0
    if origin and any(origin["records"]):
        # After a seal: the digest, fields, title, heading, aliases, anchors, address and links.
        records = [json.loads(record[24:]) if record else None for record in origin["records"]]
        ids, titles = tree["documents"]["ids"], tree["documents"]["titles"]
        names = [
            set(map(_name, [f"{id_}.md", title, *([*own[4], *own[5]] if own else ())])) - {""}
            for id_, title, own in zip(ids, titles, records, strict=True)
        ]
        starts = tree["fit"]["links"].indptr
        for row, record in enumerate(records):
            if record:
                written = {_name(link[0]) for link in record[7]}
                entries = np.arange(starts[row], starts[row + 1])
                meant = [written & names[links.col[entry]] for entry in entries]
                uses = Counter(name for own in meant for name in own)  # Two notes may share a name.
                doubt[entries] = [0 if any(uses[name] == 1 for name in own) else 2 for own in meant]
    untraced = sparse.csr_array((doubt, (links.row, links.col)), links.shape)
    untraced.eliminate_zeros()
    return untraced


def _name(target: str) -> str:
    """The letters and digits of a link's last part, without an anchor or an extension."""
    path = re.sub(r"(/(_?index|README))?\.(mdx?|org|rst|html?)$", "", target.partition("#")[0])
    return re.sub(r"[\W_]+", "", unquote(path).rstrip("/").rpartition("/")[2].casefold())


def _hide_rare_words(tree: Tree) -> None:
    """They become digests, and phrases that would give one away are dropped."""
    words, names, documents = tree["spare"]["words"], tree["names"], tree["documents"]
    hashed = (hashlib.sha256(word.encode("utf-8", "surrogatepass")).digest()[:8] for word in words)
    digests = np.frombuffer(b"".join(hashed), ">u8").astype(np.uint64)
    order = np.argsort(digests)
    counts = sparse.csr_array(tree["spare"]["counts"][:, order]).sorted_indices()
    tree["spare"] = {"counts": counts, "digests": digests[order]}

    def words_in(text: str) -> set[str]:
        return set(re.findall(r"[^\W_]+(?:_+[^\W_]+)*", text.lower()))

    book, rare = names["phrasebook"], set(words)
    tags = (own for name, own in documents["metadata"] if name in ("tags", "keywords"))
    shown = [[documents["titles"][row] for row in book["rows"]], names["topics"], *names["levels"]]
    shown += [own[row] or [] for own in tags for row in book["rows"]]
    rare -= words_in(" ".join(text for texts in shown for text in texts))
    kept = [n for n, text in enumerate(book["texts"]) if rare.isdisjoint(words_in(text))]
    book["texts"] = [book["texts"][n] for n in kept]
    book["salience"] = sparse.csr_array(book["salience"][:, kept]).sorted_indices()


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
