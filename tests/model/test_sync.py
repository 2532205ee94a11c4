"""A model remembers its sources, and a sync gives what a fresh reading of them does."""

import os
import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from linktopics import LinkTopicModel, LinkTopicsError, load, read_corpus
from linktopics.base.fields import to_tree
from linktopics.model.fitted import FittedModel
from linktopics.model.mention_search import mentions_in
from linktopics.notes import page_files, parse_cache
from tests.planted_links import same_tree
from tests.stored_collections import collection_in, collection_of, links_in, put

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

QUICK = ["--topics", 2, "--model", "lda", "--sweeps", 1, "--no-ranker", "--threads", 1]
FILLERS = {
    f"more/n{n}.md": f"The moss is on the fern{n % 4} and stone{n % 7} by word{n}. [[n{n // 2}]]"
    for n in range(15)
}
START = FILLERS | {
    "bees.md": "---\ntags: [insects]\n---\nBees visit white clover. [[Earth]] [[soil|rich soil]]",
    "a/clover.md": "# White clover\nComposting feeds it. [[hive]] [out](https://x.org/hive/)",
    "a/soil.md": "+++\ndate = 2020-01-02\n+++\nThe bee hotel stands on soil. [up](/bees/) [[Bees]]",
    "b/pond.org": "#+title: Pond\nFrogs by the white clover [[file:../bees.md][busy bees]]",
    "wall.rst": "Wall\n====\n\nStones near the pond.\n\n.. include:: part.inc",
    "café.md": "Crème brûlée à côté du café, déjà très élégant. [[hive|old hive]]",
}
NAMES = [
    *("bees.md", "a/clover.md", "a/soil.md", "b/pond.org", "wall.rst", "café.md", "more/n3.md"),
    *("more/n4.md", "hive.md", "b/soil.md", "a/hive.md", "bees.org", "compost.md", "bee hotel.txt"),
]
OPENINGS = [
    "",
    "---\naliases: [Earth, white clover]\n---\n",
    "---\ntitle: Bee hotel\ndescription: Drilled logs\nslug: bees\n---\n",
    "---\nurl: https://x.org/hive\n---\n",
    "---\ndraft: true\n---\n",
]
PARTS = [
    *("clover", "Rich soils", "yak emu", "word5 word9", "[[soil]]", "[[hive|busy bee]]"),
    *("[[pond|the bee]]", "die Biene ist nicht auf der Wiese, und du bist auch nicht da"),
]
OTHERS = {
    "hugo.toml": ["", 'baseURL = "https://x.org/"'],
    "mkdocs.yml": [
        "docs_dir: .",
        "docs_dir: .\nsite_url: https://x.org\nexclude_docs: a/clover.md",
    ],
    ".obsidian/app.json": ["{}"],
    ".ignore": ["a/"],
    "linktopics.toml": [
        *('exclude = ["b/"]', 'dialect = "logseq"', 'stop_words = ["clover", "fern1"]'),
        *("min_documents = 1", "max_share = 0.2", 'language = "none"'),
    ],
    "part.inc": ["Moss and `bees <bees.md>`_"],
    "../links.csv": ["source,target\nbees,more/n1", "source,target,weight\nmore/n2,bees,3"],
    "../stops.txt": ["yak", "soil moss"],
}


def remove(root, name):
    if not name.startswith(".."):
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
bodies = st.lists(st.sampled_from(PARTS), max_size=3).map(lambda own: ", ".join(["Moss", *own]))
texts = st.builds(str.__add__, st.sampled_from(OPENINGS), bodies)
edits = st.one_of(
    st.tuples(st.just(put), names, texts),
    st.tuples(st.just(put), st.just("bees.md"), bodies),
    st.sampled_from([(put, name, text) for name, own in OTHERS.items() for text in own]),
    st.tuples(st.just(remove), st.sampled_from([*NAMES[1:], *OTHERS])),
    st.tuples(st.just(rename), names, names),
    st.tuples(st.just(swap_unseen), names),
)
word_options = {
    "stop_words": st.just("stops.txt"),
    "language": st.sampled_from(["de", "none"]),
    "min_documents": st.sampled_from([1, 3]),
    "max_share": st.sampled_from([0.3, 1]),
    "max_words": st.just(12),
    "pretokenised": st.just(True),
    "links": st.just("links.csv"),
}
note_options = {
    "exclude": st.sampled_from(["b/", "*.rst"]),
    "include_private": st.just(True),
    "dialect": st.just("github-wiki"),
    "encoding": st.just("latin-1"),
}


