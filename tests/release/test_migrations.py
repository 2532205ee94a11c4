import json
import zipfile

import numpy as np
import pytest

from linktopics import LinkTopicsError
from linktopics.base import container, migrations
from linktopics.base.container import read_container, write_container
from tests.release.answers import FILES


@pytest.fixture
def of_version(tmp_path, monkeypatch):
    """Write a file of some version, for a reader whose format has reached version 4."""

    def step(number):
        return lambda kind, tree: tree["steps"].append([number, kind, int(tree["array"].sum())])

    monkeypatch.setattr(migrations, "_STEPS", {number: step(number) for number in (1, 2, 3)})
    monkeypatch.setattr(migrations, "VERSION", 4)

    def write(version):
        monkeypatch.setattr(container, "VERSION", version)
        write_container(tmp_path / "file", "Kind", {"steps": [], "array": np.arange(4)})
        monkeypatch.setattr(container, "VERSION", 4)
        return tmp_path / "file"

    return write


@pytest.mark.parametrize(("version", "steps"), [(1, [1, 2, 3]), (3, [3]), (4, [])])
def test_each_later_step_runs_once_in_order_on_the_decoded_tree(of_version, version, steps):
    path = of_version(version)
    written = path.read_bytes()
    assert read_container(path).tree["steps"] == [[number, "Kind", 6] for number in steps]
    assert path.read_bytes() == written


@pytest.mark.parametrize(("version", "remedy"), [(5, "Upgrade"), (0, "damaged"), ("1", "damaged")])
def test_a_version_with_no_path_to_ours_is_refused(of_version, version, remedy):
    with pytest.raises(LinkTopicsError, match=remedy):
        read_container(of_version(version))


def test_a_file_that_lacks_what_its_version_had_is_called_damaged(tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(container, "VERSION", 1)
        write_container(tmp_path / "file", "LinkTopicModel", {})
    with pytest.raises(LinkTopicsError, match="damaged"):
        read_container(tmp_path / "file")


def test_version_1s_columns_become_the_table_of_documents():
    with zipfile.ZipFile(FILES / "ranked.ltm") as archive:
        old = json.loads(archive.read("contents.json"))["tree"]
    documents = read_container(FILES / "ranked.ltm").tree["documents"]
    for column in ("ids", "titles", "urls"):
        assert documents[column] == old[column]
