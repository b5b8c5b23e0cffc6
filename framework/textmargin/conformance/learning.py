"""Checks of learners, tuners and decisions."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from textmargin.components.defaults import DEFAULTS, learner_defaults, needs_scores
from textmargin.components.running import running
from textmargin.conformance.subject import (
    Check,
    Subject,
    blank,
    expect,
    expect_finite,
    expect_rows_independent,
    expect_unchanged,
    same,
    sample_corpus,
    sample_vectors,
)
from textmargin.contracts.config import Config, Tuner
from textmargin.contracts.problem import Problem
from textmargin.model.model import load
from textmargin.runtime.abilities import supports
from textmargin.training.entry import open_trainer, train

# The share of pairs of a positive and a negative training document to be in the right order.
_MIN_ORDERED = 0.7
# Solvers stop within a tolerance, at a point that depends on the order of the rows.
_MIN_CORRELATION = 0.95


def problem_for(subject: Subject, vectors: Any, targets: Any) -> Problem:
    kernel = learner_defaults(subject.component).get("kernel")
    kernels = () if kernel is None else (subject.registry.build("kernel", kernel),)
    return Problem(vectors, targets, kernels, bool((targets.sum(axis=1) == 1).all()))


def fitted(subject: Subject, vectors: Any, targets: Any, jobs: int = 1) -> Any:
    with running(subject.registry, jobs=jobs) as context:
        return subject.component.fit(problem_for(subject, vectors, targets), context)


def _sample_scores(scorer: Any, multi_label: bool = False) -> np.ndarray:
    return np.asarray(scorer.scores(sample_vectors(multi_label)[0]))


def _learner_output(subject: Subject) -> None:
    for multi_label in (False, True):
        vectors, targets = sample_vectors(multi_label)
        scores = fitted(subject, vectors, targets).scores(vectors)
        expect(not sparse.issparse(scores), "scores must give a dense array")
        expect_finite(scores, targets.shape, "scores")


def _learner_learns(subject: Subject) -> None:
    for multi_label in (False, True):
        vectors, targets = sample_vectors(multi_label)
        scores = fitted(subject, vectors, targets).scores(vectors)
        truth = targets.toarray()
        for own, inside in zip(np.transpose(scores), truth.T, strict=True):
            ordered = (own[inside, None] > own[None, ~inside]).mean()
            expect(ordered >= _MIN_ORDERED, "on easy data, members do not outscore the others")
    expect(
        min((scores[truth] > 0).mean(), (scores[~truth] <= 0).mean()) > 0.5,
        "on easy multi-label data, a positive score does not mean in the category",
    )


def _learner_input(subject: Subject) -> None:
    expect_unchanged(lambda x, y: fitted(subject, x, y).scores(x), *sample_vectors())


def _learner_repeatable(subject: Subject) -> None:
    for multi_label in (False, True):
        scorers = [fitted(subject, *sample_vectors(multi_label), jobs) for jobs in (1, 2)]
        expect(
            same(*(_sample_scores(scorer, multi_label) for scorer in scorers)),
            "the same data and seed gave another model the second time, on two threads",
        )


def _learner_rows(subject: Subject) -> None:
    vectors, targets = sample_vectors()
    scorer = fitted(subject, vectors, targets)
    order = np.arange(vectors.shape[0])[::-1]
    expect_rows_independent(scorer.scores, vectors)
    first = _sample_scores(scorer).ravel()
    second = _sample_scores(fitted(subject, vectors[order], targets[order])).ravel()
    expect(
        same(first, second) or np.corrcoef(first, second)[0, 1] > _MIN_CORRELATION,
        "the model depends on the order of the training documents",
    )


def _learner_empty(subject: Subject) -> None:
    vectors, targets = sample_vectors()
    with_blanks = sparse.csr_array(sparse.vstack([blank(2, vectors), vectors[2:]]))
    scorer = fitted(subject, with_blanks, targets)
    for rows in (0, 2):
        expect_finite(scorer.scores(blank(rows, vectors)), (rows, targets.shape[1]), "scores")


def _learner_saved(subject: Subject) -> None:
    for multi_label in (False, True):
        scorer = fitted(subject, *sample_vectors(multi_label))
        again = subject.reloaded(subject.component).restore(subject.reloaded(scorer.state()))
        expect(
            same(_sample_scores(scorer), _sample_scores(again)),
            "it scores otherwise after save and load",
        )


def _plan(subject: Subject, multi_label: bool = False, **settings: Any) -> tuple[Config, Config]:
    """What was asked, and what the tuner made of it."""
    settings["learner"] = subject.component
    with open_trainer(sample_corpus(multi_label), registry=subject.registry, **settings) as opened:
        return opened[1], subject.component.plan(*opened)


def _tuner_output(subject: Subject) -> None:
    for multi_label in (False, True):
        plan = _plan(subject, multi_label)[1]
        expect(isinstance(plan, Config), "plan must give a Config")
        expect(not supports(plan.learner, Tuner), "the plan must name an ordinary learner")


def _tuner_obedient(subject: Subject) -> None:
    chosen = {kind: DEFAULTS[kind] for kind in ("tokenizer", "weighting", "decision")}
    asked, plan = _plan(subject, False, seed=7, **chosen)
    expect(
        (plan.features, plan.decision, plan.seed) == (asked.features, asked.decision, asked.seed),
        "the plan overrides what the user chose",
    )


def _tuner_repeatable(subject: Subject) -> None:
    first, second = (_plan(subject, jobs=jobs)[1] for jobs in (1, 2))
    expect(first == second, "the same data and seed gave another plan the second time")


def _tuner_saved(subject: Subject) -> None:
    corpus = sample_corpus()
    path = subject.folder / "model.tm"
    model = train(corpus, learner=subject.component, registry=subject.registry)
    model.save(path)
    texts = ["", *corpus.texts]
    again = load(path, subject.registry).scores(texts)
    expect(same(model.scores(texts), again), "its model scores otherwise after save and load")


def held_out(single_label: bool) -> tuple[np.ndarray, np.ndarray]:
    """Noisy scores that are mostly negative, as those of rare categories do, and their truth."""
    truth = sample_vectors(not single_label)[1].toarray()
    noise = np.random.default_rng(0).normal(-0.9, 0.4, truth.shape)
    return (truth + noise).astype(np.float32), truth


def _rule(subject: Subject, single_label: bool = False) -> Any:
    return subject.component.fit(*held_out(single_label), single_label)


def _adjusted(rule: Any) -> np.ndarray:
    return np.asarray(rule.adjust(held_out(False)[0]))


def _decision_output(subject: Subject) -> None:
    for single_label in (False, True):
        expect_finite(_adjusted(_rule(subject, single_label)), held_out(False)[0].shape, "adjust")


def _decision_input(subject: Subject) -> None:
    fit = subject.component.fit
    expect_unchanged(lambda x, y: fit(x, y, False).adjust(x), *held_out(False))


def _decision_repeatable(subject: Subject) -> None:
    first, second = (_adjusted(_rule(subject)) for _ in range(2))
    expect(same(first, second), "the same scores gave another rule the second time")


def _decision_rows(subject: Subject) -> None:
    scores, truth = held_out(False)
    expect_rows_independent(_rule(subject).adjust, scores)
    backward = subject.component.fit(scores[::-1].copy(), truth[::-1].copy(), False)
    expect(
        same(_adjusted(_rule(subject)), _adjusted(backward)),
        "the rule depends on the order of the documents",
    )


def _decision_empty(subject: Subject) -> None:
    scores, truth = held_out(False)
    expect_finite(_rule(subject).adjust(scores[:0]), scores[:0].shape, "adjust")
    # A fold may lack a category; and there are no scores at all unless they were asked for.
    cases = [(scores, truth & (np.arange(truth.shape[1]) > 0))]
    if not needs_scores(subject.component):
        cases.append((scores[:0], truth[:0]))
    for case in cases:
        expect_finite(_adjusted(subject.component.fit(*case, False)), scores.shape, "adjust")


def _decision_saved(subject: Subject) -> None:
    rule = _rule(subject)
    again = subject.reloaded(subject.component).restore(subject.reloaded(rule.state()))
    expect(same(_adjusted(rule), _adjusted(again)), "it decides otherwise after save and load")


TUNER: dict[str, Check] = {
    "output": _tuner_output,
    "obedient": _tuner_obedient,
    "repeatable": _tuner_repeatable,
    "saved": _tuner_saved,
}
CHECKS: dict[str, dict[str, Check]] = {
    "learner": {
        "output": _learner_output,
        "learns": _learner_learns,
        "input": _learner_input,
        "repeatable": _learner_repeatable,
        "rows": _learner_rows,
        "empty": _learner_empty,
        "saved": _learner_saved,
    },
    "decision": {
        "output": _decision_output,
        "input": _decision_input,
        "repeatable": _decision_repeatable,
        "rows": _decision_rows,
        "empty": _decision_empty,
        "saved": _decision_saved,
    },
}