def some_of(options):
    chosen = st.lists(st.sampled_from(sorted(options)), max_size=3, unique=True)
    return chosen.flatmap(lambda own: st.fixed_dictionaries({name: options[name] for name in own}))


def fit(corpus, **options):
    options = {"model": "lda", "n_sweeps": 1, "ranker": False, "random_state": 0} | options
    return LinkTopicModel(2, **options).fit(corpus)


def assert_syncs_to_a_fresh_reading(path, docs, options):
    load(path).update(sync=True).save(path)
    fresh, synced = read_corpus(docs, **options), path.read_bytes()
    assert collection_in(path) == collection_of(fresh)
    load(path).update(sync=True).save(path)
    assert path.read_bytes() == synced
    return fresh


def in_folder(folder, options):
    return {n: folder / v if n in ("links", "stop_words") else v for n, v in options.items()}


@settings(max_examples=15, phases=[Phase.generate])  # Shrinking would take minutes.
@given(
    some_of(word_options | note_options),
    st.lists(
        st.tuples(st.lists(edits, min_size=1, max_size=3), st.booleans()), min_size=2, max_size=3
    ),
)
def test_after_any_edits_of_notes_a_sync_equals_a_fresh_reading(options, steps):
    with tempfile.TemporaryDirectory() as scratch:
        root, path = Path(scratch, "notes"), Path(scratch, "model.ltm")
        for name, text in (START | {n: own[0] for n, own in OTHERS.items() if ".." in n}).items():
            put(root, name, text)
        options = in_folder(root.parent, options)
        fit(read_corpus(root, **options), ranker=True).save(path)
        for changes, partly_first in steps:
            for change, *arguments in changes:
                change(root, *arguments)
            if partly_first:
                load(path).update(read_corpus(root / "more")).save(path)
            try:
                read_corpus(root, **options)
            except LinkTopicsError:  # No link of the edge list is left.
                continue
            fresh = assert_syncs_to_a_fresh_reading(path, root, options)
            fitted = FittedModel.open(path)
            found, afresh = fitted.ranker.mentions, mentions_in(fresh, fitted)
            assert found.languages != afresh.languages or same_tree(to_tree(found), to_tree(afresh))


def table(rows):
    lines = [f'{id_},"{text}",aside{id_},{cites},{2000 + id_ % 3}' for id_, (text, cites) in rows]
    return "\n".join(["key,body,text,cites,year", *lines])


