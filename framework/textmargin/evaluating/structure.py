"""Measures for categories in a hierarchy, or in an order."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.data.label_forms import spelling_key
from textmargin.data.labels import Schema
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import as_marks, column_counts, row_counts
from textmargin.data.tree import Tree


def structure_figures(
    schema: Schema, outcome: Outcome, given: sparse.csr_array | None = None
) -> dict[str, Any]:
    """`given` has the answers if some are inner nodes, which the outcome leaves out."""
    if schema.tree is not None:
        tree = schema.tree.extended(outcome.categories)
        return _hierarchy(
            tree, outcome.true_labels, outcome.given_labels if given is None else given
        )
    return _order(schema, outcome) if schema.order else {}


def _hierarchy(tree: Tree, truth: sparse.csr_array, given: sparse.csr_array) -> dict[str, Any]:
    """A level is measured on the documents whose labels reach it."""
    truth = tree.with_ancestors(truth)
    given = tree.with_ancestors(given)
    levels = []
    for depth in range(1, tree.depths[truth.indices].max(initial=0) + 1):
        columns = np.flatnonzero(tree.depths == depth)
        rows = np.flatnonzero(row_counts(truth[:, columns]))
        true = truth[rows][:, columns]
        found = given[rows][:, columns]
        hits = column_counts(as_marks(true * found))
        support = column_counts(true)
        f1 = 2 * hits / np.maximum(support + column_counts(found), 1)
        levels.append(
            {
                "documents": len(rows),
                "accuracy": float(np.mean(row_counts(true != found) == 0)),
                "weighted_f1": float(np.average(f1, weights=support)),
            }
        )
    depths = np.ravel(sparse.csr_array(given.multiply(tree.depths)).max(axis=1).toarray())
    return {
        "levels": levels,
        "hierarchical_f1": 2 * as_marks(truth * given).nnz / max(truth.nnz + given.nnz, 1),
        "answer_depths": (np.bincount(depths, minlength=len(levels) + 1) / len(depths)).tolist(),
    }


def _order(schema: Schema, outcome: Outcome) -> dict[str, Any]:
    """On the documents that have one label on the scale, and that got an answer."""
    rank_of = {spelling_key(name): rank for rank, name in enumerate(schema.order)}
    ranks = np.array([rank_of.get(spelling_key(name), np.nan) for name in outcome.categories])
    marks = outcome.true_labels, outcome.given_labels
    true, given = (np.where(row_counts(each) == 1, each @ ranks, np.nan) for each in marks)
    usable = ~np.isnan(true + given)
    if not usable.any():
        return {}
    true = true[usable]
    given = given[usable]
    by_chance = true.var() + given.var() + (true.mean() - given.mean()) ** 2
    kappa = 1 - np.square(true - given).mean() / by_chance if by_chance else 1.0
    return {
        "ordinal": {
            "scale": list(schema.order),
            "documents": len(true),
            "mean_absolute_error": float(np.abs(true - given).mean()),
            "quadratic_kappa": float(kappa),
        }
    }


def structure_lines(figures: Mapping[str, Any]) -> dict[str, str]:
    lines = {}
    for number, level in enumerate(figures.get("levels", ()), 1):
        lines[f"level {number}"] = (
            f"accuracy {level['accuracy']:.1%}, weighted F1 {level['weighted_f1']:.1%}"
        )
    if "hierarchical_f1" in figures:
        lines["hierarchical F1"] = f"{figures['hierarchical_f1']:.1%}"
    if depths := figures.get("answer_depths"):
        names = ["no answer", *(f"level {number}" for number in range(1, len(depths)))]
        pairs = zip(names, depths, strict=True)
        lines["answers end at"] = ", ".join(f"{name} {share:.1%}" for name, share in pairs if share)
    if ordinal := figures.get("ordinal"):
        lines["mean absolute error"] = f"{ordinal['mean_absolute_error']:.3f} steps"
        lines["quadratic kappa"] = f"{ordinal['quadratic_kappa']:.3f}"
    return lines
