"""Real signals to real runs, and the other ways in which the machine gives out."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from support.naive import random_frame
from support.paths import DATASETS

psutil = pytest.importorskip("psutil")
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

BNSCORE = [sys.executable, "-m", "bnscore"]
ALARM = DATASETS / "alarm.csv.gz"
BOOTSTRAP = [*BNSCORE, "edges", ALARM, "--resamples", "100000", "--n-jobs", "2", "--score", "bic"]
SCRIPT = (
    "import bnscore; "
    f"bnscore.bootstrap_edges({str(ALARM)!r}, score='bic', resamples=100000, n_jobs=2)"
)


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def children_once_workers_ran(process, cpu_seconds):
    while process.poll() is None:
        children = psutil.Process(process.pid).children(recursive=True)
        with contextlib.suppress(psutil.Error):
            workers = [child for child in children if "LokyProcess" in " ".join(child.cmdline())]
            if len(workers) == 2 and min(w.cpu_times().user for w in workers) >= cpu_seconds:
                return children
        time.sleep(0.02)
    pytest.fail(process.stderr.read().decode())


@posix
@pytest.mark.parametrize(
    ("command", "send", "number", "cpu_seconds", "code"),
    [
        (BOOTSTRAP, "killpg", signal.SIGINT, 0.05, 130),  # from a terminal, as the workers start
        (BOOTSTRAP, "kill", signal.SIGTERM, 1.5, 143),
        ([sys.executable, "-c", SCRIPT], "kill", signal.SIGTERM, 1.5, -signal.SIGTERM),
    ],
    ids=["Ctrl-C at the start", "SIGTERM", "SIGTERM to a script"],
)
def test_a_signal_ends_a_bootstrap_and_all_its_processes(command, send, number, cpu_seconds, code):
    with started(command) as process:
        children = children_once_workers_ran(process, cpu_seconds)
        getattr(os, send)(process.pid, number)
        _, said = process.communicate(timeout=2)  # the pipes stay open while any child lives
        assert process.returncode == code and b"Traceback" not in said
        time.sleep(0.2)
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                assert child.status() == psutil.STATUS_ZOMBIE


@posix
def test_ctrl_c_prints_the_best_graph_and_writes_no_file(tmp_path):
    random_frame(np.random.default_rng(0), 30, 500).to_csv(tmp_path / "data.csv", index=False)
    line = "learn data.csv --effort 1e4 --json -o graph.json --progress"
    terminal = os.environ | {
        "FORCE_COLOR": "1",
        "TTY_COMPATIBLE": "1",
        "TTY_INTERACTIVE": "1",
        "TERM": "xterm",
    }
    with started([*BNSCORE, *line.split()], cwd=tmp_path, env=terminal) as process:
        shown = b""
        while b"Order search" not in shown and process.poll() is None:
            shown += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        found = json.loads(process.communicate(timeout=2)[0])
    assert (process.returncode, found["stopped"]) == (130, True) and found["edges"]
    assert not (tmp_path / "graph.json").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize(
    "line", ["--version", f"score {ALARM} [BP]", "convert A->B /dev/full --format dot"]
)
def test_a_full_disk_or_output_is_one_line(line):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*BNSCORE, *line.split()], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "No space" in done.stderr
