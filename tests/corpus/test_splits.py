import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicsError
from linktopics.corpus import corpus
from linktopics.reading.companions import read_folds


@pytest.mark.parametrize(
    "content",
    [
        b"0\n1\n0\n",
        b"\xef\xbb\xbffold\r\n0\r\n1\r\n\r\n0",
        b'"0",\n 1.0 \n0\n\n',
        "0\n1\n0\n".encode("utf-16"),
    ],
)
def test_folds_are_read_as_people_save_them(tmp_path, content):
    (tmp_path / "folds.txt").write_bytes(content)
    assert read_folds(tmp_path / "folds.txt", 3).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0\nx\n1\n", 'row 2: "x" is not a fold'),
        ("0\n1\n", "2 fold numbers for 3 documents"),
        ("1\n1\n1\n", "at least two"),
    ],
)
def test_bad_folds_are_refused(tmp_path, content, message):
    (tmp_path / "folds.txt").write_text(content)
    with pytest.raises(LinkTopicsError, match=message):
        read_folds(tmp_path / "folds.txt", 3)


def test_a_link_and_the_link_back_are_hidden_together():
    links = sparse.csr_array(np.random.default_rng(0).poisson(0.5, (30, 30)) * (1 - np.eye(30)))
    left, hidden = corpus.split_links(links, corpus.pair_folds(links, 10, 0) == 1)
    assert (left + hidden != links).nnz == 0 and left.multiply(hidden + hidden.T).nnz == 0
    assert corpus.undirected(hidden).nnz == pytest.approx(corpus.undirected(links).nnz / 10, abs=2)
