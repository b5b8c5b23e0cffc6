"""Growing whole trees: the first split here, and then each root and subtree as a task.

On a cluster the vectors stay in their parts, and a subtree's task is sent only its own rows.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context, Part, Problem, Stored
from textmargin_plugins.svm.lanes import LANES
from textmargin_plugins.svm.shared import NO_FOLD, Lane, why_spread
from textmargin_plugins.svm.tree.clustering import profiles, split
from textmargin_plugins.svm.tree.growing import Branch, fit_node, grow
from textmargin_plugins.svm.tree.nodes import Node, NodeOptions, rounded_node
from textmargin_plugins.svm.tree.slicing import take_compact

# Newton's tolerance is on the scores, and its passes do less each than those of descent.
_NEWTON_TOLERANCE = 0.1
_NEWTON_PASSES = 25
_CATEGORIES_PER_TASK = 2000


class PartRows(NamedTuple):
    """A part's vectors, and the rows of it that are wanted."""

    vectors: Stored[sparse.csr_array]
    rows: np.ndarray

    def take(self) -> sparse.csr_array:
        return self.vectors.get()[self.rows]


class _RootInput(NamedTuple):
    problem: Problem
    members: sparse.csr_array
    options: NodeOptions


@attrs.frozen(eq=False)
class _Subtree:
    seed: tuple[int, int]
    pieces: Sequence[PartRows]
    categories: np.ndarray
    members: sparse.csr_array
    weights: np.ndarray | None
    points: sparse.csr_array


def parts_of(problem: Problem, context: Context) -> list[Part]:
    if not context.is_remote:
        problem.vectors  # noqa: B018  # joins the parts, since one is quicker to take rows from
    return problem.parts(context)


def pieces_of(parts: Sequence[Part], rows: np.ndarray) -> list[PartRows]:
    """The pieces of the parts that hold these rows, which must be in ascending order."""
    groups = np.split(rows, np.searchsorted(rows, [part.rows.stop for part in parts[:-1]]))
    pairs = zip(parts, groups, strict=True)
    return [PartRows(part.vectors, own - part.rows.start) for part, own in pairs if len(own)]


def grow_forest(problem: Problem, trees: int, options: NodeOptions, context: Context) -> list[Node]:
    """Train each tree, and give its root. A document whose sample weight is 0 takes no part."""
    parts = parts_of(problem, context)
    members = sparse.csr_array(problem.targets.T)
    if problem.weights is not None:
        members = sparse.csr_array(members.multiply(problem.weights > 0))
        members.eliminate_zeros()
    points = _profiles(members, problem.weights, parts, context)
    splits = list(context.map(_split, points, range(trees)))

    def subtree(tree: int, lane: int) -> _Subtree:
        cluster = splits[tree][lane]
        rows, own = Branch.documents_of(members[cluster])
        pieces = pieces_of(parts, rows) or [PartRows(parts[0].vectors, rows)]
        if context.is_remote:
            cut = context.keep(_cut, None, pieces)
            pieces = [
                PartRows(vectors, np.arange(len(old.rows)))
                for vectors, old in zip(cut, pieces, strict=True)
            ]
        weights = None if problem.weights is None else problem.weights[rows]
        return _Subtree(
            (tree, lane), pieces, cluster, own, weights, take_compact(points, cluster)[0]
        )

    roots = _roots(problem, members, splits, options, context)
    forest = []
    # A cluster holds one tree's copies of the documents at a time.
    for group in np.array_split(np.arange(trees), trees if context.is_remote else 1):
        lanes = [(t, n) for t in group.tolist() for n, own in enumerate(splits[t]) if len(own) > 1]
        tasks = sorted((subtree(*pair) for pair in lanes), key=lambda task: -task.members.nnz)
        done = context.map(_grow, options, tasks, "training")
        grown = dict(zip((task.seed for task in tasks), done, strict=True))
        for tree in group.tolist():
            children = [grown.get((tree, n), int(own[0])) for n, own in enumerate(splits[tree])]
            forest.append(attrs.evolve(roots[tree], children=children))
    return forest


