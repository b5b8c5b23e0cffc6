"""What running work may use: threads, memory, a seed and a place to run."""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

import attrs

from textmargin.runtime.abilities import supports
from textmargin.runtime.machine import available_cores, default_memory

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Advance = Callable[[int], None]
ProgressDisplay = Callable[[str, int | None], contextlib.AbstractContextManager[Advance]]

progress_display: contextvars.ContextVar[ProgressDisplay | None] = contextvars.ContextVar(
    "progress_display", default=None
)


class Cancelled(BaseException):
    """Raised inside work that nobody waits for any more."""


def progress(title: str, total: int | None = None) -> contextlib.AbstractContextManager[Advance]:
    """Gives a function to call with each amount done. The command line shows it as a bar."""
    display = progress_display.get()
    return display(title, total) if display and title else contextlib.nullcontext(lambda _: None)


def _counted(results: Iterator[T], title: str, total: int) -> Iterator[T]:
    with progress(title, total) as advance:
        for result in results:
            advance(1)
            yield result


class Stored(Protocol[T_co]):
    """A result that may be on another machine."""

    def get(self) -> T_co: ...


class Pool(Protocol):
    """A running executor."""

    def map(
        self,
        function: Callable[[Any, Any, Context], Any],
        shared: Any,
        tasks: Sequence[Any],
        context: Context,
        /,
    ) -> Iterator[Any]:
        """`function(shared, task, worker_context)` for each task, in order."""


@runtime_checkable
class RemotePool(Pool, Protocol):
    """A pool whose workers are other processes, where large results had better stay.

    An object whose class has `reusable = True` is large, is shared by many tasks and keeps caches,
    so the pool should send it to each process only once.
    """

    def keep(
        self,
        function: Callable[[Any, Any, Context], Any],
        shared: Any,
        tasks: Sequence[Any],
        context: Context,
        /,
    ) -> Iterator[Stored[Any]]:
        """Like `map`. What it yields must work inside the `shared` and `tasks` of later calls."""


@runtime_checkable
class GroupingPool(RemotePool, Protocol):
    """A remote pool that knows where its kept results are, and how much its workers can hold."""

    def map_groups(
        self,
        function: Callable[[Any, list[Any], Context], Any],
        shared: Any,
        tasks: Sequence[Any],
        context: Context,
        /,
    ) -> Iterator[Any]:
        """`function(shared, some_tasks, worker_context)`, with every task in exactly one group."""

    def worker_memory(self) -> int | None:
        """The lowest of the workers' limits, in bytes; None if none has one."""


@attrs.frozen(eq=False)
class Held(Generic[T]):
    """A stored result that is in this process."""

    value: T

    def get(self) -> T:
        return self.value


@attrs.frozen(eq=False)
class Context:
    """Passed to components that do heavy work. `Context()` runs tasks in the calling thread."""

    jobs: int = attrs.field(factory=available_cores)
    memory: int = attrs.field(factory=default_memory)
    """Bytes for caches and working arrays, for all threads of this process together."""
    seed: int = 0
    pool: Pool | None = None
    stop: threading.Event = attrs.field(factory=threading.Event)
    training: bool = False
    """Whether the texts are training data, which a component may keep in a cache on disk."""

    def map(
        self,
        function: Callable[[Any, Any, Context], T],
        shared: Any,
        tasks: Sequence[Any],
        title: str = "",
    ) -> Iterator[T]:
        """`function(shared, task, context)` for each task, in order.

        Tasks may run in other processes: all three arguments must pickle, and `shared` goes to
        each process once.
        """
        if self.pool is None:
            results: Iterator[T] = (function(shared, task, self) for task in tasks)
        else:
            results = self.pool.map(function, shared, tasks, self)
        return _counted(results, title, len(tasks))

    def keep(
        self,
        function: Callable[[Any, Any, Context], T],
        shared: Any,
        tasks: Sequence[Any],
        title: str = "",
    ) -> list[Stored[T]]:
        """Like `map`, but each result stays where it was computed, for use in later tasks."""
        if supports(self.pool, RemotePool):
            return list(_counted(self.pool.keep(function, shared, tasks, self), title, len(tasks)))
        return [Held(result) for result in self.map(function, shared, tasks, title)]

    def map_groups(
        self, function: Callable[[Any, list[Any], Context], T], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[T]:
        """Like `map`, but each call gets a list of tasks whose kept results are in one place.

        It is for large results that add up, so that each worker sends back one sum. The groups,
        and their order, may be any.
        """
        if supports(self.pool, GroupingPool):
            return self.pool.map_groups(function, shared, tasks, self)
        return self.map(function, shared, [[task] for task in tasks])

    @property
    def worker_memory(self) -> int | None:
        """The bytes that the smallest remote worker may use in all, if that is known."""
        return self.pool.worker_memory() if supports(self.pool, GroupingPool) else None

    @property
    def is_remote(self) -> bool:
        """Whether tasks run in other processes."""
        return supports(self.pool, RemotePool)

    def check(self) -> None:
        """Call this a few times a second in long tasks, so that Ctrl-C stops them."""
        if self.stop.is_set():
            raise Cancelled
