"""Work on threads, and on processes inside a user's own pool."""

import functools
import multiprocessing
import signal
import time

import joblib
import pytest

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
