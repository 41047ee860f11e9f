"""The guess at a column of frequencies, by whether the other columns make a cross-table."""

from __future__ import annotations

import re

import numpy as np

from bnscore.core.errors import Remedy
from bnscore.schema.profile import MAX_LEVELS, Profile, Profiles
from bnscore.schema.schema import NUMERIC, VARIABLES, Reading, Role, Schema

_FREQUENCY_NAME = re.compile("freq|frequency|frequencies", re.IGNORECASE)
_COUNT_NAME = re.compile("n|counts?|number|total|weights|wt", re.IGNORECASE)
MAX_TRIED = 3
# The least share of its cells that a cross-table has: under any name, and under that of a count.
FULL, SPARSE = 0.95, 0.1


def frequencies_among(profiles: Profiles, schema: Schema) -> dict[str, Reading]:
    """The one column that holds them, or may; or none."""
    names = schema.named(*VARIABLES)
    whole = [profiles[n] for n in names if schema.columns[n].is_guessed and _may_count(profiles[n])]
    whole.sort(key=lambda p: (not _FREQUENCY_NAME.fullmatch(p.name), -p.n_distinct, p.name))
    for rank, profile in enumerate(whole):
        name, reading = profile.name, schema.columns[profile.name]
        is_named, is_count = _FREQUENCY_NAME.fullmatch(name), _COUNT_NAME.fullmatch(name)
        is_large = profile.numbers.max() >= max(MAX_LEVELS, 2 * profile.numbers.min())
        if not (is_named or is_count or (is_large and rank < MAX_TRIED and np.ptp(profile.counts))):
            continue
        others = [profiles[other] for other in names if other != name]
        are_discrete = set(schema.named(*NUMERIC)) <= {name}
        least = FULL
        if is_named or is_count:
            least = (0 if is_named else SPARSE) if are_discrete else FULL / 2
        repeats, n_ways = _cross_table(others, least)
        if is_named and len(repeats) and not np.ptp(repeats):  # as once a column is dropped
            return {name: reading.set_aside(Role.WEIGHTS, "it counts the cells of a cross-table")}
        if len(repeats) and repeats.max() == 1 and (n_ways > 1 or (is_count and are_discrete)):
            doubt = (
                f"the other columns make a cross-table, so {name!r} may say how often each row "
                "occurs, or be an outcome."
            )
            as_outcome = "counts" if reading.role is not Role.MEASUREMENT else "continuous"
            ways = (
                Remedy("take it as frequencies", "weights", name),
                Remedy("as an outcome", as_outcome, [name]),
            )
            return {name: reading.in_doubt(doubt, *ways)}
    return {}


def is_named_as_count(name: str) -> bool:
    return bool(_FREQUENCY_NAME.fullmatch(name) or _COUNT_NAME.fullmatch(name))


def _may_count(profile: Profile) -> bool:
    is_plain = profile.is_whole and not profile.quantities.units
    return is_plain and not profile.has_gaps and not profile.is_declared_categorical


def _cross_table(columns: list[Profile], least_share: float) -> tuple[np.ndarray, int]:
    """How many rows each filled cell has, and the number of ways; no cells if too few are filled.

    A column that the others determine, as an age does its group, is no further way.
    """
    cells, repeats = np.zeros(1, np.int64), np.ones(1, int)
    n_cells, n_ways = 1.0, 0
    for profile in sorted(columns, key=lambda profile: -profile.n_distinct):
        size = profile.n_distinct + profile.has_gaps
        joint = cells * (size + 1) + profile.column.codes
        _, finer, counts = np.unique(joint, return_inverse=True, return_counts=True)
        # Once every row is alone in its cell, any column would pass for determined.
        if len(counts) > len(repeats) or (
            len(counts) == len(finer) and not _is_nested(profile, columns)
        ):
            n_cells, n_ways = n_cells * size, n_ways + 1
        cells, repeats = finer, counts
        if len(finer) < least_share * n_cells:
            return repeats[:0], 0
    return (
        (repeats, n_ways) if n_ways and len(repeats) >= least_share * n_cells else (repeats[:0], 0)
    )


def _is_nested(profile: Profile, columns: list[Profile]) -> bool:
    return any(other is not profile and is_constant_within(profile, other) for other in columns)


def is_constant_within(profile: Profile, groups: Profile) -> bool:
    """Whether each of the groups, which repeat, has one value of it."""
    may_be = profile.n_distinct <= groups.n_distinct <= groups.n_shown / 1.5
    return may_be and groups.determines(profile)
