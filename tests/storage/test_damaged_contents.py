"""A file with sound checksums and one unsound field is refused clearly, or else works.

The fields are found by walking each file's tree, so a new one is covered without a word here.
"""

import copy
import json
import os
import random
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from linktopics import (
    BlockModel,
    LinkTopicModel,
    LinkTopicsError,
    LPMRFMixture,
    LPMRFTopicModel,
    load,
    make_report,
    to_frame,
)
from linktopics.base import container
from linktopics.base.container import read_container, write_container
from linktopics.corpus.corpus import Origin, Reading, SourceFiles
from linktopics.corpus.references import CitedWork, CitedWorks, References
from linktopics.corpus.word_counts import WordCounts
from tests.linked_texts import linked_model
from tests.planted_links import plant
from tests.saved_models import contents, with_contents
from tests.small_models import small_model

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("few_chains")]

LOST = object()
THOROUGH = "LINKTOPICS_EVERY_MUTATION" in os.environ  # It takes some minutes.
OPENED_OF_EACH_FIELD, USED_OF_EACH_FILE = 4, 8
RELEASED = Path(__file__).parents[1] / "release" / "format-1"
CORPUS = plant(24).corpus


def places(node, place=()):
    """The path to every field. A list's first item stands for the rest."""
    keys = node if isinstance(node, dict) else range(len(node[:1])) if type(node) is list else ()
    for key in keys:
        yield (*place, key)
        yield from places(node[key], (*place, key))


def mutations(value):
    yield from (LOST, None, "text", [], {"a": 1}, -1, np.zeros(3))
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (0, 1, value + 1, 0.5, float("nan"), float("inf"), 1e300, 2**70)
    elif isinstance(value, list):
        yield from (value[:-1], value + value[:1], value[:1] * len(value))
    elif isinstance(value, np.ndarray):
        yield from (value[:-1], value[..., :-1], np.concatenate([value, value]), value[None])
        yield from changed_values(value)
    elif sparse.issparse(value):
        yield from (value[:-1], value[:, :-1], sparse.csr_array(value.shape, dtype=value.dtype))
        yield value.toarray()
        for data in changed_values(value.data):
            yield raw(value, data=data)
        for part in ("indices", "indptr"):
            for indices in changed_values(getattr(value, part)):
                yield raw(value, **{part: indices})


def nonsense(value):
    """What no reader of an array may let through."""
    if isinstance(value, np.ndarray):
        yield value[None]
        yield from [np.full(value.shape, np.nan)] * bool(value.size)
    elif sparse.issparse(value) and value.nnz:
        yield value * np.nan


