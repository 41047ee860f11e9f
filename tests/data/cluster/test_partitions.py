"""Partitions give the states of the whole table."""

import pandas as pd
import pytest

from support.tables import textbook


@pytest.mark.parametrize("ending", ["parquet", "csv"])
def test_midnight_is_one_state_in_every_partition(tmp_path, ending):
    times = pd.to_datetime(["2026-01-01 00:00"] * 3 + ["2026-01-01 12:00"])
    frame = pd.DataFrame({"t": times, "day": pd.to_datetime(["2026-01-01"] * 3 + ["2026-01-02"])})
    for number, part in enumerate([frame[:2], frame[2:]]):
        getattr(part, f"to_{ending}")(tmp_path / f"{number}.{ending}", index=False)
    data = textbook(tmp_path)
    assert data.states == {
        "day": ("2026-01-01", "2026-01-02"),
        "t": ("2026-01-01 00:00:00", "2026-01-01 12:00:00"),
    }
    assert data.family("t").counts.ravel().tolist() == [3, 1]
