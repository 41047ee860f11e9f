import itertools

import numpy as np
import pandas as pd
import pytest

import bnscore as bn

from support.naive import with_warnings
from support.tables import textbook

MONTHS = pd.date_range("2019-01-01", periods=30, freq="MS")
DAYS = pd.date_range("2020-02-20", periods=30)
QUARTERS = pd.period_range("2000Q1", periods=30, freq="Q")
VALUES = np.random.default_rng(0).normal(size=30)
TIMES = {
    "years": {"t": np.arange(1990, 2020)},
    "decimal years": {"t": (2000 + np.arange(30) / 12).round(3)},
    "dates": {"t": DAYS},
    "ISO days": {"t": DAYS.strftime("%Y-%m-%d")},
    "day first": {"t": DAYS.strftime("%d.%m.%Y")},
    "month first": {"t": DAYS.strftime("%m/%d/%y")},
    "packed": {"t": DAYS.strftime("%Y%m%d").astype(int)},
    "named": {"t": DAYS.strftime("%b %d, %Y")},
    "month ends": {"t": pd.date_range("2019-01-31", periods=30, freq="ME")},
    "months, day first": {"t": MONTHS.strftime("%d/%m/%Y")},
    "months, month first": {"t": MONTHS.strftime("%m/%d/%Y")},
    "months alone": {"t": MONTHS.strftime("%b-%y")},
    "four weeks": {"t": pd.date_range("2019-01-01", periods=30, freq="28D")},
    "thirty days": {"t": pd.date_range("2005-01-01", periods=30, freq="30D")},
    "two-digit years": {"t": pd.date_range("1967-06-01", periods=30, freq="MS").strftime("%b-%y")},
    "with weekdays": {"t": DAYS.strftime("%A, %d %B %Y")},
    "the smaller first": {"mo": MONTHS.month, "yr": MONTHS.year},
    "working days": {"t": pd.bdate_range("2020-01-01", periods=30)},
    "hours": {"t": pd.date_range("2020-03-28", periods=30, freq="2h", tz="Europe/Paris")},
    "quarters": {"t": QUARTERS.astype(str)},
    "year and quarter": {"year": QUARTERS.year, "quarter": "Q" + QUARTERS.quarter.astype(str)},
    "year and month": {"year": MONTHS.year, "month": MONTHS.month_name()},
    "three columns": {"Year": DAYS.year, "Month": DAYS.month, "Day": DAYS.day},
}


def lagged_pairs(frame, **options):
    cells = textbook(frame, continuous="x", lags=1, **options).encoded.values
    return list(zip(cells["x[t-1]"], cells["x"], strict=True))


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_any_spelling_and_order_gives_the_same_series(times):
    frame = pd.DataFrame({**times, "x": VALUES})
    pairs = list(itertools.pairwise(VALUES))
    assert lagged_pairs(frame.sample(frac=1, random_state=0), time=list(times)) == pairs


@pytest.mark.parametrize("name", ["years", "ISO days", "month ends", "year and quarter"])
def test_a_skipped_time_breaks_the_series_and_is_reported(name):
    frame = pd.DataFrame({**TIMES[name], "x": VALUES}).drop(10)
    pairs, [said] = with_warnings(lagged_pairs, frame, time=list(TIMES[name]))
    assert len(pairs) == 27 and (VALUES[9], VALUES[11]) not in pairs and "breaks in 1 place" in said


def test_a_season_does_not_run_on_into_the_next():
    frame = pd.DataFrame({"year": np.arange(30) // 5, "month": 5 + np.arange(30) % 5, "x": VALUES})
    pairs, [said] = with_warnings(lagged_pairs, frame, time=["year", "month"])
    assert len(pairs) == 24 and "breaks in 5 places" in said


def test_no_lag_crosses_a_subject_or_a_dropped_row():
    frame = pd.DataFrame({"id": list("ab") * 4, "x": [1, 9, 3, 5, np.nan, 7, 2, 4]})
    pairs, _ = with_warnings(lagged_pairs, frame, subject="id", missing="drop")
    assert pairs == [(1, 3), (9, 5), (5, 7), (7, 4)]


def test_faults_are_named():
    for times, message in [
        ([1, 2, 2, 3], "the time '2' is repeated, in row 1 and row 2.*subject="),
        (["01/02/2020", "03/04/2020", "02/03/2020", "05/01/2020"], "day first, or the month"),
        (["2020-01-01", "soon", "2020-01-03", "2020-01-04"], "has 'soon'"),
        (["2020-01-01", "2 Jan 2020", "2020-01-03", "2020-01-04"], "more than one spelling"),
        ([1, 2, None, 4], "row 2, column 't': the cell is missing"),
    ]:
        with pytest.raises(bn.BnscoreError, match=message):
            lagged_pairs(pd.DataFrame({"t": times, "x": VALUES[:4]}), time="t")
