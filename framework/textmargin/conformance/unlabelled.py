"""Checks of labellers, samplers, clusterers and teachers."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from textmargin.conformance.subject import (
    Check,
    Fault,
    Subject,
    expect,
    expect_unchanged,
    same,
    sample_vectors,
)
from textmargin.contracts.problem import Problem
from textmargin.contracts.teaching import Reply, Task, TeacherError
from textmargin.contracts.unlabelled import Choices, PartlyLabelled, Points
from textmargin.errors import PluginError
from textmargin.labelling.discovery.grouping import checked_groups
from textmargin.labelling.suggestion import checked_picks
from textmargin.runtime.context import Context
from textmargin.training.guessing import checked_guesses

_LABELLED = 24
# Only a name: the component comes from a plugin.
_LEARNER = "linear-svm"


@contextlib.contextmanager
def _as_faults() -> Iterator[None]:
    try:
        yield
    except PluginError as error:
        raise Fault(str(error)) from error


def _guesses(subject: Subject, vectors: Any, targets: Any) -> tuple[np.ndarray, Any]:
    context = Context(jobs=1)
    learner = subject.registry.build("learner", _LEARNER)
    single = bool((targets.sum(axis=1) == 1).all())
    known = Problem(vectors[:_LABELLED], targets[:_LABELLED], single_label=single)
    fit = functools.partial(learner.fit, context=context)
    with _as_faults():
        return checked_guesses(
            subject.component, PartlyLabelled(known, vectors[_LABELLED:], fit), context
        )


def _labeller_output(subject: Subject) -> None:
    for multi_label in (False, True):
        vectors, targets = sample_vectors(multi_label)
        _guesses(subject, vectors, targets)
        _guesses(subject, vectors[: _LABELLED + 1], targets)


def _labeller_learns(subject: Subject) -> None:
    vectors, targets = sample_vectors()
    rows, labels = _guesses(subject, vectors, targets)
    right = (labels.toarray() == targets.toarray()[_LABELLED + rows]).all(axis=1)
    expect(len(rows) and right.mean() > 0.8, "it labels few easy documents rightly")


def _labeller_repeatable(subject: Subject) -> None:
    first, second = (_guesses(subject, *sample_vectors()) for _ in range(2))
    expect(same(first, second), "the same data gave other labels the second time")


def _picks(subject: Subject, vectors: Any, scores: Any, n: int, single: bool = True) -> np.ndarray:
    support = None if scores is None else np.array([9, 6, 0])
    choices = Choices(vectors, vectors[: 0 if scores is None else 15], scores, support, single)
    with _as_faults():
        return checked_picks(subject.component, choices, n, Context(jobs=1))


def _sample() -> tuple[Any, np.ndarray]:
    vectors = sample_vectors()[0]
    return vectors, np.random.default_rng(0).normal(size=(vectors.shape[0], 3)).astype(np.float32)


def _sampler_output(subject: Subject) -> None:
    """With a model and without, for one document and for all."""
    vectors, scores = _sample()
    for n in (1, 10, vectors.shape[0]):
        for given, single in ((None, True), (scores, True), (scores, False)):
            _picks(subject, vectors, given, n, single)


def _sampler_input(subject: Subject) -> None:
    expect_unchanged(lambda *given: _picks(subject, *given, 10), *_sample())  # type: ignore[call-arg]


def _sampler_repeatable(subject: Subject) -> None:
    first, second = (_picks(subject, *_sample(), 10) for _ in range(2))
    expect(same(first, second), "the same choices gave other picks the second time")


def _groups(subject: Subject, vectors: Any, n: int | None, embedding: slice | None = None) -> Any:
    with _as_faults():
        return checked_groups(subject.component, Points(vectors, embedding), n, Context(jobs=1))


def _clusterer_output(subject: Subject) -> None:
    """For one document and for many, with an embedding, and with documents that have no term."""
    vectors = sample_vectors()[0]
    size, width = vectors.shape
    for n in (None, 1, 5, size):
        _groups(subject, vectors, n)
    for n in (None, 1):
        _groups(subject, vectors[:1], n)
    for n in (None, 2):
        _groups(subject, vectors, n, slice(width // 2, width))
        _groups(subject, vectors[:4] * 0, n)


def _clusterer_finds(subject: Subject) -> None:
    vectors, targets = sample_vectors()
    groups = _groups(subject, vectors, targets.shape[1])
    topics = targets.toarray()
    agreeing = sum(topics[groups == group].sum(axis=0).max() for group in np.unique(groups))
    expect(agreeing > 0.8 * len(groups), "its groups mix topics that are easy to tell apart")


def _clusterer_input(subject: Subject) -> None:
    expect_unchanged(lambda vectors: _groups(subject, vectors, 3), sample_vectors()[0])


def _clusterer_repeatable(subject: Subject) -> None:
    for n in (None, 5):
        first, second = (_groups(subject, sample_vectors()[0], n) for _ in range(2))
        expect(same(first, second), "the same points gave other groups the second time")


def _teacher_describes_itself(subject: Subject) -> None:
    teacher = subject.component
    place = teacher.destination()
    expect(isinstance(place, str) and place, "destination must say where the texts go")
    tasks = Task({"yes": "", "no": ""}), Task({"yes": "", "no": ""}), Task({"up": "", "down": ""})
    first, same_task, other = map(teacher.identity, tasks)
    expect(isinstance(first, str) and first == same_task, "identity must be a steady string")
    expect(first != other, "identity must change with the task, or old replies would be reused")


def _teacher_output(subject: Subject) -> None:
    """This makes one real call."""
    try:
        reply = subject.component.ask("My parcel is late", Task({"billing": "", "shipping": ""}))
    except TeacherError:
        return
    expect(isinstance(reply, Reply), "ask must give a Reply")
    expect(not isinstance(reply.labels, str), "labels must be a list, not one string")
    expect(reply.labels is not None or reply.reason, "a reply with no answer must give a reason")


CHECKS: dict[str, dict[str, Check]] = {
    "labeller": {
        "output": _labeller_output,
        "learns": _labeller_learns,
        "repeatable": _labeller_repeatable,
    },
    "sampler": {
        "output": _sampler_output,
        "input": _sampler_input,
        "repeatable": _sampler_repeatable,
    },
    "teacher": {"describes_itself": _teacher_describes_itself, "output": _teacher_output},
    "clusterer": {
        "output": _clusterer_output,
        "finds": _clusterer_finds,
        "input": _clusterer_input,
        "repeatable": _clusterer_repeatable,
    },
}
