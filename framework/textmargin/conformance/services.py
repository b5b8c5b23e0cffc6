"""Checks of evaluators, executors, exporters, presets, candidates and commands."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from textmargin.components.building import build_config
from textmargin.components.merging import merge_settings
from textmargin.components.running import running
from textmargin.conformance.subject import (
    Check,
    Fault,
    Subject,
    expect,
    expect_unchanged,
    same,
    sample_corpus,
    sample_vectors,
)
from textmargin.data.outcome import Outcome
from textmargin.errors import DataError
from textmargin.runtime.context import Context
from textmargin.training.entry import train


def _matrices() -> list[np.ndarray]:
    """Truth, predictions, scores with ties, and confidence."""
    truth = sample_vectors(multi_label=True)[1].toarray()
    rng = np.random.default_rng(0)
    scores = (truth + rng.normal(-0.5, 0.5, truth.shape)).round(1).astype(np.float32)
    return [truth, scores > 0, scores, rng.uniform(0.5, 1, len(truth))]


def _measure(subject: Subject, truth: Any, predicted: Any, scores: Any, confidence: Any) -> Any:
    outcome = Outcome(["a", "b", "c"], truth, predicted, scores, np.full(3, 20), 60, confidence)
    part = subject.component.measure(outcome)
    expect(isinstance(part, Mapping), "measure must give a mapping")
    try:
        return json.loads(json.dumps(dict(part), allow_nan=False, default=lambda x: x.tolist()))
    except (AttributeError, TypeError, ValueError) as error:
        raise Fault(f"measure must give arrays and JSON values, with no NaN ({error})") from error


def _evaluator_output(subject: Subject) -> None:
    expect(_measure(subject, *_matrices()), "measure gave nothing")


def _evaluator_input(subject: Subject) -> None:
    expect_unchanged(lambda *matrices: _measure(subject, *matrices), *_matrices())


def _evaluator_repeatable(subject: Subject) -> None:
    first, second = (_measure(subject, *_matrices()) for _ in range(2))
    expect(same(first, second), "the same outcome gave other figures the second time")


def _evaluator_rows(subject: Subject) -> None:
    backward = _measure(subject, *(matrix[::-1].copy() for matrix in _matrices()))
    expect(
        same(_measure(subject, *_matrices()), backward),
        "the figures depend on the order of the documents",
    )


def _evaluator_empty(subject: Subject) -> None:
    """Nothing predicted, a category without documents, and no confidence."""
    truth, predicted, scores, _ = _matrices()
    truth[:, 0] = False
    _measure(subject, truth, np.zeros_like(predicted), -np.abs(scores), None)


def _add(shared: int, task: int, context: Context) -> tuple[int, int]:
    if task < 0:
        raise DataError("a task failed")
    return shared + task, context.seed


def _fetch(_: None, stored: Any, __: Context) -> Any:
    return stored.get()


def _started(subject: Subject) -> contextlib.AbstractContextManager[Context]:
    return running(subject.registry, executor=subject.component, jobs=2, seed=7)


def _executor_output(subject: Subject) -> None:
    with _started(subject) as context:
        for shared, tasks in ((100, [5, 3, 8, 3, *range(20)]), (200, [1, 2]), (300, [])):
            expected = [(shared + task, 7) for task in tasks]
            found = list(context.map(_add, shared, tasks))
            expect(found == expected, "map must give each task's result, in order")
            kept = list(context.map(_fetch, None, context.keep(_add, shared, tasks)))
            expect(kept == expected, "what keep stores must be usable in later tasks")


def _executor_errors(subject: Subject) -> None:
    with contextlib.suppress(DataError), _started(subject) as context:
        list(context.map(_add, 0, [1, -1, 2]))
        raise Fault("a task's error must reach the caller")


def _exporter_output(subject: Subject) -> None:
    method: dict[str, Any] = {"tokenizer": "chars", "learner": "linear-svm", "folds": 2}
    model = train(sample_corpus(), registry=subject.registry, **method)
    path = subject.folder / f"model.{subject.registry.entry_for(subject.component).name}"
    model.export(path)
    expect(path.stat().st_size, "it wrote nothing")


def _preset_output(subject: Subject) -> None:
    settings = dict(subject.component)
    expect(settings.pop("summary", None), "it needs a summary")
    settings.pop("learners", None)
    build_config(merge_settings(settings, {}, subject.registry), subject.registry)


def _candidate_output(subject: Subject) -> None:
    parts = set(subject.component) - {"summary"}
    valid = len(parts) == 1 and parts <= {"kernel", "tokenizer", "weighting"}
    expect(valid, "a candidate names one kernel, tokenizer or weighting")
    expect(subject.component.get("summary"), "it needs a summary")
    (kind,) = parts
    subject.registry.build(kind, subject.component[kind])


def _command_output(subject: Subject) -> None:
    import typer
    from typer.testing import CliRunner

    expect(subject.component.__doc__, "a command needs a docstring, for --help")
    app = typer.Typer()
    app.command()(subject.component)
    result = CliRunner().invoke(app, ["--help"], catch_exceptions=False)
    expect(result.exit_code == 0, f"--help fails: {result.output}")


CHECKS: dict[str, dict[str, Check]] = {
    "evaluator": {
        "output": _evaluator_output,
        "input": _evaluator_input,
        "repeatable": _evaluator_repeatable,
        "rows": _evaluator_rows,
        "empty": _evaluator_empty,
    },
    "executor": {"output": _executor_output, "errors": _executor_errors},
    "exporter": {"output": _exporter_output},
    "preset": {"output": _preset_output},
    "candidate": {"output": _candidate_output},
    "command": {"output": _command_output},
}
