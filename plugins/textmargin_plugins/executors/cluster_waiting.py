"""Waiting for a Dask cluster, and giving up where waiting cannot help."""

import concurrent.futures
import logging
import uuid
from typing import Any

from distributed import Future, KilledWorker

from textmargin import TextmarginError, setting

_POLL_SECONDS = 2.0
# About 20 seconds, in which a paused worker may spill or free enough to go on.
_STALLED_POLLS = 10
_MEMORY_CURE = (
    "give each worker more memory (a higher --memory-limit, or fewer workers on a machine), "
    f"or lower {setting('memory')}"
)


def wait_for_a_worker(client: Any, timeout: float) -> None:
    if client.nthreads():
        return
    logging.getLogger("textmargin").info("Waiting for the Dask cluster's first worker.")
    # An adaptive cluster starts workers only when it has a task.
    probe = client.submit(int, key=f"textmargin_probe-{uuid.uuid4().hex}")
    try:
        while not _finishes(probe, timeout):
            # A cluster made in this process tells whether workers are on their way.
            if not getattr(client.cluster, "plan", None):
                raise TextmarginError(
                    f"the Dask cluster has no workers after {timeout:g} s; start some with: dask "
                    f"worker {client.scheduler.address}. If it starts its own, raise the option "
                    "'timeout'"
                )
    finally:
        probe.release()


class WorkerLost(Exception):
    """The only worker that could run a task has left the cluster."""


def killed_workers() -> TextmarginError:
    return TextmarginError(
        "one task killed several Dask workers in turn, most likely by running out of memory; "
        f"{_MEMORY_CURE}"
    )


def result_of(future: Future, bound_to: str | None = None) -> Any:
    """Wait for a task's result. `bound_to` names the worker, if the task may run on no other."""
    stalled = 0
    try:
        while not _finishes(future, _POLL_SECONDS):
            if bound_to is not None and _has_left(bound_to, future.client):
                raise WorkerLost
            paused = _paused_while_all_idle(future.client)
            stalled = stalled + 1 if paused else 0
            if stalled == _STALLED_POLLS:
                raise TextmarginError(
                    f"the work has stopped: Dask paused the worker {paused[0]}, which is near "
                    f"its memory limit; {_MEMORY_CURE}"
                )
        return future.result()
    except KilledWorker as error:
        raise killed_workers() from error
    except concurrent.futures.CancelledError as error:
        raise TextmarginError(
            f"the Dask cluster was lost or cancelled the work: {error}"
        ) from error


def _finishes(future: Future, timeout: float) -> bool:
    try:
        if not future.done():
            future.exception(timeout)  # unlike result, it neither fetches nor raises the outcome
    except TimeoutError:
        return False
    return True


def _has_left(worker: str, client: Any) -> bool:
    try:
        return worker not in client.nthreads()
    except OSError:  # the future is about to report the lost scheduler
        return False


def _paused_while_all_idle(client: Any) -> list[str]:
    """The paused workers, if no worker is doing anything.

    Dask pauses a worker at 80 % of its memory limit but restarts it only at 95 %, so it can stay
    paused for ever.
    """
    try:
        workers = client.scheduler_info(n_workers=-1)["workers"]
    except OSError:  # the future is about to report the lost scheduler
        return []
    counts = [worker["metrics"]["task_counts"] for worker in workers.values()]
    if any(each.get("executing") or each.get("flight") for each in counts):
        return []
    return [address for address, worker in workers.items() if worker["status"] == "paused"]
