"""One worker's state: its model, its queues and its limits."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from textmargin import ConfigError, DataError
from textmargin_plugins.web.serving import answering, logs
from textmargin_plugins.web.serving.answering import Question, Reply
from textmargin_plugins.web.serving.batching import Batcher
from textmargin_plugins.web.serving.metrics import Metrics
from textmargin_plugins.web.serving.models import Loaded, Reloader
from textmargin_plugins.web.serving.schemas import ExplainRequest
from textmargin_plugins.web.serving.settings import Settings
from textmargin_plugins.web.serving.teaching import Consultant

Job = TypeVar("Job")
Result = TypeVar("Result")

# A batch holds about this many bytes of requests, so that its first is not kept long by its last.
# A short text still costs a row of scores, so each counts as at least the second figure.
_BATCH_BYTES = 2**17
_DOCUMENT_BYTES = 2**9
# The compiled pass takes a few milliseconds at most for so many bytes.
_BRIEF_BYTES = 2**15


class Service:
    """Each result comes with the version of the model that gave it."""

    def __init__(self, settings: Settings, first: Loaded) -> None:
        self.settings = settings
        self.metrics = Metrics()
        self.models = Reloader(settings, first, self.metrics.count_reload)
        self._predictions = Batcher(self._predict, _BATCH_BYTES, self._is_brief)
        # Explaining is slow, so it has a thread of its own and holds up no prediction.
        self._explanations = Batcher(self._explain, 1)
        self._admitted = 0
        self._teacher_metrics = None if settings.teacher is None else self.metrics.for_teacher()
        self._consultant: Consultant | None = None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        watching = asyncio.create_task(self.models.watch())
        try:
            yield
        finally:
            watching.cancel()
            self._predictions.close()
            self._explanations.close()
            if self._consultant is not None:
                await asyncio.to_thread(self._consultant.fallback.close)

    def __enter__(self) -> None:
        """Holds one of the `max_waiting` places, or refuses the request."""
        if self._admitted >= (limit := self.settings.max_waiting):
            cause = f"the server is busy: its limit of {limit:,} waiting requests is reached"
            raise HTTPException(429, cause, {"Retry-After": "1"})
        self._admitted += 1

    def __exit__(self, *_: object) -> None:
        self._admitted -= 1

    async def predict(self, question: Question, body_size: int) -> tuple[Reply, str]:
        if (count := len(question.documents)) > (limit := self.settings.max_batch):
            cause = f"the request has {count:,} documents, over the limit of {limit:,}; split it"
            raise HTTPException(422, cause)
        return await self._wait(self._predictions, question, body_size + count * _DOCUMENT_BYTES)

    async def consult(self, reply: Reply, version: str) -> None:
        """Put the teacher's answers in place of abstentions. It takes no waiting place."""
        loaded = self.models.current
        assert loaded.fallback is not None
        assert self._teacher_metrics is not None
        earlier = self._consultant
        if earlier is None or (
            earlier.fallback is not loaded.fallback and version == loaded.version
        ):
            self._consultant = Consultant(loaded.fallback, self._teacher_metrics)
            if earlier is not None:  # its requests may still be waiting
                loop = asyncio.get_running_loop()
                close = earlier.fallback.close
                loop.call_later(earlier.fallback.timeout, loop.run_in_executor, None, close)
        assert self._consultant is not None
        await self._consultant.amend(reply.documents(), reply.answers)

    async def explain(self, asked: ExplainRequest) -> tuple[dict[str, Any], str]:
        return await self._wait(self._explanations, asked, 1)

    async def _wait(self, batcher: Batcher[Job, Result], job: Job, size: int) -> Result:
        self.metrics.count_waiting(1)
        try:
            return await batcher.submit(job, size)
        except (DataError, ConfigError) as error:
            raise HTTPException(422, error.cause) from None  # a client cannot use the cure
        except RecursionError:
            raise HTTPException(422, "a document is nested too deeply") from None
        except Exception as error:  # uvicorn would log its message, which may quote a text
            logs.log_failure(error)
            cause = f"the model failed with {type(error).__name__}; the server's log says where"
            raise HTTPException(500, cause) from None
        finally:
            self.metrics.count_waiting(-1)

    def _is_brief(self, size: int) -> bool:
        return size <= _BRIEF_BYTES and self.models.current.model.has_text_pass

    def _predict(self, questions: list[Question]) -> list[tuple[Reply, str] | Exception]:
        loaded = self.models.current
        replies = answering.answer_all(loaded.model, questions, self.settings.jobs)
        good = (reply for reply in replies if isinstance(reply, Reply))
        self.metrics.count_batch([answer for reply in good for answer in reply.answers])
        return [(x, loaded.version) if isinstance(x, Reply) else x for x in replies]

    def _explain(self, requests: list[ExplainRequest]) -> list[tuple[dict[str, Any], str]]:
        loaded = self.models.current
        show_excerpts = self.settings.show_excerpts
        return [
            (answering.explain(loaded.model, asked, show_excerpts), loaded.version)
            for asked in requests
        ]
