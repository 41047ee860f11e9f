"""The command `regress`."""

import json
from pathlib import Path

import pandas as pd
from pytest import approx

from support.output import parsed


def test_regress_doubts_identifiers_and_extrapolation(run, write):
    assert "'Obs' may name the rows" in run("regress longley.csv --target TOTEMP").stderr
    write("x,note\n0.5,\n,no x\n3,\n", "new.csv")
    result = run("regress curve.csv --target t --predict new.csv --missing drop --json")
    assert len(parsed(result)["predictions"]) == 2
    assert "line 4, column 'x' is the first value well outside" in result.stderr
    run("regress curve.csv --target t --predict new.csv --missing drop -o out.csv")
    saved, means = pd.read_csv("out.csv"), [row["mean"] for row in parsed(result)["predictions"]]
    assert (saved["x"].tolist(), saved["mean"].tolist()) == ([0.5, 3], approx(means))


def test_regress(run, write):
    write(Path("curve.csv").read_text().replace(",", ";").replace(".", ","), "german.csv")
    write("x\n0.25\n", "new.csv")
    for table in ("curve.csv", "german.csv"):
        assert parsed(run(f"regress {table} --target t --degree 0-9 --json"))["best"] == 3
    run("regress curve.csv --target t --degree 3 --predict new.csv -o out.csv")
    assert pd.read_csv("out.csv").iloc[0].tolist()[:4] == approx(
        [0.25, 0.947828, 0.278273, 0.402423], abs=2e-6
    )
    flat = parsed(run("regress curve.csv --target t --degree 0 --json"))
    assert (flat["alpha"], flat["alpha_is"]) == (None, "infinite")
    write("x,t\n1,2\n\n2,oops\n3,1\n", "bad.csv")
    assert "bad.csv, line 4, column 't'" in run("regress bad.csv --target t", code=2).stderr


def test_regress_with_factors_and_selection(run):
    line = "regress penguins.csv --target body_mass_g --na NA --missing drop --factors year"
    fit = json.loads(run(f"{line} --solver integrate --json --report fit.html").stdout)
    assert "year = 2008" in [row["coefficient"] for row in fit["table"]]
    assert fit["maximised_log_evidence"] != fit["log_evidence"]
    found = json.loads(run(f"{line} --select --json --predict penguins.csv -o which.svg").stdout)
    assert found["inclusion"]["sex"] > 0.99 and len(found["predictions"]) == 333
    run(f"{line} --figure coefficients -o coefficients.svg")
    assert "takes no range" in run(f"{line} --select --degree 1-3", code=2).stderr
