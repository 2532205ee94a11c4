"""Canaries: words that begin with "zq" stand only in private places, and must reach no output."""

import io
import re
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from linktopics import (
    LinkTopicModel,
    LinkTopicsError,
    LinkTopicsWarning,
    export_files,
    make_report,
    read_corpus,
)
from linktopics.model.fitted import FittedModel

KINDS = "topics,documents,communities,suggestions,graphml,wikilinks,pyldavis,xlsx,vosviewer,figures"
SUBJECTS = ["bee hive honey queen swarm pollen", "soil worm compost clay mulch spade"]
CANARY = re.compile(r"zq[a-z]{4,}")
FIT = ("--topics", 3, "--sweeps", 20, "--threads", 1)


def write_vault(root, copies=1):
    """24 public notes, and `copies` of each of 6 kinds of private one."""
    rng, files = np.random.default_rng(0), {".git/HEAD": "", ".gitignore": "zqignored/"}

    def text(subject):
        return " ".join(rng.choice(SUBJECTS[subject % 2].split(), 30))

    for n in range(22):
        header = (
            f"date: {2010 + n % 6}-01-02\ntags: [garden]\nmood: calm\nemail: zqemail@example.org"
        )
        links = f"[[note {(n + 2) % 22}]] [[zqdraft 0]] [[zqprivate 0|zqlabel]]"
        files[f"note {n}.md"] = f"---\n{header}\nsource: ~/zqhome/{n}.pdf\n---\n{text(n)} {links}"
    files["links out.md"] = f"{text(0)} [zqlabel](zqignored/zqname%200.md) [[zqlinked 0]]"
    files["plain.org"] = f"{text(1)} [[id:inner0][zqlabel]]"
    for n in range(copies):
        secret = "zqsecret zqphrase. " * 30 + f"{text(n)} zqonce{'x' * n} [[note {n}]]"
        header = "title: zqtitle zqwords\ntags: [zqtagged]\nauthor: zqauthor\ndate: 1987-01-01"
        for name, mark in (
            ("draft", "draft: yes"),
            ("private", "private: true"),
            ("kept", "publish: no"),
        ):
            files[f"zqfolder/zq{name} {n}.md"] = f"---\n{header}\n{mark}\n---\n{secret}"
        files[f"zqignored/zqname {n}.md"] = files[f"../outside/zqlinked {n}.md"] = secret
        drawer = f":PROPERTIES:\n:ID: inner{n}\n:END:"
        files[f"part {n}.org"] = f"{text(n)}\n* COMMENT zqheading\n{drawer}\n{secret}"
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    (root / "zqsymlink").symlink_to(root.parent / "outside")
    return root


def texts_of(data):
    """Archives are opened, and NumPy's strings are UTF-32."""
    if data.startswith(b"\x89PNG"):  # Compressed pixels can spell a canary by chance.
        data = data[: data.index(b"IDAT")]
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return "\n".join(texts_of(archive.read(name)) for name in archive.namelist())
    return data.replace(b"\0", b"").decode("utf-8", "replace").lower()


def shared(cli, model, folder, *options, kinds=KINDS):
    """All that `report` and `export` write, and what they say."""
    folder.mkdir()
    runs = [
        cli("report", model, "-o", folder / "report.html", "--threads", 1, *options),
        cli("export", model, "-o", folder, "--only", kinds, "--threads", 1, *options),
    ]
    assert [run.code for run in runs] == [0, 0], runs
    texts = {path.name: texts_of(path.read_bytes()) for path in folder.iterdir()}
    return texts, [run.err for run in runs]


