from dataclasses import replace

import pytest

from linktopics import LinkTopicModel, LinkTopicsError, evaluate
from tests.planted_links import plant

CORPUS, BLOCKS, _ = plant()


def scores(result):
    return {one["method"]: one for one in result["communities"]["methods"]}


def test_true_classes_score_high_and_unrelated_ones_low_and_unknown_ones_are_left_out():
    known = [None] * 20 + [[f"class {block}"] for block in BLOCKS[20:]]
    result = evaluate(replace(CORPUS, metadata={"tags": known}), labels="tags")
    assert (result["communities"]["classes"], result["communities"]["labelled"]) == (4, 100)
    assert len(scores(result)) == 5 and min(one["ari"] for one in scores(result).values()) > 0.8
    unrelated = scores(evaluate(CORPUS, labels=[row < 60 for row in range(120)]))
    assert (unrelated["communities"]["groups"], unrelated["given_number"]["groups"]) == (4, 2)
    assert max(one["nmi"] for one in unrelated.values()) < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "subject"}, "no metadata"),
        ({"labels": BLOCKS[1:]}, "119 labels"),
        ({"labels": CORPUS.ids}, "classes is 120"),
        ({"labels": [["a", "b"]] * 120}, '"doc0" has 2 labels'),
        ({"labels": BLOCKS, "protocol": "links"}, "Leave those out"),
        ({"labels": BLOCKS, "model": LinkTopicModel(model="lda")}, "no communities"),
    ],
)
def test_labels_that_cannot_be_scored_are_refused(options, message):
    with pytest.raises(LinkTopicsError, match=message):
        evaluate(CORPUS, **options)


def test_the_command_takes_a_column_a_list_or_a_table_in_any_order(cli, tmp_path):
    rows = list(zip(CORPUS.ids, CORPUS.texts, "abcd" * 30, strict=True))
    files = {
        "docs.csv": ["id,text,kind", *map(",".join, rows)],
        "classes.txt": [label for _, _, label in rows],
        "classes.csv": ["id,class", *(f"{id_},{label}" for id_, _, label in sorted(rows))],
        "wrong.csv": ["id,class", "doc1,a", "nobody,b"],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines))
    command = "evaluate", tmp_path / "docs.csv", "--labels"
    by_column = cli(*command, "kind", "--json").json
    assert scores(by_column)["given_number"]["nmi"] > 0.8
    for name in ("classes.txt", "classes.csv"):
        assert cli(*command, tmp_path / name, "--json").json == by_column
    assert "k-means on LSA" in cli(*command, "kind").out
    assert "row 3" in cli(*command, tmp_path / "wrong.csv").err