def changed_values(array):
    yield from (np.zeros_like(array), array[::-1], array.astype(bool), array.astype("U3"))
    yield from (array.astype(array.dtype.newbyteorder()), array + 0.5)
    whole = array.dtype.kind in "iu"
    for extreme in (-1, 30_000, 2**40) if whole else (-1, np.nan, np.inf, 1e300):
        changed = array.astype(np.int64 if whole else float)
        changed.flat[array.size // 2 :: array.size + 1] = extreme
        yield changed


def raw(matrix, **changed):
    """A sparse matrix as the file holds it, which SciPy might refuse to build."""
    parts = {part: getattr(matrix, part) for part in ("shape", "data", "indices", "indptr")}
    return {"$sparse": parts | changed}


def mutated(tree, place, value):
    tree = copy.copy(tree)
    if len(place) > 1:
        tree[place[0]] = mutated(tree[place[0]], place[1:], value)
    elif value is LOST:
        del tree[place[0]]
    else:
        tree[place[0]] = value
    return tree


def strict(answer):
    json.dumps(answer, allow_nan=False, default=lambda value: value.tolist())


def use_link_model(model):
    strict([model.topics(), model.communities(), model.transform(model.vocabulary_[:2])])
    strict([model.suggest(model.ids_[0]), model.suggest(text=" ".join(model.vocabulary_[:9]))])
    make_report(model, suggest_for=1)
    to_frame(model, "documents")
    strict(model.update(remove=model.ids_[-1:], n_sweeps=1).doc_topics_)


def use_suggestions(model):
    strict(model.suggest(model.ids_[0]))


def use_word_model(model):
    strict([model.score_samples(CORPUS.texts[:2]), model.transform(CORPUS.texts[:2])])
    model.sample(2, random_state=0)
    make_report(model)


def use_block_model(model):
    strict([model.labels_, model.omega_])


def with_every_field():
    metadata = {"price": [0.5] * 24, "tags": [["a"]] * 24}
    works = CitedWorks.of([CitedWork(author="Li, X"), CitedWork(year=1999)])
    cited = References(sparse.csr_array(np.tri(24, 2, -1, np.int32)), works, np.array([0, -1]))
    spare = WordCounts(sparse.csr_array(np.eye(24, 2, dtype=np.int32)), ["rare", "rarer"])
    corpus = replace(CORPUS, urls=[""] * 24, metadata=metadata, references=cited, spare=spare)
    corpus = replace(corpus, origin=Origin(Path(), {CORPUS.ids[0]: "0f"}))
    source = SourceFiles((Path("notes"),), options={"exclude": ["drafts/"], "max_share": 0.9})
    corpus = replace(corpus, reading=Reading(source, corpus.ids, corpus.links, None, False, False))
    model = LinkTopicModel(3, n_blocks=2, n_sweeps=2, ranker=False, random_state=0).fit(corpus)
    protocols = [{"protocol": "links", "methods": [{"method": "lsa"}]}]
    return with_contents(model, evaluation={"protocols": protocols})


FILES = {
    "link model": (with_every_field, use_link_model),
    "ranker": (linked_model, use_link_model),
    "embeddings": (lambda: load(RELEASED / "embedded.ltm"), use_suggestions),
    "block model": (lambda: BlockModel(3, n_sweeps=2, random_state=0).fit(CORPUS), use_block_model),
    "mixture": (
        lambda: LPMRFMixture(1, penalty=0.1, length_factor=2, cap=0.3, random_state=0).fit(CORPUS),
        use_word_model,
    ),
    "repeats and pairs": (
        lambda: LPMRFMixture(method="polya", penalty=0.1, length_factor=2, cap=0.3).fit(CORPUS),
        use_word_model,
    ),
    "word topics": (
        lambda: LPMRFTopicModel(2, method="multinomial", random_state=0).fit(CORPUS),
        use_word_model,
    ),
}
_QUICK = ("block model", "word topics")


@pytest.fixture(autouse=True)
def _plain_writes(monkeypatch):
    """Thousands of files need no lock and no sync."""
    monkeypatch.setattr(container, "atomic_write", lambda path: path.open("wb"))


def faults_of(path, open_, use, under=()):
    """Each mutation that ends in anything but an answer or one of our errors."""
    (kind, tree), faults, opened = read_container(path), [], []
    use(open_(path))

    def opens(place, value):
        write_container(path, kind, mutated(tree, place, value))
        try:
            opened.append((place, value, open_(path)))
        except LinkTopicsError as error:
            assert str(error).startswith(f"{path}: ")
            return False
        return True

    for place in places(reduce(getitem, under, tree), under):
        stored = reduce(getitem, place, tree)
        faults += [f"{place} is not checked" for bad in nonsense(stored) if opens(place, bad)]
        for value in sample(list(mutations(stored)), OPENED_OF_EACH_FIELD, place):
            opens(place, value)
    for place, value, model in sample(opened, USED_OF_EACH_FILE, kind):
        try:
            with suppress(LinkTopicsError):
                use(model)
        except Exception as error:
            faults.append(f"{place} = {value!r:.50}: {error!r:.100}")
    return faults


def sample(items, size, seed):
    return items if THOROUGH else random.Random(str(seed)).sample(items, min(size, len(items)))


@pytest.mark.parametrize(
    "name", [n if n in _QUICK else pytest.param(n, marks=pytest.mark.slow) for n in FILES]
)
def test_no_field_of_a_model_causes_a_crash(name, tmp_path):
    make, use = FILES[name]
    make().save(path := tmp_path / "model")
    under = {"ranker": ("ranker",), "embeddings": ("embedded",)}.get(name, ())
    assert faults_of(path, load, use, under) == []


@pytest.mark.slow
def test_no_field_of_a_checkpoint_causes_a_crash(tmp_path):
    def resume(path):
        model = LinkTopicModel(2, n_blocks=2, n_sweeps=2, ranker=False, random_state=0)
        return model.fit(CORPUS, checkpoint=path, resume=True)

    def save_and_open(model):
        model.save(tmp_path / "model")
        strict(load(tmp_path / "model").doc_topics_)

    resume(path := tmp_path / "checkpoint")
    assert faults_of(path, resume, save_and_open) == []


@pytest.mark.parametrize(
    ("place", "change"),
    [
        (("fit", "settings", "n_blocks"), lambda _: 1),
        (("fit", "settings", "model"), lambda _: "lda"),
        (("fit", "counts"), lambda counts: -counts),
        (("fit", "counts"), lambda counts: 2 * counts),
        (("fit", "priors", "beta"), lambda _: float("nan")),
        (("fit", "weights", "shared"), lambda shared: shared[:2]),
        (("documents", "metadata"), lambda _: [["price", [float("nan")] * 120]]),
        (("names", "topics"), lambda names: names[:1]),
    ],
)
def test_contents_that_disagree_are_called_damaged(cli, tmp_path, place, change):
    small_model("directed").save(path := tmp_path / "m.ltm")
    kind, tree = read_container(path)
    write_container(path, kind, mutated(tree, place, change(reduce(getitem, place, tree))))
    outcome = cli("topics", path)
    assert outcome.code == 1 and "damaged" in outcome.err


def test_a_vocabulary_that_repeats_a_word_keeps_all_its_columns(tmp_path):
    small_model("directed").save(path := tmp_path / "m.ltm")
    kind, tree = read_container(path)
    last = tree["lexicon"]["words"][-1]
    write_container(path, kind, mutated(tree, ("lexicon", "words", 0), last))
    assert load(path).transform(last) == pytest.approx(small_model("directed").transform(last))
    assert contents(load(path)).lexicon.count(last).shape == (1, 40)
