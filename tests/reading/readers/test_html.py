import gzip

FRUIT = ["apple", "banana", "cherry", "damson", "elder"]


def site(body):
    return {f"{name}.html": body(name, FRUIT[n - 1]) for n, name in enumerate(FRUIT)}


def assert_only_content_remains(result, suffix=".html"):
    assert [set(bag) for bag in result.bags] == [
        {name, FRUIT[n - 1]} for n, name in enumerate(FRUIT)
    ]
    assert result.links == {(name + suffix, FRUIT[n - 1] + suffix) for n, name in enumerate(FRUIT)}


def test_marked_up_navigation_is_neither_text_nor_links(read, folder):
    def body(name, other):
        return (
            f"<title>{name} | Orchard</title><style>"
            f"p{{color:red}}</style><header>Shop {name}x</header>"
            f'<nav><a href="apple.html">Home{name}</a></nav><script>var {name}y</script>'
            f'<p>{name} <a href="{other}.html">{other}</a>'
            f'<a class="headerlink" href="#x">Permalink</a>'
            f'<p><a href="cherry.html">Next »</a><footer>Updated {name}z</footer>'
        )

    result = read(folder(site(body)))
    assert_only_content_remains(result)
    assert result.corpus.titles == FRUIT


def test_unmarked_navigation_is_found_by_its_repeats(read, folder):
    def body(name, other):
        menu = " | ".join(f'<a href="{n}.html">Go{n}</a>' for n in FRUIT if n != name)
        return (
            f'<div>{menu}</div><p>{name} <a href="{other}.html">'
            f"{other}</a><div>Grown with care</div>"
        )

    result = read(folder(site(body)))
    assert_only_content_remains(result)
    assert result.left_out["navigation"] == 10


def test_the_menu_of_one_section_is_navigation_too(read, folder):
    menu = "".join(f'<li><a href="{n}.html">Menu item {n}</a>' for n in range(7))
    files = {f"{n}.html": f"<ul>{menu * (n < 7)}</ul><p>word{n}" for n in range(19)}
    result = read(folder(files))
    assert result.links == set() and "menu" not in result.words


def test_a_page_that_all_cite_in_their_prose_keeps_its_links(read, folder):
    result = read(
        folder(site(lambda name, _: f'<p>A {name} is not an <a href="apple.html">apple</a>'))
    )
    assert result.links == {(f"{name}.html", "apple.html") for name in FRUIT[1:]}


def test_only_the_main_part_counts_where_a_page_has_one(read, write):
    page = (
        "<div>sidebar</div><main><header><h1>Top</h1>"
        "</header><p>in<b>line</b><br>two<td>cell</main>"
    )
    result = read(write("a.html", page), language="none")
    assert result.words == {"top", "inline", "two", "cell"} and result.corpus.titles == ["Top"]


def test_addresses_resolve_as_a_browser_would(read, folder):
    files = {
        "index.html": '<a href="guide/">x</a> <a href="https://example.org/site/b.html#top">x</a>',
        "guide/index.html": '<a href="/">home</a> <a href="../a%20b.HTML?v=1&amp;w=2#top">y</a>',
        "a b.html": (
            '<base href="guide/"><a href="index.html">z</a> <a href="javascript:go()">z</a>'
        ),
        "b.html.gz": gzip.compress(
            b'<link rel="canonical" href="https://example.org/site/b.html">word'
        ),
        "old.html": '<meta http-equiv="refresh" content="0; url=b.html">',
    }
    result = read(folder(files))
    assert result.links == {
        ("index.html", "guide/index.html"),
        ("index.html", "b.html"),
        ("guide/index.html", "index.html"),
        ("guide/index.html", "a b.html"),
        ("a b.html", "guide/index.html"),
    }
    assert (
        result.corpus.urls[1] == "https://example.org/site/b.html" and "a redirect" in result.said
    )


def test_a_page_is_read_in_the_encoding_that_it_declares(read, write):
    result = read(
        write("a.html", '<meta charset="koi8-r"><p>мир &eacute;t&#233;', "koi8-r"), language="none"
    )
    assert result.words == {"мир", "été"} and not result.findings.concerns()


def test_lines_that_repeat_across_text_files_are_dropped(read, folder):
    files = {
        f"{name}.txt": f"Orchard newsletter\n"
        f"{name} [[{FRUIT[n - 1]}|{FRUIT[n - 1]}]]\nBack to [[apple]]\n"
        for n, name in enumerate(FRUIT)
    }
    assert_only_content_remains(read(folder(files)), ".txt")
