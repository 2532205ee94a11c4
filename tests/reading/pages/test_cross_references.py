"""Links by id, label or exact title: Notion, Quarto, MkDocs' autorefs and MediaWiki."""

A, B, C, D = (letter * 32 for letter in "abcd")


def titled_links(result):
    titles = dict(zip(result.ids, result.corpus.titles, strict=True))
    return {(titles[source], titles[target]) for source, target in result.links}


def test_a_notion_database_gives_rows_metadata_and_relations(read, folder):
    result = read(
        folder(
            {
                f"Farm {A}.md": f"# Farm\n\n[Crops](Farm/Crops%20{B}.csv)",
                f"Farm/Crops {B}_all.csv": "Name,Tags,Follows\n",
                f"Farm/Crops/Oats {C}.md": "# Oats\n\nTags: grain, spring\n\nNote: sow early",
                f"Farm/Crops/Peas {D}.md": f"# Peas\n\nFollows: Oats (Oats%20{C}.md)\n\nclimb",
            }
        )
    )
    assert titled_links(result) == {("Farm", "Oats"), ("Peas", "Oats")}
    assert result.words == {"farm", "crops", "oats", "note", "sow", "early", "peas", "climb"}
    assert ["grain", "spring"] in result.corpus.metadata["tags"]


def test_a_notion_link_finds_a_cut_title_and_a_new_address(read, folder):
    files = {
        f"Farm {A}.md": f"[Oats (in spring)](Oats%20(in%20sp%20{B}.md)",
        f"Oats (in sp {B}.md": f"# Oats\n\n[home](https://app.notion.com/p/Farm-{A}?pvs=21)",
    }
    assert titled_links(read(folder(files))) == {("Farm", "Oats"), ("Oats", "Farm")}


def test_a_quarto_cross_reference_leads_to_the_page_of_its_label(read, folder):
    files = {
        "a.qmd": "See @sec-oats and @fig-peas, but not `@tbl-rye` or me@tbl-rye.org.",
        "b.qmd": "# Oats {#sec-oats}",
        "c.qmd": "```{r}\n#| label: fig-peas\n```",
        "d.qmd": ": Rye {#tbl-rye}",
    }
    assert read(folder(files)).links == {("a", "b"), ("a", "c")}


def test_a_reference_to_a_heading_is_a_link_only_with_autorefs(read, folder):
    pages = {"docs/a.md": "[how][sowing-oats] [x][rye]\n\n[rye]: https://example.org"}
    pages |= {"docs/b.md": "## Sowing oats", "docs/c.md": "## Rye"}
    assert read(folder({**pages, "mkdocs.yml": "plugins: [autorefs]"}) / "docs").links == {
        ("a", "b")
    }
    assert read(folder({**pages, "mkdocs.yml": ""}) / "docs").links == set()


def test_a_mediawiki_title_is_exact_but_for_its_first_letter(read, write):
    texts = {"Farm": "[[red_clover]] [[Rye]] [[Oats.org]]", "Red Clover": "", "Red clover": ""}
    export = "".join(
        f"<page><title>{title}</title><revision><text>seed {text}</text></revision></page>"
        for title, text in (texts | {"Wheat/Rye": "", "Oats": ""}).items()
    )
    result = read(write("a.xml", f"<mediawiki>{export}</mediawiki>"))
    assert result.links == {("Farm", "Red clover")}


def test_a_wikilink_may_stand_before_a_word_in_parentheses(read, folder):
    result = read(folder({"a.md": "[[Fen]](wet) [[1]](c.md)", "Fen.md": "", "c.md": ""}))
    assert result.links == {("a", "Fen"), ("a", "c")} and "wet" in result.words


def test_a_tag_in_a_comment_is_no_metadata(read, folder):
    result = read(folder({"a.md": "#oats %% #rye %% <!-- #peas -->"}))
    assert result.corpus.metadata["tags"] == [["oats"]]
