"""A code that may stand for a missing cell is named, in whatever spelling."""

import numpy as np
import pandas as pd
import pytest

from support.naive import with_warnings
from support.tables import read_unguessed


@pytest.mark.parametrize("code", ["-999", "-999.0", "999"])
def test_a_number_that_stands_for_missing_is_named(run, write, code):
    random = np.random.default_rng(0)
    age = random.integers(0, 100, 200)
    table = pd.DataFrame({"age": age.astype(str), "price": 90 - age / 2 + random.normal(size=200)})
    assert "99" in set(table["age"])
    write(table.to_csv(index=False), "clean.csv")
    table.loc[:3, "age"] = code
    write(table.to_csv(index=False), "coded.csv")
    for line in (
        "regress {} --target price",
        "learn {} --continuous auto",
        "learn {} --discretize auto",
    ):
        assert "mean missing" not in run(line.format("clean.csv")).stderr
        said = run(line.format("coded.csv")).stderr
        assert f"'{code}' in 'age' may mean missing" in said
        assert (
            "dropped 4 of 200"
            in run(f"{line.format('coded.csv')} --na {code} --missing drop").stderr
        )


@pytest.mark.parametrize("cell", ["-1.0", "-1,00", "-1.000e+00", "−1"])
def test_a_missing_code_in_another_spelling_is_missing_too(write, cell):
    path = write(f"visits;dose\n-1;2\n3;{cell}\n4;1\n")
    frame, said = with_warnings(read_unguessed, path, na="-1", missing="keep")
    assert frame.isna().sum().tolist() == [1, 1] and not said
