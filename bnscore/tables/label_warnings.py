"""Warnings about labels that read without error, but perhaps not as their owner means them."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from bnscore.core.choices import Missing
from bnscore.core.errors import warn
from bnscore.core.phrases import listing, option
from bnscore.core.provenance import recording_provenance
from bnscore.tables.labels import MISSING_MARKERS, column_of
from bnscore.tables.numbers import looks_numeric, parse_number
from bnscore.tables.sourced_frame import MISSING_STATE, SourcedFrame

States = Mapping[str, Sequence[str]]

MIN_ROWS = 8  # below this, anything may be unique
MANY_STATES = 20

_DATE = re.compile(r"\d{4}([-./])\d\d?\1\d\d?|\d\d?([-./])\d\d?\2\d{4}")
IDENTIFIER_NAME = re.compile(r"(.*[ _.])?id|obs|index|row|no\.?", re.IGNORECASE)


def warn_of_labels(states: States, source: str, n_rows: float, vetted: str = "") -> str:
    """Warn of suspect labels, and return a digest of each column.

    To skip the columns that an earlier call has checked, pass its result as `vetted`.
    """
    digests = _column_digests(states)
    checked = set(vetted.split())
    unchecked = {name: labels for name, labels in states.items() if digests[name] not in checked}
    if unchecked and _has_suspect_labels(unchecked, source, n_rows):
        _warn_of_labels(unchecked, source, n_rows)
    return " ".join(digests.values())


def _column_digests(states: States) -> dict[str, str]:
    """A checksum of each column's name and labels."""
    by_labels = {labels: _digest(labels) for labels in set(map(tuple, states.values()))}
    return {
        name: str(zlib.crc32(name.encode(errors="replace"), by_labels[tuple(labels)]))
        for name, labels in states.items()
    }


def _has_suspect_labels(states: States, source: str, n_rows: float) -> bool:
    """Check each distinct list of labels once, silently. Many columns share theirs."""
    distinct = {str(i): labels for i, labels in enumerate(set(map(tuple, states.values())))}
    with recording_provenance(quietly=True) as provenance:
        _warn_of_labels(distinct, source, n_rows)
    return bool(provenance.warnings)


def _digest(labels: Sequence[str]) -> int:
    return zlib.crc32(ascii(sorted({*labels} - {MISSING_STATE})).encode())


def _warn_of_labels(states: States, source: str, n_rows: float) -> None:
    _warn_of_variant_spellings(states, source)
    _warn_of_missing_markers(states, source)
    identifiers = [
        name
        for name, labels in states.items()
        if are_mostly_unique(labels, n_rows) and not are_numbers(labels)
    ]
    dates = [name for name in identifiers if all(map(_DATE.match, states[name][:MANY_STATES]))]
    if dates:
        warn(
            f"{source}: nearly every row has its own date in {listing(dates)}. If the rows are a "
            f"series, give {option('time', dates[0])}; or else {option('drop', dates)}."
        )
    warn_of_identifiers([name for name in identifiers if name not in dates], source)


def _warn_of_variant_spellings(states: States, source: str) -> None:
    """Warn of states that may be one state, spelled in two ways."""
    if variants := _list_variants(states, str.casefold):
        warn(
            f"{source}: some states differ only in letter case: {variants}. They count as "
            f"different states; {option('ignore_case', True)} merges them on reading."
        )
    if variants := _list_variants(states, _bare_spelling):
        warn(
            f"{source}: some states differ only in spaces, a full stop or Unicode form: "
            f"{variants}. They count as different states; spell them alike if they are one."
        )
    if names := [name for name, labels in states.items() if len(_date_spellings(labels)) > 1]:
        warn(
            f"{source}: dates are spelled in more than one way in {listing(names)}, so one day may "
            "count as two states. Spell them alike."
        )
    few_states = {name: labels for name, labels in states.items() if len(labels) <= 5 * MANY_STATES}
    if variants := _list_variants(few_states, _as_number):
        warn(
            f"{source}: some states differ only in how a number is written: {variants}. They "
            "count as different states; write them alike if they are one."
        )


def _warn_of_missing_markers(states: States, source: str) -> None:
    marked = {
        name: [s for s in labels if s.lower() in MISSING_MARKERS] for name, labels in states.items()
    }
    if markers := sorted({label for labels in marked.values() for label in labels}):
        warn(
            f"{source}: {listing(markers)} in {listing(n for n in marked if marked[n])} may mean "
            f"missing, but counts as a state. If it is missing, {missing_remedy(markers)}."
        )


