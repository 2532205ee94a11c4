import pytest

from linktopics import LinkTopicModel, evaluate, read_corpus
from linktopics.model.fitted import FittedModel
from tests.linked_texts import linked_texts, write_files

pytestmark = pytest.mark.usefixtures("few_starts")
QUICK = ("--sweeps", 3, "--topics", 8, "--blocks", 3, "--no-ranker", "--threads", 1)


@pytest.fixture
def files(tmp_path):
    return write_files(tmp_path, linked_texts())


def test_given_folds_are_used_and_the_ranker_can_be_skipped(cli, files, tmp_path):
    (tmp_path / "folds.txt").write_text("".join(f"{row % 3}\n" for row in range(200)))
    result = cli("evaluate", *files, "--folds", tmp_path / "folds.txt", *QUICK, "--json").json
    (measured,) = result["protocols"]
    assert (result["documents"], measured["protocol"], measured["folds"]) == (200, "documents", 3)
    assert [m["method"] for m in measured["methods"]] == [
        "model",
        "tfidf",
        "lsa",
        "degree",
        "spread_tfidf",
    ]


def test_the_library_returns_what_the_command_prints(cli, files):
    printed = cli("evaluate", *files, "--protocol", "both", "--n-folds", 2, *QUICK, "--json").json
    model = LinkTopicModel(8, n_blocks=3, n_sweeps=3, ranker=False)
    corpus = read_corpus(files[0], links=files[2])
    assert evaluate(corpus, protocol="both", model=model, n_folds=2) == printed


def test_both_protocols_print_a_table_with_errors(cli, files):
    options = ("--protocol", "both", "--n-folds", 2, "--sweeps", 1, "--model", "lda")
    out = cli("evaluate", *files, *options).out
    ours = [line for line in out.splitlines() if line.startswith("linktopics")]
    assert [line.count("±") for line in ours] == [3] * 6
    assert out.count("TF-IDF cosine") == 6 and out.count("Adamic-Adar") == 3
    assert "What a document should link to" in out.splitlines()[0]


def test_the_result_is_stored_only_in_a_model_of_the_same_collection(cli, files, tmp_path):
    model = tmp_path / "model.ltm"
    assert cli("fit", *files, *QUICK, "-o", model).code == 0
    before = model.read_bytes()
    assert "other documents" in cli("evaluate", files[0], "--store", model).err
    assert "that --topics" in cli("evaluate", *files, "--topics", 3, "--store", model).err
    assert model.read_bytes() == before
    stored = cli("evaluate", "--n-folds", 2, "--store", model, "--json").json
    header, *rows = files[0].read_text().splitlines(keepends=True)
    (turned := tmp_path / "turned.csv").write_text("".join([header, *reversed(rows)]))
    again = cli("evaluate", turned, *files[1:], "--n-folds", 2, "--store", model, "--json").json
    assert again == stored
    assert FittedModel.open(model).evaluation == stored
    assert stored == cli("evaluate", *files, "--n-folds", 2, *QUICK, "--json").json


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--n-folds", 1], "at least two folds"),
        (["--protocol", "both", "--n-folds", 11], "from 1 to 10"),
        (["--protocol", "pairs"], "no protocol 'pairs'"),
        (["--protocol", "links", "--folds", "folds.txt"], "--folds holds documents out"),
        (["--folds", "nowhere.txt"], "nowhere.txt"),
        (["--model", "best"], "no model 'best'"),
    ],
)
def test_a_bad_option_fails_with_one_message(cli, files, flags, message):
    outcome = cli("evaluate", *files, *flags)
    assert (outcome.code, outcome.out) == (1, "") and message in outcome.err
