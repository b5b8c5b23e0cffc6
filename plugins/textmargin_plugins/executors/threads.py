"""The local executor."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs

from textmargin.protocols import Context

# Enough queued tasks to keep threads busy behind a slow one, without hoarding results.
_TASKS_AHEAD_PER_THREAD = 32


@attrs.frozen
class Threads:
    """A pool of threads in this process, which share one kernel cache."""

    @contextlib.contextmanager
    def start(self, context: Context, plugins: Mapping[str, str]) -> Iterator["ThreadPool"]:
        threads = ThreadPoolExecutor(context.jobs, thread_name_prefix="textmargin")
        try:
            yield ThreadPool(threads)
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            raise
        threads.shutdown()  # no thread outlives the work, so a later fork is safe


@attrs.frozen
class ThreadPool:
    _threads: ThreadPoolExecutor

    def map(
        self,
        function: Callable[[Any, Any, Context], Any],
        shared: Any,
        tasks: Sequence[Any],
        context: Context,
    ) -> Iterator[Any]:
        # Without a pool, tasks that map in turn run inline instead of waiting on their own queue.
        inner = attrs.evolve(context, pool=None)
        submitted = (self._threads.submit(function, shared, task, inner) for task in tasks)
        ahead = _TASKS_AHEAD_PER_THREAD * context.jobs
        waiting = collections.deque(itertools.islice(submitted, ahead))
        while waiting:
            result = waiting.popleft().result()
            waiting.extend(itertools.islice(submitted, 1))
            yield result
