"""Cutting continuous columns into bins, and keeping the cuts for new rows."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from bnscore.core import files
from bnscore.core.arguments import check_choice, check_integer
from bnscore.core.choices import CutMethod
from bnscore.core.errors import BnscoreError
from bnscore.core.files import PathLike
from bnscore.core.names import as_names, match_name, match_names
from bnscore.core.phrases import shorten
from bnscore.core.provenance import recording_provenance
from bnscore.data.bins import Cuts, bin_codes, bin_labels
from bnscore.data.weights import read_weights
from bnscore.schema.declarations import declared_schema
from bnscore.schema.profile import Profile
from bnscore.tables.labels import column_of
from bnscore.tables.numbers import are_numbers
from bnscore.tables.read_table import as_sourced
from bnscore.tables.sourced_frame import SourcedFrame

MAX_BINS = 1_000
FORMAT_VERSION = 1


def find_cuts(
    frame: pd.DataFrame | PathLike,
    columns: Iterable[str] | None = None,
    *,
    bins: int = 3,
    method: CutMethod = "quantile",
    weights: str | None = None,
) -> dict[str, list[float]]:
    """The values at which to cut each column. Ties can leave fewer than `bins` bins.

    Args:
        columns: by default, every column of numbers that has more than `bins` distinct values.
        method: `"quantile"` for bins of equal counts, or `"width"` for bins of equal width.
        weights: a column of counts, which is not itself cut.

    >>> find_cuts(pd.DataFrame({"age": [20, 30, 40, 50, 60]}), bins=2)
    {'age': [40.0]}
    """
    table = as_sourced(frame)
    check_integer("bins", bins, 2, MAX_BINS)
    check_choice("method", method, get_args(CutMethod))
    counts = np.ones(len(table.frame), int)
    if weights is not None:
        weights = match_name(weights, table.names, "weights names")
        counts = read_weights(table, weights)
    if columns is None:
        columns = [
            name
            for name in table.names
            if name != weights and _is_cuttable(table.frame[name], bins)
        ]
    names = match_names(as_names(columns), table.names, "The columns to cut include").values()
    return {name: cuts_of(table.numbers_as_written(name), counts, bins, method) for name in names}


def discretize(frame: pd.DataFrame | PathLike, cuts: Cuts | None = None) -> pd.DataFrame:
    """Replace numbers by their bins, which hold their upper ends. Missing cells stay missing.

    `cuts` maps columns to ascending values; by default it is `find_cuts(frame)`.

    >>> discretize(pd.DataFrame({"age": [20, 40, 60]}), {"age": [20, 50]})["age"].tolist()
    ['<=20', '(20, 50]', '>50']
    """
    with recording_provenance() as provenance:
        table = as_sourced(frame)
    return cut_table(table, find_cuts(table) if cuts is None else cuts).to_frame(provenance)


def cut_table(table: SourcedFrame, cuts: Cuts) -> SourcedFrame:
    """The table with these columns replaced by their bins, and with the cuts recorded."""
    checked = checked_cuts(cuts)
    columns = dict(table.frame.items())
    all_cuts = dict(table.cuts)
    for typed_name, name in match_names(checked, table.names, "The cuts name").items():
        points = checked[typed_name]
        codes = bin_codes(table.numbers_as_written(name), points)
        columns[name] = pd.Categorical.from_codes(codes, bin_labels(points), ordered=True)
        all_cuts[name] = points
    return replace(table.with_columns(columns), cuts=all_cuts)


def read_cuts(path: PathLike) -> dict[str, list[float]]:
    text = files.decode(files.read_bytes(path), files.describe(path), "utf-8", "Save it as UTF-8.")
    try:
        document = json.loads(text)
        version = document["format_version"]
        cuts = document["cuts"]
    except (KeyError, RecursionError, TypeError, ValueError):
        raise BnscoreError(f"{path} is not a file of cuts, such as --save-cuts writes.") from None
    if version != FORMAT_VERSION:
        raise BnscoreError(f"{path} has format version {shorten(version)}. Upgrade bnscore.")
    return checked_cuts(cuts)


def write_cuts(cuts: Cuts, path: PathLike) -> None:
    document = {"format_version": FORMAT_VERSION, "cuts": checked_cuts(cuts)}
    files.write_whole(path, json.dumps(document, indent=1) + "\n")


def _is_cuttable(values: pd.Series, bins: int) -> bool:
    """Whether a column holds numbers, with more distinct values than there are bins."""
    if values.nunique() <= bins:
        return False
    return values.dtype.kind in "iuf" or are_numbers(column_of(values).labels)


def cuts_of(numbers: np.ndarray, counts: np.ndarray, bins: int, method: CutMethod) -> list[float]:
    """The cuts of one column, in which each number occurs as often as its count says."""
    order = np.argsort(numbers)
    order = order[~np.isnan(numbers[order]) & (counts[order] > 0)]
    values = numbers[order]
    if not len(values) or values[0] == values[-1]:
        return []
    if method == "width":
        points = np.linspace(values[0], values[-1], bins + 1)[1:-1]
    else:
        points = _quantiles(values, counts[order], bins)
    # Nothing lies above a cut at the maximum, so that one moves down to the next value.
    points = np.where(points < values[-1], points, values[values < values[-1]][-1])
    return sorted(set(points.tolist()))


def _quantiles(values: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    """The quantiles at 1/bins, 2/bins, … of ascending values with these counts."""
    cumulative = counts.cumsum()
    steps = np.arange(1, bins)
    if cumulative.dtype.kind == "f":  # fractional counts: the value at which each share is reached
        return np.asarray(values[cumulative.searchsorted(cumulative[-1] * steps / bins)])
    # NumPy's usual quantiles: interpolate at position (n − 1) k / bins among the n repeated values.
    position, remainder = np.divmod((int(cumulative[-1]) - 1) * steps, bins)
    below = values[cumulative.searchsorted(position, "right")]
    above = values[cumulative.searchsorted(position + 1, "right")]
    return np.asarray(below + (above - below) * remainder / bins)


def checked_cuts(cuts: object) -> dict[str, list[float]]:
    """Cuts from a user or a file, as lists of floats. Anything but ascending numbers is refused."""
    if not isinstance(cuts, Mapping):
        raise BnscoreError(f"cuts maps each column to a list of numbers, not {shorten(cuts)}.")
    checked = {}
    for name, given in cuts.items():
        try:
            points = np.array(given, float, ndmin=1)
        except (OverflowError, TypeError, ValueError):
            points = np.array([np.nan])  # which is refused below
        is_list = points.ndim == 1 and len(points) < MAX_BINS and np.isfinite(points).all()
        if not is_list or (np.diff(points) <= 0).any():
            raise BnscoreError(
                f"The cuts of {name!r} must be fewer than {MAX_BINS:,} finite numbers in "
                f"ascending order, not {shorten(given)}."
            )
        checked[str(name)] = points.tolist()
    return checked


def columns_to_cut(table: SourcedFrame, typed: Iterable[str], weights: str | None) -> list[str]:
    """As `Dataset(discretize=)` would take them."""
    options = {"weights": weights, "discretize": typed}
    schema = declared_schema(Profile.of_table(table), options, table.source, table.cuts)
    return schema.where(lambda reading: reading.is_cut)
