"""Running tasks on a Dask client.

Arguments are pickled here, with two kinds of object left out and passed as Dask dependencies:
results that were kept on workers, and objects marked `reusable`. Dask then moves each to a worker
once, and recomputes it if a worker dies.
"""

import collections
import contextlib
import io
import logging
import pickle
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import cloudpickle
from distributed import Future

from textmargin.protocols import Context
from textmargin_plugins.executors import cluster_worker
from textmargin_plugins.executors.cluster_waiting import (
    WorkerLost,
    killed_workers,
    result_of,
    wait_for_a_worker,
)
from textmargin_plugins.executors.cluster_worker import Notes, Parcel, RunOptions
from textmargin_plugins.executors.placing import Room, grouped, place

Needs = dict[str, Future]
"""The futures that a pickle refers to, by their tokens."""

# How often a group of tasks is sent out, if its worker keeps being lost.
_MAX_ATTEMPTS = 4
# How long to wait for a worker once all of them have gone.
_RESTART_SECONDS = 30.0


@attrs.frozen(eq=False)
class Kept:
    """A result that stays on the cluster."""

    token: str
    future: Future
    size: int

    def get(self) -> Any:
        return result_of(self.future).value


class _SentGroup(NamedTuple):
    worker: str
    tasks: list[Any]
    future: Future


