"""The `linktopics` command with a stand-in encoder, to which "apiary" means the same as "bees"."""

import pytest

from linktopics.__main__ import run
from tests.stand_in_encoder import StandIn

ENCODER = StandIn(lambda text: [sum(map(text.count, ("bees", "apiary"))), text.count("rain"), 0.1])

if __name__ == "__main__":
    ENCODER.install(pytest.MonkeyPatch())
    run()
