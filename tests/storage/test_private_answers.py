"""What is written for others has no private note's passage, and no key in a note's address."""

import pytest

from linktopics import LinkTopicModel, export_files, make_report, read_corpus
from tests.stored_collections import put

pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")

HEADERS = {
    "query": "url: https://example.org/doc?token=s3cret",
    "login": "url: https://ann:s3cret@example.org/doc",
    "session": "url: https://example.org/doc;jsessionid=s3cret",
    "fragment": "url: https://example.org/@ann/plain#key=s3cret",
    "diary": "private: true",
}


@pytest.fixture
def model(tmp_path):
    for name, header in HEADERS.items():
        put(
            tmp_path, f"notes/{name}.md", f"---\n{header}\n---\nBees make honey in hives. [[login]]"
        )
    corpus = read_corpus(tmp_path / "notes", include_private=True)
    model = LinkTopicModel(2, n_sweeps=2, random_state=0).fit(corpus)
    model.save(tmp_path / "notes.ltm")
    return model


def test_search_gives_a_private_note_as_json_only_on_request(model, tmp_path, cli):
    def search(*flags):
        return cli("search", tmp_path / "notes.ltm", "honey", *flags)

    assert {hit["id"] for hit in search("--json").json} == HEADERS.keys() - {"diary"}
    assert "--include-private" in search("--json").err
    assert {hit["id"] for hit in search("--json", "--include-private").json} == HEADERS.keys()
    assert "diary" in search().out


def test_only_the_plain_addresses_of_notes_are_shared(model, tmp_path, cli):
    def shared(**options):
        only = ["documents", "graphml", "vosviewer"]
        files = export_files(model, tmp_path / "out", only=only, overwrite=True, **options)
        return "".join(file.read_text() for file in files), make_report(model, **options).html

    for text in (*shared(), cli("related", tmp_path / "notes.ltm", "--json").out):
        assert "s3cret" not in text and "example.org/@ann/plain" in text
    assert all("token" in text for text in shared(fields=["url"]))
