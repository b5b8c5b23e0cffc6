"""The quick model that learns from a teacher's answers, and labels the other texts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.registry import Registry
from textmargin.contracts.features import Embedder
from textmargin.contracts.problem import Problem
from textmargin.data.corpus import Corpus
from textmargin.data.folds import NEVER_HELD_OUT, stratified_folds
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist
from textmargin.data.vectors import as_vectors
from textmargin.io.categories import as_text
from textmargin.labelling.discovery.space import Space
from textmargin.model.calibration import Calibration
from textmargin.runtime.context import Context, progress

# Only a name: the component comes from a plugin.
_LEARNER = "linear-svm:C=0.5,tol=0.3"
_FOLDS = 5
_FITTED_TEXTS = 10_000
_READ_CHARACTERS = 10_000
_BATCH = 5000


@attrs.frozen(eq=False)
class Guesses:
    """For each text."""

    columns: np.ndarray
    """Its likeliest category; one past the last for none."""
    doubt: np.ndarray
    """The chance that the teacher would say otherwise."""
    margin: np.ndarray
    """By how much that category is likelier than the next."""


class Student:
    """The texts are turned into vectors once, so that each round takes only a linear fit."""

    def __init__(
        self,
        texts: Sequence[str],
        categories: Mapping[str, str],
        embedder: Embedder | None,
        registry: Registry,
        context: Context,
    ) -> None:
        """`texts` are in a random order."""
        starts = [text[:_READ_CHARACTERS] for text in texts]
        names = [as_text(*each) for each in categories.items()]
        space, points = Space.fit(
            Corpus(names + starts[:_FITTED_TEXTS]), embedder, registry, context
        )
        parts = [points.vectors[len(names) :]]
        with progress("reading" if starts[_FITTED_TEXTS:] else "", len(starts)) as advance:
            for start in range(_FITTED_TEXTS, len(starts), _BATCH):
                parts.append(space.vectors(Corpus(starts[start : start + _BATCH]), context))
                advance(_BATCH)
        self._names = points.vectors[: len(names)]
        self._vectors = as_vectors(sparse.vstack(parts, "csr"))
        self._learner = registry.build("learner", _LEARNER)
        self._context = context

    def guesses(self, rows: np.ndarray, columns: np.ndarray) -> Guesses:
        """From the teacher's category for each of these rows. Each name counts as a text too."""
        n_names = self._names.shape[0]
        answers = np.append(columns, np.arange(n_names))
        width = int(answers.max()) + 1
        targets = sparse.csr_array(np.eye(width, dtype=bool)[answers])
        vectors = sparse.vstack([self._vectors[rows], self._names], "csr")
        problem = Problem(vectors, targets, single_label=True)
        schema = Schema([""] * width, single=True, may_be_empty=False)
        calibration = Calibration()
        if len(rows) >= 2 * _FOLDS:
            folds = stratified_folds(targets[: len(rows)], _FOLDS, self._context.seed)
            folds = np.append(folds, np.full(n_names, NEVER_HELD_OUT, np.int32))
            held_out = self._learner.cross_scores(problem, folds, self._context)
            calibration = Calibration.fit(Shortlist.whole(held_out), targets[: len(rows)], schema)
        scorer = self._learner.fit(problem, self._context)
        parts = []
        for start in range(0, self._vectors.shape[0], _BATCH):
            scores = scorer.scores(self._vectors[start : start + _BATCH])
            chances = calibration.probabilities(Shortlist.whole(scores), schema)
            second, best = np.partition(chances, -2, axis=1)[:, -2:].T
            parts.append((scores.argmax(axis=1), 1 - best, best - second))
        return Guesses(*map(np.concatenate, zip(*parts, strict=True)))
