"""The small tables that come with the package."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from bnscore.core.arguments import check_choice
from bnscore.schema.read_csv import read_csv

_FILES = {
    "alarm": "alarm.csv.gz",
    "alarm-graph": "alarm-graph.csv",
    "coronary": "coronary.csv",
    "curve": "curve.csv",
    "grunfeld": "grunfeld.csv",
    "longley": "longley.csv",
    "macrodata": "macrodata.csv",
    "penguins": "penguins.csv",
    "pima": "pima.csv",
    "titanic": "titanic.csv",
}


def load_dataset(name: str) -> pd.DataFrame:
    """Read one of the tables that come with the package.

    They are `coronary`, `titanic`, `penguins`, `pima`, `alarm`, `alarm-graph`, `macrodata`,
    `grunfeld`, `curve` and `longley`.

    >>> load_dataset("coronary").shape
    (1841, 6)
    """
    file = _FILES[check_choice("name", name, _FILES)]
    package = Path(__file__).parents[1]
    in_wheel = package / "datasets" / file
    in_checkout = package.parent / "datasets" / file
    return read_csv(in_wheel if in_wheel.exists() else in_checkout, na="NA", missing="keep")
