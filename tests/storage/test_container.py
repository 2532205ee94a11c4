import json
import os
import zipfile

import numpy as np
import pytest
from scipy import sparse

from linktopics import LinkTopicsError, load
from linktopics.base import container
from linktopics.base.atomic import atomic_write, check_writable, write_text
from linktopics.base.container import read_container, write_container
from tests.planted_links import same_tree

TREE = {
    "array": np.arange(6, dtype=np.uint16).reshape(2, 3),
    "nested": {"matrix": sparse.csr_array(np.eye(3)), "none": None},
    "ids": ["007", "NA", "é\x1b\ud800"],
}


@pytest.fixture
def path(tmp_path):
    write_container(tmp_path / "model.ltm", "LinkTopicModel", TREE)
    return tmp_path / "model.ltm"


def test_a_tree_comes_back_as_it_was_written(path):
    kind, tree = read_container(path)
    assert kind == "LinkTopicModel" and same_tree(tree, TREE) and tree["array"].dtype == np.uint16


def test_every_truncation_and_flipped_byte_is_an_error_or_harmless(path):
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place])
        with pytest.raises(LinkTopicsError, match=r"truncated|not a linktopics model"):
            read_container(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert same_tree(read_container(path).tree, TREE)
        except LinkTopicsError as error:
            assert str(path) in str(error)


def test_foreign_newer_missing_and_incomplete_files_are_named(path, tmp_path, monkeypatch):
    np.savez(tmp_path / "foreign.npz", a=np.ones(2))
    write_container(tmp_path / "kind.ltm", "os.system", {})
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", 99)
        write_container(tmp_path / "newer.ltm", "LinkTopicModel", {})
    for name, message in {
        "foreign.npz": "not a linktopics model",
        "newer.ltm": "version 99.*Upgrade",
        "kind.ltm": "unknown",
        "absent.ltm": "cannot be opened",
        "model.ltm": "damaged",
    }.items():
        with pytest.raises(LinkTopicsError, match=message):
            load(tmp_path / name)


def test_pickled_arrays_are_neither_written_nor_read(path):
    objects = np.array([{}], object)
    with pytest.raises(ValueError, match="pickle"):
        write_container(path, "Kind", {"a": objects})
    head = {"format": "linktopics", "version": 1, "kind": "Kind", "tree": {"a": {"$array": "0"}}}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("contents.json", json.dumps(head))
        with archive.open("0", "w") as member:
            np.save(member, objects)
    with pytest.raises(LinkTopicsError, match="damaged"):
        read_container(path)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(path):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and modes")
def test_a_write_follows_a_link_and_keeps_the_files_mode(path):
    path.chmod(0o600)
    path.with_name("link").symlink_to(path)
    with pytest.warns(UserWarning, match="kept as"):
        write_text(path.with_name("link"), "new")
    assert path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


def test_unwritable_places_are_refused_ahead(path):
    for place, message in ((path.parent, "a folder"), (path.parent / "no" / "x", "does not exist")):
        with pytest.raises(LinkTopicsError, match=message):
            check_writable(place)
