"""Numbers as people write them: with a unit, as a limit, in brackets, or as a duration."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from bnscore.tables.numbers import looks_numeric

_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩]|[A-Z]{3}(?= )"
_QUANTITY = re.compile(
    rf"(?P<limit>[<>≤≥]=?)? ?(?P<debit>\()?(?P<sign>[-+−])? ?(?P<before>{_CURRENCY})? ?"
    r"(?P<number>\(?[-+−]?[.,]?\d(?:[\d.,'’ \u202f]*\d)?(?:[eE][-+]?\d+)?)(?P<over>\+)? ?"
    r"(?P<after>[%‰$€£¥₹₩]|(?:°|[^\W\d_])[\w/°.%^]{0,11})?\)?"
)
_FRACTION = re.compile(r"0?[.,]\d*[1-9]\d*")
_CLOCK = re.compile(r"\d+(:[0-5]\d){1,2}(\.\d+)?")
_SPAN = re.compile(r"(\d+ ?(days?|d|hr?|min|m|sec|s)\b ?|\d+[dhm](?=\d))+(\d+:[\d:.]+)?")


class Quantities(NamedTuple):
    numbers: list[str]  # each label as a bare number; as it was, if it is none
    units: list[str]  # in a column that can be read, one at most
    limits: list[str]  # the labels such as <0.6 and 65+

    @classmethod
    def of(cls, labels: Sequence[str]) -> Quantities:
        labels = [label.strip() for label in labels]
        odd = [label for label in labels if not looks_numeric(label)]
        if not any(character.isdigit() for label in odd[:20] for character in label):
            return cls(labels, [], [])
        if _most_match(_CLOCK, odd):
            return cls._of_clocks(labels)
        matches = {label: match for label in odd if (match := _QUANTITY.fullmatch(label))}
        units = Counter(filter(None, map(_unit_of, matches.values())))
        if (len(units) != 1 or len(matches) < len(odd)) and _most_match(_SPAN, odd):
            return cls(list(map(_in_seconds, labels)), ["seconds"], [])
        if "%" in units and any(map(_FRACTION.fullmatch, labels)):  # is 0.45 then 45%?
            units["fractions"] = 1
        # One cell of 12a among plain numbers is a slip, and no unit.
        is_unit = 2 * units.total() > len(labels) or not any(map(str.isalpha, "".join(units)))
        if len(units) > 1 or not is_unit:
            matches = {label: match for label, match in matches.items() if not _unit_of(match)}
        return cls(
            [_bare(matches[label]) if label in matches else label for label in labels],
            sorted(units) if is_unit else [],
            [label for label, match in matches.items() if match["limit"] or match["over"]],
        )

    @classmethod
    def _of_clocks(cls, labels: list[str]) -> Quantities:
        parts = [label.split(":") for label in labels if _CLOCK.fullmatch(label)]
        firsts = [int(first) for first, *rest in parts if len(rest) == 1]
        if firsts and len(firsts) < len(parts) and max(firsts) < 24:  # 8:18 may lack its seconds
            return cls(labels, ["0:00", "0:00:00"], [])
        unit = "minutes or seconds: 3:45 is 225" if len(firsts) == len(parts) else "seconds"
        return cls(list(map(_in_last_part, labels)), [unit], [])


def _most_match(pattern: re.Pattern[str], labels: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(label)) for label in labels) > len(labels)


def _unit_of(match: re.Match[str]) -> str:
    unit = f"{match['before'] or ''}{match['after'] or ''}".lower().removesuffix(".")
    return unit.removesuffix("s") if len(unit) > 2 else unit  # 1 day, 2 days


def _bare(match: re.Match[str]) -> str:
    is_debit = match["debit"] or match["number"].startswith("(")  # as accountants write −1.20
    return f"{'-' if is_debit else match['sign'] or ''}{match['number'].removeprefix('(')}"


def _in_last_part(label: str) -> str:
    """3:45 is 225, whether those are seconds or minutes."""
    if not _CLOCK.fullmatch(label):
        return label
    return _plainly(sum(float(part) * 60**k for k, part in enumerate(label.split(":")[::-1])))


def _in_seconds(label: str) -> str:
    span = pd.to_timedelta(label, errors="coerce") if _SPAN.fullmatch(label) else pd.NaT
    return label if pd.isna(span) else _plainly(span.total_seconds())


def _plainly(number: float) -> str:
    """So that no decimal mark is in doubt."""
    return f"{round(number * 1e6)}e-6"
