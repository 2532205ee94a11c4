"""Each tool's links, titles and text. A page that is not spelled out holds one word."""

import pytest

VAULT = {".obsidian/app.json": "{}"}
GRAPH = {"logseq/config.edn": "{}"}
JEKYLL = {"_config.yml": "url: https://example.org\nbaseurl: /blog\npermalink: /:year/:title/"}
HUGO = {"hugo.toml": 'baseURL = "https://example.org/"'}
MKDOCS = {"mkdocs.yml": "site_url: https://example.org/k/\nx: !!python/name:os.system"}
DOCUSAURUS = {"docusaurus.config.ts": ""}
UUID, HEX = "64a1b2c3-0000-4000-8000-0123456789ab", "c" * 32


def case(name, source, text, right, wrong="", marks=None, holds="word"):
    """`text` in the file `source` leads to the file `right`, which `holds` a text, and no other."""
    files = {
        source: text,
        "zz.txt": "word",
        right: holds,
        **({wrong: "word"} if wrong else {}),
        **(marks or {}),
    }
    return pytest.param(files, source, right, id=name)


LINKS = [
    case("tag in prose", "a.md", "[[b]] needs <main>\n\nthen <template> too", "b.md"),
    case("after a tag", "a.md", "<template> opens it\n\n<script> too. [[b]]", "b.md"),
    case("prices", "a.md", "$5 for [[b]], or US$9; $[[c]]$", "b.md", "c.md"),
    case("code label", "a.md", "[[b#`x`|the [old] `f()`]]", "b.md"),
    case("matrix", "a.md", "[[c, 1], [2, 3]] [[b]]", "b.md", "c.md"),
    case("bar in a cell", "a.md", "|x|\n|-|\n|[[b|label]]|", "b.md"),
    case("property", "a.md", "---\nup: '[B](b.md)'\n---\n", "b.md"),
    case("embed", "a.md", "![](B%20b.md#Part)", "B b.md"),
    case("next", "a.md", "[next](b.md)", "b.md"),
    case("html block", "a.md", "<div markdown>\n[x](b.md)\n</div>", "b.md"),
    case("comment", "a.md", "%%\n\n[[c]]\n\n%% `%%` [[b]] `%%`", "b.md", "c.md"),
    case("vault top", "o/a.md", "[x](w/P.md)", "w/P.md", "o/w/P.md", VAULT),
    case("no vault", "o/a.md", "[x](w/P.md) [q](./w/P.md)", "o/w/P.md", "w/P.md"),
    case("subfolder", "w/a.md", "[[N]]", "w/2024/N.md", "h/N.md"),
    case("note before folder", "a.md", "[[B]]", "t/B.md", "B/README.md"),
    case("namespace", "pages/a.md", "- [[G/C?]]", "pages/G___C%3F.md", marks=GRAPH),
    case("logseq title", "pages/a.md", "- [[S.24]]", "pages/s.md", "", GRAPH, "title:: S.24"),
    case("logseq alias", "pages/a.md", "- #w", "pages/s.md", "", GRAPH, "alias:: x, [[w]]"),
    case("block", "pages/a.md", f"- (({UUID}))", "pages/b.md", holds=f"- x\n  id:: {UUID}"),
    case("bullets", "pages/a.md", "- x\n## y\n\t\t- [z]([[b c]])", "pages/b c.md"),
    case("journal", "pages/a.org", "* [[Mar 2nd, 2021]]", "journals/2021_03_02.org", "", GRAPH),
    case("macro", "pages/a.md", "- {{embed [[b]]}} [[no file yet]]", "pages/b.md", marks=GRAPH),
    case("wiki", "Home.md", "[[c|B b]]", "B-b.md", "c.md", {"_Sidebar.md": "[[c]]"}),
    case("evident wiki", "Home.md", "[[the hive|bees.hive]]", "bees.hive.md"),
    case("dendron", "a.md", "[[c|dendron://v/b.x]]", "b.x.md", "c.md", {"dendron.yml": ""}),
    case("notion", f"A {'a' * 32}.md", f"[x](https://www.notion.so/B-{HEX}?p=1)", f"B {HEX}.md"),
    case("org id", "a.org", f"[[id:{UUID}][x\ny]]", "b.org", holds=f"* H\n:ID: {UUID}\nword"),
    case("org file", "a.org", "[[file:b.org::*H]] [[c]] =[[file:c.org]]=", "b.org", "c.org"),
    case("doc", "g/a.rst", ":doc:`x <../b>` ``:doc:`/c` ``.\n\n::\n\n  :doc:`/c`", "b.rst",
         "c.rst"),
    case("ref", "a.rst", ".. note:: :ref:`Care`", "b.rst", holds=".. _care:\n\nword"),
    case("toctree", "a.rst", ".. toctree::\n   :hidden:\n\n   X <b>\n\nc", "b.rst", "c.rst"),
    case("hyperlink", "a.rst", "See x_.\n\n.. _x: b.html\n.. :doc:`c`", "b.rst", "c.rst"),
    case("myst ref", "a.md", "{ref}`x <care>`", "b.md", holds="(care)=\n# Word"),
    case("myst note", "a.md", "````{tip}\n```{note}\n[x](b.md)\n```\n````", "b.md"),
    case("myst toc", "a.md", "```{toctree}\nb\n```\n```{r}\n[[c]]\n```", "b.md", "c.md"),
    case("myst project", "a.md", "<project:b.md>", "b.md"),
    case("mdx", "a.mdx", "<Tabs x={1}>\n\n    <Link to='/docs/b'>x</Link>\n</Tabs>", "b.md"),
    case("prefix", "docs/a.md", "[x](./g/b)", "docs/01-g/02-b.md", marks=DOCUSAURUS),
    case("id", "docs/a.md", "[x](/docs/q)", "docs/b.md", "", DOCUSAURUS,
         "---\nid: q\n---\nword"),
    case("tab", "a.md", '===+ "T"\n\n    !!!note\n\n        [x](b.md)', "b.md"),
    case("definition", "a.md", "T\n:   x\n\n    [x](b.md)", "b.md"),
    case("own site", "docs/a.md", "[x](https://example.org/k/b/)", "docs/b.md", marks=MKDOCS),
    case("link tag", "g/a.md", "[x]({%- link index.md -%})", "index.md", "g/index.md", JEKYLL),
    case("filter", "a.md", "[x]({{ '/b/' | relative_url }})", "b.md", marks=JEKYLL),
    case("baseurl", "a.md", "[x]({{ site.baseurl }}/2021/b/)", "_posts/2021-03-04-b.md",
         "", JEKYLL),
    case("post", "a.md", "[x]({% post_url 2021-03-04-b %})", "_posts/2021-03-04-b.md"),
    case("ref lang", "content/a.md", '[x]({{< ref path="/b" lang="fr" >}})', "content/b.fr.md",
         "content/b.md", HUGO),
    case("own language", "content/a.fr.md", "[x]({{% relref b %}})", "content/b.fr.md",
         "content/b.md", HUGO),
    case("language address", "content/a.md", "[x](/fr/b/)", "content/fr/b.md",
         "content/b.md", HUGO),
    case("highlight", "a.md", "{{< code-toggle >}}\n[[c]]\n{{< /code-toggle >}} [[b]]",
         "b.md", "c.md"),
]  # fmt: skip


