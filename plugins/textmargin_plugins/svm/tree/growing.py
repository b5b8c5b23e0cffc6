"""Training the nodes of a subtree, each on only the documents of its own categories."""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context
from textmargin_plugins.svm.descent import descend
from textmargin_plugins.svm.dots import Rows
from textmargin_plugins.svm.lanes import LANES, aligned_zeros
from textmargin_plugins.svm.tree.clustering import split
from textmargin_plugins.svm.tree.nodes import Node, NodeOptions, rounded_node
from textmargin_plugins.svm.tree.slicing import take_compact

# The value of the last feature, whose coefficient is the bias.
BIAS_FEATURE = 0.3


@attrs.frozen(eq=False)
class Branch:
    """Some categories, their documents, and the features that those have."""

    vectors: sparse.csr_array
    features: np.ndarray
    """What each column of the vectors is in the whole problem."""
    categories: np.ndarray
    members: sparse.csr_array
    """Boolean, these categories by these documents."""
    weights: np.ndarray | None

    @staticmethod
    def documents_of(members: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
        """The documents that are in any of these categories, and the matrix for them alone."""
        place_of = np.zeros(members.shape[1], np.int32)
        place_of[members.indices] = 1
        rows = np.flatnonzero(place_of)
        place_of[rows] = np.arange(len(rows))
        arrays = members.data, place_of[members.indices], members.indptr
        return rows, sparse.csr_array(arrays, (members.shape[0], len(rows)))

    def below(self, cluster: np.ndarray) -> Branch:
        rows, own = self.documents_of(self.members[cluster])
        vectors, used = take_compact(self.vectors, rows)
        weights = None if self.weights is None else self.weights[rows]
        return Branch(vectors, self.features[used], self.categories[cluster], own, weights)


def grow(
    branch: Branch,
    options: NodeOptions,
    rng: np.random.Generator,
    context: Context,
    points: sparse.csr_array | None,
) -> Node:
    """Train a branch's subtree. `points` are its categories' profiles; a leaf needs none."""
    if points is None or len(branch.categories) <= LANES:
        clusters = np.split(np.arange(len(branch.categories)), len(branch.categories))
        return attrs.evolve(
            fit_node(branch, clusters, options, context), children=branch.categories.tolist()
        )
    clusters = split(points, rng)
    children = [
        int(branch.categories[own[0]])
        if len(own) == 1
        else grow(branch.below(own), options, rng, context, _points(points, own))
        for own in clusters
    ]
    return attrs.evolve(fit_node(branch, clusters, options, context), children=children)


def _points(points: sparse.csr_array, cluster: np.ndarray) -> sparse.csr_array | None:
    return take_compact(points, cluster)[0] if len(cluster) > LANES else None


def fit_node(
    branch: Branch, clusters: list[np.ndarray], options: NodeOptions, context: Context
) -> Node:
    """An SVM for each cluster: its categories' documents against the branch's others."""
    costs = aligned_zeros(branch.vectors.shape[0])
    members = branch.members
    costs[:, : len(clusters)] = -options.cost
    lane_of = np.zeros(members.shape[0], np.int64)
    for lane, own in enumerate(clusters):
        lane_of[own] = lane
    costs[members.indices, np.repeat(lane_of, np.diff(members.indptr))] = options.cost
    if branch.weights is not None:
        costs *= branch.weights[:, None].astype(np.float32)
    weights, _ = descend(
        Rows(branch.vectors),
        costs,
        hinge=False,
        tolerance=options.tolerance,
        max_epochs=options.max_epochs,
        seed=context.seed,
        check=context.check,
        rough_bias=BIAS_FEATURE,
        tidy=False,
    )
    return rounded_node(weights[: len(branch.features)], weights[-1], branch.features, options.drop)
