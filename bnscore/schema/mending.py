"""Mending a table's rows and cells, before its columns are judged. With no guessing, it warns."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bnscore.core.errors import Remedy, notify, warn, with_remedies
from bnscore.core.phrases import first_few, listing, option
from bnscore.schema.missing_values import missing_labels
from bnscore.schema.profile import Profile, Profiles
from bnscore.schema.roles import TARGETS_NAME
from bnscore.schema.spellings import respellings, variants_of
from bnscore.schema.stray_rows import stray_rows
from bnscore.tables.labels import MISSING_MARKERS, label_of
from bnscore.tables.numbers import parse_numbers
from bnscore.tables.sourced_frame import SourcedFrame

BLANK = "(blank)"  # the state of a box that is not ticked


def mended(table: SourcedFrame) -> SourcedFrame:
    return mended_and_profiled(table)[0]


def mended_and_profiled(table: SourcedFrame) -> tuple[SourcedFrame, Profiles]:
    if table.is_auto:
        table = table.with_index_as_columns().compacted()
    profiles = Profile.of_table(table)
    vetted = set(table.vetted)
    unvetted = {name: profile for name, profile in profiles.items() if name not in vetted}
    table = replace(table, vetted=table.names)
    if not unvetted or not len(table.frame):
        return table, profiles
    if not table.is_auto:
        if len(unvetted) == len(profiles) and (strays := stray_rows(profiles)):
            _warn_of_strays(table, strays)
        warn_of_unmended(unvetted, table.source)
        return table, profiles
    while strays := stray_rows(profiles):
        notify(f"{table.source}: left out {_rows_listed(table, strays)}.")
        table = table.keep_rows(~np.isin(np.arange(len(table.frame)), list(strays))).compacted()
        profiles = Profile.of_table(table)
    return _with_mended_cells(table, profiles)


def _with_mended_cells(table: SourcedFrame, before: Profiles) -> tuple[SourcedFrame, Profiles]:
    profiles = dict(before)
    missing, merged, ticked = {}, {}, []
    for name, profile in before.items():
        if name not in table.na_given and (labels := missing_labels(profile)):
            missing[name] = labels
            profile = profile.relabelled(dict.fromkeys(labels))
        if changes := respellings(profile):
            merged[name] = changes
            profile = profile.relabelled(changes)
        if name not in table.na_given and _are_ticks(profile):
            ticked.append(name)
            cells = np.where(profile.column.codes < 0, BLANK, profile.labels[0])
            profile = Profile(table, name, pd.Categorical(cells))
        profiles[name] = profile
    if missing:
        notify(f"{table.source}: took as missing {_by_column(missing)}.")
    if merged:
        pairs = ((name, *min(changes.items())) for name, changes in merged.items())
        examples = [f"{old!r} is {new!r} in {name!r}" for name, old, new in pairs]
        notify(f"{table.source}: merged spellings, so that {first_few(examples, 4)}.")
    if ticked:
        notify(f"{table.source}: took an empty cell as the state {BLANK!r} in {listing(ticked)}.")
    changed = {name: p.cells for name, p in profiles.items() if p is not before[name]}
    emptied = {**table.emptied, **{name: sorted(labels) for name, labels in missing.items()}}
    return replace(table.replacing(changed), emptied=emptied), profiles


def _are_ticks(profile: Profile) -> bool:
    """One word or a 1, and empty cells. Those could not be missing, or nothing would vary."""
    if profile.n_distinct != 1 or not profile.has_gaps or TARGETS_NAME.fullmatch(profile.name):
        return False
    return not profile.is_numeric or profile.numbers[0] == 1


def _rows_listed(table: SourcedFrame, strays: Mapping[int, str]) -> str:
    return first_few([f"{table.row_name(row)} ({what})" for row, what in strays.items()], 4)


def _warn_of_strays(table: SourcedFrame, strays: Mapping[int, str]) -> None:
    problem = f"{table.source}: {_rows_listed(table, strays)} may be no observation."
    lines = [] if table.lines is None or table.files else table.lines[list(strays)].tolist()
    remedies = [Remedy("leave that out", "skip_lines", lines)] if lines else []
    warn(with_remedies(problem, *remedies))


def warn_of_unmended(profiles: Profiles, source: str) -> None:
    if found := {name: labels for name, p in profiles.items() if (labels := missing_labels(p))}:
        problem = f"{source}: {_by_column(found)} may mean missing, but counts as a value."
        warn(with_remedies(problem, Remedy("empty it", "na", sorted(set().union(*found.values())))))
    variants = {name: variants_of(p) for name, p in profiles.items() if not p.has_many_numbers}
    if alike := {name: set().union(*groups) for name, groups in variants.items() if groups}:
        warn(
            f"{source}: {_by_column(alike)} count as different states. If they are one, spell them "
            f"alike; {option('ignore_case', True)} merges letter cases."
        )


def _by_column(labels: Mapping[str, Collection[str]]) -> str:
    columns: dict[str, list[str]] = {}
    for name, found in labels.items():
        columns.setdefault(listing(sorted(found)), []).append(name)
    return first_few([f"{found} in {listing(names)}" for found, names in columns.items()], 4)


def mended_alike(
    table: SourcedFrame,
    states: Mapping[str, Collection[str]],
    codes: Mapping[str, Collection[str]] = {},
) -> SourcedFrame:
    """New rows. `NA` and the like are missing, as are the `codes`, unless they are known states."""
    changed = {}
    for name, profile in Profile.of_table(table).items():
        if name not in states:
            continue
        own_codes = codes.get(name, ())
        markers: set[str] = set()
        if not profile.is_typed_number:
            known = {*MISSING_MARKERS, *map(str.lower, own_codes)}
            markers = {label for label in profile.labels if label.lower() in known}
        if own_codes:  # most columns have none, and then need not be read as numbers
            is_code = np.isin(profile.numbers, parse_numbers(own_codes, "."))
            if profile.is_typed_number:
                markers = set(map(label_of, profile.numbers[is_code].tolist()))
            else:
                markers.update(itertools.compress(profile.labels, is_code))
        if markers := markers.difference(states[name]):
            changed[name] = profile.relabelled(dict.fromkeys(markers)).cells
    return table.replacing(changed)