ROWS = {n: (f"The moss is by fern{n % 4} and word{n}", n // 2) for n in range(21)}
COLUMNS = {"id_column": "key", "text_column": "body", "links_column": "cites"}
rows = st.tuples(st.integers(3, 25), st.none() | st.tuples(bodies, st.integers(0, 25)))


@settings(max_examples=15, phases=[Phase.generate])
@given(
    some_of(word_options), st.lists(st.lists(rows, min_size=1, max_size=4), min_size=2, max_size=3)
)
def test_after_any_edits_of_a_table_a_sync_equals_a_fresh_reading(options, steps):
    with tempfile.TemporaryDirectory() as scratch:
        folder, now = Path(scratch), dict(ROWS)
        put(folder, "links.csv", "source,target\n0,2\n1,20")
        put(folder, "stops.txt", "fern1")
        options = in_folder(folder, options) | COLUMNS
        docs = put(folder, "docs.csv", table(now.items()))
        fit(read_corpus(docs, **options)).save(path := folder / "model.ltm")
        for changes in steps:
            now = {id_: row for id_, row in (now | dict(changes)).items() if row}
            put(folder, "docs.csv", table(now.items()))
            assert_syncs_to_a_fresh_reading(path, docs, options)


@pytest.fixture
def vault(tmp_path, cli, monkeypatch):
    """A model of `notes`, without its drafts, with one link from `extra.csv`."""
    monkeypatch.chdir(tmp_path)
    others = {"Work/plan.md": "fern1 [[n1]]", "Work/drafts/pay.md": "fern2", "Work/old.md": "fern3"}
    for name, text in (FILLERS | others).items():
        put(tmp_path / "notes", name, text)
    put(tmp_path, "extra.csv", "source,target\nWork/plan,more/n9")
    excludes = ["--exclude", "Work/drafts/"]
    assert cli("fit", "notes", "--links", "extra.csv", *excludes, *QUICK).code == 0
    return tmp_path / "model.ltm"


@pytest.mark.parametrize("arguments", [["--sync"], ["notes", "--sync"], ["notes"], ["notes/Work"]])
def test_an_update_after_no_change_writes_the_same_bytes(vault, cli, arguments):
    before = vault.read_bytes()
    assert cli("update", vault, *arguments).code == 0
    assert vault.read_bytes() == before


@pytest.mark.parametrize(
    ("docs", "sync"), [("notes", True), ("notes", False), ("notes/Work", False)]
)
def test_a_corpus_read_without_the_models_options_is_read_with_them(vault, docs, sync):
    before = vault.read_bytes()
    load(vault).update(read_corpus(docs), sync=sync).save(vault)
    assert vault.read_bytes() == before


def test_an_excluded_part_is_refused_until_a_sync_includes_it(vault, cli):
    assert "--exclude" in cli("update", vault, "notes/Work/drafts").err
    assert cli("update", vault, "--sync", "--exclude", "!Work/drafts/", "--json").json["added"] == 1


def test_a_pattern_given_for_a_subfolder_holds_there_from_then_on(vault, cli):
    put(vault.parent, "notes/old.md", "fern1")
    assert cli("update", vault, "notes/Work", "--exclude", "old.md").code == 0
    assert cli("update", vault, "--sync").code == 0
    assert {"old", "Work/old"} & set(load(vault).ids_) == {"old"}


def test_a_note_that_became_private_leaves_with_any_update_that_meets_it(vault, cli):
    put(vault.parent, "notes/Work/old.md", "---\nprivate: true\n---\nfern3")
    assert cli("update", vault, "notes/Work", "--json").json["removed"] == 1


def test_a_changed_note_keeps_the_links_that_an_edge_list_gave_it(vault, cli):
    put(vault.parent, "notes/Work/plan.md", "fern1 [[n2]]")
    assert cli("update", vault, "notes/Work/plan.md").code == 0
    assert {t for s, t in links_in(vault) if s == "Work/plan"} == {"more/n2", "more/n9"}


@pytest.mark.parametrize("arguments", [["--sync"], ["notes", "--sync"], ["notes"]])
def test_changes_made_by_hand_outlast_later_updates(vault, cli, arguments):
    by_hand = {"add_links": [("more/n5", "more/n6", 2)], "remove_links": [("more/n8", "more/n4")]}
    load(vault).update(remove="more/n14", **by_hand).save(vault)
    expected = collection_in(vault)
    assert "(such as more/n14)" in cli("update", vault, *arguments).err
    assert collection_in(vault) == expected
    assert expected["links"]["more/n5", "more/n6"] == 2
    assert ("more/n8", "more/n4") not in expected["links"]


@pytest.mark.parametrize("name", ["docs.csv", "moved.csv"])
def test_a_removed_row_stays_out_of_a_sync_of_its_table(tmp_path, name):
    docs = put(tmp_path, "docs.csv", table(ROWS.items()))
    model = fit(read_corpus(docs, **COLUMNS)).update(remove="5")
    model.update(read_corpus(docs.rename(tmp_path / name)), sync=True)
    assert model.ids_ == [str(id_) for id_ in ROWS if id_ != 5]


def test_a_removed_note_comes_back_when_its_file_is_named(vault, cli):
    for arguments in (["--remove", "more/n14"], ["notes/more/n14.md"], ["--sync"]):
        assert cli("update", vault, *arguments).code == 0
    assert "more/n14" in load(vault).ids_


@pytest.mark.parametrize("how", ["tuples", "matrix"])
def test_links_given_in_python_outlast_a_sync(vault, how):
    corpus = read_corpus("notes", links=[("more/n5", "more/n6")])
    model = fit(corpus)
    if how == "matrix":
        model.fit(read_corpus("notes"), links=corpus.links)
    model.update(sync=True).save(vault)
    assert collection_in(vault) == collection_of(corpus)


def test_files_added_by_later_updates_join_the_record(vault, cli):
    put(vault.parent, "new.csv", "id,body,text\nrow,fern1 fern2,aside")
    put(vault.parent, "later.csv", "source,target\nrow,more/n1")
    assert cli("update", vault, "new.csv", "--text-column", "body").code == 0
    assert cli("update", vault, "--links", "later.csv").code == 0
    put(vault.parent, "new.csv", "id,body,text\nrow,fern3,aside")
    assert cli("update", vault, "--sync", "--json").json["changed"] == 1
    synced = collection_in(vault)
    assert synced["words"]["row"] == {"fern3": 1}
    assert {("row", "more/n1"), ("Work/plan", "more/n9")} <= synced["links"].keys()


def test_a_text_file_is_read_again_as_one_document_or_as_lines_as_it_was_added(vault, cli):
    assert cli("update", vault, put(vault.parent, "memo.txt", "fern1 moss\nfern2 moss")).code == 0
    lines = read_corpus(put(vault.parent, "lines.txt", "fern1 stone1\nfern2 stone2"), first_id=7)
    added = load(vault).update(lines)
    assert added.ids_[-3:] == ["memo.txt", "7", "8"]
    assert added.update(sync=True).ids_[-3:] == ["memo.txt", "7", "8"]


def test_a_sync_can_replace_every_word(tmp_path):
    model = fit(read_corpus(put(tmp_path, "docs.csv", "id,text\na,moss fern\nb,fern")), ranker=True)
    put(tmp_path, "docs.csv", "id,text\na,yak emu\nb,emu")
    assert model.update(sync=True).vocabulary_ == ["emu", "yak"]
    assert not {"moss", "fern"} & set(" ".join(t["name"] for t in model.topics()).split())


def test_a_later_table_is_read_by_the_remembered_columns_and_its_rows_win(tmp_path, cli):
    docs, path = put(tmp_path, "docs.csv", table(ROWS.items())), tmp_path / "model.ltm"
    fit(read_corpus(docs, **COLUMNS)).save(path)
    later = put(tmp_path, "later.csv", table([(5, ("fern0", 7)), (30, ("fern1", 5))]))
    load(path).update(read_corpus(later)).save(path)
    updated = collection_in(path)
    assert (updated["words"]["5"], updated["words"]["30"]) == ({"fern0": 1}, {"fern1": 1})
    assert {t for s, t in updated["links"] if s == "5"} == {"7"}
    assert cli("update", path, "--sync").code == 0 and collection_in(path) == updated


@pytest.mark.parametrize("name", ["notes", "extra.csv"])
def test_a_missing_source_is_named_and_nothing_is_lost(vault, cli, name):
    before, moved = vault.read_bytes(), Path(name).rename(f"moved-{name}")
    outcome = cli("update", vault, "--sync")
    assert outcome.code == 1 and f"{name}: the model was read from this" in outcome.err
    assert vault.read_bytes() == before
    docs, links = (moved if own == name else own for own in ("notes", "extra.csv"))
    assert cli("update", vault, docs, "--links", links, "--sync").code == 0
    summary = cli("update", vault, "--sync", "--json").json
    assert summary["added"] == summary["links_removed"] == summary["removed"] == 0


def test_a_sync_refuses_to_lose_documents_that_came_from_memory(vault):
    model = load(vault).update(read_corpus({"thought": "fern1"}))
    with pytest.raises(LinkTopicsError, match=r"would lose.*such as thought"):
        model.update(sync=True)
    assert "thought" not in model.update(remove="thought", sync=True).ids_


def test_a_model_moves_with_its_sources_and_holds_no_absolute_path(vault, cli, tmp_path_factory):
    moved = shutil.move(shutil.copytree(vault.parent, tmp_path_factory.mktemp("a") / "b"), "c")
    shutil.rmtree("notes"), os.remove("extra.csv")  # noqa: PTH107
    assert cli("update", Path(moved, "model.ltm"), "--sync").code == 0
    assert Path(moved, "model.ltm").read_bytes() == vault.read_bytes()
    assert os.fsencode(vault.parent.name) not in vault.read_bytes()


def test_options_of_the_vocabulary_change_only_with_a_sync_and_then_last(vault, cli):
    put(vault.parent, "stops.txt", "fern1")
    assert "add --sync" in cli("update", vault, "notes", "--stop-words", "stops.txt").err
    assert cli("update", vault, "--sync", "--stop-words", "stops.txt").code == 0
    assert "fern1" not in load(vault).update(sync=True).vocabulary_


@pytest.mark.parametrize("arguments", [["--sync"], ["notes/de"]])
def test_the_stop_words_of_a_new_language_take_effect(vault, cli, arguments):
    for n in range(4):
        put(vault.parent, f"notes/de/{n}.md", "Die Biene ist nicht da, und du bist auf der Wiese.")
    assert cli("update", vault, *arguments).code == 0
    assert {"die", "du", "der", "biene"} & set(load(vault).vocabulary_) == {"biene"}


def export(path, numbers):
    """The first record's reference has no page, which is too vague to make it a link."""

    def record(n):
        cited = [f"Smith A, {2000 + m}, J BEE RES, V{m}, P1" for m in (n - 1, n + 3)]
        cited += ["Smith A, 2006, J BEE RES, V6"] * (n == 1)
        fields = f"SO JOURNAL OF BEE RESEARCH\nPY {2000 + n}\nVL {n}\nBP 1\nUT WOS:{n}"
        listed = "\n   ".join(cited)
        return f"PT J\nAU Smith, A\nTI Wax of {n}0 cells\nCR {listed}\n{fields}\nER\n"

    return put(path.parent, path.name, "FN X\nVR 1.0\n" + "".join(map(record, numbers)))


def test_an_export_added_in_halves_has_the_links_of_the_whole(tmp_path):
    halves = [export(tmp_path / f"{first}.txt", range(first, 9, 2)) for first in (1, 2)]
    model, path = fit(read_corpus(halves[0])), tmp_path / "model.ltm"
    model.update(read_corpus(halves[1])).save(path)
    assert links_in(path) == collection_of(read_corpus(halves))["links"] != {}
    assert_syncs_to_a_fresh_reading(path, halves, {})


def test_an_export_saved_over_an_earlier_one_only_adds_its_records(tmp_path):
    model = fit(read_corpus(export(tmp_path / "savedrecs.txt", [1, 2])))
    model.update(read_corpus(export(tmp_path / "savedrecs.txt", [3, 4])))
    assert model.ids_ == ["WOS:1", "WOS:2", "WOS:3", "WOS:4"]
    with pytest.raises(LinkTopicsError, match="would lose"):
        model.update(sync=True)


def test_a_change_to_the_code_has_every_note_parsed_again(vault, monkeypatch):
    def louder(source, page, dialect):
        parse(f"{source} quokka", page, dialect)

    parse = page_files.PARSERS["markdown"]
    monkeypatch.setitem(page_files.PARSERS, "markdown", louder)
    assert "quokka" not in load(vault).update(sync=True).vocabulary_
    monkeypatch.setattr(parse_cache, "code_digest", lambda: b"other code")
    assert "quokka" in load(vault).update(sync=True).vocabulary_


def test_the_digest_of_the_code_follows_its_content_and_not_its_place(tmp_path, monkeypatch):
    def digest_of(name, text):
        put(folder := tmp_path / f"{len(name)}{len(text)}", name, text)
        monkeypatch.setattr(parse_cache, "files", lambda _: folder)
        return parse_cache.code_digest.__wrapped__()

    assert digest_of("a.py", "x = 1") == digest_of("deep/b.py", "x = 1") != digest_of("a.py", "x=2")
    before = digest_of("a.py", "x = 1")
    monkeypatch.setattr(parse_cache, "distribution", lambda _: distribution("pytest"))
    assert digest_of("a.py", "x = 1") != before


def test_one_note_updated_in_python_keeps_no_label_of_a_link_to_a_private_one(tmp_path):
    notes = {"a": "apple [[b]]", "b": "banana", "plan": "---\nprivate: true\n---\nsecret"}
    for name, text in notes.items():
        (tmp_path / f"{name}.md").write_text(text)
    model = LinkTopicModel(2, n_sweeps=1, ranker=False, n_jobs=1).fit(read_corpus(tmp_path))
    (tmp_path / "a.md").write_text("apple pear [[plan|xray]]")
    model.update(read_corpus(tmp_path / "a.md"))
    assert set(model.vocabulary_) == {"apple", "banana", "pear"}


def test_an_update_lists_only_the_folders_that_the_model_read(tmp_path, monkeypatch):
    for name in ("a.md", "b.md", "own/c.md", "other/d.md"):
        put(tmp_path, name, "apple pear [[a]]")
    corpus = read_corpus([tmp_path / name for name in ("a.md", "b.md", "own")])
    model = LinkTopicModel(2, n_sweeps=1, ranker=False, n_jobs=1).fit(corpus)
    listed, scandir = set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.add(Path(path)) or scandir(path))
    model.update(read_corpus(tmp_path / "b.md"))
    assert tmp_path / "own" in listed and tmp_path / "other" not in listed
