"""How a learner is given a hierarchy or an order, and how its scores are read back.

With one path each, it learns every node, and a category scores a mean along its path. So the best
answer is always a real path, and a sure parent speaks for its children. An order is a chain: it
learns "at least this" for each step, so that categories far from the answer score lowest.
"""

from __future__ import annotations

import functools

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.learning import ShortlistLearner
from textmargin.data.labels import Labels, Schema
from textmargin.data.shortlist import KEPT, Shortlist, as_marks
from textmargin.data.tree import ROOT, Tree
from textmargin.errors import ConfigError, setting
from textmargin.runtime.abilities import supports

# Beside 1 for a category itself. A sum, not a mean, would favour short paths where all are unsure.
_ANCESTOR_WEIGHT = 0.25


@attrs.frozen(eq=False, slots=False)
class Coding:
    schema: Schema
    support: np.ndarray
    """For each category, the documents that have it as their own label."""
    is_flat: bool
    """Whether the learner gets the labels as they are, as one that gives shortlists does."""

    @classmethod
    def of(cls, labels: Labels, learner: object) -> Coding | None:
        schema = labels.schema
        is_flat = supports(learner, ShortlistLearner)
        if schema.order and is_flat:
            raise ConfigError(f"a learner of shortlists takes no {setting('order')}")
        if not (schema.single and (schema.order or schema.tree)):
            return None
        return cls(schema, labels.support, is_flat)

    def encode(self, labels: Labels) -> Labels:
        if self.is_flat:
            return labels
        marks = (labels.marks @ self._implied).multiply(self._is_learnt)
        marks = sparse.csc_array(marks, dtype=bool)
        marks.eliminate_zeros()
        return Labels(Schema(labels.names, False, True), marks, labels.status)

    def decode(self, raw: Shortlist) -> Shortlist:
        """A node that is no document's own label scores lowest, so it is never the best."""
        scores = self._tree.raised(raw) if self.is_flat else Shortlist.whole(self.sums(raw.scores))
        values = scores.scores
        if self.is_flat:  # raising only made room for the ancestors
            values = raw.values_in(scores)
        is_label = scores.in_places(self.support > 0) & np.isfinite(values)
        lowest = np.minimum(values.min(axis=1, where=is_label, initial=0, keepdims=True), -1) - 1
        return scores.with_scores(np.where(is_label, values, lowest))

    def sums(self, raw: np.ndarray) -> np.ndarray:
        """Documents by categories, with a meaningful score for every node."""
        return np.ascontiguousarray((self.terms @ raw.T).T)

    @functools.cached_property
    def terms(self) -> sparse.csr_array:
        """Categories by the learner's columns: the factors of each category's sum."""
        ancestry = self._implied.astype(np.float32)
        if self.schema.order:  # every step speaks for the categories above it, and against the rest
            return sparse.csr_array((ancestry.toarray() - 0.5) * self._is_learnt, dtype=np.float32)
        itself = sparse.eye_array(len(self.support), dtype=np.float32, format="csr")
        weights = _ANCESTOR_WEIGHT * ancestry + (1 - _ANCESTOR_WEIGHT) * itself
        weights = sparse.csr_array(weights[self._stand_ins].multiply(self._is_learnt))
        totals = np.maximum(weights.sum(axis=1), _ANCESTOR_WEIGHT)
        return sparse.csr_array(weights.multiply(1 / totals[:, None]), dtype=np.float32)

    @functools.cached_property
    def _tree(self) -> Tree:
        if self.schema.tree is not None:
            return self.schema.tree
        ascending = np.argsort(self.schema.ranks)
        below = np.empty(len(ascending), int)
        below[ascending] = [ROOT, *ascending[:-1]]
        return Tree(below.tolist(), self.schema.names)

    @functools.cached_property
    def _implied(self) -> sparse.csr_array:
        """Categories by the learner's columns: those that a label counts for.

        An inner node that is a label itself is learnt without its descendants. As the easier
        problem it would otherwise outscore them all.
        """
        ancestry = self._tree.ancestry
        if self.schema.order:
            return ancestry
        itself = sparse.eye_array(len(self.support), dtype=bool)
        return as_marks(ancestry.multiply(self.support == 0) + itself)

    @functools.cached_property
    def _totals(self) -> np.ndarray:
        return self.support @ self._implied

    @functools.cached_property
    def _stand_ins(self) -> np.ndarray:
        """For each node, the deepest that has the same documents. Only that one is learnt."""
        tree = self._tree
        stand_ins = np.arange(len(self.support))
        for node in np.argsort(-tree.depths, kind="stable").tolist():
            parent = tree.parents[node]
            is_implied = parent != ROOT and (self.schema.order or not self.support[parent])
            if is_implied and self._totals[parent] == self._totals[node]:
                stand_ins[parent] = stand_ins[node]
        return stand_ins

    @functools.cached_property
    def _is_learnt(self) -> np.ndarray:
        varies = (self._totals > 0) & (self._totals < self.support.sum())
        return varies & (self._stand_ins == np.arange(len(varies)))


def as_learnt(labels: Labels, learner: object) -> Labels:
    coding = Coding.of(labels, learner)
    return labels if coding is None else coding.encode(labels)


def best_few(scores: Shortlist, schema: Schema) -> Shortlist:
    """Each document's best, where all would take too much memory; in a tree, with ancestors."""
    best = scores.best(KEPT)
    if schema.tree is None:
        return best
    listed = schema.tree.raised(best)
    return listed.with_scores(np.take_along_axis(scores.scores, listed.columns, 1))
