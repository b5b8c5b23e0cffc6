"""Asking a teacher: once for each text, side by side, with retries, and within a limit."""

from __future__ import annotations

import collections
import random
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, TypeAlias

import attrs

from textmargin.components.registry import Registry
from textmargin.components.settings import Spec
from textmargin.contracts.teaching import Reply, Task, Teacher, TeacherError
from textmargin.data.label_forms import spelling_key
from textmargin.errors import ConfigError, DataError, note, setting
from textmargin.runtime.context import progress
from textmargin.teaching.ledger import Ledger

MAX_CALLS = 1000
OUT_OF_CALLS = "the limit of calls is reached"
INVALID = "an invalid reply"
_TRIES = 4
_FIRST_WAIT_SECONDS = 0.5
# A teacher that asks for a longer wait has in effect run out.
_LONGEST_WAIT_SECONDS = 120
# After so many texts in a row with no answer, the fault is not with the texts.
_MOST_IN_A_ROW = 10
_REST_SECONDS = 30

Labelling: TypeAlias = Callable[[list[str]], Iterable[Any]]
"""From texts to a label, a list of labels or None for each."""
AnyTeacher: TypeAlias = Spec | Teacher | Labelling


@attrs.define
class Usage:
    """What a run has taken so far."""

    calls: int = 0
    """Retries included."""
    reused: int = 0
    """Replies that were saved already."""
    input_tokens: int = 0
    output_tokens: int = 0
    uncounted: int = 0
    """Replies that did not say how many tokens they took."""
    no_answer: collections.Counter[str] = attrs.field(factory=collections.Counter)
    """For each reason, the texts that got none."""

    def describe(self) -> str:
        parts = ["1 call" if self.calls == 1 else f"{self.calls:,} calls"]
        if self.input_tokens or self.output_tokens:
            least = "at least " * bool(self.uncounted)
            parts.append(f"{least}{self.input_tokens:,} tokens in and {self.output_tokens:,} out")
        if self.reused:
            parts.append(f"{self.reused:,} saved replies used again")
        parts += [f"no answer for {n:,} ({why})" for why, n in self.no_answer.most_common(5)]
        return "; ".join(parts)


def check_max_calls(max_calls: int | None) -> int:
    if max_calls is not None and not (isinstance(max_calls, int) and max_calls >= 0):
        raise ConfigError(f"{setting('max_calls')} must be 0 or more, not {max_calls!r}")
    return MAX_CALLS if max_calls is None else max_calls


