"""The answer to a save, before any sync has run."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from linktopics import LinkTopicsError, load
from linktopics.output.live import session as live
from tests.model.editing import gardens
from tests.vaults import NAMES, fitted_vault, mentioning_vault, write

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
_TEXT = "We walked from [[amber barn]] over to the ruby marsh and the jade cliff.\n"


def _session(model, folder):
    model.save(folder / "notes.ltm")
    (session := live.Session(folder / "notes.ltm")).sync()
    return session


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    vault = write(tmp_path_factory.mktemp("pane") / "vault", mentioning_vault())
    gardens.write(vault, {".ignore": "ignored/", ".linktopicsignore": "excluded.md"})
    return _session(fitted_vault(vault), vault.parent)


def _save(session, name, text):
    file = gardens.write(session.root, {name: text}) / name
    session.notice([file])
    assert not session.state()["synced"]
    return session.state()["note"]


def _offers(note):
    return {one["id"]: one for one in note["missing"]}


@pytest.mark.parametrize("name", ["new/walk", "coral field"])
def test_a_saved_note_is_answered_for_as_it_stands(session, name):
    note = _save(session, f"{name}.md", _TEXT)
    assert (note["id"], note["broken"], note["checked"]) == (name, [], False)
    assert {"amber barn", name}.isdisjoint(_offers(note))
    assert _offers(note)["ruby marsh"]["place"]["sentence"] == _TEXT.strip()
    note = session.accept(_offers(note)["ruby marsh"]["key"], False)["note"]
    assert "ruby marsh" not in _offers(note)
    session.accept(_offers(note)["jade cliff"]["key"], False)
    written = (session.root / f"{name}.md").read_text()
    assert written.endswith("the [[ruby marsh]] and the [[jade cliff]].\n")


def test_broken_links_keep_up_with_a_writer_who_saves_during_every_sync(session, monkeypatch):
    def broken(note):
        return note["checked"], [(one["target"], one["line"]) for one in note["broken"]]

    def overtaken(*arguments, real=live.updated):
        _save(session, "typing.md", "[[ambre barn]]\n[[nowhere]]")
        return real(*arguments)

    _save(session, "typing.md", "[[ambre barn]]")
    monkeypatch.setattr(live, "updated", overtaken)
    session.sync()
    assert broken(session.state()["note"]) == (True, [("ambre barn", 1), ("nowhere", 2)])
    assert broken(_save(session, "typing.md", "More.\n\n[[nowhere]]")) == (True, [("nowhere", 3)])
    assert broken(_save(session, "typing.md", "[[nowhere]] [[new]]")) == (False, [("nowhere", 1)])


def test_a_link_that_was_just_deleted_is_offered(session):
    _save(session, "unlinking.md", _TEXT.replace("ruby marsh", "[[ruby marsh]]"))
    session.sync()
    assert "ruby marsh" in _offers(_save(session, "unlinking.md", _TEXT))


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("ignored/a.md", ""),
        ("excluded.md", ""),
        (".trash/a.md", ""),
        ("marked.md", "---\nprivate: true\n---\n"),
    ],
)
def test_a_file_that_a_sync_would_leave_out_is_not_followed(session, name, head):
    _save(session, "public.md", _TEXT)
    assert _save(session, name, head + _TEXT)["id"] == "public"


@pytest.mark.parametrize("text", ["---\nprivate: true\n---\n", "Near [[back]]."])
def test_a_target_that_turned_private_or_links_back_is_not_offered(session, text):
    before = (session.root / "ruby marsh.md").read_text()
    assert "ruby marsh" in _offers(_save(session, "back.md", _TEXT))
    _save(session, "ruby marsh.md", text)
    assert "ruby marsh" not in _offers(_save(session, "back.md", _TEXT + "More."))
    _save(session, "ruby marsh.md", before)


def test_a_blank_note_is_shown_with_nothing(session):
    note = _save(session, "Untitled.md", "")
    session.sync()
    for shown in note, session.state()["note"]:
        assert (shown["id"], shown["missing"], shown["related"]) == ("Untitled", [], [])


def test_the_words_marked_in_a_sentence_are_those_that_get_the_link(session):
    before, after = "We read `ruby marsh` on a sign and walked to the ", " at dusk."
    offer = _offers(_save(session, "sign.md", f"{before}ruby marsh{after}\n"))["ruby marsh"]
    assert offer["around"] == (before, after)


def test_the_filter_chooses_among_all_documents(session):
    where, passing = ["id=* cliff", "id!=a*"], {n for n in NAMES[16:] if n.endswith("cliff")}
    _save(session, "filtered.md", _TEXT)
    note, hits = session.note(where), session.search("jade", False, where)
    assert len(_offers(note)) == 6 and note["related"]
    for found in (note["missing"], hits, session.draft(_TEXT, where)):
        assert {"jade cliff"} <= {one["id"] for one in found} <= passing
    assert {one["id"] for one in note["related"]} <= passing
    last = note["missing"][-1]
    session.accept(last["key"], True)
    assert f"- [[{last['id']}]]" in (session.root / "filtered.md").read_text()


@pytest.mark.parametrize(("job", "slow"), [("sync", "read_changes"), ("rebuild", "report_of")])
def test_no_long_job_holds_up_a_save(session, monkeypatch, job, slow):
    began, may_end, real = threading.Event(), threading.Event(), getattr(live, slow)

    def held(*arguments, **options):
        began.set()
        assert may_end.wait(60)
        return real(*arguments, **options)

    monkeypatch.setattr(live, slow, held)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(getattr(session, job))
        assert began.wait(60)
        assert "ruby marsh" in _offers(_save(session, f"during {job}.md", _TEXT))
        may_end.set()
        running.result()
    assert session.state()["note"]["id"] == f"during {job}"


def test_a_link_by_an_id_is_known_before_its_target_was_read(tmp_path, monkeypatch):
    monkeypatch.setattr("linktopics.editing.anchor_text._SAMPLE", 1)
    files = {
        f"n{n}.org": f":PROPERTIES:\n:ID: id{n}\n:END:\n#+title: Note {n}\n\ntheme{n % 10} words"
        for n in range(30)
    }
    session = _session(gardens.fit(gardens.write(tmp_path / "roam", files)), tmp_path)
    linked = [_offers(_save(session, "new.org", f"On theme{n}, [[id:id{n}][so]].")) for n in (3, 7)]
    assert {"n13", "n23", "n17", "n27"} <= {*linked[0], *linked[1]}
    assert "n3" not in linked[0] and "n7" not in linked[1]


def test_a_note_that_was_just_made_public_gets_no_link_to_a_private_one(tmp_path):
    private = "---\nprivate: true\n---\n"
    files = {"a.md": private + "On the zebra finch. [[b]]", "zebra finch.md": private + "finch"}
    vault = gardens.write(tmp_path / "vault", files | {"b.md": "Other words."})
    session = _session(gardens.fit(vault, include_private=True), tmp_path)
    assert "link" in _offers(_save(session, "a.md", files["a.md"]))["zebra finch"]
    offer = _offers(_save(session, "a.md", "On the zebra finch. [[b]]"))["zebra finch"]
    with pytest.raises(LinkTopicsError, match="would name a private note"):
        session.accept(offer["key"], False)


def test_a_reload_and_a_rename_wait_for_no_report(session):
    page, old = session.page(), load(session.path).topics()[1]["name"]
    _save(session, "reloading.md", _TEXT)
    session.sync()
    session.rename("topic", 1, 0, old, "Days out")
    assert session.page() is page
    assert [(one["old"], one["name"]) for one in session.state()["renames"]] == [(old, "Days out")]
    session.rebuild()
    assert "Days out" in session.page() and "reloading" in session.page()
    assert session.state()["renames"] == []
