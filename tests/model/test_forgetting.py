"""A model file gives away no rare word, and nothing of what was removed."""

import shutil

import pytest

from linktopics import LinkTopicModel, LPMRFMixture, load, read_corpus
from tests.stored_collections import collection_in, put, readable_in

pytestmark = [
    pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning"),
    pytest.mark.usefixtures("few_starts"),
]

NOTES = {
    f"note {n}.md": f"The fern{n % 5} is by the stone{n % 7} and a brook{n % 3}. [[note {n // 2}]]"
    for n in range(60)
}
RARE = ["zq7once", "zq7thrice", "zq7heading", "zq7target", "zq7label", "48151623"]
PASTED = (
    "Key: zq7once. The zq7thrice, a zq7thrice, my zq7thrice, and pin-48151623, pin-48151623, or "
    "pin-48151623.\n\n## zq7heading\n\n[[zq7target]] [zq7label](nowhere.md) fern1"
)
SECRETS = ["zq7name", "zq7merger", "zq7tag", "zq7alias", "zq7field", "zq7folder"]
SECRET = (
    "---\ntags: [zq7tag]\naliases: [zq7alias {n}]\nowner: zq7field\n---\n" + "A zq7merger. " * 6
)


def fit(corpus, **options):
    return LinkTopicModel(3, n_sweeps=20, random_state=0).fit(corpus, **options)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forgetting")
    secret = {f"zq7folder/zq7name {n}.md": SECRET.format(n=n) for n in range(3)}
    for name, text in (NOTES | secret | {"keys.md": PASTED}).items():
        put(folder / "notes", name, text)
    fit(read_corpus(folder / "notes"), checkpoint=folder / "checkpoint").save(folder / "model.ltm")
    assert readable_in(folder / "model.ltm", SECRETS) == set(SECRETS)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


@pytest.mark.parametrize("name", ["model.ltm", "checkpoint"])
def test_a_word_of_one_note_cannot_be_read_back(original, name):
    assert not readable_in(original / name, RARE)


def test_a_word_model_holds_no_rare_word(original, tmp_path):
    LPMRFMixture(1, method="multinomial").fit(read_corpus(original / "notes")).save(tmp_path / "m")
    assert readable_in(tmp_path / "m", [*RARE, "fern1"]) == {"fern1"}


@pytest.mark.parametrize("sweeps", [[], ["--sweeps", 5]])
@pytest.mark.parametrize("by_hand", [True, False])
def test_removed_notes_leave_no_trace(folder, cli, by_hand, sweeps):
    arguments = [word for n in range(3) for word in ("--remove", f"zq7folder/zq7name {n}")]
    if not by_hand:
        shutil.rmtree(folder / "notes" / "zq7folder")
        arguments = ["--sync"]
    assert cli("update", folder / "model.ltm", *arguments, *sweeps).code == 0
    assert not readable_in(folder / "model.ltm", SECRETS + RARE)
    assert all(topic["name"] for topic in load(folder / "model.ltm").topics())


def test_a_word_that_was_edited_out_leaves_no_trace(folder, cli):
    for n in range(1, 3):
        note = put(folder, f"notes/zq7folder/zq7name {n}.md", "fern1")
        assert cli("update", folder / "model.ltm", note).code == 0
    assert not readable_in(folder / "model.ltm", ["zq7merger"])


def test_a_rare_word_joins_in_all_its_notes_once_another_has_it(folder):
    put(folder, "notes/second.md", "zq7thrice")
    load(folder / "model.ltm").update(sync=True).save(folder / "model.ltm")
    assert collection_in(folder / "model.ltm")["words"]["keys"]["zq7thrice"] == 3


def test_a_name_that_a_user_chose_outlasts_its_words(folder):
    model = load(folder / "model.ltm").rename(topics={0: "zq7merger"})
    assert model.update(remove="zq7folder/zq7name 0").topics()[0]["name"] == "zq7merger"


def test_a_removed_record_that_others_cite_loses_its_title_and_id(tmp_path):
    cited = "PT J\nAU Alpha, A\nTI The zq7title\nSO J BEE\nPY 2004\nVL 4\nBP 40\nUT WOS:7771\nER\n"
    citing = "PT J\nAU Beta, B\nTI Wax\nCR Alpha A, 2004, J BEE, V4, P40\nPY 2005\nUT WOS:2\nER\n"
    corpus = read_corpus(put(tmp_path, "export.txt", f"FN X\nVR 1.0\n{cited}{citing}"))
    model = LinkTopicModel(1, model="lda", n_sweeps=1, ranker=False).fit(corpus)
    for changes in ({"remove": "WOS:7771"}, {"sync": True}):
        model.update(**changes).save(tmp_path / "model.ltm")
        assert readable_in(tmp_path / "model.ltm", ["zq7title", "WOS:7771", "Alpha, A"]) == {
            "Alpha, A"
        }


def test_no_copy_is_kept_of_documents_that_were_removed_by_name(folder, cli):
    arguments = [word for n in range(40) for word in ("--remove", f"note {n}")]
    assert cli("update", folder / "model.ltm", *arguments).code == 0
    assert not list(folder.glob("*.previous*"))
