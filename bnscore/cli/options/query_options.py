"""Parses --given and --do: the observations and the interventions of a query."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from typer import Option

from bnscore import lazy
from bnscore.cli.options.file_options import Names
from bnscore.core.choices import Mark
from bnscore.core.errors import BnscoreError
from bnscore.core.names import loosely, match_name, naturally
from bnscore.core.phrases import listing, option, shorten

# One state or value; one of several states; a number for each state; or a range.
Condition: TypeAlias = str | list[str] | dict[str, float] | slice

_GIVEN_HELP = (
    "Condition on an observed value. Repeatable: a name with several states is in one of them. "
    "NAME=STATE:0.8 gives a likelihood, and NAME=1..2 a range, of which one end may be left out."
)
_DO_HELP = (
    "Intervene: set a variable to a value. Repeatable. NAME=STATE:0.8 sets it at random, with "
    "that probability."
)


@dataclass(frozen=True)
class QueryOptions:
    given: Annotated[Names, Option(metavar="NAME=STATE", help=_GIVEN_HELP)] = None
    do: Annotated[Names, Option(metavar="NAME=STATE", help=_DO_HELP)] = None

    def arguments(
        self, network: lazy.Network, mark: Mark | None
    ) -> dict[str, dict[str, Condition]]:
        """The keywords `given` and `do` of a query. `mark` is the user's decimal mark."""
        return {
            flag: _assignment(texts or [], network, flag, mark)
            for flag, texts in {"given": self.given, "do": self.do}.items()
        }


def _assignment(
    texts: list[str], network: lazy.Network, flag: str, mark: Mark | None
) -> dict[str, Condition]:
    """What the texts of one option say of each variable, under its name as it was typed."""
    variables = set(map(loosely, network.graph.nodes))
    pairs = {pair for text in texts for pair in _split_pairs(text, variables, flag)}
    typed_names: dict[str, str] = {}
    states: dict[str, set[str]] = {}
    for typed, state in sorted(pairs):
        name = match_name(typed, network.graph.nodes, f"{flag} names")
        typed_names.setdefault(name, typed)
        states.setdefault(name, set()).add(state)
    return {
        typed: _ConditionParser(network, name, flag, mark).parse(naturally(states[name]))
        for name, typed in typed_names.items()
    }


@dataclass(frozen=True)
class _ConditionParser:
    """Reads what one option says of one variable. A state's exact name is always that state."""

    network: lazy.Network
    name: str
    flag: str
    mark: Mark | None

    def parse(self, texts: list[str]) -> Condition:
        parts = [self._part(text) for text in texts]
        states = [part for part in parts if isinstance(part, str)]
        if len(parts) == 1 and not isinstance(parts[0], tuple):
            return self._bins(parts[0]) if isinstance(parts[0], slice) else parts[0]
        if len(states) == len(parts):
            return states
        weights = dict(part for part in parts if isinstance(part, tuple))
        if len(weights) == len(parts):
            return weights
        raise BnscoreError(
            f"--{self.flag} gives {self.name!r} {listing(texts)}. Give it one range, or states "
            "alone, or each state once with its number."
        )

    def _part(self, text: str) -> str | tuple[str, float] | slice:
        if text in self.network.states.get(self.name, ()):
            return text
        state, colon, weight = text.rpartition(":")
        if colon and not math.isnan(number := self._number(weight)):
            return self._state(state.strip()), number
        if ".." in text and "..." not in text:  # 1...5 could end at 5 or at 0.5
            ends = [self._number(end) if end.strip() else None for end in text.split("..", 1)]
            if not any(end is not None and math.isnan(end) for end in ends):
                return slice(*ends)
        if ".." in text and self.name in self.network.continuous:
            raise BnscoreError(
                f"--{self.flag} takes a range of {self.name!r} such as 1..2, 1.. or ..2, not "
                f"{shorten(text)}."
            )
        return self._state(text)

    def _state(self, text: str) -> str:
        is_numeric = self.name in self.network.continuous or self.name in self.network.cuts
        if self.mark and is_numeric and math.isfinite(number := self._number(text)):
            return repr(number)
        return text

    def _number(self, text: str) -> float:
        """NaN if the text is none."""
        with_point, with_comma = (lazy.parse_numbers([text.strip()], m).item() for m in (".", ","))
        if self.mark is None and "," in text and not math.isnan(with_comma):
            raise BnscoreError(
                f"--{self.flag} gives {self.name!r} the number {shorten(text)}. Leave out its "
                f"comma, or give {option('decimal', ',')}."
            )
        return float(with_comma if self.mark == "," else with_point)

    def _bins(self, span: slice) -> list[str] | slice:
        """A bin lacks its lower end, so only the bins themselves spell such a range truly."""
        if self.name not in self.network.cuts:
            return span
        from bnscore.inference.queries.conditions import states_within

        return states_within(self.network.variables[self.name], self.network.cuts, span)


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