def missing_remedy(markers: list[str], missing: Missing = "error", *, can_keep: bool = True) -> str:
    """Both options, since a missing cell is an error unless `missing` says otherwise."""
    if missing in ("keep", "drop"):
        return f"give {option('na', markers)}"
    ways = f"{option('missing', 'drop')} to drop the incomplete rows"
    if can_keep:
        ways = f"either {ways} or {option('missing', 'keep')} to use them"
    return f"give {option('na', markers)}, with {ways}"


def warn_of_respelled_markers(states: States, markers: Iterable[str], source: str) -> None:
    """Warn of a label such as `-1.0` beside the marker `-1`. It may be missing, or measured."""
    numbers = {_as_number(marker) for marker in markers if looks_numeric(marker)}
    if not numbers:
        return
    alike = {n: [s for s in labels if _as_number(s) in numbers] for n, labels in states.items()}
    if spellings := sorted({label for labels in alike.values() for label in labels}):
        warn(
            f"{source}: kept {listing(spellings)} in {listing(n for n in alike if alike[n])}, "
            "since a missing value is known by its spelling. If it is missing too, add "
            f"{option('na', spellings)}."
        )


def warn_of_identifiers(names: list[str], source: str) -> None:
    if names:
        warn(
            f"{source}: nearly every row has its own value in {listing(names)}, as identifiers "
            f"do. Leave such a column out with {option('drop', names)}."
        )


def warn_of_row_numbers(inputs: SourcedFrame, names: Iterable[str] | None = None) -> None:
    """Warn of numeric columns that are named as identifiers, and differ in nearly every row.

    The values alone cannot tell, since serial numbers may as well be years.
    """
    suspects = filter(IDENTIFIER_NAME.fullmatch, inputs.names if names is None else names)
    named = {name: column_of(inputs.frame[name]).labels for name in suspects}
    unique = [name for name, s in named.items() if are_mostly_unique(s, len(inputs.frame))]
    warn_of_identifiers(unique, inputs.source)


def _list_variants(states: States, key: Callable[[str], Hashable]) -> str:
    """A phrase that lists the labels that share their `key` with another, or "" if none do."""
    phrases = []
    for name, labels in states.items():
        keys = list(map(key, labels))
        if len(set(keys)) < len(keys):
            groups: dict[Hashable, list[str]] = {}
            for label, shared in zip(labels, keys, strict=True):
                groups.setdefault(shared, []).append(label)
            variants = [label for group in groups.values() if len(group) > 1 for label in group]
            phrases.append(f"{listing(variants)} in {name!r}")
    if len(phrases) > 3:
        phrases[3:] = [f"and in {len(phrases) - 3} more columns"]
    return "; ".join(phrases)


@functools.lru_cache(maxsize=1 << 12)
def _bare_spelling(label: str) -> str:
    """The label without spaces, a full stop after a last letter, or variants of Unicode."""
    bare = "".join(unicodedata.normalize("NFKC", label).replace("\u200b", "").split())
    return bare[:-1] if bare.endswith(".") and bare[-2:-1].isalpha() else bare


def _date_spellings(labels: Sequence[str]) -> set[tuple[str | None, ...]]:
    """The distinct ways of writing a date, by the separator and the place of the year."""
    return {match.groups() for match in map(_DATE.fullmatch, labels) if match}


@functools.lru_cache(maxsize=1 << 12)
def _as_number(label: str) -> Hashable:
    """The number that a label spells, or else the label."""
    number = parse_number(label, ".")
    if math.isnan(number):
        number = parse_number(label, ",")
    return number if abs(number) < 1e15 else label  # a float would lose digits of a long code


def are_mostly_unique(labels: Sequence[str], n_rows: float) -> bool:
    return n_rows >= MIN_ROWS and len(labels) >= 0.9 * n_rows


def are_numbers(labels: Sequence[str]) -> bool:
    """Whether most labels are numbers, judged from at most 100 of them."""
    sample = labels[:: len(labels) // 100 + 1]
    n_numeric = sum(1 for label in sample if looks_numeric(label))
    return n_numeric >= 0.8 * len(sample)
