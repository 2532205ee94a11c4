"""A patch adds its links and changes nothing else, in every dialect."""

import codecs
import random
import re
import shutil
import subprocess

import pytest

from tests.model.editing.gardens import contents, fit, read, suggestions, write

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="there is no git on PATH")

LINKED = {"one.md": "[two](two.md)", "two.md": "Second."}
# The marks or the links that show the form, and where a page goes.
DIALECTS = {
    "markdown": (LINKED, "{}.md"),
    "obsidian": ({".obsidian/app.json": "{}"}, "{}.md"),
    "logseq": ({"logseq/config.edn": ""}, "pages/{}.md"),
    "github-wiki": ({"Home.md": "Start", "_Sidebar.md": ""}, "{}.md"),
    "dendron": ({"dendron.yml": ""}, "{}.md"),
    "notion": (LINKED, "{} " + "0123456789abcdef" * 2 + ".md"),
    "org-roam": ({}, "{}.org"),
    "sphinx": ({"conf.py": "", "index.rst": "Start"}, "{}.rst"),
    "myst": ({"myst.yml": ""}, "{}.md"),
    "docusaurus": ({"docusaurus.config.js": ""}, "docs/{}.md"),
    "mkdocs": ({"mkdocs.yml": ""}, "docs/{}.md"),
    "jekyll": ({"_config.yml": ""}, "{}.md"),
    "hugo": ({"hugo.toml": ""}, "content/{}.md"),
}
TITLES = [
    "Red clover",
    "Café crème",
    "C++ tips",
    "Q&A night",
    "Bee's knees",
    "蜜蜂",
    "Half 50% off",
    "Hive v1.2",
]
ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
]
# An oracle that shares nothing with the readers: each way to write a link, and its words.
_LINKS = [
    r"\[\[(?:file|id):[^\]]*\]\[([^\]]*)\]\]",
    r"\[([^\[\]]*)\]\((?:[^()]|\([^()]*\))*\)",
    r":doc:`([^`]*) <[^`]*>`",
    r"\[\[([^\]|]*)\]\]",
]


def without_links(text, label_first):
    for pattern in (*_LINKS, r"\[\[(.*?)\|.*?\]\]" if label_first else r"\[\[.*?\|(.*?)\]\]"):
        text = re.sub(pattern, r"\1", text)
    return text


def page(rng, path, title, mentioned):
    head = {
        "md": f'---\ntitle: "{title}"\n---\n\n## {mentioned[0]}\n\n```\n{mentioned[0]}\n```\n',
        "org": f"#+title: {title}\n* {mentioned[0]}\n~{mentioned[0]}~\n",
        "rst": f"{title}\n{'=' * 20}\n\n``{mentioned[0]}``\n",
    }[path.rpartition(".")[2]]
    frames = ["é🐝 {} grows", "(see {})", "Of {}, little", '"{}" it is', "{}"]
    parts = [
        rng.choice(frames).format(name)
        + "." * rng.randrange(9)
        + rng.choice([". ", ".\n", ".\n\n"])
        for name in mentioned
    ]
    text = f"{head}\n{''.join(parts).rstrip()}" + rng.choice(["", "\n"])
    return text.replace("\n", rng.choice(["\n", "\r\n"]))


def git(folder, *arguments, given=None):
    subprocess.run(["git", *arguments], cwd=folder, input=given, check=True, capture_output=True)


