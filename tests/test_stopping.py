"""Real signals to real runs, and the other ways in which the machine gives out."""

import contextlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from naive import random_frame

import bnscore as bn
from bnscore.core.running.monitor import Monitor

psutil = pytest.importorskip("psutil")
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

BNSCORE = [sys.executable, "-m", "bnscore"]
ALARM = Path(__file__).parents[1] / "datasets/alarm.csv.gz"
BOOTSTRAP = [*BNSCORE, "edges", ALARM, "--resamples", "100000", "--n-jobs", "2"]
SCRIPT = f"import bnscore; bnscore.bootstrap_edges({str(ALARM)!r}, resamples=100000, n_jobs=2)"
LOCAL = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "processes": False,
    "protocol": "tcp",
}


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
        (BOOTSTRAP, "kill", signal.SIGINT, 1.5, 130),
        (BOOTSTRAP, "kill", signal.SIGTERM, 1.5, 143),
        ([sys.executable, "-c", SCRIPT], "kill", signal.SIGTERM, 1.5, -signal.SIGTERM),
    ],
    ids=["Ctrl-C at the start", "SIGINT", "SIGTERM", "SIGTERM to a script"],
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


def test_threads_keep_their_order_and_pass_on_errors():
    with Monitor(n_jobs=3) as monitor:
        assert monitor.map(lambda k: time.sleep(1e-3) or k * k, range(30)) == [
            k * k for k in range(30)
        ]
        with pytest.raises(ZeroDivisionError):
            monitor.map(lambda k: time.sleep(1e-3) or 1 / (k - 7), range(30))


def bootstrap_on_two_cores():
    import bnscore.core.running.tasks

    bnscore.core.running.tasks.WORTH_PROCESSES = 0
    return bn.bootstrap_edges(bn.load_dataset("coronary"), resamples=6, n_jobs=2).matrix


def test_a_bootstrap_runs_inside_a_users_pool(coronary):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply(bootstrap_on_two_cores)
    assert found.equals(bn.bootstrap_edges(coronary, resamples=6, n_jobs=1).matrix)


def test_a_cluster_may_start_empty_and_may_not_be_closed(coronary, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("bnscore.core.running.cluster.PATIENCE", 0.2)
    expected = bn.bootstrap_edges(coronary, resamples=6).matrix
    with distributed.LocalCluster(n_workers=0, **LOCAL) as cluster, cluster.get_client() as client:
        threading.Timer(1.5, cluster.adapt, kwargs={"maximum": 1, "interval": "100ms"}).start()
        with pytest.warns(bn.BnscoreWarning, match="no workers"):
            assert bn.bootstrap_edges(coronary, resamples=6, scheduler=client).matrix.equals(
                expected
            )
        threading.Timer(1, client.close).start()
        for _ in ("during the run", "before it"):
            with pytest.raises(bn.BnscoreError, match="client is closed"):
                bn.bootstrap_edges(coronary, resamples=3000, scheduler=client)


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


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    from numba.core import caching, config

    from bnscore.averaging.exact.sum_kernels import sum_over_subsets
    from bnscore.core.numba_backend import compile_kernel

    def run_afresh():
        compiled, weights = compile_kernel(sum_over_subsets.interpreted), np.ones(4)
        compiled(weights, np.zeros(4, int))
        assert weights.tolist() == [1, 2, 2, 4]
        return bool(compiled.stats.cache_hits)

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    assert not run_afresh()
    for ending in ("nbi", "nbc"):
        for path in tmp_path.rglob(f"*.{ending}"):
            path.write_bytes(path.read_bytes()[:40])
        assert not run_afresh() and run_afresh()

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "other"))
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", fail)
    assert not run_afresh()