class ClusterPool:
    def __init__(self, client: Any, memory: int) -> None:
        self._client = client
        self._memory = memory
        self._run = uuid.uuid4().hex
        self._sent: weakref.WeakKeyDictionary[Any, tuple[str, Needs]] = weakref.WeakKeyDictionary()
        self._futures: weakref.WeakSet[Future] = weakref.WeakSet()
        self._homes: weakref.WeakKeyDictionary[Kept, str] = weakref.WeakKeyDictionary()

    def map(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any], context: Context
    ) -> Iterator[Any]:
        waiting = collections.deque(self._submit_all(function, shared, tasks, context))
        for number in range(len(waiting)):
            result = result_of(waiting.popleft())
            _show(result.notes, first=number == 0)
            yield result.value

    def keep(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any], context: Context
    ) -> Iterator[Kept]:
        futures = self._submit_all(function, shared, tasks, context)
        reports = [self._submit(cluster_worker.report, future) for future in futures]
        for number, (future, report) in enumerate(zip(futures, reports, strict=True)):
            notes, size = result_of(report)
            _show(notes, first=number == 0)
            yield Kept(uuid.uuid4().hex, future, size)

    def map_groups(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any], context: Context
    ) -> Iterator[Any]:
        """Each group is bound to its worker, or Dask would move a lost one whole to another."""
        options = RunOptions(self._run, self._memory, context.seed, context.training)
        token, shared_needs = self._send((function, shared))
        left = list(tasks)
        first = True
        for _ in range(_MAX_ATTEMPTS):
            waiting: collections.deque[_SentGroup] = collections.deque()
            for worker, group in self._groups(left):
                payload, needs = self._pack(group)
                needs |= shared_needs
                arguments = options, token, payload, list(needs), *needs.values()
                run = cluster_worker.run_task
                future = self._submit(run, *arguments, name=function, workers=[worker])
                waiting.append(_SentGroup(worker, group, future))
            left = []
            while waiting:
                sent = waiting.popleft()
                try:
                    result = result_of(sent.future, bound_to=sent.worker)
                except WorkerLost:
                    sent.future.release()
                    left += sent.tasks
                    continue
                _show(result.notes, first)
                first = False
                yield result.value
            if not left:
                return
        raise killed_workers()

    def worker_memory(self) -> int | None:
        return min((room.memory for room in self._rooms().values() if room.memory), default=None)

    def close(self) -> None:
        """Cancel what is queued, and tell running tasks to stop."""
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                # Dask drops tasks that nobody wants. Client.cancel would trip an assertion in
                # the scheduler, for dependents that were released already.
                for future in list(self._futures):
                    future.release()
                self._client.run(cluster_worker.stop, self._run, on_error="ignore")

    def _rooms(self) -> dict[str, Room]:
        while True:
            workers = self._client.scheduler_info(n_workers=-1)["workers"]
            if workers:
                break
            wait_for_a_worker(self._client, _RESTART_SECONDS)
        return {name: Room(x["nthreads"], x["memory_limit"]) for name, x in workers.items()}

    def _groups(self, tasks: Sequence[Any]) -> list[tuple[str, list[Any]]]:
        """A task goes where its largest kept result went last time, or else where that is."""
        kept = [self._kept_in(task) for task in tasks]
        sizes = [sum(each.size for each in own) or 1 for own in kept]
        largest = [max(own, key=lambda each: each.size, default=None) for own in kept]
        rooms = self._rooms()
        strays = [each.future for each in largest if each and self._homes.get(each) not in rooms]
        found = self._client.who_has(strays) if strays else {}
        holders = [
            () if each is None else found.get(each.future.key, [self._homes.get(each)])
            for each in largest
        ]
        homes = place(sizes, holders, rooms)
        self._homes.update((each, home) for each, home in zip(largest, homes, strict=True) if each)
        return [(worker, [tasks[n] for n in own]) for worker, own in grouped(sizes, homes, rooms)]

    def _kept_in(self, task: Any) -> list[Kept]:
        packer = _Packer(io.BytesIO(), None, self._send_once)
        packer.dump(task)
        return packer.kept

    def _submit_all(
        self, function: Callable[..., Any], shared: Any, tasks: Sequence[Any], context: Context
    ) -> list[Future]:
        options = RunOptions(self._run, self._memory, context.seed, context.training)
        token, shared_needs = self._send((function, shared))
        workers = sorted(self._client.nthreads())
        futures = []
        for number, task in enumerate(tasks):
            payload, own_needs = self._pack(task)
            needs = shared_needs | own_needs
            # Left alone, Dask crowds tasks where the shared data first landed. A task with data
            # of its own is best run beside that.
            hint = {}
            if workers and not own_needs:
                hint = {"workers": workers[number % len(workers)], "allow_other_workers": True}
            arguments = options, token, payload, list(needs), *needs.values()
            futures.append(self._submit(cluster_worker.run_task, *arguments, name=function, **hint))
        return futures

    def _submit(self, function: Any, *arguments: Any, name: Any = None, **options: Any) -> Future:
        # Dask learns how long tasks take by the start of their keys.
        title = getattr(name or function, "__name__", "task").strip("_")
        with warnings.catch_warnings():
            # Data in the graph, unlike scattered data, survives the loss of a worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            key = f"textmargin_{title}-{uuid.uuid4().hex}"
            future = self._client.submit(function, *arguments, key=key, **options)
        self._futures.add(future)
        return future

    def _send(self, value: Any) -> tuple[str, Needs]:
        payload, needs = self._pack(value)
        token = uuid.uuid4().hex
        return token, needs | {token: self._submit(Parcel, payload)}

    def _pack(self, value: Any) -> tuple[bytes, Needs]:
        buffer = io.BytesIO()
        packer = _Packer(buffer, value, self._send_once)
        packer.dump(value)
        return buffer.getvalue(), packer.needs

    def _send_once(self, value: Any) -> tuple[str, Needs]:
        if value not in self._sent:
            self._sent[value] = self._send(value)
        return self._sent[value]


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: Any, root: Any, send: Callable[[Any], tuple[str, Needs]]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.needs: Needs = {}
        self.kept: list[Kept] = []
        self._root = root
        self._send = send

    def persistent_id(self, value: Any) -> str | None:
        if isinstance(value, Kept):
            self.needs[value.token] = value.future
            self.kept.append(value)
            return value.token
        if value is not self._root and getattr(type(value), "reusable", False) is True:
            token, needs = self._send(value)
            self.needs |= needs
            return token
        return None


def _show(notes: Notes, first: bool) -> None:
    """Show every warning, but only the first task's notes, which the others would repeat."""
    for category, message in notes:
        if category is not None:
            warnings.warn(message, category, stacklevel=2)
        elif first:
            logging.getLogger("textmargin").info(message)