@pytest.mark.parametrize(("files", "source", "right"), LINKS)
def test_a_link_leads_where_its_tool_would_take_it(read, folder, files, source, right):
    result = read(folder(files), language="none")
    paths = dict(zip(result.ids, result.corpus.metadata["path"], strict=True))
    assert {(paths[start], paths[end]) for start, end in result.links} == {(source, right)}
    assert "unknown_links" not in result.left_out


DRAWING = (
    "---\nexcalidraw-plugin: parsed\n---\n%%\n# Excalidraw Data\n## Text Elements\nqueen ^a1\n"
)


@pytest.mark.parametrize(
    ("name", "text", "marks", "title", "words"),
    [
        ("Bread.md", "# Ideas\nfeed", VAULT, "Bread", "bread ideas feed"),
        ("a.md", "# [[Clover]] crops\nsow", {}, "Clover crops", "clover crops sow"),
        (
            "Hive.excalidraw.md",
            f"{DRAWING}## Drawing\njson\n%%",
            {},
            "Hive.excalidraw",
            "hive queen",
        ),
        ("a.md", '{"title": "Bees", "draft": false}\nhives', {}, "Bees", "bees hives"),
        ("a.mdx", "import Tabs from 'x';\n\nwax {/* draft */}", {}, "a", "wax"),
        ("content/a.md", "---\ndescription: pots\ntags: [tea]\n---\n", HUGO, "a", "pots tea"),
        ("pages/a.md", "type:: note\n\n- TODO sow\n  collapsed:: true", GRAPH, "a", "sow"),
        (f"Wax {HEX}.md", "melts", {}, "Wax", "wax melts"),
        (
            "a.org",
            "#+TITLE: Soil\n# no\n* TODO loam :tag:\n\\(no\\) ~ph~",
            {},
            "Soil",
            "soil loam ph",
        ),
        ("a.rst", "Scale\n=====\n\n:func:`~rinse`\n\n.. math:: no", {}, "Scale", "scale rinse"),
    ],
)
def test_title_and_words_are_those_that_a_reader_sees(
    read, folder, name, text, marks, title, words
):
    result = read(folder({name: text, **marks}), language="none")
    assert result.corpus.titles == [title] and result.words == set(words.split())


