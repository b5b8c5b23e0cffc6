"""Checks of finetuners."""

from __future__ import annotations

import copy
import functools
import pickle
import zlib
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from textmargin.conformance.subject import (
    ODD_TEXTS,
    Check,
    Subject,
    expect,
    expect_finite,
    expect_rows_independent,
    same,
    sample_corpus,
)
from textmargin.contracts.finetuning import FinetuningJob
from textmargin.contracts.problem import Problem
from textmargin.runtime.context import Context

_WIDTH = 32


@attrs.frozen
class _HashedWords:
    def embed(self, texts: Sequence[str], _: Context) -> np.ndarray:
        vectors = np.zeros((len(texts), _WIDTH), np.float32)
        for row, text in enumerate(texts):
            for word in text.split():
                vectors[row, zlib.crc32(word.encode()) % _WIDTH] += 1
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def _problem(multi_label: bool) -> Problem:
    corpus = sample_corpus(multi_label)
    return Problem(list(corpus.texts), corpus.targets(corpus.categories), (), not multi_label)


def _fit(subject: Subject, problems: Sequence[Problem]) -> Any:
    named = subject.example
    embedder = _HashedWords() if named is None else subject.registry.build("embedder", named)
    return subject.component.fit(FinetuningJob(embedder, problems), Context(jobs=1))


def _embed(tuned: Any, texts: Sequence[str]) -> np.ndarray:
    return np.asarray(tuned.embed(texts, Context(jobs=1)))


def _output(subject: Subject) -> None:
    """With a target of each kind, and with none."""
    for problems in ([_problem(False), _problem(True)], []):
        tuned = _fit(subject, problems)
        width = _embed(tuned, ["a text"]).shape[1]
        for texts in (ODD_TEXTS, []):
            expect_finite(_embed(tuned, texts), (len(texts), width), "embed")
        expect_rows_independent(functools.partial(_embed, tuned), ODD_TEXTS)


def _repeatable(subject: Subject) -> None:
    first, second = (_embed(_fit(subject, [_problem(False)]), ODD_TEXTS) for _ in range(2))
    expect(same(first, second), "the same data and seed gave other vectors the second time")


def _saved(subject: Subject) -> None:
    # Its state may hold the embedder, which a model file knows by name.
    subject = attrs.evolve(subject, registry=copy.copy(subject.registry))
    subject.registry.add("embedder", "hashed-words", _HashedWords)
    tuned = _fit(subject, [_problem(False)])
    vectors = _embed(tuned, ODD_TEXTS)
    again = subject.reloaded(subject.component).restore(subject.reloaded(tuned.state()))
    expect(same(vectors, _embed(again, ODD_TEXTS)), "it embeds otherwise after save and load")
    sent = pickle.loads(pickle.dumps(tuned))
    expect(same(vectors, _embed(sent, ODD_TEXTS)), "it embeds otherwise after pickling")


CHECKS: dict[str, dict[str, Check]] = {
    "finetuner": {"output": _output, "repeatable": _repeatable, "saved": _saved}
}