def links_of(corpus):
    return {(corpus.ids[a], corpus.ids[b]) for a, b in zip(*corpus.links.nonzero(), strict=True)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_patch_adds_its_links_and_nothing_else(tmp_path, dialect, seed):
    rng, (marks, pattern) = random.Random(f"{dialect}{seed}"), DIALECTS[dialect]
    folders = [""] if dialect == "logseq" else ["", "deep er/"]
    paths = {title: pattern.format(rng.choice(folders) + title) for title in rng.sample(TITLES, 5)}
    files, wanted = {}, []
    for title, path in paths.items():
        mentioned = rng.sample([other for other in paths if other != title], 3)
        mark, codec = rng.choice(ENCODINGS[:1] if dialect == "jekyll" else ENCODINGS)  # No BOM.
        text = page(rng, path, title, mentioned)
        files[path] = (mark, codec, text)
        wanted += [(path, paths[other]) for other in mentioned]
    root = write(tmp_path / "notes", marks | {p: m + t.encode(c) for p, (m, c, t) in files.items()})
    git(tmp_path, "init", "-q")
    model, before = fit(root), contents(root)
    ids = dict(zip(model.metadata_["path"], model.ids_, strict=True))
    found = suggestions([(ids[a], ids[b]) for a, b in wanted])
    old_links = links_of(read(root))

    patch = model.patch(found)
    assert contents(root) == before
    git(rng.choice([tmp_path, root]), "apply", given=patch)

    after = contents(root)
    assert links_of(read(root)) == old_links | {one[:2] for one in found}
    assert after.keys() == before.keys()
    for path, (mark, codec, text) in files.items():
        assert after[path].startswith(mark)
        written = after[path].removeprefix(mark).decode(codec)
        assert without_links(written, dialect in ("github-wiki", "dendron")) == text
    write(root, before)
    assert model.accept(found) == found and contents(root) == after


@pytest.mark.parametrize("name", ['say "hi"', "tab\there", "back\\slash", "-dash", "naïve x"])
def test_git_takes_odd_file_names_outside_a_repository(tmp_path, name):
    root = write(tmp_path, {**LINKED, f"{name}.md": "Sow clover\rnow", "Clover.md": "A legume."})
    model = fit(root)
    git(root, "apply", given=model.patch(suggestions([(name, "Clover")])))
    assert (root / f"{name}.md").read_bytes() == b"Sow [clover](Clover.md)\rnow"


@pytest.mark.parametrize(
    ("encoding", "before", "after"),
    [
        ("cp1252", b"\xe9t\xe9 clover", b"\xe9t\xe9 [clover](Tr\xe8fle.md)"),
        (None, b"Sow clover", "Sow [clover](Trèfle.md)".encode()),
    ],
)
def test_a_link_is_written_in_the_files_own_encoding(tmp_path, encoding, before, after):
    root = write(tmp_path, {**LINKED, "a.md": before, "Trèfle.md": "# Clover\nA legume."})
    model = fit(root, encoding=encoding)
    model.accept(suggestions([("a", "Trèfle")]))
    assert (root / "a.md").read_bytes() == after


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.md", b"\xc3\xa9 \x92 clover"), ("a.txt", "Séchez le clover à côté.".encode("cp1252"))],
    ids=["stray byte", "guessed"],
)
def test_a_file_whose_encoding_is_uncertain_is_never_written(tmp_path, name, content):
    suffix = name[1:]
    files = {name: content, f"Clover{suffix}": "A legume.", f"b{suffix}": "[[Clover]]"}
    model = fit(write(tmp_path, files))
    source, target = (model.ids_[model.metadata_["path"].index(path)] for path in list(files)[:2])
    with pytest.warns(match="encoding is not certain"):
        assert model.accept(suggestions([(source, target)]), see_also=True) == []
    assert (tmp_path / name).read_bytes() == content


def test_a_patch_counts_only_the_links_that_it_holds(garden, cli, tmp_path):
    write(garden, {"plants/Vetch.md": "Vetch is a legume, like red clover."})
    write(garden, {"Stray.md": b"Bees\x92 red clover."})
    fit(garden).save(tmp_path / "m.ltm")
    done = cli("suggest", tmp_path / "m.ltm", "--id", "Stray", "--id", "Vetch", "--patch")
    assert done.out.count("[[") == 1 and "adds 1 link to 1 file." in done.err
