import pytest

from tests.model.editing.gardens import GARDEN, fit, write


@pytest.fixture
def garden(tmp_path):
    return write(tmp_path / "home/garden", GARDEN)


@pytest.fixture
def saved(garden):
    fit(garden).save(path := garden.parent / "garden.ltm")
    return path
