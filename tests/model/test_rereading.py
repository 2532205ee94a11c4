"""An update that parses only the changed notes gives what one that parses them all does."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linktopics import LinkTopicModel, load, read_corpus
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.phrases import mentions_in
from linktopics.model.update.changes import Changes, apply_changes
from linktopics.model.update.mentions import updated_mentions
from linktopics.model.update.rereading import earlier_reading
from linktopics.reading import sources
from linktopics.reading.options import Context, Options
from linktopics.reading.pages import files
from linktopics.storage import container
from tests.planted_links import same_tree
from tests.vaults import fitted_vault, write

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

START = {
    "bees.md": "---\ntags: [insects]\n---\nBees visit white clover. [[Earth]] [[soil|rich soil]]",
    "a/clover.md": "# White clover\nComposting feeds it. [[hive]] [out](https://x.org/hive/)",
    "a/soil.md": "+++\ndate = 2020-01-02\n+++\nThe bee hotel stands on soil. [up](/bees/) [[Bees]]",
    "b/pond.org": "#+title: Pond\nFrogs by the white clover [[file:../bees.md][busy bees]]",
    "wall.rst": "Wall\n====\n\nStones near the pond.\n\n.. include:: part.inc",
    "café.md": "Crème brûlée à côté du café, déjà très élégant. [[hive|old hive]]".encode("cp1252"),
}
NAMES = [*START, "hive.md", "b/soil.md", "a/hive.md", "bees.org", "compost.md", "bee hotel.txt"]
OPENINGS = [
    "",
    "---\naliases: [Earth, white clover]\n---\n",
    "---\ntitle: Bee hotel\ndescription: Drilled logs\nslug: bees\n---\n",
    "---\nurl: https://x.org/hive\n---\n",
    "---\ndraft: true\n---\n",
]
PARTS = ["clover", "Rich soils", "yak emu", "[[soil]]", "[[hive|busy bee]]", "[[pond|the bee]]"]
OTHERS = {
    "hugo.toml": ["", 'baseURL = "https://x.org/"'],
    "mkdocs.yml": [
        "docs_dir: .",
        "docs_dir: .\nsite_url: https://x.org\nexclude_docs: a/clover.md",
    ],
    ".obsidian/app.json": ["{}"],
    "linktopics.toml": ['exclude = ["b/"]', 'encoding = "cp1251"', 'dialect = "logseq"'],
    "part.inc": ["Moss and `bees <bees.md>`_"],
}


def put(root, name, content):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def remove(root, name):
    (root / name).unlink(missing_ok=True)


def rename(root, name, new):
    if name != "bees.md" and (root / name).exists():
        os.renames(root / name, root / new)


def swap_unseen(root, name):
    """Neither the size nor the time gives it away."""
    if (path := root / name).exists():
        status = path.stat()
        path.write_bytes(path.read_bytes().replace(b"soil", b"pond").replace(b"hive", b"wall"))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


names = st.sampled_from(NAMES)
texts = st.builds(
    lambda opening, parts: opening + ", ".join(["Moss", *parts]),
    st.sampled_from(OPENINGS),
    st.lists(st.sampled_from(PARTS), max_size=3),
)
edits = st.one_of(
    st.tuples(st.just(put), names, texts),
    st.sampled_from([(put, name, text) for name, own in OTHERS.items() for text in own]),
    st.tuples(st.just(remove), st.sampled_from([*NAMES[1:], *OTHERS])),
    st.tuples(st.just(rename), names, names),
    st.tuples(st.just(swap_unseen), names),
)
options = st.sampled_from([{}, {}, {}, {"dialect": "github-wiki"}, {"encoding": "latin-1"}])


def read_for(fitted, root, earlier, **options):
    own = {"vocabulary": fitted.vocabulary, "tokeniser": fitted.tokeniser, "earlier": earlier}
    corpus = sources.read(root, None, context := Context(Options(**own, **options)))
    context.findings.left_out.pop("unseen_words", None)  # An update does not tell these.
    said = [*context.findings.remarks(), *context.findings.concerns()]
    return apply_changes(fitted, Changes(corpus, sync=True)), said


def adopted(fitted, changed):
    """Only the collection and its mentions move on, since no reading looks at the topics."""
    parts = {name: getattr(changed, name) for name in ("documents", "lexicon", "spare", "origin")}
    fit = replace(fitted.fit, counts=changed.counts, links=changed.links)
    after = replace(fitted, fit=fit, **parts)
    after.ranker = replace(fitted.ranker, mentions=updated_mentions(fitted, after, changed.given))
    return after


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    root = tmp_path_factory.mktemp("notes")
    for name, content in START.items():
        put(root, name, content)
    return root, fitted_vault(root)._fitted


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.lists(edits, min_size=1, max_size=3), options), min_size=2, max_size=4)
)
def test_any_sequence_of_edits_is_read_as_if_every_note_were_parsed(start, steps):
    original, fitted = start
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(original, Path(scratch, "moved"))
        for changes, how in steps:
            for change, *arguments in changes:
                change(root, *arguments)
            quick, said = read_for(fitted, root, earlier_reading(fitted), **how)
            whole, expected = read_for(fitted, root, None, **how)
            assert said == expected
            assert quick.documents.to_tree() == whole.documents.to_tree()
            assert (quick.lexicon.words, quick.texts) == (whole.lexicon.words, whole.texts)
            assert quick.origin == whole.origin and quick.spare.words == whole.spare.words
            for name in ("counts", "links", "old_rows"):
                assert same_tree(getattr(quick, name), getattr(whole, name))
            assert same_tree(quick.spare.counts, whole.spare.counts)
            fitted = adopted(fitted, quick)
            afresh = mentions_in(whole.given, fitted)
            assert same_tree(fitted.ranker.mentions.to_tree(), afresh.to_tree())


@pytest.fixture
def parsed(monkeypatch):
    """The ids of the pages that are parsed from here on."""
    ids, parse = [], files._parse

    def noting(file, page, *others):
        ids.append(page.id)
        parse(file, page, *others)

    monkeypatch.setattr(files, "_parse", noting)
    return ids


NOTES = {f"note {n}": f"moss fern{n % 7} stone{n % 5} [[note {n // 2}]]" for n in range(60)}


@pytest.fixture(scope="module")
def first_saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    notes = {**NOTES, "diary": "Dug a frog pond. [A secret](https://x.org/private)"}
    fitted_vault(write(folder / "notes", notes)).save(folder / "model.ltm")
    return folder


@pytest.fixture
def saved(first_saved, tmp_path):
    shutil.copytree(first_saved, tmp_path, dirs_exist_ok=True)
    return tmp_path / "model.ltm", tmp_path / "notes"


def test_only_changed_notes_and_those_that_may_mention_a_new_name_are_parsed(saved, parsed, cli):
    model, notes = saved
    write(notes, {"note 3": "moss fern2", "Frog pond": "Spawn in March."})
    assert not cli("update", model, "--sync", "--json").json["resampled"]
    assert sorted(parsed) == ["Frog pond", "diary", "note 3"]
    parsed.clear()
    write(notes, {"note 4": "moss fern2 [[note 9]]"})
    assert cli("update", model, notes / "note 4.md").code == 0 and parsed == ["note 4"]
    assert load(model).update(sync=True).ids_[-1] == "Frog pond" and parsed == ["note 4"]


def test_the_file_is_the_same_whether_or_not_the_notes_were_remembered(saved, cli, tmp_path):
    model, notes = saved
    fitted = FittedModel.open(model)
    forgetful = replace(fitted, origin=replace(fitted.origin, records={}))
    forgetful.save(other := tmp_path / "other.ltm")
    write(notes, {"note 3": "moss frog yak [[pond]]", "pond": "Spawn in March, yak."})
    assert cli("update", model, "--sync").err == cli("update", other, "--sync").err
    assert model.read_bytes() == other.read_bytes()


def test_a_file_of_format_version_2_is_updated_to_the_same_bytes(saved, cli, tmp_path, monkeypatch):
    model, notes = saved
    kind, tree = container.read_container(model)
    del tree["backlog"], tree["origin"]["records"], tree["ranker"]["mentions"]["searched"]
    with monkeypatch.context() as patched:
        patched.setattr(container, "VERSION", 2)
        container.write_container(old := tmp_path / "old.ltm", kind, tree)
    assert cli("suggest", old).out == cli("suggest", model).out != ""
    write(notes, {"Frog pond": "Spawn in March."})
    assert cli("update", model, "--sync").code == cli("update", old, "--sync").code == 0
    assert model.read_bytes() == old.read_bytes()


def test_a_search_that_one_notes_update_could_not_make_is_made_by_the_next_sync(saved, cli):
    model, notes = saved
    write(notes, {"Frog pond": "Spawn in March."})
    cli("update", model, notes / "Frog pond.md")
    assert ("diary", "Frog pond") not in mentioned(model)
    cli("update", model, "--sync")
    assert ("diary", "Frog pond") in mentioned(model)


def test_a_note_that_has_gone_stays_without_sync_and_that_is_said(saved, cli):
    model, notes = saved
    assert "--sync" in cli("update", model).err
    (notes / "diary.md").rename(notes / "log.md")
    assert "--sync" not in cli("update", model, notes / "log.md").err
    assert "(such as diary). To remove them, add --sync" in cli("update", model, notes).err
    synced = cli("update", model, notes, "--sync", "--json")
    assert synced.json["removed"] == 1 and "--sync" not in synced.err


def test_a_sync_with_other_options_still_reads_the_models_own_folder(saved, cli, tmp_path):
    (edges := tmp_path / "edges.csv").write_text("source,target\ndiary,note 3\n")
    write(saved[1], {"pond": "moss"})
    synced = cli("update", saved[0], "--sync", "--links", edges, "--json").json
    assert (synced["added"], synced["links_added"], synced["links_removed"]) == (1, 1, 0)


def test_a_sync_of_its_own_folder_gives_only_the_warnings(saved, cli):
    model, notes = saved
    write(notes, {"note 3": "moss [[note 1]] [[note 1]] [[nowhere]]"})
    quiet, full = cli("update", model, "--sync").err, cli("update", model, notes, "--sync").err
    assert "note 3 → nowhere" in quiet and "repeats of a link" not in quiet
    assert "note 3 → nowhere" in full and "repeats of a link" in full


def test_a_sync_says_why_it_has_no_folder_to_read(saved, cli, tmp_path):
    model, notes = saved
    notes.rename(moved := tmp_path / "moved")
    assert "If it has moved" in cli("update", model, "--sync").err
    assert cli("update", model, moved, "--sync").code == 0
    assert cli("update", model, write(tmp_path / "other", {"far": "moss"})).code == 0
    assert "remembers no folder" in cli("update", model, "--sync").err


def test_a_note_with_only_a_new_alias_counts_as_changed(saved, cli):
    edits = {"note 3": f"---\naliases: [Third]\n---\n{NOTES['note 3']}", "note 4": "fern1"}
    write(saved[1], edits | {"note 5": NOTES["note 5"] + "\n"})
    assert cli("update", saved[0], "--sync", "--json").json["changed"] == 2


def test_sweeps_alone_sample_the_collection_again(saved, cli):
    assert cli("update", saved[0], "--sweeps", 1, "--json").json["resampled"]


def mentioned(model):
    fitted = FittedModel.open(model)
    pairs = (fitted.ranker.mentions.found @ fitted.ranker.mentions.names.T).nonzero()
    return {(fitted.ids[source], fitted.ids[target]) for source, target in zip(*pairs, strict=True)}


def test_a_note_that_a_table_replaced_is_read_again(saved):
    model = load(saved[0])
    before = model._fitted.fit.counts
    model.update(read_corpus({"note 3": "fern1 fern1"})).update(sync=True)
    assert same_tree(model._fitted.fit.counts, before)


def test_a_fit_on_a_given_vocabulary_remembers_no_note(saved):
    model = LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False)
    model.fit(read_corpus(saved[1]), vocabulary=["fern1", "fern2"])
    assert "stone1" in model.update(sync=True).vocabulary_


def test_a_model_holds_no_address_of_another_site(saved):
    content = saved[0].read_bytes()
    assert b"x.org" not in content and b"A secret" not in content


def test_front_matter_that_repeats_itself_by_reference_is_not_written_out(tmp_path):
    lists = "".join(f"n{n}: &n{n} [{', '.join([f'*n{n - 1}'] * 9)}]\n" for n in range(1, 12))
    notes = {"large": f"---\nn0: &n0 x\n{lists}---\nmoss", "small": "moss"}
    assert read_corpus(write(tmp_path, notes)).origin.records.keys() == {"small"}
