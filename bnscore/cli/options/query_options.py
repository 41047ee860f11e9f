"""The options that say what was seen, and what is set by hand."""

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
        known = set(map(loosely, network.graph.nodes))
        numeric = set(map(loosely, [*network.continuous, *network.cuts]))
        return {
            flag: {
                name: _with_a_point(value, mark) if mark and loosely(name) in numeric else value
                for name, value in _assignment(texts or [], known, flag).items()
            }
            for flag, texts in {"given": self.given, "do": self.do}.items()
        }


def _with_a_point(text: str, mark: Mark) -> str:
    (number,) = lazy.parse_numbers([text], mark).tolist()
    return repr(number) if math.isfinite(number) else text


def _assignment(texts: list[str], known: set[str], flag: str) -> dict[str, str]:
    """States may hold commas and equals signs, as `(1, 2]` and `<=5` do, so the names decide."""
    pairs: list[tuple[str, str]] = []
    for text in texts:
        rest = text
        for mark in reversed(list(re.finditer("[,;]", text))):
            if pair := _pair(rest[mark.end() :], known):
                pairs.append(pair)
                rest = rest[: mark.start()]
        name, sign, state = rest.partition("=")
        if not sign:
            raise BnscoreError(f"--{flag} takes NAME=STATE, not {shorten(rest)}.")
        pairs.append(_pair(rest, known) or (name.strip(), state.strip()))
    if len({loosely(name) for name, _ in pairs}) < len({(loosely(n), s) for n, s in pairs}):
        raise BnscoreError(f"--{flag} gives one variable two states.")
    return dict(sorted(pairs))


def _pair(text: str, known: set[str]) -> tuple[str, str] | None:
    for sign in re.finditer("=", text):
        if loosely(name := text[: sign.start()]) in known:
            return name.strip(), text[sign.end() :].strip()
    return None
