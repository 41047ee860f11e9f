"""Each edge's terms with their intervals, and the rows behind a table, as frames and as text."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy

from bnscore.core.display import TextTable
from bnscore.core.names import naturally
from bnscore.core.phrases import listing, plain_number
from bnscore.glm.coefficient import AVERAGE, EMPTY_CELL, FEW_ROWS, POOLED, Coefficient, Measure

if TYPE_CHECKING:
    from bnscore.inference.network import Network

UPPER_QUANTILE = 0.975
INTERVAL = ["estimate", "lower", "upper"]
RATIO = ["ratio", "ratio_lower", "ratio_upper"]
STANDARDISED = ["standardised", "standardised_lower", "standardised_upper"]
COLUMNS = [
    *["child", "outcome", "parent", "term", "per", "where", "measure"],
    *[*INTERVAL, "error", *RATIO, *STANDARDISED, "rows", "note"],
]
GAPS = "gaps"
HIDDEN = "hidden"
_NOTES = {
    POOLED: "Mantel and Haenszel's odds ratio, over the other parents' states.",
    EMPTY_CELL: "a count is 0, so the ratio's size rests on the prior.",
    FEW_ROWS: "the interval rests on the prior.",
    AVERAGE: "fitted on another scale, and averaged over the rows in their own units.",
}


def coefficient_frame(network: Network, children: Iterable[str] | None = None) -> pd.DataFrame:
    """A row for each term of each edge, or of the edges into `children`, with its 95% interval."""
    names = naturally(network.graph.nodes) if children is None else children
    records = [
        (name, *coefficient) for name in names for coefficient in _coefficients_of(network, name)
    ]
    frame = pd.DataFrame(records, columns=["child", *Coefficient._fields])
    numbers = ["estimate", "error", "degrees", "to_standard", "rows"]
    frame = frame.astype(dict.fromkeys(numbers, float))
    frame["measure"] = frame["measure"].map(str)
    reach = frame["error"] * scipy.special.stdtrit(frame["degrees"], UPPER_QUANTILE)
    frame["lower"] = frame["estimate"] - reach
    frame["upper"] = frame["estimate"] + reach
    is_ratio = frame["measure"] != Measure.DIFFERENCE.value
    for plain, ratio, standardised in zip(INTERVAL, RATIO, STANDARDISED, strict=True):
        with np.errstate(over="ignore"):
            frame[ratio] = np.exp(frame[plain].where(is_ratio))
        frame[standardised] = frame[plain] * frame["to_standard"]
    return frame[COLUMNS]


def _coefficients_of(network: Network, child: str) -> list[Coefficient]:
    """In the order of the parents' names. An edge with nothing to compare still has a row."""
    node = network.distributions[child]
    if not node.parents:
        return []
    by_parent: dict[str, list[Coefficient]] = {parent: [] for parent in naturally(node.parents)}
    caveats = _caveats(network, child)
    for coefficient in node.coefficients(network.observed_shares.get(child, 1.0)):
        by_parent[coefficient.parent].append(coefficient.noted(", ".join(caveats)))
    blank = Coefficient("", "", math.nan, math.nan, math.nan, note="no rows to compare")
    return [
        coefficient._replace(measure=coefficient.measure or Measure.of(node.variable))
        for parent, coefficients in by_parent.items()
        for coefficient in coefficients or [blank._replace(parent=parent)]
    ]


def rows_behind(network: Network, name: str) -> np.ndarray | None:
    """For each row of a variable's table, if known. Rows that were filled in are taken off."""
    counts = network.distributions[name].row_counts
    return None if counts is None else counts * network.observed_shares.get(name, 1.0)


def caveat_on_rows(network: Network, name: str) -> str:
    """What to say where a variable's rows were not all seen; otherwise empty."""
    return " ".join(_caveats(network, name).values())


def _caveats(network: Network, name: str) -> dict[str, str]:
    """Each note that all of a variable's coefficients carry, and its meaning."""
    caveats = {}
    if name in network.observed_shares:
        caveats[GAPS] = (
            f"{name!r} or a parent has missing values, so its rows and intervals are estimated as "
            f"from {100 * network.observed_shares[name]:.3g}% of the rows. Imputed cells do not "
            "count."
        )
    family = (name, *network.graph.parents(name))
    hidden = [member for member in family if member in network.graph.annotations.hidden]
    if hidden:
        caveats[HIDDEN] = (
            f"No row shows {listing(hidden)}. The rows of {name!r} are those expected, and "
            "intervals that take them as seen are too narrow."
        )
    return caveats


def reported_intervals(frame: pd.DataFrame) -> np.ndarray:
    """[term, estimate and ends], as a paper gives them: as a ratio where there is one."""
    return np.asarray(np.where(frame[RATIO].isna(), frame[INTERVAL], frame[RATIO]))


def interval_in_digits(interval: np.ndarray, measure: str) -> list[str]:
    """An estimate and its ends, with enough digits to show the interval's width to two."""
    estimate, lower, upper = interval.tolist()
    if math.isnan(estimate):
        return ["", "", ""]
    width = upper - lower
    decimals = max(0, 1 - math.floor(math.log10(width))) if 0 < width < math.inf else 0
    if measure != Measure.DIFFERENCE and upper > 4 * lower:  # its ends differ in size
        return list(map(_in_two_digits, interval))
    if decimals > 6 or max(-lower, upper) >= 1e9:
        return list(map(plain_number, interval))
    return [f"{number:.{decimals}f}" for number in interval]


def _in_two_digits(number: float) -> str:
    return f"{number:#.2g}".rstrip(".") if number < 10 else plain_number(float(f"{number:.2g}"))


def coefficient_text(frame: pd.DataFrame) -> TextTable:
    """One child's part of a `coefficient_frame`, without the columns that it leaves empty."""
    measures = frame["measure"]
    is_mixed = measures.nunique() > 1  # as in the two parts of a variable with a heap
    digits = pd.DataFrame(
        list(map(interval_in_digits, reported_intervals(frame), measures)),
        frame.index,
        ["estimate" if is_mixed else measures.iloc[0], "2.5%", "97.5%"],
    )
    rows = frame["rows"].map(lambda count: "" if math.isnan(count) else f"{count:.0f}")
    words = frame[["parent", "outcome", "term", "per", "where", *["measure"] * is_mixed]]
    notes = frame["note"].str.replace(GAPS, "missing values").str.replace(HIDDEN, "latent")
    shown = pd.concat([words, digits, rows, notes], axis=1)
    shown = shown.loc[:, (shown != "").any()]
    return replace(
        TextTable.of_columns("", shown),
        is_numeric=[column in (*digits.columns, "rows") for column in shown.columns],
        notes=tuple(
            f"{note}: {text}"
            for note, text in _NOTES.items()
            if frame["note"].str.contains(note).any()
        ),
    )
