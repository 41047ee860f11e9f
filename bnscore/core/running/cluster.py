"""Talking to a Dask cluster, which may be out of reach, empty, or closed at any moment."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from bnscore.core.errors import BnscoreError, warn

if TYPE_CHECKING:
    from distributed import Client, Future

Value = TypeVar("Value")
Scheduler: TypeAlias = Any  # a Dask client or cluster, or a scheduler's address

CONNECT_SECONDS = 10
PATIENCE = 5.0  # seconds without a result, after which we look whether any worker is there


def connect(scheduler: Scheduler) -> Client:
    try:
        import distributed
    except ImportError:
        raise BnscoreError("A cluster needs Dask. Install bnscore with its extra 'dask'.") from None
    if isinstance(scheduler, distributed.Client):
        return scheduler
    try:
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise BnscoreError(f"Cannot reach the Dask scheduler {scheduler}: {error}") from None


@contextlib.contextmanager
def connected(scheduler: Scheduler) -> Iterator[Client]:
    """Yield a client, and turn its failures into our errors. A user's client is left open."""
    client = connect(scheduler)
    import distributed

    with contextlib.nullcontext() if client is scheduler else contextlib.closing(client):
        try:
            yield client
        except distributed.KilledWorker:
            raise BnscoreError(
                "Several Dask workers died on one task, perhaps for want of memory."
            ) from None
        except CancelledError:
            if client.status != "running":
                raise _closed() from None
            raise BnscoreError(
                "The Dask cluster has dropped this job's rows or tasks, as it does on a restart. "
                "If a Dataset lay on the cluster, make it again; then run the job again."
            ) from None
        except distributed.comm.CommClosedError:
            raise _closed() from None
        except Exception:
            if client.status != "running":  # Dask raises various errors for a closed client
                raise _closed() from None
            raise


def _closed() -> BnscoreError:
    return BnscoreError("The Dask client is closed, or has lost its scheduler. Connect a new one.")


def share_with_workers(client: Client, value: object) -> Future:
    """Put a value on the cluster. Unlike `scatter`, this works while there is no worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_unchanged, value, pure=False)


def _unchanged(value: Value) -> Value:
    return value


def wait_for(client: Client, futures: Sequence[Future]) -> Iterator[tuple[Future, Any]]:
    """Yield results as they come. With no worker, warn and wait: a cluster may grow on demand."""
    import distributed

    waiting = set(futures)
    has_warned = False
    try:
        while waiting:
            try:
                with client.as_current():
                    done, waiting = distributed.wait(waiting, PATIENCE, "FIRST_COMPLETED")
            except TimeoutError:
                if client.status != "running":
                    raise _closed() from None
                if not has_warned and not client.nthreads():
                    has_warned = True
                    warn("The Dask cluster has no workers. Waiting for one; Ctrl-C gives up.")
            else:
                ended = list(done)
                yield from zip(ended, client.gather(ended), strict=True)
    finally:
        if waiting and client.status == "running":
            client.cancel(list(waiting))


def results_of(client: Client, futures: Sequence[Future]) -> list[Any]:
    """The results in order, after waiting as `wait_for` does."""
    results = dict(wait_for(client, futures))
    return [results[future] for future in futures]
