"""Study files: a table's path and its options, in TOML, which any command takes in its place."""

from __future__ import annotations

import json
import os
import textwrap
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from bnscore import lazy
from bnscore.core import files
from bnscore.core.errors import BnscoreError
from bnscore.core.phrases import printable, suggestion

PATHS = ("data", "constraints", "cuts")
PATHS_OR_TEXT = ("required", "forbidden", "allowed", "start", "graph", "against")
COMMENT_WIDTH = 100

_MEANINGS = {
    "data": "The table. Every path is relative to this file.",
    "na": "Labels that mean that a cell is missing.",
    "drop": "Columns to leave out.",
    "missing": 'Use incomplete rows, assuming missing at random. "drop" leaves them out.',
    "weights": "The column of frequency weights.",
    "subject": "The column that identifies subjects, or other clusters of rows.",
    "time": "The column that orders the rows in time.",
    "continuous": "Measurements.",
    "log": "Measurements to model on the log scale.",
    "counts": "Whole numbers from 0 up.",
    "ordered": "Labels with an order: by number, or from the lowest up as listed.",
    "model": "Each variable gets the table or regression that scores best.",
    "score": "The log marginal likelihood: exact if possible, otherwise Laplace's approximation.",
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
                f"{key}.{_toml(name)} = {_toml(order)}  # {reasons[name]}"
                for name, order in value.items()
            )
            lines += entries
        elif key in ("drop", "continuous", "log", "counts"):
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
