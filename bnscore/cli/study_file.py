"""Study files: a table's path and its options, in TOML, which any command takes in its place."""

from __future__ import annotations

import json
import os
import textwrap
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import typer

from bnscore import lazy
from bnscore.core import files
from bnscore.core.errors import BnscoreError
from bnscore.core.names import as_names, loosely
from bnscore.core.phrases import printable, suggestion

PATHS = ("data", "constraints", "cuts")
NESTED = ("tiers", "required", "forbidden", "allowed")
PATHS_OR_TEXT = ("required", "forbidden", "allowed", "start", "graph", "against")
COMMENT_WIDTH = 100

ALL_OPTIONS: set[str] = set()  # of all the commands, which add theirs as they are made
OUTPUTS = frozenset({"output", "report", "table", "ancestors", "save_cuts", "json"})
# A column to which a flag gives a use loses any other that the study has for it.
USES = (
    ("continuous", "log", "difference"),
    *(
        (name,)
        for name in ("categorical", "ordered", "counts", "events", "discretize", "factors", "drop")
    ),
    *((name,) for name in ("weights", "interventions", "subject", "time")),
)

_MEANINGS = {
    "data": "The table. Every path is relative to this file.",
    "na": "Values that mean that a cell is missing.",
    "drop": "Columns to leave out.",
    "missing": 'Use incomplete rows, assuming missing at random. "drop" leaves them out.',
    "weights": "The column of frequency weights.",
    "subject": "The column that identifies subjects, or other clusters of rows.",
    "interventions": "The column that names the variables that an experiment set.",
    "time": "The column that orders the rows in time.",
    "categorical": "Categories without an order.",
    "continuous": "Continuous variables.",
    "log": "Continuous variables to model on the log scale.",
    "counts": "Whole numbers from 0 up.",
    "ordered": "Ordinal variables, in their order: by number, or from the lowest up as listed.",
}
_TO_ADD = """\
# Any other option of a command may stand here too. Add what you know, as in these examples:
# tiers = [["age", "sex"], ["*"], ["outcome"]]  # no edge runs back to an earlier tier
# required = ["treatment -> outcome"]
# forbidden = ["* -> age"]
# lags = 1
"""


def is_study(path: str) -> bool:
    return files.suffix(path) == ".toml"


def with_study(context: typer.Context, parsed: Mapping[str, Any]) -> dict[str, Any]:
    """The command's values, with the study's in place of those that the user did not type."""
    path = parsed["data"]
    study = read_study(path, ALL_OPTIONS - OUTPUTS)
    values = {**parsed, "data": study.pop("data")}
    sources = {name: context.get_parameter_source(name) for name in parsed}
    typed = {
        n: parsed[n] for n, source in sources.items() if source and source.name == "COMMANDLINE"
    }
    for option in context.command.params:
        name, key = str(option.name), str(option.name).rstrip("_")
        if key in study and name not in typed and option.param_type_name == "option":
            value = _without_retyped(key, study[key], typed)
            try:
                values[name] = None if value is None else _checked(option, context, value)
            except typer.BadParameter as error:
                raise BnscoreError(f"{path}: {key}: {error.message}") from None
    return values


def _checked(option: Any, context: typer.Context, value: Any) -> Any:
    """As its flag would be. What Python takes as a mapping or as nested lists stays so."""
    if isinstance(value, dict) and option.name in ("ordered", "hidden", "na", "events"):
        return value
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list) for item in items) and option.name in NESTED:
        return items
    if any(isinstance(item, list | dict) for item in items) or (
        len(items) != 1 and not option.multiple
    ):
        raise typer.BadParameter(
            f"it takes {'a list of values' if option.multiple else 'one value'}."
        )
    texts = list(map(str, items))
    parsed = option.process_value(context, texts if option.multiple else texts[0])
    return list(parsed) if option.multiple else parsed


def _without_retyped(key: str, value: Any, typed: Mapping[str, Any]) -> Any:
    """None if no column is left."""
    if not any(key in use for use in USES):
        return value
    others = [flag for use in USES if key not in use for flag in use if typed.get(flag)]
    taken = {
        name for flag in others for text in as_names(typed[flag]) for name in _columns_in(text)
    }
    if isinstance(value, dict):
        return {name: order for name, order in value.items() if loosely(name) not in taken}
    return [text for text in as_names(value) if taken.isdisjoint(_columns_in(text))] or None


def _columns_in(text: str) -> set[str]:
    """Loosely, whatever a text may name: as `a,b` does, or `size=S<M<L`."""
    return set(map(loosely, [text, *text.partition("=")[0].split(",")])) - {"auto"}


def read_study(path: str, known: Collection[str]) -> dict[str, Any]:
    """The options, by the names that they have in Python."""
    try:
        document = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise BnscoreError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise BnscoreError(f"{path} is not TOML: {error}. Put text in double quotes.") from None
    study = {key.replace("-", "_"): value for key, value in document.items()}
    if len(study) < len(document):
        raise BnscoreError(f"{path} gives an option twice, with - and with _.")
    for key in sorted(study.keys() - known):
        raise BnscoreError(
            f"{path}: {key!r} is no option that a study may set. {suggestion(key, known)}"
        )
    if not isinstance(study.get("data"), str) or is_study(study["data"]):
        raise BnscoreError(f'{path} must name its table, as in: data = "table.csv"')

    def beside_it(value: Any, *, must_exist: bool) -> Any:
        if isinstance(value, list):
            return [beside_it(item, must_exist=must_exist) for item in value]
        if not isinstance(value, str):
            return value
        whole = Path(path).parent / value
        return value if must_exist and not os.path.isfile(whole) else str(whole)  # noqa: PTH113

    paths = study.keys() & {*PATHS, *PATHS_OR_TEXT}
    return study | {key: beside_it(study[key], must_exist=key in PATHS_OR_TEXT) for key in paths}


def study_text(
    path: str, data: str, options: Mapping[str, Any], description: lazy.Description
) -> str:
    """`path` is that of the file itself."""
    relative = Path(os.path.relpath(data, Path(path).parent)).as_posix()
    reasons = description.table["reason"]
    lines = [
        "# A study for bnscore. Edit it, and give it to any command in place of the table.",
        "",
    ]
    for key, value in {"data": relative, **options}.items():
        lines += _comment(_MEANINGS.get(key, ""))
        if isinstance(value, dict):
            entries = (
                f"{key}.{_toml(name)} = {_toml(order)}"
                + ("" if key == "na" else f"  # {reasons[name]}")
                for name, order in value.items()
            )
            lines += entries
        elif key in ("drop", "categorical", "continuous", "log", "counts"):
            items = (
                f"    {_toml(name)},  # {reasons.get(name, 'as you gave it')}" for name in value
            )
            lines += [f"{key} = [", *items, "]"]
        else:
            lines.append(f"{key} = {_toml(value)}")
        lines.append("")
    for doubt in description.doubts:
        lines += [*_comment(f"For you to settle: {doubt}"), ""]
    return "\n".join([*lines, _TO_ADD])


def _toml(value: object) -> str:
    """JSON's texts, numbers and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> Iterator[str]:
    return (f"# {line}" for line in textwrap.wrap(printable(text), COMMENT_WIDTH))
