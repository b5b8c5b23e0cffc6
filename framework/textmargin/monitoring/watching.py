"""One target's answers for the traffic, and its figures for any part of them."""

from __future__ import annotations

import functools
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.families import are_unrelated
from textmargin.data.labels import Schema
from textmargin.data.predictions import Predictions
from textmargin.data.shortlist import column_counts, row_counts
from textmargin.data.uncertainty import alarm_weights, mean_family_size
from textmargin.model.model import Model
from textmargin.model.reference import Reference, Signs, doubt_counts
from textmargin.model.scope import IN_SCOPE
from textmargin.model.word_counts import weighted_counts
from textmargin.monitoring import accuracy, drift, shares
from textmargin.monitoring.result import Share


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
    def of(cls, batch: Predictions, model: Model) -> Answers:
        guesses = batch.shortlist.scatter(batch.listed_guesses)
        return cls(model.signs(batch), guesses, batch.in_scope, batch.abstained)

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

    model: Model
    answers: Answers
    texts: list[str]
    families: np.ndarray
    measured: accuracy.Measured | None
    """On its labelled rows."""

    def of_rows(self, rows: np.ndarray) -> Part:
        texts = [self.texts[row] for row in rows]
        return Part(self.model, self.answers[rows], texts, self.families[rows], None)

    @functools.cached_property
    def words(self) -> drift.Tally | None:
        return self._word_tally(alarm_weights(self.families))

    def _word_tally(self, weights: np.ndarray) -> drift.Tally | None:
        reference = self.model.reference
        if reference is None or reference.words is None:
            return None
        counts = weighted_counts(self.texts, weights)
        size = round(weights.sum())
        return drift.word_tally(reference.words, counts, size, self.model.readable_words())

    def _drift(self, reference: Reference, false_alarms: float) -> drift.Drift:
        """Replies quote and add stock words, so the first mails alone must show a change too."""

        def under(weights: np.ndarray, words: drift.Tally | None) -> drift.Drift:
            signs = self.answers.signs
            counts = np.rint(weights @ signs.guesses)
            names = self.model.schema.names
            categories = drift.category_tally(reference, names, counts, round(weights.sum()))
            doubt = doubt_counts(reference.doubt(signs), weights)
            return drift.find_drift(reference, doubt, categories, words, false_alarms)

        found = under(alarm_weights(self.families), self.words)
        if not found.signs or are_unrelated(self.families):
            return found
        by_length = np.argsort(list(map(len, self.texts)), kind="stable")
        is_shortest = np.zeros(len(self.texts))
        is_shortest[by_length[np.unique(self.families[by_length], return_index=True)[1]]] = 1
        if under(is_shortest, self._word_tally(is_shortest)).signs:
            return found
        return drift.Drift([], [], [])

    def figures(self, false_alarms: float) -> dict[str, Any]:
        """What a model without summaries cannot tell is None."""
        reference = self.model.reference
        schema = self.model.schema
        size = len(self.texts)
        effect = mean_family_size(self.families)
        out_of_scope = float(np.mean(self.answers.in_scope < IN_SCOPE))
        counted = shares.counted_shares(column_counts(self.answers.guesses), size, schema, effect)
        corrected = counted
        found = drift.Drift([], [], [])
        estimate = None
        doubtful = None
        if reference is not None:
            signs = self.answers.signs
            doubt = reference.doubt(signs)
            doubtful = float(np.mean(doubt > 0))
            found = self._drift(reference, false_alarms)
            chances = reference.chances(signs, schema)
            corrected = shares.corrected_shares(
                reference, schema, chances, doubt, self.words, effect
            )
            aimed, plain = (
                accuracy.chance_right(chances, guesses, schema.single).mean()
                for guesses in (self.answers.guesses, signs.guesses)
            )
            unknown = accuracy.unknown_share(reference, out_of_scope, size / effect)
            estimate = accuracy.estimate_accuracy(
                reference, signs.margin, corrected.shift, aimed - plain, unknown
            )
            if reference.is_of_draft:
                estimate = None
        return {
            "drifted": None if reference is None else bool(found.signs),
            "signs": found.signs,
            "moved_categories": found.categories,
            "moved_words": found.words,
            "doubtful": doubtful,
            "out_of_scope": out_of_scope,
            "abstained": float(self.answers.abstained.mean()),
            "estimated_accuracy": accuracy.best_accuracy(estimate, self.measured),
            "labelled": self.measured,
            "correction": corrected.trust,
            "shares": _by_name(corrected, counted, reference, schema),
        }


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
