"""Warnings about labels that read without error, but perhaps not as their owner means them."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.core.provenance import recording_provenance
from bnscore.io.tables.labels import MISSING_MARKERS, column_of
from bnscore.io.tables.numbers import looks_numeric, parse_number
from bnscore.io.tables.sourced_frame import MISSING_STATE, SourcedFrame

States = Mapping[str, Sequence[str]]

MIN_ROWS = 8  # below this, anything may be unique
MANY_STATES = 20

_DATE = re.compile(r"\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}")
_IDENTIFIER_NAME = re.compile(r"(.*[ _.])?id|obs|index|row|no\.?", re.IGNORECASE)


def warn_of_labels(states: States, source: str, n_rows: float, vetted: str = "") -> str:
    """Speak of the columns that are not `vetted` already, and return what to pass as that."""
    of_labels = {labels: _digest(labels) for labels in set(map(tuple, states.values()))}
    digests = {
        n: str(zlib.crc32(n.encode(errors="replace"), of_labels[tuple(s)]))
        for n, s in states.items()
    }
    spoken = set(vetted.split())
    if new := {name: s for name, s in states.items() if digests[name] not in spoken}:
        # Many columns share their labels, and mostly there is nothing to say of any.
        with recording_provenance(quietly=True) as trial:
            _warn_of_labels(
                {f"{k}": s for k, s in enumerate(set(map(tuple, new.values())))}, source, n_rows
            )
        if trial.warnings:
            _warn_of_labels(new, source, n_rows)
    return " ".join(digests.values())


def _digest(labels: Sequence[str]) -> int:
    return zlib.crc32(ascii(sorted({*labels} - {MISSING_STATE})).encode())


def _warn_of_labels(states: States, source: str, n_rows: float) -> None:
    """States that may be one state twice, a gap, or the name of a row."""
    if twins := _find_twins(states, str.casefold):
        warn(
            f"{source}: some states differ only in letter case: {twins}. They count as different "
            f"states; {option('ignore_case', True)} merges them on reading."
        )
    if twins := _find_twins(states, _bare_spelling):
        warn(
            f"{source}: some states differ only in spaces, a full stop or Unicode form: {twins}. "
            "They count as different states; spell them alike if they are one."
        )
    if names := [name for name, labels in states.items() if len(_date_spellings(labels)) > 1]:
        warn(
            f"{source}: dates are spelled in more than one way in {listing(names)}, so one day may "
            "count as two states. Spell them alike."
        )
    few_states = {name: labels for name, labels in states.items() if len(labels) <= 5 * MANY_STATES}
    if twins := _find_twins(few_states, _as_number):
        warn(
            f"{source}: some states differ only in how a number is written: {twins}. They count "
            "as different states; write them alike if they are one."
        )
    marked = {
        name: [s for s in labels if s.lower() in MISSING_MARKERS] for name, labels in states.items()
    }
    if markers := sorted({marker for found in marked.values() for marker in found}):
        warn(
            f"{source}: {listing(markers)} in {listing(n for n in marked if marked[n])} may mean "
            f"missing, but counts as a state. If it is missing, give {option('na', markers)}, and "
            f"say what to do about it with {option('missing')}."
        )
    unique = {name: s for name, s in states.items() if are_mostly_unique(s, n_rows)}
    warn_of_identifiers(
        [name for name, labels in unique.items() if not are_numbers(labels)], source
    )


def warn_of_respelled_markers(states: States, markers: Iterable[str], source: str) -> None:
    """`-1.0` may be the marker `-1` as pandas saves it, or a true measurement."""
    numbers = {_as_number(marker) for marker in markers if looks_numeric(marker)}
    if not numbers:
        return
    alike = {n: [s for s in labels if _as_number(s) in numbers] for n, labels in states.items()}
    if spellings := sorted({label for found in alike.values() for label in found}):
        warn(
            f"{source}: kept {listing(spellings)} in {listing(n for n in alike if alike[n])}, "
            "since a missing value is known by its spelling. If it is missing too, add "
            f"{option('na', spellings)}."
        )


def warn_of_identifiers(names: list[str], source: str) -> None:
    if names:
        warn(
            f"{source}: nearly every row has its own value in {listing(names)}, as identifiers "
            f"do. Leave such a column out with {option('drop', names[:5])}."
        )


def warn_of_row_numbers(inputs: SourcedFrame, names: Iterable[str] | None = None) -> None:
    """Among measurements, serial numbers may be years; only their name gives identifiers away."""
    suspects = filter(_IDENTIFIER_NAME.fullmatch, inputs.names if names is None else names)
    named = {name: column_of(inputs.frame[name]).labels for name in suspects}
    unique = [name for name, s in named.items() if are_mostly_unique(s, len(inputs.frame))]
    warn_of_identifiers(unique, inputs.source)


def _find_twins(states: States, key: Callable[[str], Hashable]) -> str:
    found = []
    for name, labels in states.items():
        keys = list(map(key, labels))
        if len(set(keys)) < len(keys):
            groups: dict[Hashable, list[str]] = {}
            for label, shared in zip(labels, keys, strict=True):
                groups.setdefault(shared, []).append(label)
            twins = [label for group in groups.values() if len(group) > 1 for label in group]
            found.append(f"{listing(twins)} in {name!r}")
    return "; ".join(found[:3]) + (f"; and in {len(found) - 3} more columns" if found[3:] else "")


@functools.lru_cache(maxsize=1 << 12)
def _bare_spelling(label: str) -> str:
    bare = "".join(unicodedata.normalize("NFKC", label).replace("\u200b", "").split())
    return bare[:-1] if bare.endswith(".") and bare[-2:-1].isalpha() else bare


def _date_spellings(labels: Sequence[str]) -> set[tuple[str | None, ...]]:
    return {found.groups() for found in map(_DATE.fullmatch, labels) if found}


@functools.lru_cache(maxsize=1 << 12)
def _as_number(label: str) -> Hashable:
    """The number that a label spells, or else the label."""
    number = parse_number(label, ".")
    number = parse_number(label, ",") if math.isnan(number) else number
    return number if abs(number) < 1e15 else label  # a long code is more than a float holds


def are_mostly_unique(labels: Sequence[str], n_rows: float) -> bool:
    return n_rows >= MIN_ROWS and len(labels) >= 0.9 * n_rows


def are_numbers(labels: Sequence[str]) -> bool:
    sample = labels[:: len(labels) // 100 + 1]
    return sum(map(looks_numeric, sample)) >= 0.8 * len(sample)