def test_restructured_text_includes_nothing(read, folder, write):
    other = write("other.txt", "included")
    directives = [f"include:: {other}", f"raw:: html\n   :file: {other}", "|d| date:: dated"]
    text = "".join(f".. {line}\n\n" for line in directives) + f"- .. include:: {other}\n\nplain |d|"
    assert read(folder({"a.rst": text})).words == {"plain"}


def test_sphinx_settings_are_read_but_not_run(read, folder):
    conf = "raise SystemExit\nexclude_patterns = ['old']"
    assert read(folder({"conf.py": conf, "index.rst": "oak", "old/a.rst": "elm"})).words == {"oak"}


def test_a_mark_above_the_folder_counts_and_a_given_dialect_overrides_it(read, refusal, folder):
    root = folder({"in/Bread.md": "# Ideas", **VAULT}) / "in"
    assert read(root).corpus.titles == ["Bread"]
    assert read(root, dialect="markdown").corpus.titles == ["Ideas"]
    assert "Use one of: logseq" in refusal(root, dialect="roam")


def test_without_a_mark_an_address_starts_from_the_top_until_a_link_shows_otherwise(read, folder):
    files = {"old/a.md": "[plan](work/Plan.md)", "work/Plan.md": "word", "old/work/Plan.md": "word"}
    result = read(root := folder(files))
    assert result.links == {("old/a", "work/Plan")} and "vault" in result.findings.warnings[0]
    assert read(root, dialect="markdown").links == {("old/a", "old/work/Plan")}
    (root / "old/b.md").write_text("[back](a.md)")
    assert read(root).links == {("old/a", "old/work/Plan"), ("old/b", "old/a")}


def test_notes_beside_a_site_are_not_read_as_its_pages(read, folder):
    note = "---\ndescription: acorn\n---\noak"
    root = folder({**MKDOCS, "docs/a.md": note, "mine/a.md": note})
    assert read(root / "docs").words == {"oak", "acorn"} and read(root / "mine").words == {"oak"}


def test_tags_in_a_note_join_those_of_its_front_matter(read, folder):
    text = "---\ntags: one\n---\n#two/b bees #3 `#no` [[#No]] x#no"
    assert read(folder({"a.md": text})).corpus.metadata["tags"] == [["one", "two/b"]]


def test_a_mediawiki_export_gives_its_articles(read, write):
    def page(title, text, more="<ns>0</ns>"):
        return f"<page><title>{title}</title>{more}<revision><text>{text}</text></revision></page>"

    export = (
        page("Bees", "'''visit''' [[red_clover|flowers]] {{stub}} [[Category:Insects]]")
        + page("Clover", "feeds [[bees]] [[File:a.png|thumb]] [[fr:Trèfle]]")
        + page("Red clover", "#REDIRECT", '<ns>0</ns><redirect title="Clover"/>')
        + page("Talk:Bees", "[[Bees]]", "<ns>1</ns>")
    )
    result = read(write("a.xml", f'<mediawiki xmlns="http://x/">{export}</mediawiki>'))
    assert result.links == {("Bees", "Clover"), ("Clover", "Bees")}
    assert result.words == {"bees", "visit", "flowers", "clover", "feeds"}
    assert result.corpus.metadata["tags"] == [["Insects"], None] and not result.findings.concerns()
