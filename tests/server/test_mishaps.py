"""The real server through a kill, a half-written file and a checkout, and a search by meaning."""

import subprocess

import pytest

from linktopics import load, read_corpus
from tests.server.serving import serving
from tests.server.with_stand_in import ENCODER
from tests.vaults import NAMES, fitted_vault, mentioning_vault, write

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")


@pytest.fixture
def files(tmp_path):
    vault = write(tmp_path / "vault", mentioning_vault())
    fitted_vault(vault).save(model := tmp_path / "notes.ltm")
    return vault, model


def _facts(ids, vocabulary, counts, links):
    words = {(ids[row], vocabulary[w]): n for (row, w), n in counts.todok().items()}
    return set(ids), words, {(ids[a], ids[b]) for a, b in zip(*links.nonzero(), strict=True)}


def _equals_a_fresh_reading(model, vault):
    held, fresh = load(model)._fitted, read_corpus(vault)
    expected = _facts(fresh.ids, fresh.vocabulary, fresh.counts, fresh.links)
    return _facts(held.ids, held.vocabulary, held.fit.counts, held.fit.links) == expected


def test_a_kill_loses_nothing(files):
    vault, model = files
    with serving(model) as server:
        server.synced()
        old = load(model).topics()[0]["name"]
        server.ask("rename", kind="topic", number=0, level=0, old=old, name="Walks")
        write(vault, {"walk": "From [[amber barn]] to the ruby marsh and the jade cliff."})
        state = server.state_when(lambda state: state["note"]["id"] == "walk")
        for target, call, more in (
            ("ruby marsh", "accept", {"see_also": False}),
            ("jade cliff", "dismiss", {}),
        ):
            (key,) = (one["key"] for one in state["note"]["missing"] if one["id"] == target)
            state = server.ask(call, key=key, **more)
        server.process.kill()
    with serving(model) as server:
        offered = {one["id"] for one in server.synced("walk")["note"]["missing"]}
        assert offered and offered.isdisjoint({"ruby marsh", "jade cliff"})
        assert server.stop() == 0
    assert "[[ruby marsh]]" in (vault / "walk.md").read_text()
    assert load(model).topics()[0]["name"] == "Walks"
    assert _equals_a_fresh_reading(model, vault)


def test_a_half_written_file_and_a_checkout_of_a_thousand_notes_lose_nothing(files):
    vault, model = files

    def git(*words):
        user = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *user, *words], cwd=vault, check=True, capture_output=True)

    git("init", "-b", "few")
    for branch in ("many", "spare"):
        git("add", ".")
        git("commit", "-m", "Notes")
        git("checkout", "-b", branch)
        write(vault, {f"more/n{n}": f"word{n % 60} [[{NAMES[n % 80]}]]" for n in range(1_000)})
    git("checkout", "few")
    text = "---\ntitle: Café\n---\nFrom [[amber barn]] to the ruby marsh, café.\n".encode()
    with serving(model) as server, (vault / "slow.md").open("wb", buffering=0) as file:
        version = server.synced()["version"]
        # It stops inside a character of its front matter, and then inside a link.
        for piece in (text[:15], text[15:33], text[33:]):
            file.write(piece)
            state = server.state_when(lambda s, old=version: s["synced"] and s["version"] > old)
            version = state["version"]
        assert (state["problem"], state["note"]["title"]) == ("", "Café")
        git("checkout", "many")
        server.state_when(lambda s: s["synced"] and s["note"]["id"].startswith("more/"))
        write(vault, {"last": "word1 [[n999]]"})
        assert server.synced("last")["note"]["broken"] == []
        assert server.stop() == 0
    assert len(load(model).ids_) == 1_082
    assert _equals_a_fresh_reading(model, vault)


def test_a_search_is_by_meaning_and_finds_a_new_note(tmp_path, monkeypatch):
    ENCODER.install(monkeypatch)
    notes = {"hive": "bees make honey", "sky": "rain falls on honey", "roof": "rain falls"}
    fitted_vault(vault := write(tmp_path / "vault", notes), embeddings=True).save(
        tmp_path / "m.ltm"
    )
    with serving(tmp_path / "m.ltm", module="tests.server.with_stand_in") as server:
        assert server.ask("search", query="apiary", passages=False)[0]["id"] == "hive"
        write(vault, {"swarm": "The bees have left."})
        assert server.synced("swarm")["note"]["related"][0]["id"] == "hive"
        hits = server.ask("search", query="apiary", passages=True)[:2]
        assert {hit["id"] for hit in hits} == {"hive", "swarm"}
        assert all("bees" in hit["reasons"][0] for hit in hits)
