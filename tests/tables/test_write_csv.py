"""The tables that we write are safe to open in a spreadsheet."""

import csv
from pathlib import Path

import pandas as pd

import bnscore as bn

from support.tables import read_unguessed


def test_a_spreadsheet_finds_no_formula_in_what_we_write(run):
    labels = ["=1+1", "+A1", "-2+3", "@SUM(1)", "'=x", "-1.5e3", "+", "-", "+7", "a;b"]
    frame = pd.DataFrame({"=name": labels * 2, "other": ["x", "y"] * 10})
    bn.write_network(bn.fit_network(frame, []), "net.json")
    run("sample net.json -n 300 -o rows.csv")
    written = {row[0] for row in csv.reader(Path("rows.csv").read_text().splitlines())}
    assert written == {f"'{label}" for label in ["=name", *labels[:5]]} | set(labels[5:])
    assert set(read_unguessed("rows.csv")["=name"]) == set(labels)
