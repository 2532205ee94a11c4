import re

import pytest

from linktopics import LinkTopicsError
from linktopics.base import resources


def test_a_control_groups_limit_refuses_a_fit_until_the_message_is_followed(fit, monkeypatch):
    monkeypatch.delenv("LINKTOPICS_MEMORY_GB", raising=False)
    monkeypatch.setattr(resources, "memory_left", lambda: 1000)
    with pytest.raises(LinkTopicsError, match="GB of memory") as refusal:
        fit()
    monkeypatch.setenv(*re.search(r"(\w+)=(\d+)", str(refusal.value)).groups())
    assert fit(settings={"n_sweeps": 2})["settings"]["n_sweeps"] == 2


@pytest.mark.parametrize("stated", ["plenty", "0", "nan"])
def test_an_override_that_is_no_amount_is_refused(stated, monkeypatch):
    monkeypatch.setenv("LINKTOPICS_MEMORY_GB", stated)
    with pytest.raises(LinkTopicsError, match="not a number of gigabytes"):
        resources.available_bytes()
