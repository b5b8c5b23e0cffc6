"""A teacher behind the server. Only the request that needs it waits for it."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import Future

import textmargin as tm
from textmargin.protocols import Reply
from textmargin_plugins.web.serving.metrics import TeacherMetrics
from textmargin_plugins.web.serving.settings import Settings

# Beyond this many texts, the last would wait for longer than any client does.
_MOST_OPEN = 1000
_BUSY = Reply(None, "it has too many texts to answer", is_final=False)
_log = logging.getLogger("textmargin")


def fallback_for(settings: Settings, model: tm.Model) -> tm.Fallback | None:
    if settings.teacher is None:
        return None
    return tm.Fallback(
        model,
        settings.teacher,
        max_calls=settings.max_calls,
        keep_answers=settings.keep_answers,
        shared_run=settings.run,
    )


class Consultant:
    """Asks for one model. It counts a reply whenever that comes, however late."""

    def __init__(self, fallback: tm.Fallback, metrics: TeacherMetrics) -> None:
        self.fallback = fallback
        self._metrics = metrics
        self._counted = (0, 0, 0)
        self._last_fault = ""

    async def amend(self, documents: Sequence[tm.Document], answers: Sequence[tm.Answer]) -> None:
        fallback = self.fallback
        purposes = [
            fallback.purpose(x.text, own) for x, own in zip(documents, answers, strict=True)
        ]
        asked = {
            row: self._submit(documents[row]) for row, x in enumerate(purposes) if x == "answer"
        }
        for row in (row for row, purpose in enumerate(purposes) if purpose == "check"):
            self._check(documents[row], answers[row])
        if asked:
            # A call that is late goes on, so that its answer is there for the next time.
            await asyncio.wait(asked.values(), timeout=fallback.timeout)
        late = Reply(None, f"there was no reply within {fallback.timeout:g} s", is_final=False)
        for row, answer in enumerate(answers):
            reply = None
            if row in asked:
                reply = _result(asked[row]) if asked[row].done() else late
                self._metrics.count_passed_on(reply.labels is not None, not reply.is_failure)
            fallback.amend(answer, reply)

    def _submit(self, document: tm.Document) -> asyncio.Future[Reply]:
        pending: Future[Reply] = Future()
        if self.fallback.n_open < _MOST_OPEN:
            pending = self.fallback.submit(document)
        else:
            pending.set_result(_BUSY)
        future = asyncio.wrap_future(pending)
        future.add_done_callback(self._count_usage)
        return future

    def _check(self, document: tm.Document, answer: tm.Answer) -> None:
        def count(future: asyncio.Future[Reply]) -> None:
            if (agrees := self.fallback.agrees(answer, _result(future))) is not None:
                self._metrics.count_check(agrees)

        self._submit(document).add_done_callback(count)

    def _count_usage(self, future: asyncio.Future[Reply]) -> None:
        usage = self.fallback.usage
        now = usage.calls, usage.input_tokens, usage.output_tokens
        self._metrics.count_usage(*(x - y for x, y in zip(now, self._counted, strict=True)))
        self._counted = now
        reply = _result(future)
        if not reply.is_final and reply.reason != self._last_fault:
            self._last_fault = reply.reason
            _log.warning("warning: no answer from the teacher: %s", reply.reason)


def _result(future: asyncio.Future[Reply]) -> Reply:
    """Whatever went wrong with the teacher, the model's own answer still goes out."""
    if future.cancelled():
        return Reply(None, "the model was replaced", is_final=False)
    if (error := future.exception()) is not None:
        return Reply(None, f"it failed with {type(error).__name__}", is_final=False)
    return future.result()
