"""A trained label tree, or several."""

from __future__ import annotations

import functools

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Shortlist, State
from textmargin_plugins.svm.shared import require_fit
from textmargin_plugins.svm.tree.nodes import LANES, NO_CHILD

# Just above what a category gets that is not listed.
_LOWEST_SCORE = -2.99


def _arrays(vectors: sparse.csr_array) -> tuple[np.ndarray, ...]:
    starts = vectors.indptr.astype(np.int64)
    columns = np.require(vectors.indices, "i4", ["C", "W"])
    values = np.require(vectors.data, "f4", ["C", "W"])
    return starts, columns, values


@attrs.frozen(eq=False, slots=False)
class TreeScorer:
    """The arrays are those of `nodes.pack`."""

    trees: int
    children: np.ndarray
    scales: np.ndarray
    biases: np.ndarray
    starts: np.ndarray
    weights: np.ndarray
    beam: int
    keep: int

    def __attrs_post_init__(self) -> None:
        """Check the arrays, since compiled code will trust them."""
        children = self.children
        starts = self.starts
        arrays = children, self.scales, self.biases, starts, self.weights
        require_fit(
            [x.dtype.str[1:] for x in arrays] == ["i4", "f4", "f4", "i8", "u4"], "the trees"
        )
        require_fit({x.shape for x in arrays[:3]} == {(len(children), LANES)}, "the nodes")
        require_fit(type(self.trees) is int and 0 < self.trees <= len(children), "the trees")
        require_fit(
            np.array_equal(children[children >= 0], range(self.trees, len(children))), "the nodes"
        )
        require_fit((np.nonzero(children >= 0)[0] < children[children >= 0]).all(), "the nodes")
        categories = np.sort(~children[(children < 0) & (children != NO_CHILD)])
        require_fit(
            np.array_equal(categories, np.arange(len(categories)) // self.trees), "the leaves"
        )
        require_fit(
            starts.ndim == self.weights.ndim == 1 and len(starts) and starts[0] == 0,
            "the coefficients",
        )
        require_fit(
            (np.diff(starts) >= 0).all() and starts[-1] == len(self.weights), "the coefficients"
        )
        require_fit(self.weights.max(initial=0) >> 8 < children.size, "the coefficients")
        require_fit(np.isfinite(self.scales).all() and np.isfinite(self.biases).all(), "the nodes")

    @functools.cached_property
    def _n_categories(self) -> int:
        return int(~self.children[self.children != NO_CHILD].min()) + 1

    def shortlist(self, vectors: sparse.csr_array) -> Shortlist:
        require_fit(vectors.shape[1] == len(self.starts) - 1, "the coefficients")
        shape = vectors.shape[0], min(self.keep, self._n_categories)
        found = np.full(shape, -1, np.int64)
        scores = np.zeros(shape, np.float32)
        if len(found):
            from textmargin_plugins.svm.tree.search import search

            beam = min(self.beam, len(self.children))
            totals = np.zeros(self._n_categories, "f4")
            search(
                *_arrays(vectors),
                self.trees,
                self.children,
                self.scales,
                self.biases,
                self.starts,
                self.weights,
                beam,
                totals,
                found,
                scores,
            )
        return Shortlist.of(found, np.maximum(scores, _LOWEST_SCORE), self._n_categories)

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        return self.shortlist(vectors).dense()

    def state(self) -> State:
        return attrs.asdict(
            self, filter=lambda field, _: field.name not in ("beam", "keep"), recurse=False
        )

    def category_scores(self, vectors: sparse.csr_array, category: int) -> np.ndarray:
        """One category's scores. They use every tree, so may be a little above a search's."""
        from textmargin_plugins.svm.tree.search import TIE_SHARE, node_sums

        require_fit(vectors.shape[1] == len(self.starts) - 1, "the coefficients")
        likelihoods = []
        ties = []
        for outputs in self._paths(category):
            nodes, lanes = np.divmod(outputs, LANES)
            sums = np.zeros((vectors.shape[0], len(nodes), LANES), np.float32)
            node_sums(*_arrays(vectors), self.starts, self.weights, nodes, sums)
            own = sums[:, np.arange(len(nodes)), lanes].astype(np.float64)
            margins = own * self.scales[nodes, lanes] + self.biases[nodes, lanes]
            likelihoods.append(-np.square(np.maximum(1 - margins, 0)).sum(axis=1))
            ties.append(TIE_SHARE * np.maximum(margins[:, -1] - 1, 0))
        loss = np.log(self.trees) - np.logaddexp.reduce(likelihoods)
        return 1 - np.sqrt(np.maximum(loss, 0)) + np.mean(ties, axis=0)

    def term_weights(self, category: int) -> np.ndarray:
        """The sum over the SVMs on the category's path through one of the trees."""
        outputs = self._paths(category)[0]
        own = self._by_output[outputs]
        amounts = own.data * np.repeat(self.scales.ravel()[outputs], np.diff(own.indptr))
        return np.bincount(own.indices, amounts, own.shape[1])

    def _paths(self, category: int) -> list[np.ndarray]:
        """For each tree, the outputs from its root down to the category."""
        parents, leaves = self._parent_outputs
        paths = []
        for leaf in leaves[category]:
            outputs = [leaf]
            while outputs[-1] // LANES >= self.trees:
                outputs.append(parents[outputs[-1] // LANES - self.trees])
            paths.append(np.array(outputs[::-1]))
        return paths

    @functools.cached_property
    def _parent_outputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The output above each node, and those above each category."""
        children = self.children.ravel()
        leaves = np.flatnonzero((children < 0) & (children != NO_CHILD))
        by_category = leaves[np.argsort(~children[leaves], kind="stable")]
        return np.flatnonzero(children >= 0), by_category.reshape(-1, self.trees)

    @functools.cached_property
    def _by_output(self) -> sparse.csr_array:
        entries = self.weights.astype(np.uint8).view(np.int8), self.weights >> 8, self.starts
        return sparse.csc_array(entries, (self.children.size, len(self.starts) - 1)).tocsr()
