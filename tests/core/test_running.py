"""Work on threads, and on processes inside a user's own pool."""

import functools
import multiprocessing
import re
import signal
import time

import joblib
import pytest
import threadpoolctl

import bnscore as bn
from bnscore.core.running.cluster import connected, results_of
from bnscore.core.running.monitor import Monitor
from bnscore.core.running.tasks import _run_in_processes

from support.naive import unguessed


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
    return bn.bootstrap_edges(unguessed(bn.load_dataset("coronary")), resamples=6, n_jobs=2).matrix


def test_a_bootstrap_runs_inside_a_users_pool(coronary):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply(bootstrap_on_two_cores)
    assert found.equals(bn.bootstrap_edges(coronary, resamples=6, n_jobs=1).matrix)


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="there are no signal masks")
def test_a_users_later_pool_still_hears_ctrl_c():
    mask = functools.partial(signal.pthread_sigmask, signal.SIG_BLOCK, [])
    ours = dict(_run_in_processes(lambda _: mask(), range(2), 2))
    assert signal.SIGINT in ours[0]
    theirs = joblib.Parallel(2, max_nbytes=None)(joblib.delayed(mask)() for _ in range(2))
    assert not any(theirs)


def test_a_restart_is_not_blamed_on_the_client():
    distributed = pytest.importorskip("distributed")
    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.Client(n_workers=1, set_as_default=False, **options) as client:
        rows = client.submit(list)
        rows.result()
        client.restart(wait_for_workers=False)
        with pytest.raises(bn.BnscoreError, match=r"restart.*make it again"), connected(client):
            results_of(client, [client.submit(len, rows)])


def test_long_work_says_so_once_even_without_a_terminal(capsys, monkeypatch):
    clock = iter(range(0, 100, 3))
    monkeypatch.setattr(Monitor, "seconds", property(lambda _: next(clock)))
    with Monitor(progress=None) as monitor:
        monitor.expect("the search", 50)
        for done in range(1, 5):
            monitor.report("Resampling", done / 100)
    assert re.fullmatch(
        r"bnscore: resampling may take about \d+ minutes.\n", capsys.readouterr().err
    )
    for options in ({"progress": False}, {"progress": None, "time_limit": 30}):
        Monitor(**options).expect("the search", 600)
    assert not capsys.readouterr().err


def test_blas_has_one_thread_until_the_last_job_ends():
    def counts():
        pools = threadpoolctl.threadpool_info()
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}

    with threadpoolctl.threadpool_limits(2, "blas"):
        before = counts()
        first, second = Monitor().__enter__(), Monitor().__enter__()
        first.__exit__()
        assert counts() <= {1}
        second.__exit__()
        assert counts() == before
