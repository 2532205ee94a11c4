import pytest


def slow_but(quick, cases):
    """The cases as parameters, of which only those in `quick` run outside CI."""
    return [one if one in quick else pytest.param(one, marks=pytest.mark.slow) for one in cases]
