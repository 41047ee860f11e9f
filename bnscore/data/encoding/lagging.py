"""From the rows of subjects or of a series to rows that each hold their own earlier steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnscore.core.arguments import check_integer
from bnscore.core.choices import Missing
from bnscore.core.errors import BnscoreError, warn
from bnscore.core.phrases import counted, listing, option
from bnscore.core.series import Difference, Lagged, Series
from bnscore.data.encoded import Encoded
from bnscore.data.encoding.encode_frame import MAX_VARIABLES, rows_in_use
from bnscore.data.encoding.measurements import check_measurements
from bnscore.data.encoding.row_context import with_context, with_first_rows
from bnscore.data.variable import Kind
from bnscore.schema.schema import VARIABLES, Role, Schema
from bnscore.schema.timeline import Timeline
from bnscore.tables.sourced_frame import SourcedFrame

# A series is taken for a random walk unless Dickey and Fuller's test rejects that at 5%.
UNIT_ROOT_T = -2.86
MIN_PERSISTENCE = 0.8  # the slope on the step before; few rows reject nothing
NOTABLE_GAPS = 0.1  # the share of the rows


class Layout(NamedTuple):
    """The options that say how rows belong together, with the names as the table spells them."""

    subject: str | None
    time: tuple[str, ...]
    lags: int
    difference: tuple[str, ...]

    @classmethod
    def of(cls, schema: Schema, lags: int) -> Layout:
        layout = cls(
            subject=schema.the(Role.SUBJECT),
            time=tuple(schema.named(Role.TIME)),
            lags=check_integer("lags", lags, 0, MAX_VARIABLES),
            difference=tuple(schema.where(lambda reading: reading.is_differenced)),
        )
        names = schema.named(*VARIABLES)
        if layout.lags and (taken := [name for name in names if Lagged.of(name).lag]):
            raise BnscoreError(
                f"{listing(taken)} is named as an earlier step would be. Leave it out with "
                f"{option('drop', taken)}, or give no {option('lags')}."
            )
        if layout.is_series and (events := schema.named(Role.EVENT_TIME)):
            raise BnscoreError(
                f"{listing(events)} is one time to an event for each row, so the rows cannot be "
                f"steps of a series. Give no {option('time')}, {option('lags')} or "
                f"{option('difference')}."
            )
        return layout

    @property
    def keys(self) -> list[str]:
        """The columns that say whose a row is, and when."""
        return [*([] if self.subject is None else [self.subject]), *self.time]

    @property
    def is_series(self) -> bool:
        return bool(self.time or self.lags or self.difference)

    @property
    def ties_rows(self) -> bool:
        return self.is_series or self.subject is not None

    def split_off(
        self, table: SourcedFrame, weights: str | None, missing: Missing
    ) -> tuple[SourcedFrame, Timeline]:
        """The variables' columns in the rows that are used, and the timeline of those rows."""
        if self.is_series and weights is not None:
            raise BnscoreError(
                f"Each step of a series is seen once, so it takes no {option('weights')}."
            )
        if self.keys:
            keys = _numbered(table).select(self.keys, is_recorded=False)
            keys = keys.handle_missing("drop" if missing == "drop" else "error", ["drop"])
            table = table.keep_rows(np.isin(np.arange(len(table.frame)), keys.frame.index))
        timeline = Timeline.of(table, self.subject, self.time)
        if self.time and (self.lags or self.difference):
            timeline.notify_of_breaks(table, self.time)
        if not self.is_series and not timeline.subjects.any():
            raise BnscoreError(
                f"{self.subject!r} names only one subject. Give no {option('subject')}."
            )
        used = rows_in_use(
            _numbered(table).select(drop=self.keys, is_recorded=False), weights, missing
        )
        return used, timeline.among(used.frame.index.to_numpy())

    def applied(
        self, data: Encoded, timeline: Timeline, source: str, *, heeds_time: bool
    ) -> tuple[Encoded, dict[int, np.ndarray]]:
        """The rows in their order, with their earlier steps; and each lag's source rows."""
        ordered = data.take(
            timeline.rows, None if data.weights is None else data.weights[timeline.rows]
        )
        ordered = replace(ordered, subject=self.subject)
        if not self.is_series:
            whole = with_first_rows(with_context(ordered, timeline.context(None)))
            return replace(whole, subjects=timeline.subjects), {0: timeline.rows}
        differences = {name: _difference(ordered, name) for name in self.difference}
        calendar = (
            timeline.step,
            timeline.clock,
            float(timeline.times.min()),
            float(timeline.times.max()),
        )
        series = Series(self.lags, self.time, self.subject, differences, *calendar)
        ordered = with_context(ordered, timeline.context(series if heeds_time else None))
        rows = np.flatnonzero(timeline.depths >= series.depth)
        _check_size(series, len(data.names), len(rows), source)
        lagged = _lagged(_differenced(ordered, self.difference), rows, self.lags)
        check_measurements(lagged.values, f"{source}, as a series")
        whole = replace(with_first_rows(lagged), series=series, subjects=timeline.subjects[rows])
        if not data.is_auto:
            warn_of_persistence(whole, source)
            _warn_of_gaps_in_the_past(whole, source)
        return whole, {lag: timeline.rows[rows - lag] for lag in range(self.lags + 1)}


def _numbered(table: SourcedFrame) -> SourcedFrame:
    """Its index then says which rows remain."""
    return replace(table, frame=table.frame.reset_index(drop=True))


