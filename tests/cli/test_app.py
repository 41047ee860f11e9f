"""What all commands share: help, exit codes, options without effect and start-up time."""

import re

import pytest

from bnscore.cli import app
from bnscore.cli.help import TASKS

from support.output import run_python


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn missing.csv", "Cannot read missing.csv"),
        ("learn coronary.csv -o ./coronary.csv", "is an input too"),
        ("learn coronary.csv --report nowhere/r.html", "folder"),
        ("learn coronary.csv -o graph.bif", "fit_network"),
        ("learn coronary.csv -o graph.what", "Cannot tell"),
        ("learn coronary.csv --score bic --ess 5", "takes no --prior or --ess"),
        ("learn coronary.csv --drop Smokin", "Did you mean 'Smoking'"),
        ("score coronary.csv graph.json", "no file 'graph.json'"),
        ("sample alarm-graph.csv", "--data"),
        ("regress curve.csv --target t --degree 9-2", "at least 9"),
    ],
)
def test_bad_input_exits_with_2(run, line, message):
    result = run(line, code=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("lines", "loaded"),
    [
        (["--help", "learn --help"], []),
        (
            [
                "learn coronary.csv --score bic",
                "learn coronary.csv --score bic --search tabu",
                "edges coronary.csv --score bic",
                "compare coronary.csv [Family]",
            ],
            ["pandas", "pyarrow"],
        ),
    ],
)
def test_help_and_small_jobs_load_no_heavy_library(run, lines, loaded):
    heavy = {
        "pandas",
        "pyarrow",
        "scipy.special",
        "scipy.linalg",
        "numba",
        "pgmpy",
        "matplotlib",
        "sklearn",
    }
    printed = run_python(
        f"import sys; from bnscore.cli import app\n"
        f"for line in {lines}: app(line.split(), standalone_mode=False)\n"
        f"print(sorted({heavy | ({'scipy'} if not loaded else set())} & set(sys.modules)))"
    )
    assert printed.stdout.endswith(f"{loaded}\n")


def test_a_plain_run_of_up_to_ten_variables_never_waits_for_the_compiler(run, tmp_path):
    lines = ["learn titanic.csv", "learn penguins.csv --missing drop"]
    printed = run_python(
        f"import os; os.environ['NUMBA_CACHE_DIR'] = {str(tmp_path / 'empty')!r}\n"
        "from bnscore.cli import app; from bnscore.nodes.glm.regression_scorer import STOPGAPS\n"
        "for each in STOPGAPS.values(): each._seconds_left = 1e3\n"
        f"for line in {lines}: app(line.split(), standalone_mode=False)"
    )
    assert printed.stdout.count("P(edge)") == 2 and "compiling what" not in printed.stderr


def test_help_lists_each_command_once_under_its_task(run, monkeypatch):
    def sections():
        found = re.findall(r"^(\w.*):\n((?:  .*\n)+)", run("--help").stdout, re.MULTILINE)
        return {heading: re.findall(r"^  (\w+)", rows, re.MULTILINE) for heading, rows in found}

    commands = sorted(command.callback.__name__ for command in app.registered_commands)
    assert sections()["Prepare the data"] == ["describe", "discretize"]
    assert sorted(name for names in sections().values() for name in names) == commands
    monkeypatch.delitem(TASKS, "Regression")
    assert "regress" in sections()["Other commands"]


def test_help_fits_the_common_options_on_one_screen_and_names_the_rest(run):
    short, whole = run("learn --help").stdout, run("learn --help-all").stdout
    screen = "\n".join(short.splitlines()[:24])
    assert all(f"--{name} " in screen for name in ("score", "tiers", "report", "output", "help"))
    assert set(re.findall(r"^  (--[\w-]+)", whole, re.MULTILINE)) <= set(short.split())
    assert "Prior knowledge:\n" in whole and "<list" not in whole


def test_help_says_what_each_command_writes(run):
    def output_help(command):
        return " ".join(run(f"{command} --help").stdout.split()).split("--output FILE ")[1]

    assert output_help("effect").startswith("Write a figure (.svg .png .pdf). Repeatable.")
    assert output_help("learn").startswith("Write a figure (.svg .png .pdf), or the graph")


def test_options_that_would_do_nothing_are_named(run):
    run("learn coronary.csv --search tree -o g.json")
    assert "open" in run("show g.json Family Pressure --adjustment-set").stderr
    assert "One tier alone" in run("learn coronary.csv --tiers Family,Smoking").stderr
    assert "add --score" in run("validate coronary.csv '' --search tree", code=2).stderr


def test_options_for_a_table_do_nothing_without_one(run, tmp_path):
    run("convert 'x -> t' n.json --data curve.csv --discretize x,t --save-cuts cuts.json")
    saved = (tmp_path / "cuts.json").read_text()
    said = run("sample n.json -n 1 --save-cuts cuts.json --strength 2").stderr
    assert "no use for --save-cuts, --strength" in said
    assert (tmp_path / "cuts.json").read_text() == saved
    assert "no use for --ess" in run("show n.json --ess 5").stderr
    assert not run("predict n.json curve.csv --target t --cuts cuts.json").stderr.count("no use")
    assert "add --score" in run("validate coronary.csv '[Family]' --max-parents 0", code=2).stderr
