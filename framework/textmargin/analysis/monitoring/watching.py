"""One target's answers for the traffic, and its figures for any part of them."""

from __future__ import annotations

import functools
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.analysis.monitoring import accuracy, drift, shares
from textmargin.analysis.monitoring.result import Share
from textmargin.data.labels import Schema
from textmargin.data.shortlist import column_counts, row_counts
from textmargin.model.pipeline import Pipeline
from textmargin.model.predictions import Predictions
from textmargin.model.reference import Reference, Signs
from textmargin.model.word_counts import count_words

IN_SCOPE = 0.5


@attrs.frozen(eq=False)
class Answers:
    """The little that is kept of each document's predictions."""

    signs: Signs
    """Of the scores before any aim."""
    guesses: sparse.csr_array
    """Under any aim of recall, had the model never abstained."""
    in_scope: np.ndarray
    abstained: np.ndarray

    @classmethod
    def of(cls, batch: Predictions, pipeline: Pipeline) -> Answers:
        scores, reference = pipeline.answerer.without_aim(batch.shortlist), pipeline.facts.reference
        usual_scores = None if reference is None else reference.usual_scores
        signs = Signs.of(scores, pipeline.schema, usual_scores)
        guesses = batch.shortlist.scatter(batch.listed_guesses)
        return cls(signs, guesses, batch.in_scope, batch.abstained)

    @classmethod
    def stacked(cls, parts: list[Answers]) -> Answers:
        return cls(
            Signs.stacked([part.signs for part in parts]),
            sparse.vstack([part.guesses for part in parts], format="csr"),
            np.concatenate([part.in_scope for part in parts]),
            np.concatenate([part.abstained for part in parts]),
        )

    def __getitem__(self, rows: np.ndarray) -> Answers:
        return Answers(*(part[rows] for part in attrs.astuple(self, recurse=False)))

    def are_right(self, truth: sparse.csr_array) -> np.ndarray:
        """`truth` may have further columns, for labels that the model does not know."""
        arrays = self.guesses.data, self.guesses.indices, self.guesses.indptr
        return row_counts(sparse.csr_array(arrays, truth.shape) != truth) == 0


@attrs.frozen(eq=False, slots=False)
class Part:
    """Some of the traffic: all of its sample, or one period."""

    pipeline: Pipeline
    answers: Answers
    texts: list[str]
    is_right: np.ndarray
    """For each of its labelled rows."""

    @functools.cached_property
    def words(self) -> drift.Tally | None:
        reference = self.pipeline.facts.reference
        if reference is None or reference.words is None:
            return None
        return drift.word_tally(
            reference.words, count_words(self.texts), len(self.texts), _readable(self.pipeline)
        )

    def figures(self, false_alarms: float) -> dict[str, Any]:
        """What a model without summaries cannot tell is None."""
        reference, schema = self.pipeline.facts.reference, self.pipeline.schema
        size, measured = len(self.texts), accuracy.measure_accuracy(self.is_right)
        counted = shares.counted_shares(column_counts(self.answers.guesses), size, schema)
        found, estimate, corrected, doubtful = drift.Drift([], [], []), None, counted, None
        if reference is not None:
            doubt = reference.doubt(self.answers.signs)
            counts, doubtful = column_counts(self.answers.signs.guesses), float(np.mean(doubt > 0))
            categories = drift.category_tally(reference, schema.names, counts, size)
            found = drift.find_drift(reference, doubt, categories, self.words, false_alarms)
            chances = reference.chances(self.answers.signs, schema)
            corrected = shares.corrected_shares(
                reference, schema, chances, counts, doubt, self.words
            )
            signs = self.answers.signs
            aimed, plain = (
                accuracy.chance_right(chances, guesses, schema.single).mean()
                for guesses in (self.answers.guesses, signs.guesses)
            )
            estimate = accuracy.estimate_accuracy(
                reference, signs.margin, corrected.shift, aimed - plain
            )
        return {
            "drifted": None if reference is None else bool(found.signs),
            "signs": found.signs,
            "moved_categories": found.categories,
            "moved_words": found.words,
            "doubtful": doubtful,
            "out_of_scope": float(np.mean(self.answers.in_scope < IN_SCOPE)),
            "abstained": float(self.answers.abstained.mean()),
            "estimated_accuracy": accuracy.best_accuracy(estimate, measured),
            "labelled": measured,
            "correction": corrected.trust,
            "shares": _by_name(corrected, counted, reference, schema),
        }


def _readable(pipeline: Pipeline) -> list[str]:
    """The single words that the model shows."""
    extractors = pipeline.featurizer.extractors
    spellings = [word for each in extractors for word in each.spellings.values()]
    return spellings + [term for each in extractors for term in each.terms if " " not in term]


def _by_name(
    found: shares.Shares, counted: shares.Shares, reference: Reference | None, schema: Schema
) -> dict[str, Share]:
    before = [None] * len(schema.names)
    if reference is not None:
        before = shares.with_descendants(shares.usual_shares(reference, schema), schema).tolist()
    columns = (x.tolist() for x in (found.share, found.low, found.high, counted.share))
    return {
        name: Share(share=share, low=low, high=high, counted=count, before=usual)
        for name, usual, share, low, high, count in zip(schema.names, before, *columns, strict=True)
    }
