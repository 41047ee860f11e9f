"""Parses --given and --do: the observations and the interventions of a query."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from bnscore import lazy
from bnscore.cli.options.file_options import Names
from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError
from bnscore.core.names import loosely
from bnscore.core.phrases import shorten


@dataclass(frozen=True)
class QueryOptions:
    given: Annotated[Names, Option(metavar="NAME=STATE", help="What was seen. Repeatable.")] = None
    do: Annotated[Names, Option(metavar="NAME=STATE", help="What is set by hand. Repeatable.")] = (
        None
    )

    def arguments(self, network: lazy.Network, mark: Mark | None) -> dict[str, dict[str, str]]:
        """The keywords `given` and `do` of a query. `mark` is the user's decimal mark."""
        variables = set(map(loosely, network.graph.nodes))
        numeric = set(map(loosely, [*network.continuous, *network.cuts]))
        arguments = {}
        for flag, texts in {"given": self.given, "do": self.do}.items():
            states = _assignment(texts or [], variables, flag)
            for name in states:
                if mark and loosely(name) in numeric:
                    states[name] = _with_decimal_point(states[name], mark)
            arguments[flag] = states
        return arguments


def _with_decimal_point(text: str, mark: Mark) -> str:
    (number,) = lazy.parse_numbers([text], mark).tolist()
    return repr(number) if math.isfinite(number) else text


def _assignment(texts: list[str], variables: set[str], flag: str) -> dict[str, str]:
    """The state of each variable that the texts of one option name."""
    pairs = [pair for text in texts for pair in _split_pairs(text, variables, flag)]
    distinct_names = {loosely(name) for name, _ in pairs}
    distinct_pairs = {(loosely(name), state) for name, state in pairs}
    if len(distinct_names) < len(distinct_pairs):
        raise BnscoreError(f"--{flag} gives one variable two states.")
    return dict(sorted(pairs))


def _split_pairs(text: str, variables: set[str], flag: str) -> list[tuple[str, str]]:
    """Split text such as `A=x, B=y` into (name, state) pairs, from the right.

    States may hold commas and equals signs, as `(1, 2]` and `<=5` do. So a comma or semicolon
    separates pairs only where a variable's name and `=` follow it.
    """
    pairs = []
    rest = text
    for separator in reversed(list(re.finditer("[,;]", text))):
        if pair := _pair(rest[separator.end() :], variables):
            pairs.append(pair)
            rest = rest[: separator.start()]
    name, sign, state = rest.partition("=")
    if not sign:
        raise BnscoreError(f"--{flag} takes NAME=STATE, not {shorten(rest)}.")
    pairs.append(_pair(rest, variables) or (name.strip(), state.strip()))
    return pairs


def _pair(text: str, variables: set[str]) -> tuple[str, str] | None:
    """Split at the first `=` that follows a variable's name; None if there is no such sign."""
    for sign in re.finditer("=", text):
        name = text[: sign.start()]
        if loosely(name) in variables:
            return name.strip(), text[sign.end() :].strip()
    return None
