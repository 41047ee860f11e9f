"""No change moves a seeded result unawares, or takes away what a release offered."""

import pinned
import pytest
from pytest import approx

RELEASED = pinned.stored("interface")


@pytest.mark.parametrize("case", pinned.SEARCHES)
def test_seeded_searches(case):
    expected = pinned.stored("searches")[case]
    assert pinned.search_outcome(case) == expected | {"score": approx(expected["score"], abs=1e-7)}


@pytest.mark.parametrize("command", pinned.COMMANDS)
def test_released_json_keys(command):
    assert set(RELEASED["json"][command]) <= set(pinned.json_keys(command))


def test_released_flags():
    offered = pinned.flags()
    for command, flags in RELEASED["flags"].items():
        assert set(flags) <= set(offered[command])


def test_released_names_and_signatures():
    offered = pinned.public_names()
    for name, released in RELEASED["names"].items():
        positional = [parameter for parameter in released if not parameter.startswith("*")]
        assert offered[name][: len(positional)] == positional, name
        assert set(released) <= set(offered[name]), name
        assert all("=" in new for new in set(offered[name]) - set(released)), name
