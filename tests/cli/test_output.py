"""No command replaces what it reads, or a study that the user may have edited."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn parts -o parts/p1.csv", "is an input too"),
        ("learn parts -o parts/graph.csv", "would become a part of the table"),
        ("learn study.toml --report study.toml", "is an input too"),
        ("describe study.toml -o study.toml", "is an input too"),
        ("describe coronary.csv -o study.toml", "may hold your edits"),
        ("sample 'Smoking -> Pressure' --data study.toml -n 2 -o study.toml", "is an input too"),
    ],
)
def test_no_input_is_replaced(run_plain, line, message):
    Path("parts").mkdir()
    Path("parts/p1.csv").write_text("a,b\nx,y\nz,w\n")
    Path("study.toml").write_text('data = "coronary.csv"  # mine\n')
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert message in run_plain(line, code=2).stderr
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
