"""`openalex`, against a stand-in on loopback that pages, throttles and fails."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from linktopics import read_corpus

KEY = "s3cr3t-key"
WORKS = [
    {
        "id": f"https://openalex.org/W{n}",
        "doi": f"https://doi.org/10.5555/Bee({n})x",
        "title": f"Study {n}",
        "abstract_inverted_index": {"bees": [0], "swarm" if n % 2 else "forage": [1]},
        "referenced_works": [f"https://openalex.org/W{n - 1}"],
    }
    for n in range(1, 251)
]


class Service(BaseHTTPRequestHandler):
    """`server.faults` maps a request's number to its (status, headers, body)."""

    def do_GET(self):
        server, asked = self.server, dict(parse_qsl(urlsplit(self.path).query))
        server.requests.append((self.path, self.headers["Authorization"], asked))
        status, headers, body = server.faults.get(len(server.requests)) or self.answer(asked)
        if status:  # Otherwise the connection is dropped.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def answer(self, asked):
        dois, size = asked.get("filter", "doi:")[4:].split("|"), int(asked["per_page"])
        if size > 100 or len(dois) > 100 or len(self.path) > 4000:
            return 400, {}, "too much"
        found = [w for w in WORKS if asked.get("search") == "bees" or w["doi"][16:].lower() in dois]
        start = int(asked["cursor"].replace("*", "0"))
        page = found[start : start + size]
        # The pages overlap, as they do when the results shift.
        cursor = str(start + max(len(page) - 1, 1) + (len(page) < size)) if page else None
        meta = {"count": self.server.count or len(found), "next_cursor": cursor}
        return 200, {}, json.dumps({"meta": meta, "results": page})

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def service(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.faults, server.waits, server.count = [], {}, [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENALEX_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENALEX_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr("linktopics.reading.openalex.sleep", server.waits.append)
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


def written(tmp_path):
    return list(map(json.loads, (tmp_path / "works.jsonl").read_text().splitlines()))


def test_a_search_gives_a_file_with_abstracts_and_links(cli, service, tmp_path):
    result = cli("openalex", "--search", "bees", "-o", "works.jsonl")
    assert (result.code, written(tmp_path)) == (0, WORKS)
    assert "Works that match: 250." in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["works.jsonl"]
    assert {(KEY in path, key) for path, key, _ in service.requests} == {(False, f"Bearer {KEY}")}
    corpus = read_corpus(tmp_path / "works.jsonl", language="en")
    assert (len(corpus), corpus.links.nnz, corpus.texts[0]) == (250, 249, "Study 1\n\nbees swarm")


def test_throttling_and_passing_faults_are_waited_out(cli, service, tmp_path):
    faults = [(429, {"Retry-After": "7"}, ""), (503, {}, ""), (0, {}, ""), (200, {}, '{"meta"')]
    service.faults = dict(enumerate(faults, 2))
    assert cli("openalex", "--search", "bees").code == 0
    assert (service.waits, written(tmp_path)) == ([7, 2, 4, 8], WORKS)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((500, {}, f"no luck with ?api_key={KEY}"), "failed 6 times"),
        ((429, {"X-RateLimit-Remaining": "0"}, ""), "budget is spent"),
        ((429, {"Retry-After": "40000"}, ""), "budget is spent"),
        ((401, {}, json.dumps({"message": f"{KEY} is unknown"})), "wants a valid key"),
        ((400, {}, json.dumps({"message": "Invalid cursor"})), "Invalid cursor"),
    ],
)
def test_a_failed_download_goes_on_and_never_shows_the_key(cli, service, tmp_path, fault, message):
    service.faults = dict.fromkeys(range(2, 9), fault)
    failed = cli("openalex", "--search", "bees")
    journal = tmp_path / "works.jsonl.partial"
    assert (failed.code, list(tmp_path.iterdir())) == (1, [journal])
    assert message in failed.err
    assert "Run the same command" in failed.err
    assert KEY not in failed.out + failed.err + journal.read_text()

    assert "not an unfinished download of the same" in cli("openalex", "--search", "ants").err
    journal.write_text(f'{journal.read_text()}[0, 250, "19')
    service.faults, service.requests = {}, []
    assert cli("openalex", "--search", "bees").code == 0
    assert (service.requests[0][2]["cursor"], written(tmp_path)) == ("99", WORKS)


def test_ctrl_c_keeps_the_pages_so_far(cli, service, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("linktopics.reading.openalex.sleep", interrupt)
    service.faults = {3: (503, {}, "")}
    assert cli("openalex", "--search", "bees").code == 130
    assert cli("openalex", "--search", "bees").code == 0
    cursors = [asked["cursor"] for *_, asked in service.requests]
    assert (cursors[:4], written(tmp_path)) == (["*", "99", "198", "198"], WORKS)


def test_a_large_download_waits_for_a_number(cli, service, tmp_path):
    service.count = 80_000
    refused = cli("openalex", "--search", "bees")
    assert (refused.code, len(service.requests), list(tmp_path.iterdir())) == (1, 1, [])
    assert "80,000" in refused.err
    assert cli("openalex", "--search", "bees", "--max", 120).code == 0
    assert (len(service.requests), written(tmp_path)) == (3, WORKS[:120])


def test_dois_are_looked_up_in_batches_and_the_missing_are_named(cli, service, tmp_path):
    missing = [f"10.5555/{'<long>' * 30}{n}" for n in range(20)]
    forms = ("{}", "https://doi.org/{}", "Roe (doi:{}).", "Roe;{};2001")
    lines = [forms[n % 4].format(work["doi"][16:]) for n, work in enumerate(WORKS)]
    (tmp_path / "dois.txt").write_text("\n".join(["DOI", *lines, *missing, lines[0]]))
    service.faults = {2: (400, {}, "")}
    assert cli("openalex", "--dois", "dois.txt").code == 1
    result = cli("openalex", "--dois", "dois.txt", "--json").json
    assert (result["works"], result["not_found"], written(tmp_path)) == (250, missing, WORKS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "give either"),
        (("--search", "wasps"), "no work matches"),
        (("--dois", "notes.txt"), "holds no DOI"),
        (("--dois", "unknown.txt"), "none of these works"),
        (("--dois", "unknown.txt", "-o", "unknown.txt"), "already uses that file"),
    ],
)
def test_nothing_is_written_when_there_is_nothing_to_fetch(cli, tmp_path, arguments, message):
    (tmp_path / "notes.txt").write_text("Bees\n")
    (tmp_path / "unknown.txt").write_text("10.5555/none\n")
    result = cli("openalex", *arguments)
    assert (result.code, len(list(tmp_path.iterdir()))) == (1, 2)
    assert message in result.err


def test_a_doi_is_found_in_an_address_with_brackets_or_a_query(cli, tmp_path):
    lines = ["See <https://doi.org/10.5555/bee(1)x>.", "https://doi.org/10.5555/bee(2)x?utm=mail"]
    (tmp_path / "dois.txt").write_text("\n".join(lines))
    assert (cli("openalex", "--dois", "dois.txt").code, written(tmp_path)) == (0, WORKS[:2])


def test_a_publishers_ending_is_no_part_of_a_doi(cli, tmp_path):
    lines = [f"https://hive.test/10.5555/Bee(1)x{end}" for end in ("/full", "/pdf", ".pdf?a=1")]
    (tmp_path / "dois.txt").write_text("\n".join(lines))
    result = cli("openalex", "--dois", "dois.txt")
    assert (written(tmp_path), "Not found" in result.out) == (WORKS[:1], False)
