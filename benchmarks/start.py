"""Whole processes on a small table, and the first search after installing."""

import compileall
import os
import subprocess
import sys
import tempfile

from benchmarks import release
from benchmarks.timing import header, row, timed

CORONARY = release.ROOT / "datasets/coronary.csv"
BNSCORE = [sys.executable, "-P", "-m", "bnscore"]
FIRST_SEARCH = """
import time, bnscore as bn
data = bn.Dataset(bn.load_dataset("alarm"))
clock = [time.perf_counter()]
for _ in range(2):
    bn.learn_graph(data, effort=0.1)
    clock.append(time.perf_counter())
print((clock[1] - clock[0]) - (clock[2] - clock[1]))
"""


def race(tables, peers, options):
    """Medians of seven runs, but for the first runs."""

    def seconds(*command, runs=7, **more):
        return timed(subprocess.run, command, capture_output=True, check=True, runs=runs, **more)[0]

    def compiling(environment):
        with tempfile.TemporaryDirectory() as cache:
            cold = environment | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-P", "-c", FIRST_SEARCH]
            return float(subprocess.check_output(command, env=cold, stderr=subprocess.DEVNULL))

    compileall.compile_dir(release.ROOT / "bnscore", quiet=1)  # as installing does
    header("job", "seconds", "against", "seconds", "ratio")
    with tempfile.TemporaryDirectory() as cache:
        first = seconds(
            *BNSCORE, "learn", CORONARY, runs=1, env=os.environ | {"NUMBA_CACHE_DIR": cache}
        )
    learn = seconds(*BNSCORE, "learn", CORONARY)
    row("the first `bnscore learn coronary.csv`", first, "a later one", learn, first / learn)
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
    if options.against:
        theirs = min(compiling(release.checked_out(options.against, tables.scratch)) for _ in "12")
        ours = min(compiling(os.environ) for _ in "12")
        row("compiling for a search of ALARM", ours, options.against, theirs, ours / theirs)
