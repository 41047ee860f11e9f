import json
from pathlib import Path

import pytest

PENGUINS = "penguins.csv --columns species,sex,body_mass_g,year"
FLAGS = (
    "--na NA --missing keep --continuous body_mass_g --ordered year --model auto --score evidence"
)


def scored(run, line):
    found = json.loads(run(f"score {line} 'species -> body_mass_g' --json").stdout)
    return found["log_evidence"], found["nodes"], found.get("forms")


def test_auto_a_study_and_the_flags_agree(run):
    Path("elsewhere").mkdir()
    run(f"describe {PENGUINS} -o elsewhere/study.toml")
    assert 'data = "../penguins.csv"' in Path("elsewhere/study.toml").read_text("utf-8")
    expected = scored(run, f"{PENGUINS} {FLAGS}")
    assert scored(run, f"{PENGUINS} --auto") == scored(run, "elsewhere/study.toml") == expected
    assert "body_mass_g" in run("show 'sex -> body_mass_g' --data elsewhere/study.toml").stdout


def test_flags_override_an_option_and_a_columns_role(run):
    run(f"describe {PENGUINS} -o study.toml")
    own = "--missing drop --discretize body_mass_g --model tables"
    expected = scored(run, f"{PENGUINS} --na NA --ordered year --score evidence {own}")
    assert scored(run, f"{PENGUINS} --auto {own}") == scored(run, f"study.toml {own}") == expected


def test_a_study_holds_constraints(run):
    Path("in").mkdir()
    Path("in/edges.txt").write_text("Family -> Smoking", "utf-8")
    Path("in/s.toml").write_text(
        'data = "../coronary.csv"\nmax-parents = 1\nrequired = "edges.txt"\nsteps = 3\n'
        'tiers = [["Family", "M. Work"], ["*"]]\nforbidden = [["M. Work", "P. Work"]]\n',
        "utf-8",
    )
    flags = "--max-parents 1 --required in/edges.txt --tiers 'Family,M. Work; *'"
    expected = run(f"learn coronary.csv {flags} --forbidden 'M. Work -> P. Work'").stdout
    assert run("learn in/s.toml").stdout == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "coronary.csv"\ncontinous = "a"', "Did you mean 'continuous'?"),
        ('data = "coronary.csv"\noutput = "a.json"', "'output' is no option that a study may set"),
        ('data = "coronary.csv"\nmissing = "fill"', "s.toml: missing must be one of"),
        ('data = "coronary.csv"\nseed = [1, 2]', "seed takes one value"),
        ("data = coronary.csv", "is not TOML"),
        ("seed = 1", "must name its table"),
    ],
)
def test_a_faulty_study_is_named(run, text, message):
    Path("s.toml").write_text(text, "utf-8")
    assert message in run("learn s.toml", code=2).stderr


def test_auto_says_what_it_chose_and_sets_only_what_a_command_has(run):
    assert "--auto chose --missing keep --weights Freq" in run("learn titanic.csv --auto").stderr
    said = run("regress penguins.csv --auto --target body_mass_g --missing drop").stderr
    assert "--auto chose --na NA." in said
    assert "The rows are a series" in run("score macrodata.csv '[infl]' --auto").stderr
    assert "needs that as a file" in run("learn - --auto", code=2).stderr


def test_a_plain_run_with_several_doubts_points_to_auto_once(run):
    assert run("score penguins.csv '[sex]'").stderr.count("hint: --auto") == 1
    assert "--auto" not in run("score titanic.csv '[Sex]'").stderr
