from typing import NamedTuple

import pytest

from linktopics import Corpus, LinkTopicsError
from linktopics.files.context import Context, Options
from linktopics.files.findings import Findings
from linktopics.reading import read as sources


class Result(NamedTuple):
    """A corpus in terms that a test can spell out."""

    corpus: Corpus
    findings: Findings

    @property
    def ids(self):
        return self.corpus.ids

    @property
    def weights(self):
        entries = self.corpus.links.tocoo()
        cells = zip(entries.row, entries.col, entries.data.tolist(), strict=True)
        return {(self.ids[row], self.ids[column]): weight for row, column, weight in cells}

    @property
    def links(self):
        return set(self.weights)

    @property
    def bags(self):
        words = self.corpus.vocabulary
        return [
            {words[w]: n for w, n in enumerate(row) if n}
            for row in self.corpus.counts.toarray().tolist()
        ]

    @property
    def words(self):
        return set(self.corpus.vocabulary)

    @property
    def left_out(self):
        return {kind: tally.count for kind, tally in self.findings.left_out.items()}

    @property
    def said(self):
        return "\n".join([*self.findings.remarks(), *self.findings.concerns()])


@pytest.fixture(scope="session")
def read():
    def run(docs, links=None, **options):
        context = Context(Options.of(links_given=links is not None, **options))
        return Result(sources.read(docs, links, context), context.findings)

    return run


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which reading fails."""

    def run(*arguments, **options):
        with pytest.raises(LinkTopicsError) as caught:
            read(*arguments, **options)
        return str(caught.value)

    return run


@pytest.fixture
def write(tmp_path):
    def run(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return run


@pytest.fixture
def folder(tmp_path, write):
    """A folder of the given files, by relative path."""

    def run(files, name="notes"):
        for relative, content in files.items():
            write(f"{name}/{relative}", content)
        return tmp_path / name

    return run
