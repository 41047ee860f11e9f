"""Work on threads, and on processes inside a user's own pool."""

import multiprocessing
import time

import pytest

import bnscore as bn
from bnscore.core.running.monitor import Monitor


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
