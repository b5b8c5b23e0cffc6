"""Prometheus metrics. No label ever comes from a request, so they hold no text and stay few."""

import asyncio
import bisect
import collections
import functools
import os
import time
from collections.abc import Callable, Collection, Sequence

import attrs
import prometheus_client as prometheus
from prometheus_client import multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textmargin import Answer

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_LEVELS = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)


class _Histogram(prometheus.Histogram):
    def observe_all(self, amounts: Sequence[float]) -> None:
        """Observing each in turn would take two locks, and longer than scoring its text did."""
        self._sum.inc(sum(amounts))
        places = map(functools.partial(bisect.bisect_left, self._upper_bounds), amounts)
        for place, count in collections.Counter(places).items():
            self._buckets[place].inc(count)


class Metrics:
    def __init__(self) -> None:
        prometheus.disable_created_metrics()  # they would double the number of series
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> prometheus.Counter:
            return prometheus.Counter(name, meaning, labels, "textmargin", registry=registry)

        def levels(name: str, meaning: str, *labels: str) -> _Histogram:
            return _Histogram(
                name, meaning, labels, "textmargin", registry=registry, buckets=_LEVELS
            )

        self.requests = counter("requests", "Requests answered.", "route", "status")
        self.seconds = _Histogram(
            "textmargin_request_seconds",
            "From a request's headers to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._batches = counter("batches", "Batches of requests given to the model.")
        self._documents = counter("documents", "Documents classified.")
        self._labels = counter("labels", "Labels given.", "category")
        self._abstained = counter("abstained", "Documents on which the model abstained.")
        self._target_labels = counter(
            "target_labels", "Labels given by a model of several targets.", "target", "category"
        )
        self._target_abstained = counter("target_abstained", "Likewise, abstentions.", "target")
        self._unknown = counter("no_known_terms", "Documents with no term that the model knows.")
        self._confidence = levels("confidence", "How sure the model is of each answer.")
        self._in_scope = levels("in_scope", "How much each document is like the training data.")
        target_confidence = levels("target_confidence", "Confidence by target.", "target")
        target_in_scope = levels("target_in_scope", "Likewise, in_scope.", "target")
        self._reloads = counter("reloads", "New model files, in each worker.", "outcome")
        self._waiting = prometheus.Gauge(
            "textmargin_waiting_requests",
            "Requests that wait for the model, or are with it.",
            registry=registry,
            multiprocess_mode="livesum",
        )
        self._stale = prometheus.Gauge(
            "textmargin_model_stale",
            "1 if the model's file has changed, and could not be loaded.",
            registry=registry,
            multiprocess_mode="livemax",
        )
        self._counter = counter
        for outcome in ("loaded", "failed"):
            self._reloads.labels(outcome)  # a rate needs the zero before the first one
        # Finding a series takes several times as long as adding to it.
        self._of_label = functools.cache(lambda label: self._labels.labels(_encodable(label)))
        self._confidence_of = functools.cache(lambda x: target_confidence.labels(_encodable(x)))
        self._in_scope_of = functools.cache(lambda x: target_in_scope.labels(_encodable(x)))
        self._timings: dict[tuple[str, int], list[float]] = collections.defaultdict(list)
        self._n_waiting = 0
        self._is_due = False

    def for_teacher(self) -> "TeacherMetrics":
        return TeacherMetrics(self._counter)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._timings[route, status].append(seconds)
        self._publish_soon()

    def count_waiting(self, change: int) -> None:
        self._n_waiting += change
        self._publish_soon()

    def _publish_soon(self) -> None:
        """A batch's requests come and go in one turn of the event loop, and are added together."""
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._publish)

    def _publish(self) -> None:
        self._is_due = False
        self._waiting.set(self._n_waiting)
        while self._timings:
            (route, status), seconds = self._timings.popitem()
            self.requests.labels(route, status).inc(len(seconds))
            self.seconds.labels(route).observe_all(seconds)

    def count_batch(self, answers: Sequence[Answer]) -> None:
        self._batches.inc()
        self._documents.inc(len(answers))
        self._abstained.inc(sum(answer.get("abstained", False) for answer in answers))
        self._unknown.inc(sum("no_known_terms" in answer for answer in answers))
        for answer in answers:
            for label in answer["labels"]:
                self._of_label(label).inc()
        _observe(answers, self._confidence, self._in_scope)
        for target in answers[0].get("targets", ()) if answers else ():
            self._count_target(target, [answer["targets"][target] for answer in answers])

    def _count_target(self, target: str, answers: Sequence[Answer]) -> None:
        _observe(answers, self._confidence_of(target), self._in_scope_of(target))
        for answer in answers:
            for label in answer["labels"]:
                self._target_labels.labels(_encodable(target), _encodable(label)).inc()
            if answer.get("abstained"):
                self._target_abstained.labels(_encodable(target)).inc()

    def count_reload(self, loaded: bool) -> None:
        self._reloads.labels("loaded" if loaded else "failed").inc()
        self._stale.set(not loaded)

    def page(self) -> bytes:
        """With several workers, the sums of them all."""
        registry = self._registry
        if FOLDER_VARIABLE in os.environ:
            multiprocess.MultiProcessCollector(registry := prometheus.CollectorRegistry())
        return prometheus.generate_latest(registry)


class TeacherMetrics:
    def __init__(self, counter: Callable[..., prometheus.Counter]) -> None:
        self._calls = counter("teacher_calls", "Calls to the teacher.")
        self._tokens = counter("teacher_tokens", "Tokens that the teacher counted.", "direction")
        self._passed_on = counter("teacher_documents", "Documents passed on to it.", "outcome")
        self._checks = counter(
            "teacher_checks", "Random answers of the model, by agreement with it.", "outcome"
        )
        for outcome in ("answered", "no_answer", "failed"):
            self._passed_on.labels(outcome)
        for outcome in ("agreed", "disagreed"):
            self._checks.labels(outcome)

    def count_usage(self, calls: int, input_tokens: int, output_tokens: int) -> None:
        self._calls.inc(calls)
        self._tokens.labels("input").inc(input_tokens)
        self._tokens.labels("output").inc(output_tokens)

    def count_passed_on(self, is_answered: bool, has_replied: bool) -> None:
        unanswered = "no_answer" if has_replied else "failed"
        self._passed_on.labels("answered" if is_answered else unanswered).inc()

    def count_check(self, agrees: bool) -> None:
        self._checks.labels("agreed" if agrees else "disagreed").inc()


def _observe(answers: Sequence[Answer], confidence: _Histogram, in_scope: _Histogram) -> None:
    in_scope.observe_all([answer["in_scope"] for answer in answers])
    # A model without folds has none.
    confidence.observe_all([answer["confidence"] for answer in answers if "confidence" in answer])


def _encodable(name: str) -> str:
    return name.encode(errors="replace").decode()


@attrs.frozen
class Measured:
    """Counts and times each request, those that a guard refuses included."""

    app: ASGIApp
    metrics: Metrics
    routes: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = scope["path"] if scope["path"] in self.routes else "other"
                self.metrics.count_request(route, message["status"], time.perf_counter() - started)
            await send(message)

        await self.app(scope, receive, send_and_count)