def _check_size(series: Series, n_variables: int, n_rows: int, source: str) -> None:
    if (n_lagged := n_variables * (series.lags + 1)) > MAX_VARIABLES:
        raise BnscoreError(
            f"With {counted(series.lags, 'lag')} there would be {n_lagged:,} variables; the limit "
            f"is {MAX_VARIABLES:,}. Give fewer {option('lags')}."
        )
    if n_rows < 2:
        raise BnscoreError(
            f"{source}: too few rows have {counted(series.depth, 'unbroken step')} before them. "
            f"Give fewer {option('lags')}, or check {option('time')} and {option('subject')}."
        )


def _difference(data: Encoded, name: str) -> Difference:
    values = data.raw_values[name]
    return Difference(data.variable(name).log_shift, float(values[~np.isnan(values)][0]))


def _differenced(data: Encoded, names: Sequence[str]) -> Encoded:
    """A change is a plain measurement, even if it is that of a logarithm."""
    changes = {name: np.diff(data.values[name], prepend=np.nan) for name in names}
    codes = data.codes.copy()
    for name, values in changes.items():
        codes[data.index[name]] = np.isnan(values)
    return replace(
        data,
        variables=tuple(
            replace(v, log_shift=None) if v.name in names else v for v in data.variables
        ),
        codes=codes,
        values={**data.values, **changes},
        before_logs={name: raw for name, raw in data.before_logs.items() if name not in names},
    )


def _lagged(data: Encoded, rows: np.ndarray, lags: int) -> Encoded:
    fixed = data.between if data.is_auto else ()  # their earlier steps would be copies
    steps = sorted(
        (Lagged(name, lag) for name in data.names for lag in range(lags * (name not in fixed) + 1)),
        key=lambda step: step.name,
    )

    def shifted(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {s.name: columns[s.variable][rows - s.lag] for s in steps if s.variable in columns}

    return replace(
        data.take(rows, None),
        variables=tuple(replace(data.variable(s.variable), name=s.name) for s in steps),
        codes=np.array(list(shifted(dict(zip(data.names, data.codes, strict=True))).values())),
        values=shifted(dict(data.values)),
        before_logs=shifted(dict(data.before_logs)),
        cuts={s.name: data.cuts[s.variable] for s in steps if s.variable in data.cuts},
    )


def with_fewer_lags(data: Encoded, lags: int) -> Encoded:
    """On the same rows, so that the evidence can be compared."""
    if data.series is None or not 0 <= lags <= data.series.lags:
        raise BnscoreError(f"A dataset can only lose lags: give it {option('lags', lags)} first.")
    kept = [v for v in data.variables if data.series.split(v.name).lag <= lags]
    names = {variable.name for variable in kept}
    return replace(
        data,
        variables=tuple(kept),
        codes=data.codes[[data.index[variable.name] for variable in kept]],
        values={name: column for name, column in data.values.items() if name in names},
        before_logs={name: column for name, column in data.before_logs.items() if name in names},
        cuts={name: cuts for name, cuts in data.cuts.items() if name in names},
        series=replace(data.series, lags=lags),
    )


def _warn_of_gaps_in_the_past(data: Encoded, source: str) -> None:
    is_whole = data.is_observed()[np.isin(data.names, data.lagged)].all(axis=0)
    if (share := 1 - is_whole.mean()) > NOTABLE_GAPS:
        warn(
            f"{source}: {share:.0%} of the rows miss a value in an earlier step, which is taken as "
            "unrelated to the other earlier steps. That can show false links in scores, edge "
            f"probabilities and effects: check those with {option('missing', 'drop')}. A learned "
            "graph and a network's coefficients are not affected: they use the rows in which a "
            "variable and its parents are observed."
        )


def warn_of_persistence(data: Encoded, source: str) -> None:
    """For a model that cannot choose to explain a variable's changes."""
    assert data.series is not None
    measured = [v.name for v in data.variables if v.kind is Kind.MEASUREMENT]
    pairs = {
        name: (data.values[Lagged(name, 1).name], data.values[name])
        for name in measured
        if Lagged(name, 1).name in data.lagged and name not in data.series.differences
    }
    fixed = [name for name, (before, now) in pairs.items() if not np.nansum(np.abs(now - before))]
    if fixed:
        warn(
            f"{source}: {listing(fixed)} never changes within a subject, so its own lag fits it "
            f"exactly. Leave it out with {option('drop', fixed)}, or cut it into bins."
        )
    walks = [name for name, pair in pairs.items() if name not in fixed and _wanders(*pair)]
    if walks:
        warn(
            f"{source}: {listing(walks, 12)} may wander or trend without returning to a mean, and "
            "such series look linked when they are not. Model their changes, with "
            f"{option('difference', [*data.series.differences, *walks])}."
        )


def _wanders(before: np.ndarray, now: np.ndarray) -> bool:
    is_shown = ~np.isnan(before + now)
    if np.count_nonzero(is_shown) < 4 or not np.ptp(before[is_shown]):
        return False
    x, y = ((v[is_shown] - v[is_shown].mean()) / np.ptp(before[is_shown]) for v in (before, now))
    slope = x @ y / (x @ x)
    error = np.sqrt(np.sum((y - slope * x) ** 2) / (len(x) - 2) / (x @ x))
    return bool(slope > MIN_PERSISTENCE and slope - 1 > UNIT_ROOT_T * error)
