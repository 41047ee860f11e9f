import json
import re
from pathlib import Path

import pytest

PENGUINS = "penguins.csv --columns species,sex,body_mass_g,year"
FLAGS = (
    "--na NA --missing keep --continuous body_mass_g --ordered year --model auto --score evidence"
)


def scored(run_plain, line):
    found = json.loads(run_plain(f"score {line} 'species -> body_mass_g' --json").stdout)
    return found["log_evidence"], found["nodes"], found.get("forms")


def test_a_plain_run_a_study_and_the_flags_agree(run_plain):
    Path("elsewhere").mkdir()
    run_plain(f"describe {PENGUINS} -o elsewhere/study.toml")
    assert 'data = "../penguins.csv"' in Path("elsewhere/study.toml").read_text("utf-8")
    expected = scored(run_plain, f"{PENGUINS} --no-auto {FLAGS}")
    assert scored(run_plain, PENGUINS) == scored(run_plain, "elsewhere/study.toml") == expected
    assert (
        "body_mass_g" in run_plain("show 'sex -> body_mass_g' --data elsewhere/study.toml").stdout
    )


def test_flags_override_an_option_and_a_columns_role(run_plain):
    run_plain(f"describe {PENGUINS} -o study.toml")
    own = "--missing drop --discretize body_mass_g --model tables"
    expected = scored(
        run_plain, f"{PENGUINS} --no-auto --na NA --ordered year --score evidence {own}"
    )
    assert (
        scored(run_plain, f"{PENGUINS} {own}") == scored(run_plain, f"study.toml {own}") == expected
    )


def test_a_study_holds_constraints(run_plain):
    Path("in").mkdir()
    Path("in/edges.txt").write_text("Family -> Smoking", "utf-8")
    Path("in/s.toml").write_text(
        'data = "../coronary.csv"\nmax-parents = 1\nrequired = "edges.txt"\nsteps = 3\n'
        'tiers = [["Family", "M. Work"], ["*"]]\nforbidden = [["M. Work", "P. Work"]]\n',
        "utf-8",
    )
    flags = "--max-parents 1 --required in/edges.txt --tiers 'Family,M. Work; *'"
    expected = run_plain(f"learn coronary.csv {flags} --forbidden 'M. Work -> P. Work'").stdout
    assert run_plain("learn in/s.toml").stdout == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "coronary.csv"\ncontinous = "a"', "Did you mean 'continuous'"),
        ('data = "coronary.csv"\noutput = "a.json"', "'output' is no option that a study may set"),
        ('data = "coronary.csv"\nmissing = "fill"', "s.toml: missing: .*'keep'"),
        ('data = "coronary.csv"\nseed = [1, 2]', "seed: it takes one value"),
        ("data = coronary.csv", "is not TOML"),
        ("seed = 1", "must name its table"),
    ],
)
def test_a_faulty_study_is_named(run_plain, text, message):
    Path("s.toml").write_text(text, "utf-8")
    assert re.search(message, run_plain("learn s.toml", code=2).stderr)


def test_a_study_may_turn_guessing_off_and_a_flag_on_again(run_plain):
    Path("s.toml").write_text('data = "coronary.csv"\nauto = false\nhidden = {}', "utf-8")
    assert "-6717.265 under bic" in run_plain("learn s.toml").stdout
    assert "under evidence" in run_plain("learn s.toml --auto").stdout