def canaries(texts):
    return {name: set(found) for name, text in texts.items() if (found := CANARY.findall(text))}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A model file that was read with the private notes."""
    root = write_vault(tmp_path_factory.mktemp("whole") / "vault")
    model = LinkTopicModel(3, n_sweeps=20, n_jobs=1, random_state=0)
    model.fit(read_corpus(root, include_private=True)).save(root.parent / "whole.ltm")
    return root.parent / "whole.ltm"


def test_by_default_nothing_private_is_shared_and_our_outputs_are_not_read(cli, tmp_path):
    root, model = write_vault(tmp_path / "vault"), tmp_path / "model.ltm"
    assert cli("fit", root, "-o", model, *FIT).code == 0
    stored = set(CANARY.findall(texts_of(model.read_bytes())))
    assert stored == {"zqemail", "zqhome"}  # The public notes' own front matter, for --where.
    texts, _ = shared(cli, model, root / "shared")
    assert len(texts) == 19 and not canaries(texts)
    assert not any(str(tmp_path).lower() in text for text in texts.values())
    for path in (root / "shared").iterdir():
        shutil.copy(path, root / f"renamed {path.name}")
    summary = read_corpus(root).summary()
    assert summary["documents"] == 25 and summary["left_out"]["outputs"]["count"] == 38


def test_our_exports_beside_a_table_are_not_read_with_it(cli, whole, tmp_path):
    shared(cli, whole, tmp_path / "data", kinds=KINDS.removesuffix(",figures"))
    (tmp_path / "data/related.json").write_text(cli("related", whole, "--json").out)
    (tmp_path / "data/mine.csv").write_text("id,text\na,bees fly\nb,worms dig\n")
    assert read_corpus(tmp_path / "data").ids == ["a", "b"]


def test_private_documents_are_shared_only_with_the_flag(cli, whole, tmp_path):
    texts, said = shared(cli, whole, tmp_path / "public")
    assert not canaries(texts) and "1987" not in texts["communities.csv"]
    assert all("private: 6. Add --include-private" in one for one in said)
    assert texts["documents.csv"].count("\n") == 1 + 24
    texts, _ = shared(cli, whole, tmp_path / "all", "--include-private", kinds="documents,pyldavis")
    found = canaries(texts)
    assert {"zqtitle", "zqsecret"} <= found["report.html"] and "zqsecret" in texts["pyldavis.npz"]
    assert "zqemail" not in found["report.html"] | found["documents.csv"]


@pytest.mark.filterwarnings("ignore:Left out links")
@pytest.mark.parametrize("removed", [slice(2, 3), slice(None)], ids=["patched", "sampled again"])
def test_a_model_that_only_has_the_front_matter_marks_is_shared_without_them(
    cli, tmp_path, removed
):
    root = write_vault(tmp_path / "vault")
    public = sorted(root.glob("note*.md"))
    corpus = read_corpus([*public, *sorted(root.glob("zqfolder/*"))[removed]], min_documents=1)
    (root / "zqfolder").rename(tmp_path / "gone")
    LinkTopicModel(3, n_sweeps=20, n_jobs=1, random_state=0).fit(corpus).save(tmp_path / "m.ltm")
    fitted = FittedModel.open(tmp_path / "m.ltm")
    metadata = {
        name: own for name, own in fitted.documents.metadata.items() if name != "is_private"
    }
    replace(fitted, documents=replace(fitted.documents, metadata=metadata)).save(tmp_path / "m.ltm")
    texts, _ = shared(cli, tmp_path / "m.ltm", tmp_path / "out", kinds="topics,documents,pyldavis")
    assert not canaries(texts)


def test_a_note_that_was_marked_since_the_model_read_it_is_not_shared(cli, tmp_path):
    root, model = write_vault(tmp_path / "vault"), tmp_path / "model.ltm"
    marks = {"zqlate.md": "---\ndraft: true\n---\n", "zqlater.org": "#+filetags: :noexport:\n"}
    for name in marks:
        (root / name).write_text("zqsecret zqphrase bee hive")
    assert cli("fit", root, "-o", model, *FIT).code == 0
    for name, mark in (marks | {"note 0.md": "\n"}).items():
        (root / name).write_text(mark + (root / name).read_text())
    (root / "note 1.md").unlink()
    texts, said = shared(cli, model, tmp_path / "out", kinds="topics,documents")
    assert not canaries(texts) and all("private: 2." in one for one in said)


@pytest.mark.parametrize(
    "recorded", [True, False], ids=["with sources", "as release 0.1 stored it"]
)
def test_ignored_and_outside_notes_that_a_model_holds_unawares_are_not_shared(
    cli, whole, tmp_path, recorded
):
    fitted = FittedModel.open(whole)
    flags = [
        flag if id_.startswith("part") else None
        for id_, flag in zip(fitted.ids, fitted.documents.metadata["is_private"], strict=True)
    ]
    documents = replace(
        fitted.documents, metadata=fitted.documents.metadata | {"is_private": flags}
    )
    sources = fitted.sources if recorded else replace(fitted.sources, readings=())
    replace(fitted, documents=documents, sources=sources).save(tmp_path / "m.ltm")
    texts, said = shared(cli, tmp_path / "m.ltm", tmp_path / "out", kinds="topics,documents")
    assert not canaries(texts) and all("private: 6." in one for one in said)


def test_search_as_json_withholds_a_note_that_was_ignored_since_the_fit(cli, tmp_path):
    root, model = write_vault(tmp_path / "vault"), tmp_path / "model.ltm"
    (root / "zqlate.md").write_text("zqsecret bee hive")
    assert cli("fit", root, "-o", model, *FIT).code == 0
    assert "zqsecret" in cli("search", model, "zqsecret", "--json").out
    (root / ".gitignore").write_text("zqignored/\nzqlate.md\n")
    assert "zqlate" not in cli("search", model, "zqsecret", "--json").out


def test_an_ignored_folder_that_was_named_outright_is_shared(cli, tmp_path):
    root, model = write_vault(tmp_path / "vault"), tmp_path / "model.ltm"
    assert cli("fit", root, root / "zqignored", "-o", model, *FIT).code == 0
    texts, _ = shared(cli, model, tmp_path / "out", kinds="documents")
    assert "zqignored/zqname 0" in texts["documents.csv"]


def test_other_front_matter_is_shared_only_when_named(cli, whole, tmp_path):
    options = "--include-private", "--field", "Mood", "--field", "source"
    texts, _ = shared(cli, whole, tmp_path / "out", *options, kinds="documents")
    for text in texts.values():
        assert "calm" in text and "zqhome" in text and "zqemail" not in text
    refused = cli("report", whole, "-o", tmp_path / "x.html", "--field", "mod")
    assert refused.code == 1 and 'no document has the field "mod"' in refused.err
    assert cli("related", whole, "--where", "mood=calm", "--id", "note 0").out.count("note ") > 1


def test_a_table_s_columns_are_not_front_matter(tmp_path):
    rows = [{"text": text, "draft": True, "path": "a.md", "mood": "calm"} for text in SUBJECTS]
    model = LinkTopicModel(2, n_sweeps=5, ranker=False).fit(read_corpus(rows))
    (path,) = export_files(model, tmp_path, only="documents")
    assert path.read_text().count("calm") == 2


def test_python_leaves_private_documents_out_too_and_refuses_if_all_are(tmp_path):
    for name, text in zip("abc", [*SUBJECTS, "---\ndraft: true\n---\nzqsecret soil"], strict=True):
        (tmp_path / f"{name}.md").write_text(text)
    model = LinkTopicModel(2, n_sweeps=5, ranker=False)
    model.fit(read_corpus(tmp_path, include_private=True, max_share=1, min_documents=1))
    with pytest.warns(LinkTopicsWarning, match="private: 1"):
        assert "zqsecret" not in make_report(model, suggest_for=0).html
    assert "zqsecret" in make_report(model, suggest_for=0, include_private=True).html
    model.fit(read_corpus(tmp_path / "c.md"))
    with pytest.raises(LinkTopicsError, match="all the documents that have words are private"):
        export_files(model, tmp_path / "out")
    assert not (tmp_path / "out").exists()
