"""What several test files share."""

import importlib
import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"


def _missing(what):
    if os.environ.get("INTERVALNS_REQUIRE_TOOLS"):
        pytest.fail(f"{what} is not installed, and INTERVALNS_REQUIRE_TOOLS is set")
    pytest.skip(f"{what} is not installed")


def need_package(name):
    """An optional package. Without it the test is skipped, but fails in CI."""
    if importlib.util.find_spec(name) is None:
        _missing(name)


def need_module(name):
    """A module of an optional package."""
    need_package(name.partition(".")[0])
    return importlib.import_module(name)


def need_program(name):
    """The path of an optional program. Without it the test is skipped, but fails in CI."""
    return shutil.which(name) or _missing(name)


def evaluate(schedule, x, steps=None):
    """The schedule at x, term by term, in whatever arithmetic x has: the independent answer."""
    for step in range(schedule.steps if steps is None else steps):
        powers = range(1, 10**6, 2) if schedule.odd else range(10**6)
        terms = zip(schedule.row(step), powers, strict=False)
        x = sum(x**power * c.numerator / c.denominator for c, power in terms)
    return x
