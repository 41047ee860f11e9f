"""Running a numbered job many times: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from bnscore.errors import BnscoreError
from bnscore.running.monitor import Monitor

Job = Callable[[int], Any]

WORTH_PROCESSES = 4.0  # seconds of work; starting one, with Numba in it, takes about half that
MOST_CLUSTER_TASKS = 1_000
CONNECT_SECONDS = 10

_job_of_this_worker: Job


def run_locally(job: Job, count: int, monitor: Monitor) -> Iterator[Any]:
    """Searches spend too long in Python to share one interpreter, so the cores get processes."""
    for number in range(count):
        started = time.monotonic()
        yield job(number)
        # The first run loads or compiles the kernels: it says nothing of the others' time.
        work_left = (time.monotonic() - started) * (count - number - 1)
        if number and monitor.threads > 1 and work_left > WORTH_PROCESSES:
            yield from _run_in_processes(job, range(number + 1, count), monitor.threads)
            return


def _run_in_processes(job: Job, numbers: range, processes: int) -> Iterator[Any]:
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(processes, len(numbers)), initializer=_receive, initargs=(job,))
    try:
        yield from pool.map(_run_received, numbers)
    finally:
        pool.shutdown(kill_workers=True)


def _receive(job: Job) -> None:
    import signal

    global _job_of_this_worker
    _job_of_this_worker = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all


def _run_received(number: int) -> Any:
    return _job_of_this_worker(number)


def run_on_cluster(job: Job, count: int, scheduler: Any) -> Iterator[Any]:
    """Every worker gets the job once, so losing one loses only tasks, which Dask runs again."""
    try:
        import distributed
    except ImportError:
        raise BnscoreError("A cluster needs Dask. Install bnscore with its extra 'dask'.") from None

    with contextlib.ExitStack() as cleanup:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            try:
                connection = distributed.Client(
                    scheduler, timeout=CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, TypeError, ValueError) as error:
                raise BnscoreError(
                    f"Cannot reach the Dask scheduler {scheduler}: {error}"
                ) from None
            client = cleanup.enter_context(contextlib.closing(connection))
        try:
            (shared,) = client.scatter([job], broadcast=True, hash=False)
        except TimeoutError:
            raise BnscoreError(f"The Dask scheduler {scheduler} has no workers.") from None
        tasks = min(count, MOST_CLUSTER_TASKS)
        futures = [client.submit(_run_share, shared, range(k, count, tasks)) for k in range(tasks)]
        cleanup.callback(client.cancel, futures)
        for future in distributed.as_completed(futures, loop=client.loop):
            yield from future.result()


def _run_share(job: Job, numbers: range) -> list[Any]:
    return [job(number) for number in numbers]
