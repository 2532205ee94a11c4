"""`linktopics serve`, as a page and as a stranger would meet it."""

import shutil
import socket
import time
from urllib.parse import urlsplit

import pytest

from linktopics import LinkTopicModel, check, load
from tests.server.serving import serving
from tests.vaults import NAMES, fitted_vault, mentioning_vault, write

_TEXT = "We walked from [[amber barn]] over to the {} and back by [[ambre brook]].\n"


def _model_of(folder):
    vault = write(folder / "vault", mentioning_vault())
    fitted_vault(vault).save(model := folder / "notes.ltm")
    return vault, model


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return _model_of(tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def server(files):
    with serving(files[1]) as served:
        yield served


def _is_about(name):
    return lambda state: state["note"] and state["note"]["id"] == name


def _new_note(server, vault, name, target="ruby marsh"):
    """The file of a new note that names `target`, and the offer to link that."""
    (file := vault / f"{name}.md").write_text(_TEXT.format(target))
    note = server.state_when(_is_about(name))["note"]
    return file, next(one for one in note["missing"] if one["id"] == target)


def _names(model):
    return [topic["name"] for topic in load(model).topics()]


def _contents(vault):
    return {path: path.read_bytes() for path in vault.glob("*.md")}


@pytest.mark.filterwarnings("ignore:Left out links")
def test_a_new_note_gets_its_missing_related_and_broken_links(server, files):
    file, offer = _new_note(server, files[0], "walk")
    assert offer["link"] == "[[ruby marsh]]"
    assert offer["place"]["sentence"] == file.read_text().strip()
    note = server.synced("walk")["note"]
    assert note["broken"] == check(file)["broken"]
    assert [one["likely"] for one in note["broken"]] == ["amber brook"]
    related = load(files[1]).update(sync=True).related("walk", 6)
    assert [one["id"] for one in note["related"]] == [one.target for one in related]


def test_a_stranger_reads_and_changes_nothing(server, files):
    file, offer = _new_note(server, files[0], "guarded")
    before, secret, port = _contents(files[0]), server.url.path, server.url.port
    strangers = [
        ("/", {}),
        ("/wrong/", {}),
        (secret[:-2] + "/", {}),
        (secret, {"Host": f"example.org:{port}"}),
        (secret, {"Host": f"example.org:{port}", "Origin": f"http://example.org:{port}"}),
        (secret, {"Origin": "http://example.org"}),
        (secret, {"Origin": f"http://127.0.0.1:{port + 1}"}),
        (secret, {"Origin": "null"}),
    ]
    accept = {"key": offer["key"], "see_also": False}
    for prefix, headers in strangers:
        for path, body in (("", None), ("state", None), ("accept", accept)):
            answer = server.request(prefix + path, body, headers)
            assert answer == (403, "Open the address that was printed.")
    assert _contents(files[0]) == before
    assert server.request("accept", accept, {"Origin": f"http://127.0.0.1:{port}"})[0] == 200
    assert "[[ruby marsh]]" in file.read_text()


def test_no_file_is_served_and_a_malformed_call_is_refused(server):
    for path in ("amber%20barn.md", "../notes.ltm", "follow"):
        assert server.request(path)[0] == 404
    for body in ([], {"key": 1}, {"key": "", "more": ""}):
        assert server.request("undo", body)[0] == 400
    for body in ({"where": "year=2020"}, {"where": [[]]}):
        assert server.request("note", body)[0] == 400


def test_an_edit_never_lands_on_a_note_that_has_changed(server, files):
    file, offer = _new_note(server, files[0], "changing")
    file.write_text(text := "First, a new line.\n\n" + file.read_text())
    accept = {"key": offer["key"], "see_also": False}
    assert server.request("accept", accept)[0] == 409  # Perhaps before the server has noticed.
    server.state_when(lambda state: offer["key"] not in str(state))
    assert server.request("accept", accept)[0] == 409
    assert file.read_text() == text


def test_two_tabs_make_a_step_once_and_undo_it_once(server, files):
    file, offer = _new_note(server, files[0], "twice")
    before, accept = file.read_bytes(), {"key": offer["key"], "see_also": True}
    undo = {"key": server.ask("accept", **accept)["undo"]["key"]}
    assert server.request("accept", accept)[0] == 409
    assert file.read_text().count("- [[ruby marsh]]") == 1
    assert [server.request("undo", undo)[0] for _ in range(2)] == [200, 409]
    assert file.read_bytes() == before


def test_an_undo_never_lands_on_a_note_that_has_changed(server, files):
    file, offer = _new_note(server, files[0], "edited")
    undo = server.ask("accept", key=offer["key"], see_also=False)["undo"]
    file.write_text(text := file.read_text() + "\nA later thought.\n")
    assert server.request("undo", {"key": undo["key"]})[0] == 409
    assert file.read_text() == text


def test_a_note_that_turns_private_leaves_the_pane_and_the_search(server, files):
    (file := files[0] / "diary.md").write_text("The quokka lives by the jade cliff.")
    server.synced("diary")
    assert [hit["id"] for hit in server.ask("search", query="quokka", passages=True)] == ["diary"]
    file.write_text("---\nprivate: true\n---\n" + file.read_text())
    server.state_when(lambda state: state["synced"] and state["note"]["id"] != "diary")
    assert server.ask("search", query="quokka", passages=True) == []


def test_another_commands_change_to_the_model_is_kept(server, files, cli):
    vault, model = files
    assert cli("rename", model, "--topic", "0=From outside").code == 0
    _new_note(server, vault, "afterwards")
    server.synced("afterwards")
    rename = {"kind": "topic", "number": 1, "level": 0, "name": "From inside"}
    assert server.request("rename", rename | {"old": "No longer its name"})[0] == 409
    server.ask("rename", **rename, old=_names(model)[1])
    assert _names(model) == ["From outside", "From inside"]
    assert "afterwards" in load(model).ids_


def test_a_checkout_that_replaces_the_folder_keeps_the_previous_model(tmp_path):
    vault, model = _model_of(tmp_path)
    write(vault, {"early": "This was saved before the server began to watch."})
    with serving(model) as server:
        server.state_when(_is_about("early"))
        shutil.rmtree(vault)
        write(vault, dict(list(mentioning_vault().items())[:20]))
        server.state_when(lambda s: s["note"] and s["note"]["id"] in NAMES and not s["problem"])
        write(vault, {"later": _TEXT.format("amber marsh")})
        server.state_when(_is_about("later"))
        assert server.stop() == 0
    assert len(load(model).ids_) == 21
    assert set(load(f"{model}.previous").ids_) >= set(NAMES)


def test_the_model_is_saved_as_it_goes(server, files):
    _new_note(server, files[0], "kept")
    for _ in range(300):
        if is_saved := "kept" in load(files[1]).ids_:
            break
        time.sleep(0.2)
    assert is_saved


def test_a_model_without_notes_is_served_too(tmp_path):
    texts = ["bees visit clover", "bees make honey", "clover and honey", "rain falls"]
    LinkTopicModel(2, model="lda", n_sweeps=1, n_jobs=1).fit(texts).save(tmp_path / "t.ltm")
    with serving(tmp_path / "t.ltm") as server:
        state = server.ask("state")
        assert (state["watching"], state["note"]) == (False, None)
        assert {hit["id"] for hit in server.ask("search", query="bees", passages=True)} == {*"01"}
        assert server.ask("draft", text="honey and clover")[0]["id"] == "2"
        assert "<title>t</title>" in server.request("")[1]


def test_the_browser_is_given_an_address_that_works_once(files, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo")
    with serving(files[1], flags=()) as server:
        path = urlsplit(server.process.stdout.readline().strip()).path
        assert path != server.url.path
        assert [server.request(path)[0] for _ in range(2)] == [307, 403]


def test_a_port_in_use_is_explained(files, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = cli("serve", files[1], "--port", port, "--no-browser")
    assert outcome.code == 1
    assert f"port {port} is in use" in outcome.err