def _profiles(
    members: sparse.csr_array, weights: np.ndarray | None, parts: Sequence[Part], context: Context
) -> sparse.csr_array:
    shares = sparse.csr_array(members if weights is None else members * weights, dtype=np.float32)
    if len(parts) == 1:
        blocks = [
            shares[at : at + _CATEGORIES_PER_TASK]
            for at in range(0, shares.shape[0], _CATEGORIES_PER_TASK)
        ]
        points = sparse.vstack(list(context.map(_block_profiles, parts[0], blocks)), format="csr")
    else:
        by_document = shares.tocsc()
        tasks = [(by_document[:, part.rows], part.vectors) for part in parts]
        points = profiles(functools.reduce(operator.add, context.map_groups(_sums, None, tasks)))
    return take_compact(points, np.arange(points.shape[0]))[0]


def _block_profiles(part: Part, shares: sparse.csr_array, _: Context) -> sparse.csr_array:
    return profiles(shares @ part.vectors.get())


def _sums(_: None, tasks: list[tuple[Any, Stored[Any]]], __: Context) -> sparse.csr_array:
    return functools.reduce(operator.add, (own.tocsr() @ part.get() for own, part in tasks))


def _split(points: sparse.csr_array, tree: int, context: Context) -> list[np.ndarray]:
    if points.shape[0] <= LANES:
        return np.split(np.arange(points.shape[0]), points.shape[0])
    return split(points, np.random.default_rng([context.seed, tree]))


def _roots(
    problem: Problem,
    members: sparse.csr_array,
    splits: Sequence[list[np.ndarray]],
    options: NodeOptions,
    context: Context,
) -> list[Node]:
    """Train the trees' roots, which are the only nodes that need all the documents."""
    if why_spread(problem, context) is None:
        return list(context.map(_root, _RootInput(problem, members, options), splits))
    from textmargin_plugins.svm.spread import Objective, Spread

    clusters = [own for tree in splits for own in tree]
    targets = sparse.hstack(
        [sparse.csc_array(members[own].sum(axis=0)[:, None]) for own in clusters]
    )
    ends = np.cumsum(list(map(len, splits)))[:-1]
    groups = [
        [Lane(int(n), NO_FOLD) for n in own] for own in np.split(np.arange(len(clusters)), ends)
    ]
    tolerance = _NEWTON_TOLERANCE * options.tolerance
    passes = _NEWTON_PASSES * options.max_epochs
    objective = Objective(options.cost, 1.0, tolerance, passes)
    by_cluster = attrs.evolve(problem, targets=targets)
    features = np.arange(problem.n_features)
    return Spread(objective, by_cluster, None, context).weights(
        groups, lambda _, solved, __: rounded_node(solved[:-1], solved[-1], features, options.drop)
    )


def _root(shared: _RootInput, clusters: list[np.ndarray], context: Context) -> Node:
    problem = shared.problem
    features = np.arange(problem.n_features)
    categories = np.arange(problem.n_categories)
    whole = Branch(problem.vectors, features, categories, shared.members, problem.weights)
    return fit_node(whole, clusters, shared.options, context)


def _cut(_: None, piece: PartRows, __: Context) -> sparse.csr_array:
    return piece.take()


def _grow(options: NodeOptions, task: _Subtree, context: Context) -> Node:
    if len(task.pieces) == 1:
        source = task.pieces[0].vectors.get()
        rows = task.pieces[0].rows
    else:  # each was cut to its own rows
        source = sparse.vstack([piece.vectors.get() for piece in task.pieces], format="csr")
        rows = np.arange(source.shape[0])
    vectors, features = take_compact(source, rows)
    branch = Branch(vectors, features, task.categories, task.members, task.weights)
    rng = np.random.default_rng([context.seed, *task.seed])
    return grow(branch, options, rng, context, task.points)
