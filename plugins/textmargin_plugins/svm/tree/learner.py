"""The `label-tree` learner."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import Context, Problem, Shortlist, State
from textmargin_plugins.svm.shared import C_HELP, TOL_HELP

if TYPE_CHECKING:
    from textmargin_plugins.svm.tree.forest import Piece
    from textmargin_plugins.svm.tree.scorer import TreeScorer

_ROWS_PER_TASK = 2000


@attrs.frozen
class LabelTree:
    """A tree of linear SVMs over clusters of categories, for thousands of categories.

    Each node learns from only its own categories' documents, and a text visits only a few nodes.
    """

    takes_weights: ClassVar[bool] = True

    trees: int = option(1, "Several differ in their clusters, and are averaged.", at_least=1)
    C: float = option(1.0, C_HELP, above=0)
    drop: float = option(0.1, "Weights smaller than this are left out.", at_least=0)
    beam: int = option(10, "The nodes that a search keeps at each level.", at_least=1, at_most=1000)
    keep: int = option(
        50, "The most categories that a text gets a score for.", at_least=1, at_most=10_000
    )
    tol: float = option(0.3, TOL_HELP, above=0)
    max_iter: int = option(20, "The most work in a node, in passes over its documents.", above=0)

    def fit(self, problem: Problem, context: Context) -> TreeScorer:
        from textmargin_plugins.svm.tree.forest import grow_forest
        from textmargin_plugins.svm.tree.nodes import Settings, pack

        settings = Settings(self.C, self.tol, self.max_iter, self.drop)
        roots = grow_forest(problem, self.trees, settings, context)
        return self.restore(pack(roots, problem.n_features))

    def cross_shortlists(self, problem: Problem, folds: np.ndarray, context: Context) -> Shortlist:
        from textmargin_plugins.svm.tree.forest import parts_of, pieces_of

        weights = np.ones(problem.n_documents) if problem.weights is None else problem.weights
        found: list[Shortlist] = []
        for fold in range(folds.max() + 1):
            scorer = self.fit(attrs.evolve(problem, weights=weights * (folds != fold)), context)
            rows, parts = np.flatnonzero(folds == fold), parts_of(problem, context)
            groups = np.array_split(rows, len(rows) // _ROWS_PER_TASK + 1)
            tasks = [piece for own in groups for piece in pieces_of(parts, own)]
            found += context.map(_shortlist, scorer, tasks)
        return Shortlist.stacked(found)[np.argsort(np.argsort(folds[folds >= 0], kind="stable"))]

    def restore(self, state: State) -> TreeScorer:
        from textmargin_plugins.svm.tree.scorer import TreeScorer

        return TreeScorer(**state, beam=self.beam, keep=self.keep)


def _shortlist(scorer: TreeScorer, piece: Piece, _: Context) -> Shortlist:
    return scorer.shortlist(piece[0].get()[piece[1]])
