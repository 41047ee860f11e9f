"""Mending a table's cells, before its columns are judged. With no guessing, it only warns."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from bnscore.core.errors import Remedy, notify, warn, with_remedies
from bnscore.core.phrases import first_few, listing, option
from bnscore.schema.missing_values import missing_labels
from bnscore.schema.profile import Profile, Profiles
from bnscore.schema.spellings import variants_of
from bnscore.tables.labels import MISSING_MARKERS, Cells
from bnscore.tables.numbers import parse_numbers
from bnscore.tables.sourced_frame import SourcedFrame


def mended(table: SourcedFrame) -> SourcedFrame:
    if not (unvetted := set(table.names).difference(table.vetted)):
        return table
    table = replace(table, vetted=table.names)
    if not table.is_auto:
        profiles = Profile.of_table(table)
        warn_of_unmended(
            {name: p for name, p in profiles.items() if name in unvetted}, table.source
        )
        return table
    table = table.compacted()
    profiles = Profile.of_table(table)
    found = {name: labels for name, p in profiles.items() if (labels := missing_labels(p))}
    if found:
        notify(f"{table.source}: took as missing {_by_column(found)}.")
    emptied = {name: _emptied(table, profiles[name], found[name]) for name in found}
    return table.replacing(emptied)


def warn_of_unmended(profiles: Profiles, source: str) -> None:
    if found := {name: labels for name, p in profiles.items() if (labels := missing_labels(p))}:
        problem = f"{source}: {_by_column(found)} may mean missing, but counts as a value."
        warn(with_remedies(problem, Remedy("empty it", "na", sorted(set().union(*found.values())))))
    variants = {name: groups for name, p in profiles.items() if (groups := variants_of(p))}
    if alike := {name: set().union(*groups) for name, groups in variants.items()}:
        warn(
            f"{source}: {_by_column(alike)} count as different states. If they are one, spell them "
            f"alike; {option('ignore_case', True)} merges letter cases."
        )


def _by_column(labels: Mapping[str, Collection[str]]) -> str:
    columns: dict[str, list[str]] = {}
    for name, found in labels.items():
        columns.setdefault(listing(sorted(found)), []).append(name)
    return first_few([f"{found} in {listing(names)}" for found, names in columns.items()], 4)


def _emptied(table: SourcedFrame, profile: Profile, labels: set[str]) -> Cells:
    values = table.frame[profile.name]
    if profile.is_typed_number:
        return values.mask(values.isin(parse_numbers(labels, ".")))
    cells = profile.column.relabelled(None if s in labels else s for s in profile.labels)
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    return cells.to_categorical() if is_categorical else cells.to_categorical().astype(object)


def without_markers(table: SourcedFrame, states: Mapping[str, Collection[str]]) -> SourcedFrame:
    """For new rows: `NA` and the like are missing, unless they are known states."""
    changed = {}
    for name, profile in Profile.of_table(table).items():
        if name in states and not profile.is_typed_number:
            markers = {s for s in profile.labels if s.lower() in MISSING_MARKERS} - {*states[name]}
            if markers:
                changed[name] = _emptied(table, profile, markers)
    return table.replacing(changed)
