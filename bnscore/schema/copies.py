"""Columns that repeat another in other words or units. Each would hide what its twin does."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable

import numpy as np

from bnscore.schema.profile import MIN_ROWS, Profile, Profiles
from bnscore.schema.schema import NUMERIC, VARIABLES, Schema

NO_CHANCE = 7.0  # nats, beyond those that the number of pairs explains


def copies_among(profiles: Profiles, schema: Schema) -> dict[str, str]:
    """The original of each guessed copy.

    That is a declared column; or else words before their codes, and `wage` before `log_wage`.
    """

    def precedence(name: str) -> tuple[bool, bool, int, str]:
        return schema.columns[name].is_guessed, profiles[name].is_numeric, len(name), name

    names = [name for name in profiles if schema.columns[name].role in VARIABLES]
    least = NO_CHANCE + 2 * math.log(len(profiles))
    originals: dict[Hashable, list[Profile]] = {}
    copies = {}
    for name in sorted(names, key=precedence):
        profile, reading = profiles[name], schema.columns[name]
        is_amount = reading.role in NUMERIC
        alike = originals.setdefault(_outline(profile, is_amount=is_amount), [])
        same = _are_one_amount if is_amount else _are_one_grouping
        original = next((one for one in alike if same(one, profile, least)), None)
        if original and reading.is_guessed:
            copies[name] = original.name
        else:
            alike.append(profile)
    return copies


def _outline(profile: Profile, *, is_amount: bool) -> Hashable:
    """What copies share, so that few pairs need comparing."""
    if not is_amount:
        codes = profile.column.codes
        return hash((codes[1:] == codes[:-1]).tobytes())
    with np.errstate(invalid="ignore"):
        rises = np.nan_to_num(np.sign(np.diff(profile.values[:64]))).astype(np.int8)
    return profile.n_distinct, min(rises.tobytes(), (-rises).tobytes())


def _are_one_grouping(a: Profile, b: Profile, least: float) -> bool:
    have_same_gaps = np.array_equal(a.column.codes < 0, b.column.codes < 0)
    return have_same_gaps and a.determines(b) and b.determines(a) and _surprise(a) > least


def _are_one_amount(a: Profile, b: Profile, least: float) -> bool:
    """One is a line in the other; or, as a logarithm is, in the same order with the same ties."""
    is_shown = np.isfinite(a.values)
    if a.n_shown < MIN_ROWS or not np.array_equal(is_shown, np.isfinite(b.values)):
        return False
    x, y = (np.unique(p.values[is_shown], return_inverse=True) for p in (a, b))
    if not (np.array_equal(x[1], y[1]) or not np.ptp(x[1] + y[1])):
        return False
    scaled = [p.values[is_shown] / np.abs(p.values[is_shown]).max() for p in (a, b)]
    return _surprise(a) > least or bool(abs(np.corrcoef(scaled)[0, 1]) > 1 - 1e-9)


def _surprise(profile: Profile) -> float:
    """Minus the log probability that a shuffled column would group the rows in the same way."""
    counts = profile.counts[profile.counts > 0].tolist()
    ways = sum(math.lgamma(k + 1) for k in (*counts, *Counter(counts).values()))
    return math.lgamma(profile.n_shown + 1) - ways