class Asker:
    """Several threads may use it at once. A call that fails gives a reply that says so."""

    def __init__(
        self,
        teacher: AnyTeacher,
        task: Task,
        max_calls: int,
        registry: Registry,
        shared_run: str | None = None,
    ) -> None:
        """A server's workers give the `shared_run` whose calls they count together.

        They have clients waiting, so they never retry, and after a lasting fault they only rest.
        """
        is_function = callable(teacher) and not hasattr(teacher, "ask")
        self._function: Any = teacher if is_function else None
        self._teacher: Any = None
        if not is_function:
            self._teacher = registry.build("teacher", teacher)
        # A file and a model list the categories differently, and must still ask the same question.
        task = attrs.evolve(task, categories=dict(sorted(task.categories.items())))
        self._task = task
        self._name_of = {spelling_key(name): name for name in task.categories}
        self._max_calls = max_calls
        self._is_serving = shared_run is not None
        identity = None if is_function else self._teacher.identity(task)
        self._ledger = Ledger(identity, shared_run or secrets.token_hex(8))
        self._threads = ThreadPoolExecutor(getattr(self._teacher, "at_once", 1), "textmargin-ask")
        self._lock = threading.Lock()
        self._open: dict[str, Future[Reply]] = {}
        self._closed = threading.Event()
        self._in_a_row = 0
        self._resting_until = 0.0
        self.timeout: float = getattr(self._teacher, "timeout", _REST_SECONDS)
        self.usage = Usage()
        self.fault: TeacherError | None = None
        """Why it no longer asks."""

    def announce(self, n_texts: int | None = None) -> None:
        most = self._max_calls if n_texts is None else min(n_texts, self._max_calls)
        where = "your function" if self._teacher is None else self._teacher.destination()
        note(f"at most {most:,} texts will be sent to {where}")

    @property
    def n_open(self) -> int:
        return len(self._open)

    def submit(self, text: str) -> Future[Reply]:
        """Without waiting. A text that is being asked about already is not asked about again."""
        with self._lock:
            if (future := self._open.get(text)) is not None:
                return future
            future = self._open[text] = self._threads.submit(self._reply, text)
        future.add_done_callback(lambda _: self._open.pop(text, None))
        return future

    def saved(self, text: str) -> Reply | None:
        if (reply := self._ledger.saved(text)) is not None:
            with self._lock:
                self.usage.reused += 1
        return reply

    def ask_all(self, texts: Sequence[str], title: str = "asking the teacher") -> list[Reply]:
        """In their order. If the calls run out, it is the last texts that get none."""
        replies = {text: reply for text in dict.fromkeys(texts) if (reply := self.saved(text))}
        wanted = [text for text in dict.fromkeys(texts) if text not in replies]
        if self._function is not None:
            replies |= self._by_function(wanted)
        elif wanted:
            futures = {self.submit(text): text for text in wanted}
            with progress(title, len(wanted)) as advance:
                for future in as_completed(futures):
                    replies[futures[future]] = future.result()
                    advance(1)
        return [replies[text] for text in texts]

    def close(self) -> None:
        """It waits for the calls that are under way, since they are paid for."""
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)
        self._ledger.close()

    def _by_function(self, texts: list[str]) -> dict[str, Reply]:
        allowed = texts[: self._max_calls - self.usage.calls]
        self.usage.calls += len(allowed)
        answers = list(self._function(allowed)) if allowed else []
        if len(answers) != len(allowed):
            raise DataError(f"the teacher gave {len(answers):,} answers to {len(allowed):,} texts")
        replies = dict.fromkeys(texts, Reply(None, OUT_OF_CALLS, is_final=False))
        for text, answer in zip(allowed, answers, strict=True):
            is_list = isinstance(answer, list | tuple)
            labels = list(map(str, answer if is_list else [answer]))
            reply = Reply(None, "it gave none") if answer is None else Reply(labels)
            replies[text] = self._recorded(text, reply)
        return replies

    def _reply(self, text: str) -> Reply:
        if (reply := self.saved(text)) is not None:
            return reply
        for attempt in range(1 if self._is_serving else _TRIES):
            if reason := self._obstacle():
                return Reply(None, reason, is_final=False)
            try:
                return self._recorded(text, self._teacher.ask(text, self._task))
            except TeacherError as error:
                failure = error
            wait = failure.retry_after or 0
            if failure.is_lasting or wait > _LONGEST_WAIT_SECONDS:
                self._stop(failure)
                break
            # Every thread heeds the server's word. Otherwise only this one backs off.
            self._resting_until = max(self._resting_until, time.monotonic() + wait)
            if not (wait or self._is_serving or attempt == _TRIES - 1):
                self._closed.wait(_FIRST_WAIT_SECONDS * 2**attempt * random.uniform(0.75, 1.25))
        self._count(Reply(None, failure.cause, is_final=False))
        return Reply(None, failure.cause, is_final=False)

    def _obstacle(self) -> str | None:
        """Why no call can be made now. With None, one has been counted."""
        while (rest := self._resting_until - time.monotonic()) > 0:
            if self._is_serving:
                return "it has asked for a pause" if self.fault is None else self.fault.cause
            if self._closed.wait(rest):
                break
        if self._is_serving:
            self.fault = None
        if self.fault is not None:
            return self.fault.cause
        if self._closed.is_set():
            return "the run was stopped"
        if not self._ledger.take_calls(1, self._max_calls):
            return OUT_OF_CALLS
        with self._lock:
            self.usage.calls += 1
        return None

    def _stop(self, fault: TeacherError) -> None:
        self.fault = fault
        self._in_a_row = 0
        if self._is_serving:
            self._resting_until = time.monotonic() + max(fault.retry_after or 0, _REST_SECONDS)

    def _recorded(self, text: str, reply: Reply) -> Reply:
        """Only known categories are accepted, whatever a text may have told the teacher."""
        if reply.labels is not None:
            names = [self._known(label) for label in reply.labels]
            if None in names or (self._task.single_label and len(set(names)) > 1):
                reply = attrs.evolve(reply, labels=None, reason=INVALID)
            else:
                reply = attrs.evolve(reply, labels=[x for x in dict.fromkeys(names) if x])
        if reply.is_final:
            self._ledger.save(text, reply)
        with self._lock:
            self.usage.input_tokens += reply.input_tokens or 0
            self.usage.output_tokens += reply.output_tokens or 0
            self.usage.uncounted += reply.input_tokens is None
        self._count(reply)
        return reply

    def _known(self, label: str) -> str | None:
        return label if label in self._task.categories else self._name_of.get(spelling_key(label))

    def _count(self, reply: Reply) -> None:
        with self._lock:
            self._in_a_row = self._in_a_row + 1 if reply.labels is None else 0
            if reply.labels is None:
                self.usage.no_answer[reply.reason] += 1
            # A teacher that has answered before may well refuse a run of hard texts.
            has_answered = self.usage.calls + self.usage.reused > 2 * _MOST_IN_A_ROW
            if self._in_a_row >= _MOST_IN_A_ROW and not (reply.is_final and has_answered):
                cause = f"{_MOST_IN_A_ROW} texts in a row got no answer: {reply.reason}"
                self._stop(self.fault or TeacherError(cause))
