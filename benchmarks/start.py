"""Whole processes on a small table, and the first search after installing."""

import compileall
import operator
import os
import subprocess
import sys
import tempfile

from benchmarks import release
from benchmarks.timing import header, row, timed

CORONARY = release.ROOT / "datasets/coronary.csv"
BNSCORE = [sys.executable, "-P", "-m", "bnscore"]
LEARN = [*BNSCORE, "learn", "--score", "bic"]  # not --no-auto, which earlier revisions lack
ALARM = release.ROOT / "datasets/alarm.csv.gz"


def with_empty_cache(environment, tables):
    return environment | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=tables.scratch)}


def race(tables, peers, options):
    """Medians of seven runs, but for the first runs."""

    def seconds(*command, runs=7, **more):
        return timed(subprocess.run, command, capture_output=True, check=True, runs=runs, **more)[0]

    def first_and_later(search, environment, warm_up=()):
        """The best seconds with an empty cache, and with a full one."""
        command = [*LEARN, ALARM, "--search", search]
        firsts = []
        for _ in range(2):
            cold = with_empty_cache(environment, tables)
            firsts.append(seconds(*command, runs=1, env=cold))
        # A first run may leave the cache empty, which would flatter the difference.
        later = environment if warm_up else cold
        if warm_up:
            seconds(*warm_up, runs=1, env=later)
        return min(firsts), min(seconds(*command, runs=1, env=later) for _ in range(3))

    compileall.compile_dir(release.ROOT / "bnscore", quiet=1)  # as installing does
    header("job", "seconds", "against", "seconds", "ratio")
    with tempfile.TemporaryDirectory() as cache:
        first = seconds(*LEARN, CORONARY, runs=1, env=os.environ | {"NUMBA_CACHE_DIR": cache})
    learn = seconds(*LEARN, CORONARY)
    row(
        "the first `bnscore learn --score bic coronary.csv`",
        first,
        "a later one",
        learn,
        first / learn,
    )
    if r_command := peers.command("bnlearn-hc"):
        floor = seconds(sys.executable, "-c", "import pandas, pyarrow.csv")
        floor += seconds(*r_command, CORONARY)
        row(
            "a later one",
            learn,
            "importing pandas and pyarrow.csv, and R's `hc`",
            floor,
            learn / floor,
        )
    ours, theirs = seconds(*BNSCORE, "--help"), seconds(sys.executable, "-c", "import pandas")
    row("`bnscore --help`", ours, "importing pandas", theirs, ours / theirs)
    compile_all = [*BNSCORE, "compile"]
    first, later = first_and_later("hc", os.environ, compile_all)
    row("the first climb of ALARM", first, "a later one", later, first / later)
    row("what it takes more", first - later, "the target", 2.0, (first - later) / 2)
    if options.against:
        released = release.checked_out(options.against, tables.scratch)
        compileall.compile_dir(released["PYTHONPATH"], quiet=2)
        ours = operator.sub(*first_and_later("auto", os.environ, compile_all))
        theirs = operator.sub(*first_and_later("auto", released))
        job = "what the first default search of ALARM takes more"
        row(job, ours, options.against, theirs, ours / theirs)


def plain_runs(tables, peers, options):
    """`bnscore learn` on each of our tables: with an empty cache, again, and with a full one."""

    def seconds(path, environment, *flags):
        command = [*BNSCORE, "learn", path, *flags]
        limits = {"capture_output": True, "check": True, "timeout": options.patience}
        try:
            return timed(subprocess.run, command, env=environment, **limits)[0]
        except subprocess.TimeoutExpired:
            return f"over {options.patience:g}"

    subprocess.run([*BNSCORE, "compile"], capture_output=True, check=True)
    released = options.against and release.checked_out(options.against, tables.scratch)
    header("table", "first, s", "second", "compiled", f"{options.against} --auto, first")
    for path in sorted((release.ROOT / "datasets").glob("*.csv*")):
        if "graph" not in path.name:
            cold = with_empty_cache(os.environ, tables)
            ours = [seconds(path, environment) for environment in (cold, cold, os.environ)]
            theirs = released and seconds(path, with_empty_cache(released, tables), "--auto")
            row(path.name, *ours, theirs)
