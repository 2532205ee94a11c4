import pytest

from linktopics.cli.demo import standard_library_corpus

DOCSTRING = '"""Fruit for all. And more.\n\n' + "apple banana " * 10 + '"""\n'


def test_modules_are_documents_and_imports_are_links(tmp_path):
    sources = {
        "top.py": "import pkg.leaf, missing\nraise SystemExit",
        "pkg/__init__.py": "from . import leaf",
        "pkg/leaf.py": (
            'def f():\n    """Cherry."""\n    try:\n        pass\n'
            "    except E:\n        from top import name"
        ),
        "pkg/sub/deep.py": "from ..leaf import f",
        "test/test_top.py": "import top",
        "site-packages/other.py": "import top",
        "broken.py": "def (",
    }
    files = {"bare.py": "import top", **{name: DOCSTRING + code for name, code in sources.items()}}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    corpus = standard_library_corpus(root=tmp_path)
    assert corpus.ids == ["top", "pkg", "pkg.leaf", "pkg.sub.deep"]
    assert corpus.titles[0] == "Fruit for all" and "cherry" in corpus.vocabulary
    assert [row.nonzero()[0].tolist() for row in corpus.links.toarray()] == [[2], [2], [0], [2]]


@pytest.mark.slow
def test_the_installed_library_gives_a_linked_collection():
    corpus = standard_library_corpus()
    assert len(corpus) > 200 and corpus.links.nnz > 2 * len(corpus)
    assert corpus.links[corpus.ids.index("json"), corpus.ids.index("json.decoder")] == 1
