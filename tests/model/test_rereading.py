"""An update parses only the notes that have changed."""

import shutil
from dataclasses import replace

import pytest

from linktopics import LinkTopicModel, load, read_corpus
from linktopics.model.fitted import FittedModel
from linktopics.notes import page_files
from tests.planted_links import same_tree
from tests.saved_models import contents
from tests.vaults import fitted_vault, write

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")


@pytest.fixture
def parsed(monkeypatch):
    """The ids of the pages that are parsed from here on."""
    ids, parse = [], page_files._parse

    def noting(file, page, *others):
        ids.append(page.id)
        parse(file, page, *others)

    monkeypatch.setattr(page_files, "_parse", noting)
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


def test_a_sync_follows_a_moved_folder_and_reads_one_that_was_added(saved, cli, tmp_path):
    model, notes = saved
    notes.rename(moved := tmp_path / "moved")
    assert "If it has moved" in cli("update", model, "--sync").err
    assert cli("update", model, moved, "--sync").code == 0
    assert cli("update", model, write(tmp_path / "other", {"far": "moss"})).code == 0
    assert cli("update", model, "--sync", "--json").json["documents"] == len(NOTES) + 2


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
    before = contents(model).fit.counts
    model.update(read_corpus({"note 3": "fern1 fern1"})).update(sync=True)
    assert same_tree(contents(model).fit.counts, before)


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
