"""Giving a thread all the work that has gathered while it was busy.

A call to the model costs about as much as twenty more texts in that call. Nothing waits for a batch
to fill, so a lone request is not delayed.
"""

import asyncio
import collections
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# From a socket to the queue takes a request two turns of the event loop.
_QUIET_TURNS = 3
_MAX_TURNS = 12


class Batcher(Generic[Job, Result]):
    """Runs `work` on one batch at a time. It gives a result or an exception for each job."""

    def __init__(
        self,
        work: Callable[[list[Job]], Sequence[Result | Exception]],
        capacity: int,
        is_brief: Callable[[int], bool] = lambda _: False,
    ) -> None:
        """A batch's sizes add up to at most `capacity`, unless it is one job.

        `is_brief` says of that sum whether the event loop can wait for the work. It then does the
        work itself, since waking the thread would add a tenth.
        """
        self._is_brief = is_brief
        self._work = work
        self._capacity = capacity
        self._waiting: collections.deque[tuple[Job, int, asyncio.Future[Result]]]
        self._waiting = collections.deque()
        self._thread = ThreadPoolExecutor(1, "textmargin-serve")
        self._running: asyncio.Task[None] | None = None

    def submit(self, job: Job, size: int) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        self._waiting.append((job, size, future))
        if self._running is None:
            self._running = loop.create_task(self._drain())
        return future

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            await self._gather()
            jobs, futures, size = self._take()
            try:
                if self._is_brief(size):
                    results = self._work(jobs)
                else:
                    results = await loop.run_in_executor(self._thread, self._work, jobs)
            except Exception as error:
                results = [error] * len(jobs)
            for future, result in zip(futures, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._running = None

    async def _gather(self) -> None:
        """Let requests that have already arrived join, by turning the loop with no timer.

        Reading them beside the model would save nothing, since both need the interpreter's lock.
        """
        quiet = 0
        for _ in range(_MAX_TURNS):
            before = len(self._waiting)
            await asyncio.sleep(0)
            quiet = quiet + 1 if len(self._waiting) == before else 0
            if quiet == _QUIET_TURNS:
                return

    def _take(self) -> tuple[list[Job], list[asyncio.Future[Result]], int]:
        jobs: list[Job] = []
        futures = []
        room = self._capacity
        while self._waiting and (not jobs or self._waiting[0][1] <= room):
            job, size, future = self._waiting.popleft()
            jobs.append(job)
            futures.append(future)
            room -= size
        return jobs, futures, self._capacity - room
