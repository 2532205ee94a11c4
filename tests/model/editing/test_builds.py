"""A patched site builds strictly, shows the same text, and has the new links."""

import pytest

from tests.model.editing.gardens import fit, read, write
from tests.model.editing.generators import build, compare

MKDOCS = {
    "mkdocs.yml": "site_name: T\ntheme: {name: null, custom_dir: theme}\nplugins: []\n"
    "markdown_extensions: [admonition, attr_list, def_list, smarty]",
    "theme/main.html": "{{ page.content }}",
    "docs/index.md": '# Top\n\n<div>\n\nA kettle.\n\n</div>\n\nA "kettle", or a *tea pot*.',
    "docs/tools/kettle.md": "# Kettle\n\n    a tea pot\n\n- It fills\n    - the tea pot.",
    "docs/tools/tea (pot)/index.md": "# Tea pot\n\nThe kettle's lid.\n\n> Use the kettle.",
}
SPHINX = {
    "conf.py": "html_theme = 'basic'\nhtml_theme_options = {'nosidebar': True}",
    "index.rst": "Top\n===\n\n.. toctree::\n   :glob:\n\n   */*\n",
    "a/cup.rst": 'Cup\n===\n\nSet size=kettle.\n\nA "kettle", or a (tea pot).',
    "b/kettle.rst": "Kettle\n======\n\n.. rubric:: tea pot\n\n.. note::\n\n   Fill the tea pot.",
    "b/tea pot.rst": "Tea pot\n=======\n\n*The kettle* is hot::\n\n  kettle\n\n- Use the kettle.",
}


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
@pytest.mark.parametrize("files", [MKDOCS, SPHINX], ids=["mkdocs", "sphinx"])
def test_a_patched_site_builds_with_the_same_text_and_working_links(tmp_path, files):
    site = write(tmp_path / "site", files)
    before, model = build(site, tmp_path / "before"), fit(site, directed=True)
    titles = dict(zip(model.ids_, read(site).titles, strict=True))
    found = model.suggest(model.ids_, scorer="text")
    wanted = [(one.place.text, titles[one.target]) for one in found if one.place]
    assert len(model.accept(found)) == len(wanted) == 4
    assert compare(before, build(site, tmp_path / "after"), wanted) == ([], [], [])
