"""What the new documents can show of an updated model, and how much that counts."""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.folds import Splitting
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist, as_marks, column_counts, row_counts
from textmargin.data.uncertainty import judge, usual_labels
from textmargin.model.facts import Estimate
from textmargin.training.cross_validation import weak_categories
from textmargin.training.dataset import Dataset

FEWEST_MEASURED = 20
_FOLDS = 5
# Further folds are learnt only until this many documents have been held out, or an aim needs them.
_ENOUGH_HELD_OUT = 300
_MOST_CELLS = 8_000_000
# A model's figures are taken to rest on no more documents than this, so that they follow change.
_MOST_EVIDENCE = 2000
# Documents stand for all the traffic if their categories had this share of the model's documents.
_COVERING_SHARE = 0.8


@attrs.frozen(eq=False)
class Measured:
    """Some of the new documents, as a model that had not learnt them scores them."""

    rows: np.ndarray
    scores: Shortlist
    """As the rule adjusts them, with no aim."""
    truth: sparse.csr_array
    schema: Schema
    coverage: float
    """The share of the model's documents that are in their categories."""
    weight: float
    """Their share of the evidence, beside the documents that the model was measured on before."""

    @classmethod
    def of(
        cls, rows: np.ndarray, scores: Shortlist, data: Dataset, support: np.ndarray, n_earlier: int
    ) -> Measured:
        """`support` is the updated model's, and `n_earlier` the documents that it had before."""
        truth = as_marks(data.labels.marks)[rows]
        coverage = float(support[data.labels.support > 0].sum() / support.sum())
        evidence = len(rows) * coverage
        weight = evidence / (evidence + min(n_earlier, _MOST_EVIDENCE))
        return cls(rows, scores, truth, data.labels.schema, coverage, weight)

    @property
    def is_covering(self) -> bool:
        return self.coverage >= _COVERING_SHARE

    @property
    def answers(self) -> sparse.csr_array:
        return self.scores.scatter(self.schema.choose(self.scores.scores))

    @property
    def is_right(self) -> np.ndarray:
        return row_counts(self.answers != self.truth) == 0

    def estimate(self, data: Dataset, support: np.ndarray, documents: int, update: int) -> Estimate:
        names = self.schema.names
        answers = self.answers
        usual = usual_labels(support, documents, self.schema.single)
        quality = judge(self.truth, answers, names, usual, data.families[self.rows])
        n_own = column_counts(self.truth)
        # A few documents cannot show that a category is weak.
        weak = [names[x] for x in weak_categories(self.truth, answers) if n_own[x] >= _FOLDS]
        categories = int(np.count_nonzero(n_own))
        return {**quality, "split": "", "weak": weak, "update": update, "categories": categories}


def measurable_rows(data: Dataset) -> np.ndarray:
    """Those that a person has judged for every category."""
    is_whole = ~(data.documents.is_draft | data.labels.partly_judged)
    rows = np.flatnonzero(is_whole[: data.n_labelled])
    most = _MOST_CELLS // len(data.labels.names)
    return np.sort(np.random.default_rng(data.context.seed).permutation(rows)[:most])


def folds_to_hold_out(data: Dataset, has_aim: bool) -> list[np.ndarray]:
    """For each, whether each document is in it. A family is never split."""
    size = data.n_labelled
    folds = np.full(len(data), -1)
    folds[:size] = Splitting().folds(
        data.labels.marks[:size], data.families, _FOLDS, data.context.seed
    )
    if folds.max() < 1:
        return []
    held_out = np.cumsum(np.bincount(folds[measurable_rows(data)], minlength=folds.max() + 1))
    count = len(held_out) if has_aim else np.searchsorted(held_out, _ENOUGH_HELD_OUT) + 1
    return [folds == fold for fold in range(min(count, len(held_out)))]
