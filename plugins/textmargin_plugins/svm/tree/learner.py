"""The `label-tree` learner."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import Context, Problem, Shortlist, State, Workload
from textmargin_plugins.svm.shared import C_HELP, TOL_HELP
from textmargin_plugins.svm.work import tree_work

if TYPE_CHECKING:
    from textmargin_plugins.svm.tree.forest import PartRows
    from textmargin_plugins.svm.tree.scorer import TreeScorer

_ROWS_PER_TASK = 2000
# With many documents a rough solution is as good, and with few a close one costs little.
_MANY_DOCUMENTS = 20_000
_VISITS_TO_DOCUMENTS = 500_000


@attrs.frozen
class LabelTree:
    """A tree of linear SVMs over clusters of categories, for thousands of categories.

    Each node learns from only its own categories' documents, and a text visits only a few nodes.
    """

    takes_weights: ClassVar[bool] = True

    trees: int = option(1, "Several differ in their clusters, and are averaged.", at_least=1)
    C: float = option(1.0, C_HELP, above=0)
    drop: float = option(0.1, "Coefficients smaller than this are left out.", at_least=0)
    beam: int = option(10, "The nodes that a search keeps at each level.", at_least=1, at_most=1000)
    keep: int = option(
        50, "The most categories that a text gets a score for.", at_least=1, at_most=10_000
    )
    tol: float | None = option(
        None, f"{TOL_HELP} By default, from 0.01 for few documents to 1 for many.", above=0
    )
    max_iter: int | None = option(
        None, "The most passes over a node's documents. By default, from 100 to 4.", above=0
    )

    def fit(self, problem: Problem, context: Context) -> TreeScorer:
        from textmargin_plugins.svm.tree.forest import grow_forest
        from textmargin_plugins.svm.tree.nodes import NodeOptions, pack

        tolerance = self.tol or min(max(problem.n_documents / _MANY_DOCUMENTS, 0.01), 1.0)
        passes = self.max_iter or min(max(_VISITS_TO_DOCUMENTS // problem.n_documents, 4), 100)
        options = NodeOptions(self.C, tolerance, passes, self.drop)
        roots = grow_forest(problem, self.trees, options, context)
        return self.restore(pack(roots, problem.n_features))

    def cross_shortlists(self, problem: Problem, folds: np.ndarray, context: Context) -> Shortlist:
        from textmargin_plugins.svm.tree.forest import parts_of, pieces_of

        weights = np.ones(problem.n_documents) if problem.weights is None else problem.weights
        found: list[Shortlist] = []
        for fold in range(folds.max() + 1):
            scorer = self.fit(attrs.evolve(problem, weights=weights * (folds != fold)), context)
            rows = np.flatnonzero(folds == fold)
            parts = parts_of(problem, context)
            groups = np.array_split(rows, len(rows) // _ROWS_PER_TASK + 1)
            tasks = [piece for own in groups for piece in pieces_of(parts, own)]
            found += context.map(_shortlist, scorer, tasks)
        return Shortlist.stacked(found)[np.argsort(np.argsort(folds[folds >= 0], kind="stable"))]

    def work(self, size: Workload) -> dict[str, float]:
        return tree_work(size, self.trees)

    def restore(self, state: State) -> TreeScorer:
        from textmargin_plugins.svm.tree.scorer import TreeScorer

        return TreeScorer(**state, beam=self.beam, keep=self.keep)


def _shortlist(scorer: TreeScorer, piece: PartRows, _: Context) -> Shortlist:
    return scorer.shortlist(piece.take())
