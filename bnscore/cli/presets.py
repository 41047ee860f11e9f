"""Options that come from a study file or from `--auto`. Flags override both, and a study --auto."""

from __future__ import annotations

import dataclasses
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from bnscore import lazy
from bnscore.cli.option_types import Declared
from bnscore.cli.options.file_options import FileOptions
from bnscore.cli.study_file import is_study, read_study
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.names import loosely
from bnscore.core.phrases import as_flags, as_typed, printable

LINE_WIDTH = 96
ALL_OPTIONS: set[str] = set()  # of all the commands, which add theirs as they are made
OUTPUTS = frozenset({"output", "report", "table", "ancestors", "save_cuts", "json"})

# A column that is given a role keeps no other that a preset has for it.
ROLES = (
    ("continuous", "log", "difference"),
    *((name,) for name in ("ordered", "counts", "discretize", "factors", "drop")),
    *((name,) for name in ("weights", "interventions", "subject", "time")),
)
_SETTLED_BY_AUTO = re.compile(r"--(na|drop|missing|continuous|log|weights|ordered|counts)\b")


def with_presets(
    values: Mapping[str, Any], typed: Collection[str], options: Mapping[str, Declared]
) -> dict[str, Any]:
    """`values` are those of a command's parameters, of which the user has `typed` some."""
    values = dict(values)
    given = {name: values[one.parameter] for name, one in options.items() if one.parameter in typed}

    def add(presets: Mapping[str, Any]) -> None:
        for name in presets.keys() & options.keys():
            given[name] = values[options[name].parameter] = options[name].read(name, presets[name])

    if is_study(path := values.get("data") or ""):
        study = read_study(path, ALL_OPTIONS - OUTPUTS)
        values["data"] = study.pop("data")
        try:
            add(_not_overridden(study, given))
        except BnscoreError as error:
            raise BnscoreError(f"{path}: {error}") from None
    if values.get("auto"):
        suggested = _suggestions(values)
        # The table was described with these in force, so the suggestions add to them.
        earlier = {name: given.pop(name, []) for name in ("na", "drop")}
        offered = _not_overridden(suggested, given)
        chosen = {n: v for n, v in offered.items() if n in options and options[n].takes(v)}
        add(chosen | {name: [*earlier[name], *chosen.get(name, ())] for name in earlier})
        words = printable(
            f"--auto chose {as_flags(chosen) or 'nothing'}. bnscore describe gives the reasons."
        )
        lines = textwrap.wrap(words, LINE_WIDTH, break_on_hyphens=False, break_long_words=False)
        print(*lines, sep="\n", file=sys.stderr)
    return values


def _suggestions(values: Mapping[str, Any]) -> dict[str, Any]:
    if not values.get("data") or values["data"] == "-":
        raise BnscoreError("--auto looks at the table first, so it needs that as a file.")
    file = FileOptions(
        **{field.name: values[field.name] for field in dataclasses.fields(FileOptions)}
    )
    description = lazy.describe(file.read(values["data"]))
    of_time = [] if values.get("lags") else description.doubts_on_time
    for doubt in [*description.doubts_on_cells, *of_time]:
        warn(doubt)
    return description.read_options | description.options | lazy.MODEL_OPTIONS


def _not_overridden(presets: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    kept = {flag: value for flag, value in presets.items() if flag not in given}
    for role in ROLES:
        others = [flag for other in ROLES if other != role for flag in other if given.get(flag)]
        taken = {name for flag in others for name in _columns_in(as_typed(flag, given[flag]))}
        for flag in kept.keys() & set(role):
            texts = [
                text for text in as_typed(flag, kept[flag]) if taken.isdisjoint(_columns_in([text]))
            ]
            if not texts:
                del kept[flag]
            elif len(texts) < len(as_typed(flag, kept[flag])):
                kept[flag] = texts
    return kept


def _columns_in(texts: Iterable[str]) -> set[str]:
    """Loosely, whatever a text may name: as `a,b` does, or `size=S<M<L`."""
    names = {name for text in texts for name in (text, *text.partition("=")[0].split(","))}
    return set(map(loosely, names)) - {"auto"}


def point_to_auto(messages: Collection[str]) -> None:
    """After a plain run whose warnings and error name several things that `--auto` settles."""
    if sum(bool(_SETTLED_BY_AUTO.search(message)) for message in messages) > 1:
        print(
            "hint: --auto chooses such options for you, and bnscore describe FILE says how.",
            file=sys.stderr,
        )
