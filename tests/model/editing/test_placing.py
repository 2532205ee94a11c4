"""Which words a link goes on."""

import pickle

import pytest

from linktopics import LinkTopicsWarning
from linktopics.notes import page_files
from linktopics.suggestions.suggestion import Place
from tests.model.editing.gardens import fit, write, written

OTHERS = {
    ".obsidian/app.json": "{}",
    "Honey bee.md": "---\naliases: [Apis]\n---\nA queen lays eggs. Royal jelly feeds larvae.",
    "Honey bee dance.md": "A waggle.",
    "Wax.md": "Made by [[Honey bee|the workers]], [[Honey bee|foragers]] and [[Honey bee|here]].",
    "Comb.md": "Built by [[Honey bee|the workers]] [[Honey bee|here]], [[Honey bee#Males|drones]].",
    "Cell.md": "For [[Honey bee#Males|drones]].",
}


pytestmark = pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")


def linked(tmp_path, text):
    return written(tmp_path, {**OTHERS, "a.md": text}, "a", "Honey bee")


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("é🐝 honey bees", 1, 4, "honey bees"),
        ("the workers\n\nof Apis", 3, 4, "Apis"),
        ("A queen.\n\nAsk the workers", 3, 5, "the workers"),
        (
            "# Honey bee\n`honey bee` [honey bee](x.md)\n\n    Apis\n\nA honey bee",
            6,
            3,
            "honey bee",
        ),
        ("The honey bee dance of a honey bee", 1, 26, "honey bee"),
        ("A honey bee keeper with a honey bee.", 1, 27, "honey bee"),
    ],
    ids=["plural", "alias first", "label", "only prose", "longer name", "not a modifier"],
)
def test_the_best_words_are_chosen(tmp_path, text, line, column, words):
    link = f"[[{words}]]" if words == "honey bee" else f"[[Honey bee|{words}]]"
    lines = text.split("\n")
    lines[line - 1] = lines[line - 1][: column - 1] + lines[line - 1][column - 1 :].replace(
        words, link, 1
    )
    assert linked(tmp_path, text) == "\n".join(lines)


@pytest.mark.parametrize(
    "text",
    ["Larvae eat royal jelly.", "Ask foragers.", "Ask drones.", "Look here.", "At Apis Farms Ltd."],
    ids=["shared words", "one page's label", "a section's label", "generic label", "longer name"],
)
def test_words_that_do_not_name_the_target_are_no_place(tmp_path, text):
    assert linked(tmp_path, text) is None


@pytest.mark.parametrize(
    ("title", "n_linking", "is_named"),
    [("Usage", 9, False), ("Water", 0, False), ("Water", 9, True)],
)
def test_a_common_word_names_a_page_only_if_authors_link_it(tmp_path, title, n_linking, is_named):
    notes = {f"n{n}.md": f"Mind the {title.lower()}." for n in range(12)}
    notes |= {f"l{n}.md": f"Mind the [[{title}]]." for n in range(n_linking)}
    text = written(tmp_path, {**OTHERS, **notes, f"{title}.md": "Wet."}, "n0", title)
    assert text == ("Mind the [[water]]." if is_named else None)


def test_the_collections_list_prefers_pairs_with_words_to_link(tmp_path, cli):
    twins = {f"{name}.md": f"Quince medlar sloe damson {name}x." for name in ("one", "two")}
    notes = {**OTHERS, **twins, "a.md": "Rain, wind, hail and sleet stop a honey bee."}
    notes["Honey bee.md"] = "A queen lays eggs, and a bee makes honey."
    fit(write(tmp_path / "v", notes)).save(model := tmp_path / "m.ltm")
    (best,) = cli("suggest", model, "--top", 1, "--json").json
    assert (best["place"]["id"], best["place"]["link"]) == ("a", "[[honey bee]]")


def test_the_sentence_runs_across_lines_and_keeps_its_markup(tmp_path):
    text = "- One. Some *hives*, e.g. ours,\n  hold a honey bee\n  or [[Wax]]! Three.\n- Four"
    found = fit(write(tmp_path, {**OTHERS, "a.md": text})).suggest("a", scorer="text")
    (place,) = (one.place for one in found if one.target == "Honey bee")
    assert place.sentence == "Some *hives*, e.g. ours, hold a honey bee or [[Wax]]!"


def test_a_suggestion_has_its_place_and_still_four_values(garden):
    pandas = pytest.importorskip("pandas")
    found = fit(garden).suggest("Bees", scorer="text")
    sentence = "They visit red clover and compost heaps."
    expected = {
        Place("Bees.md", 1, 26, "red clover", sentence, True),
        Place("Bees.md", 1, 41, "compost", sentence, True),
    }
    assert {one.place for one in pickle.loads(pickle.dumps(found))} == expected
    assert list(pandas.DataFrame(found)) == ["source", "target", "score", "reasons"]


def test_a_note_that_changed_has_no_place_unless_only_its_line_ends_did(garden):
    model, bees = fit(garden), garden / "Bees.md"
    bees.write_bytes(bees.read_bytes().replace(b"\n", b"\r\n"))
    assert model.suggest("Bees", scorer="text")[0].place
    bees.write_bytes(b"New.\n" + bees.read_bytes())
    with pytest.warns(LinkTopicsWarning, match="changed.*Bees.md"):
        assert model.suggest("Bees", scorer="text")[0].place is None


def test_one_place_reads_few_notes_and_none_until_it_is_asked_for(tmp_path, monkeypatch):
    notes = {f"n{n}.md": f"Filler [[n{n // 2}]]" for n in range(600)}
    model = fit(write(tmp_path, {**OTHERS, **notes, "a.md": "A honey bee and a queen."}))
    parsed, parse = [], page_files._parse
    monkeypatch.setattr(page_files, "_parse", lambda *given: parsed.append(parse(*given)))
    (found,) = model.suggest("a", 1, scorer="text")
    assert not parsed
    assert found.place.text == "honey bee" and 0 < len(parsed) < 200
