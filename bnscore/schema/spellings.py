"""The labels of one column that are one state, spelled in several ways."""

from __future__ import annotations

import calendar
import re
from collections.abc import Hashable, Sequence

from bnscore.schema.profile import Profile
from bnscore.tables import dates
from bnscore.tables.labels import meaning

MAX_COMPARED = 1_000  # a column of more labels is no variable, and in a key the case may count
_FULL_NAMES = {
    name.lower(): full.lower()
    for fulls in (calendar.day_name, calendar.month_name)
    for full in fulls
    for name in (full, full[:3], full[:4])
}
# Each serves a column that holds nothing else.
_SYNONYMS = (
    _FULL_NAMES,
    {"m": "male", "male": "male", "f": "female", "female": "female"},
    dict.fromkeys(["yes", "y", "true", "t", "1"], "yes")
    | dict.fromkeys(["no", "n", "false", "f", "0"], "no"),
)


def variants_of(profile: Profile) -> list[list[str]]:
    """The groups of labels that may be one."""
    if profile.is_typed_number or profile.n_distinct > MAX_COMPARED or profile.is_mostly_unique:
        return []
    labels = profile.labels
    keys = list(map(meaning, labels))
    if synonyms := next((one for one in _SYNONYMS if all(str(key) in one for key in keys)), None):
        keys = [synonyms[str(key)] for key in keys]
    elif profile.has_digits and profile.is_numeric and not profile.quantities.limits:
        pairs = zip(profile.numbers.tolist(), keys, strict=True)
        keys = [number if abs(number) < 1e15 else key for number, key in pairs]
    if len(set(keys)) == len(keys):
        return []
    groups: dict[Hashable, list[str]] = {}
    for key, label in zip(keys, labels, strict=True):
        groups.setdefault(key, []).append(label)
    return [group for group in groups.values() if len(group) > 1]


def respellings(profile: Profile) -> dict[str, str]:
    """The commonest spelling, for each other one. Dates all take the one that ISO 8601 gives."""
    if profile.has_digits and not profile.is_numeric:
        days = dates.spelled_alike(profile.labels)
        if days:
            return {old: new for old, new in zip(profile.labels, days, strict=True) if old != new}
    groups = variants_of(profile)
    if not groups or profile.has_many_numbers or _are_codes(groups) or unclear_variants(profile):
        return {}
    count_of = dict(zip(profile.labels, profile.counts.tolist(), strict=True))
    changes: dict[str, str] = {}
    for group in groups:
        usual = min(group, key=lambda label: (-count_of[label], len(label), label))
        changes |= {label: usual for label in group if label != usual}
    return changes


def _are_codes(groups: Sequence[Sequence[str]]) -> bool:
    """Items are numbered 1.1, 1.2, … 1.10."""
    return any(re.fullmatch(r"\d+\.1", s) and f"{s}0" in group for group in groups for s in group)


def unclear_variants(profile: Profile) -> list[str]:
    """Single letters in both cases. They may be alleles, or grades typed in haste."""
    if profile.is_typed_number or min(map(len, profile.labels), default=0) > 1:
        return []
    if any({label.lower() for label in profile.labels} <= one.keys() for one in _SYNONYMS):
        return []
    letters = (group for group in variants_of(profile) if len(group[0]) == 1)
    return [label for group in letters if group[0].isalpha() for label in group]
