"""Each tool's links as good, broken or unverified, and what its navigation and build leave out."""

import pytest

from linktopics import check, read_corpus
from linktopics.files.context import Context
from linktopics.reading.folders import open_pages

VAULT = {".obsidian/app.json": "{}"}
MKDOCS = {"mkdocs.yml": "site_name: T"}
BOOK = {"book.toml": "", "src/SUMMARY.md": "- [A](a.md)\n- [B](b/README.md)"}
HUGO = {"hugo.toml": ""}
DOCUSAURUS = {"docusaurus.config.js": "presets: [['classic', {docs: {routeBasePath: '/'}}]]"}
SPHINX = {"conf.py": "", "index.rst": ""}
HOOK = "layouts/_markup/render-heading.html"
HEADER = "---\ntitle: Page\n---\n"


@pytest.fixture
def site(tmp_path):
    def write(files):
        for name, text in files.items():
            (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        return tmp_path / "site"

    return write


def case(name, files, source, good, broken="", unverified="", form="[x]({})", start=""):
    """Each target is written in `form`, in a paragraph of its own in the file `source`."""
    good, broken, unverified = (text.split() for text in (good, broken, unverified))
    text = start + "\n\n".join(form.replace("{}", t) for t in (*good, *broken, *unverified))
    return pytest.param({**files, source: text}, len(good), broken, unverified, id=name)


CASES = [
    case("plain paths", {"b.md": "", "d/c.md": "", "d/p.pdf": ""}, "a.md",
         "b.md d/c.md d d/p.pdf", "c.md B.md q.pdf", "/gone/ gone ../../blob/main/x.md"),
    case("plain headings", {"b.md": "# Tea & `milk`\n```\n# code\n```\n<a id='own'></a>"}, "a.md",
         "b.md#tea--milk b.md#own #top", "b.md#code #gone", "b.md#fn:1"),
    case("vault names", {**VAULT, "n/Node.js.md": "", "f/p.png": "", "t.md": HEADER}, "a.md",
         "node.js p.png f/p.png", "Vue.js q.png x/p.png Page", "<%title%>", form="![[{}]]"),
    case("permalink is no name", {"b.md": "---\npermalink: c\n---\n"}, "a.md", "b", "c",
         form="[[{}]]"),
    case("vault headings", {**VAULT, "b.md": "## Why? Now\n\ntext ^k1"}, "a.md",
         "b#why-now b#^k1", "b#Later b#^k2", form="[[{}]]"),
    case("vault without settings", {"n/b.md": "[[a]] [[a]] [[a]]", "f/p.png": ""}, "a.md",
         "p.png", "q.png", form="![x]({})"),
    case("left-out notes", {**VAULT, ".gitignore": "own/", "own/b.md": "",
                            "c.md": "---\nprivate: true\n---\n"}, "a.md",
         "", "d", form="[[{}]]", start="[[b]] [[c]] "),
    case("what git ignores", {".gitignore": "api/"}, "a.md", "", "b.md", "api/b.md"),
    case("mkdocs", {**MKDOCS, "docs/t/b.md": "## Tea pot\n## Tea pot\n## Old {#new}"}, "docs/a.md",
         "t/b.md ../t/b/ t/b.md#tea-pot t/b.md#tea-pot_1 t/b.md#new",
         "b.md t/B.md p.png t/b.md#Tea-Pot t/b.md#tea-pot_2 t/b.md#old", "../gone/ /b/"),
    case("mkdocs outside", {**MKDOCS, "b.md": "", "x.py": ""}, "docs/a.md", "", "../b.md ../x.py"),
    case("mkdocs plugin", {"mkdocs.yml": "plugins: [gen-files]"}, "docs/a.md",
         "", "", "api.md #api"),
    case("mkdocs hook", {"mkdocs.yml": "hooks: [h.py]", "h.py": "def on_files(): ..."}, "docs/a.md",
         "", "", "api.md"),
    case("mkdocs harmless hook", {"mkdocs.yml": "hooks: [h.py]", "h.py": "def on_env(): ..."},
         "docs/a.md", "", "api.md"),
    case("mkdocs snippet", {**MKDOCS, "docs/b.md": '--8<-- "x.txt"'}, "docs/a.md",
         "", "", "b.md#part"),
    case("included page", {**MKDOCS, "docs/b.md": '--8<-- "docs/parts/a.md"'}, "docs/parts/a.md",
         "", "", "b.md"),
    case("mdbook", {**BOOK, "src/b/README.md": "", "src/c.md": ""}, "src/a.md",
         "b/index.html a.html", "d.md d.html", "c.md ../std/index.html print.html"),
    case("mdbook preprocessor", {**BOOK, "book.toml": "[preprocessor.own]", "src/b/README.md": ""},
         "src/a.md", "", "d.md", "#elsewhere items.static"),
    case("mdbook harmless preprocessor", {**BOOK, "book.toml": "[preprocessor.toc]",
                                          "src/b/README.md": ""}, "src/a.md", "", "#gone x.pdf"),
    case("hugo refs", {**HUGO, "content/go/b.md": "", "content/go/c/index.md": ""}, "content/a.md",
         "/go/b go/B.md b /go/c /go", "/b /go/d", "/tags/tea", form='[x]({{< relref "{}" >}})'),
    case("hugo addresses", {**HUGO, "content/b.md": "---\nslug: c\n---\n", "static/p.png": ""},
         "content/a.md", "/c/ /p.png", "", "/b/ /2021/b/"),
    case("hugo permalinks", {"hugo.toml": "permalinks.p = '/:year/'", "content/p/b.md": ""},
         "content/a.md", "", "", "/p/b/"),
    case("hugo languages", {"config/_default/languages.en.toml": "contentDir = 'content/en'",
                            "content/en/b.md": ""}, "content/en/a.md", "/b/", "", "/c/"),
    case("docusaurus", {**DOCUSAURUS, "docs/t/b.md": "", "blog/2021-03-04-c.md": ""}, "docs/t/a.md",
         "./b.md t/b.md @site/docs/t/b.md /t/b b /blog/2021/03/04/c", "./t/b.md c.md", "/shop"),
    case("docusaurus beside", {"website/docusaurus.config.js": "docs: {path: '../docs'}",
                               "docs/t/b.md": ""}, "docs/u/a.md", "t/b.md /docs/t/b", "b.md"),
    case("jekyll", {"_config.yml": "baseurl: /s", "b.md": HEADER, "c/index.html": "",
                    "LICENSE": ""}, "a.md",
         "/b.html /c/ /LICENSE", "/d.html", "/feed.xml", form="[x]({{ site.baseurl }}{})"),
    case("jekyll plugin", {"_config.yml": "plugins: [jekyll-archives]"}, "a.md",
         "", "", "/d.html", form="[x]({{ '{}' | relative_url }})"),
    case("jekyll raw", {"_config.yml": "", "b.md": HEADER}, "a.md", "b.md", "c.md",
         form="{% raw %}Write {% link no.md %} or [x]({}){% endraw %}"),
    case("jekyll html", {"_config.yml": "", "b.md": HEADER}, "a.html", "/b.html", "/c.html",
         form="<p><a href=\"{{ '{}' | relative_url }}\">x</a>", start=HEADER),
    case("sphinx documents", {**SPHINX, "t/pkg.text.rst": "", "n.ipynb": ""}, "a.rst",
         "t/pkg.text /t/pkg.text ../n", "t/pkg pkg.text", form=":doc:`{}`"),
    case("sphinx roles turned off", SPHINX, "a.rst", "index", form=":doc:`{}`",
         start=":doc:`!gone` :ref:`!cold` :download:`!x.zip`\n\n"),
    case("sphinx labels", {**SPHINX, "b.rst": ".. note::\n   :name: hot\n\n   x"}, "a.rst",
         "hot", "cold", "genindex", form=":ref:`{}`"),
    case("sphinx extension", {**SPHINX, "conf.py": "extensions = []\nextensions += ['autodoc']"},
         "a.rst", "", "", "cold", form=":ref:`{}`"),
    case("sphinx images", {**SPHINX, "p.png": ""}, "a.rst", "p.png /p.png", "q.png", "p.*",
         form=".. image:: {}", start="::\n\n   .. image:: example.png\n\n"),
    case("myst options", {"conf.py": "", "b.md": "```{eval-rst}\n.. _hot:\n```"}, "index.md",
         "", "cold", "hot", form="{ref}`{}`", start="```{toctree}\n---\nhidden:\n---\nb\n```\n"),
    case("site with wikilinks", {"_config.yml": "", "b.md": "## Tea pot"}, "a.md",
         "b b#TeaPot", "c", form="[[{}]]"),
    case("site without wikilinks", BOOK | {"src/b/README.md": ""}, "src/a.md", "", "", "bin",
         form="[[{}]]"),
    case("github wiki", {"Home.md": "", "_Sidebar.md": "", "x/Tea-Pot.md": ""}, "a.md",
         "Tea-Pot", "Kettle", "../issues"),
    case("vitepress", {".vitepress/config.ts": "", "t/b.md": "", "t/c/index.md": ""}, "t/a.md",
         "b.md /t/b.md /t/b /t/c/", "c.md /b.md", "/b"),
    case("vitepress rewrites", {".vitepress/config.ts": "rewrites: {}"}, "t/a.md",
         "", "", "c.md /b.md"),
    case("docsify", {"index.html": "$docsify = {alias: {'/.*/_sidebar.md': '/_sidebar.md'}}",
                     "b.md": "", "t/c.md": "", "t/README.md": ""}, "t/a.md",
         "b.md /b t/c.md t/", "d.md", "c.md d"),
    case("docsify relative", {"index.html": "$docsify = {relativePath: true}", "b.md": "",
                              "t/c.md": ""}, "t/a.md", "../b.md /b.md c.md", "d.md", "b.md"),
    case("docsify alias", {"index.html": "$docsify = {alias: {'/log': 'https://x.org/log.md'}}"},
         "a.md", "", "", "log.md"),
    case("vault paths stop at the top", {**VAULT, "f/p.png": "", "b.md": ""}, "n/a.md",
         "../../f/p.png ../../../b.md", "../../q.png", form="![x]({})", start="[[../../b]] "),
    case("dendron ranges", {"dendron.yml": "", "b.md": "## Tea pot"}, "a.md",
         "b#tea-pot,1 b#tea-pot:#* b#^begin b#tea-pot,1:#^end", "b#kettle,1:#*", form="![[{}]]"),
    case("mdbook redirects", {**BOOK, "book.toml": "[output.html.redirect]\n'd.html' = 'a.html'",
                              "src/b/README.md": ""}, "src/a.md", "", "e.md", "d.md"),
    case("paths from the top", {"b.md": "", "d/c.md": ""}, "d/a.md", "/b.md /d/c.md /d/a.md",
         "/c.md", "/c /../main/c.md"),
    case("paths from another top", {"b.md": ""}, "a.md", "", "", "/docs/b.md /docs/c.md"),
    case("jekyll's own plugin", {"_config.yml": "", "_plugins/ids.rb": ""}, "a.md", "", "b.md",
         "#item", start=HEADER),
    case("hugo theme's ids", {**HUGO, f"themes/t/{HOOK}": '<h2 id="h-{{ .Anchor }}">'},
         "content/a.md", "", "", "#h-tea"),
    case("hugo's usual ids", {**HUGO, HOOK: '<h2 id="{{ .Anchor | safeURL }}">'}, "content/a.md",
         "", "#tea"),
    case("aliases", {}, "a.md", "", "@b.md", "@snippets/x.sh ~/p.png"),
    case("list of lists", {}, "a.md", "", "", "x,y", form="---\nhead: [[{}]]\n---\n"),
    case("quoted name with a comma", {}, "a.md", "", "x,y", form="---\nup: '[[{}]]'\n---\n"),
    case("sphinx settings from elsewhere", {**SPHINX, "conf.py": "globals().update(shared())"},
         "a.rst", "", "", "cold", form=":ref:`{}`"),
    case("hugo layout's ids", {**HUGO, "layouts/t/list.html": "<h2 id={{ .name }}>",
                               "content/t/_index.md": ""}, "content/a.md", "", "#tea", "/t/#tea"),
    case("brackets among paths", {"b.md": "[x](a.md)"}, "a.md", "", "", "1", form="[[{}]]"),
    case("wikilinks among paths", {"b.md": "[x](a.md) [x](a.md) [x](a.md)"}, "a.md", "b B", "c",
         form="[[{}]]"),
    case("html", {"b.html": "<h2 id='t'>T</h2>"}, "a.html", "b.html b.html#t", "c.html b.html#u",
         "/c/", form='<p><a href="{}">x</a>'),
]  # fmt: skip


@pytest.mark.parametrize(("files", "good", "broken", "unverified"), CASES)
def test_a_link_is_broken_only_if_its_tool_proves_it(site, files, good, broken, unverified):
    found = check(site(files))
    assert [link["target"] for link in found["broken"]] == broken
    assert [link["target"] for link in found["unverified"]] == unverified
    assert found["links"] >= good + len(broken) + len(unverified)
    assert found["failed"] == bool(broken)


def test_an_unverified_link_never_fails_and_stays_in_the_graph(site):
    root = site({**MKDOCS, "docs/a.md": "oak [x](/v2/b/)", "docs/b.md": "elm"})
    found = check(root, fail_on="all")
    assert found["unverified"] == [
        {"id": "docs/a", "path": "docs/a.md", "line": 1, "target": "/v2/b/", "likely": "docs/b"}
    ]
    assert not found["failed"] and read_corpus(root).links.nnz == 1


@pytest.mark.parametrize(
    ("files", "pages"),
    [
        ({"mkdocs.yml": "nav:\n- Tea: t/in it.md"}, "docs/t/in it.md, docs/out.md"),
        ({"book.toml": "", "src/SUMMARY.md": "- [x](in.md)"}, "src/in.md, src/out.md"),
        ({"Home.md": "", "_Sidebar.md": "[[in]]"}, "in.md, out.md"),
        ({"_sidebar.md": "- [x](in.md)"}, "in.md, out.md"),
        ({"docusaurus.config.js": "sidebarPath", "sidebars.js": "['t/in']"},
         "docs/t/01-in.md, docs/out.md"),
        ({"_config.yml": "", "_data/menu.yml": "- url: /in.html"}, "in.md, out.md"),
        ({"conf.py": "", "index.rst": ".. toctree::\n   :glob:\n\n   t/*"}, "t/in.rst, out.rst"),
    ],
)  # fmt: skip
def test_a_page_in_the_navigation_is_no_orphan(site, files, pages):
    inside, outside = pages.split(", ")
    found = check(site({**files, inside: HEADER, outside: HEADER}))
    assert [orphan["path"] for orphan in found["orphans"]] == [outside]


def test_a_books_menu_data_and_output_are_no_documents_but_its_menu_is_checked(site):
    files = {"src/a.md": "oak", "src/times.txt": "elm", "book/a.html": "<p>ash"}
    root = site({**BOOK, **files})
    assert read_corpus(root).ids == ["src/a"]
    assert [(b["path"], b["line"]) for b in check(root)["broken"]] == [("src/SUMMARY.md", 2)]


def page_and_dialect(root, path):
    linked = open_pages([root], Context())
    (page,) = (page for page in linked.pages.values() if page.path == path)
    return page, linked.dialects[page.format]


@pytest.mark.parametrize(
    ("marks", "path", "fields", "address"),
    [
        (BOOK, "src/b/README.md", "", "b/index.html"),
        (DOCUSAURUS, "docs/t/a.md", "slug: /b", "b/"),
        ({"docusaurus.config.js": "docs: {routeBasePath: base}"}, "docs/a.md", "", None),
        (HUGO, "content/go/a.md", "", "go/a/"),
        ({"hugo.toml": "[languages.fr]\ncontentDir = 'fr'"}, "fr/a.md", "slug: b", "fr/b/"),
        ({"hugo.toml": "permalinks.posts = '/:year/:title/'"}, "content/posts/a.md", "", None),
        ({"_config.yml": "collections: {r: {permalink: /c/:name/}}"}, "_r/t/a.md", "", "c/a/"),
        ({"_config.yml": "permalink: /:week/:title"}, "_posts/2021-03-04-a.md", "", None),
        ({"astro.config.mjs": ""}, "src/content/docs/Tea Pot.md", "", "tea-pot/"),
        ({}, "a.md", "permalink: /b/", "b/"),
    ],
)
def test_an_address_follows_the_sites_rule_or_is_unknown(site, marks, path, fields, address):
    page, dialect = page_and_dialect(site({**marks, path: f"---\n{fields}\n---\noak"}), path)
    assert dialect.address(page) == address


@pytest.mark.parametrize(
    ("marks", "kept", "left_out", "text"),
    [
        (HUGO, "content/a.md", "content/b.md", "---\ndate: 2999-01-01\n---\n"),
        (HUGO, "content/a.md", "content/b.md", "---\nexpiryDate: 2001-01-01\n---\n"),
        (HUGO, "content/a/index.md", "content/a/part.md", ""),
        ({**HUGO, "content/s/_index.md": "---\ncascade: {build: {render: never}}\n---\n"},
         "content/a.md", "content/s/b.md", ""),
        (BOOK, "src/a.md", "src/c.md", ""),
        (MKDOCS, "docs/a.md", "README.md", ""),
        ({"_config.yml": ""}, "a.md", "b.md", "no header"),
        ({"_config.yml": ""}, "_posts/2021-03-04-a.md", "_posts/2999-01-01-b.md", HEADER),
    ],
)  # fmt: skip
def test_the_build_leaves_some_pages_out(site, marks, kept, left_out, text):
    root = site({**marks, kept: HEADER, left_out: text})
    for path in (kept, left_out):
        page, dialect = page_and_dialect(root, path)
        assert dialect.publishes(page) == (path == kept)


def test_a_folder_named_content_is_not_thereby_hugo(site):
    root = site({"content/_index.md": "oak"}) / "content"
    assert page_and_dialect(root, "_index.md")[1].name == "markdown"


def test_a_name_that_others_link_leads_a_common_word(site):
    notes = {f"n{n}.md": f"The system of place{n}." for n in range(5)}
    others = {"System.md": "Parts.", "Red clover.md": "Nectar.", "y.md": "[[Red clover]]"}
    root = site({**VAULT, **notes, **others, "z.md": "Nectar of red clover."})
    assert [m["text"] for m in check(root)["mentions"]] == ["red clover", *["system"] * 5]


@pytest.mark.parametrize(
    ("target", "likely"),
    [("Compots", "Compost"), ("old/Compost", "Compost"), ("Compass", None), ("Meat", None)],
)
def test_only_a_near_name_is_offered(site, target, likely):
    found = check(site({"a.md": f"[[{target}]]", "Compost.md": "", "Mean.md": ""}))
    assert [link["likely"] for link in found["broken"]] == [likely]


def test_findings_stay_inside_the_folder_that_was_asked_about(site):
    text = "Turn the heap every week and keep it as damp as a sponge that was wrung out. [[Gone]]"
    found = check(site({**VAULT, "in/a.md": text, "out/b.md": text}) / "in")
    assert {f["path"] for kind in ("broken", "orphans", "duplicates") for f in found[kind]} == {
        "in/a.md"
    }
    assert found["duplicates"][0]["other_path"] == "out/b.md"


@pytest.mark.parametrize(("pattern", "n_broken"), [("*", 1), ("notes/", 1), ("*.png", 0)])
def test_ignoring_the_whole_collection_excuses_no_missing_file(tmp_path, pattern, n_broken):
    (tmp_path / "notes").mkdir()
    (tmp_path / ".gitignore").write_text(pattern)
    (tmp_path / "notes/a.md").write_text("Bees ![a picture](gone.png)")
    assert len(check(tmp_path / "notes")["broken"]) == n_broken


def test_a_site_in_a_subfolder_is_judged_by_its_own_tool(site):
    root = site({
        "README.md": "[x](web/docs/a.md) [x](gone.md)",
        "tea.md": "elm",
        "web/mkdocs.yml": "site_name: T",
        "web/docs/a.md": "[x](../tea/#pot) [x](/tea/) [x](../../README.md) [x](x/tea.md)",
        "web/docs/tea.md": "## Pot",
        "web/docs/in-the-menu.md": "oak",
        "web/docs/old/c.md": "[x](gone.md)",
    })  # fmt: skip
    found = check(root, exclude=["web/docs/old", "/tea.md"])
    assert [(link["path"], link["target"], link["likely"]) for link in found["broken"]] == [
        ("README.md", "gone.md", None),
        ("web/docs/a.md", "../../README.md", None),
        ("web/docs/a.md", "x/tea.md", "web/docs/tea"),
    ]
    assert not found["unverified"] and not found["orphans"]


def test_content_mounted_from_outside_does_not_widen_a_hugo_site(site):
    mounts = (f"{{source = '{folder}', target = 'content'}}" for folder in ("content", "../zh"))
    files = {"web/hugo.toml": f"module.mounts = [{', '.join(mounts)}]", "README.md": "oak"}
    root = site(files | {"web/content/a.md": "elm"})
    assert check(root / "web/content")["root"].endswith("web/content")


def test_a_stray_mark_in_a_subfolder_does_not_split_a_vault(site):
    root = site({"n/.obsidian/app.json": "{}", "n/a.md": "[[b]] [[gone]]", "b.md": "[[a]]"})
    assert [link["target"] for link in check(root)["broken"]] == ["gone"]
