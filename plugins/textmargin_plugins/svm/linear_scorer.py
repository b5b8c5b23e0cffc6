"""A trained linear model: one coefficient matrix for all categories. It needs no compiled code."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import State, TermBlock
from textmargin_plugins.svm.pruning import prune
from textmargin_plugins.svm.shared import require_fit
from textmargin_plugins.svm.text_pass.choosing import TextPass, is_described

# A dense copy up to this size is several times quicker to multiply, which many documents repay.
_DENSE_COPY_BYTES = 100_000_000
_MANY_DOCUMENTS = 256


class _DenseWhenBusy:
    """Swaps sparse coefficients for a dense copy once it has been asked about many documents."""

    def __init__(self, weights: Any) -> None:
        self._weights = weights
        self._documents = 0
        self._may_swap = (
            sparse.issparse(weights) and 4 * math.prod(weights.shape) <= _DENSE_COPY_BYTES
        )

    def weights_for(self, documents: int) -> Any:
        weights = self._weights
        if self._may_swap and type(weights) is not np.ndarray:
            self._documents += documents
            if self._documents >= _MANY_DOCUMENTS:
                self._weights = weights = weights.toarray()
        return weights


@attrs.frozen(eq=False, slots=False)
class LinearScorer:
    weights: np.ndarray | sparse.csr_array
    """Features by categories; sparse where most are zero."""
    biases: np.ndarray
    converged: np.ndarray

    def __attrs_post_init__(self) -> None:
        shape = self.weights.shape[1:]
        require_fit(
            len(shape) == 1 and self.biases.shape == self.converged.shape == shape, "biases"
        )

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        require_fit(vectors.shape[1] == self.weights.shape[0], "the coefficients")
        sums = vectors @ self._quickest.weights_for(vectors.shape[0])
        return (sums if type(sums) is np.ndarray else sums.toarray()) + self.biases

    def text_pass(self, blocks: Sequence[TermBlock]) -> TextPass | None:
        """A quicker way from texts to the same scores."""
        is_whole = sum(block.width for block in blocks) == self.weights.shape[0]
        is_single = self.weights.dtype == self.biases.dtype == np.float32
        if not (is_whole and is_single and all(map(is_described, blocks))):
            return None
        weights = functools.partial(self._quickest.weights_for, _MANY_DOCUMENTS)
        return TextPass(blocks, weights, self.biases)

    @functools.cached_property
    def _quickest(self) -> _DenseWhenBusy:
        return _DenseWhenBusy(self.weights)

    def state(self) -> State:
        return attrs.asdict(self, recurse=False)

    def details(self, terms: Sequence[str]) -> list[dict[str, Any]]:
        counts = np.ravel((self.weights != 0).sum(axis=0))
        norms = np.sqrt(np.ravel((self.weights * self.weights).sum(axis=0)))
        return [
            {"weights": count, "margin": 1 / norm if norm else None, "converged": bool(converged)}
            for count, norm, converged in zip(counts, norms, self.converged, strict=True)
        ]

    def term_weights(self, category: int) -> np.ndarray:
        column = self.weights[:, [category]]
        return np.ravel(column if isinstance(column, np.ndarray) else column.toarray())

    def prune(
        self, usage: np.ndarray, feature_bytes: np.ndarray, size: float
    ) -> tuple[np.ndarray, "LinearScorer"]:
        kept, weights, steps = prune(self.weights, usage, feature_bytes, size)
        return kept, RoundedScorer(weights, self.biases, self.converged, steps)


@attrs.frozen(eq=False, slots=False)
class RoundedScorer(LinearScorer):
    steps: np.ndarray
    """Each category's coefficients are whole multiples of its step."""

    def state(self) -> State:
        weights = sparse.csr_array(self.weights)
        small = np.min_scalar_type(len(self.steps))
        return {
            "codes": np.rint(weights.data / self.steps[weights.indices]).astype(np.int8),
            "categories": weights.indices.astype(small),
            "counts": np.diff(weights.indptr).astype(small),
            "steps": self.steps,
            "biases": self.biases,
            "converged": self.converged,
        }

    @classmethod
    def restore(
        cls, codes: Any, categories: Any, counts: Any, steps: Any, **rest: Any
    ) -> "RoundedScorer":
        require_fit(categories.dtype.kind == counts.dtype.kind == "u", "the coefficients")
        require_fit(codes.shape == categories.shape == (counts.sum(),), "the coefficients")
        require_fit(steps.ndim == 1 and (steps > 0).all(), "the steps")
        starts = np.append(0, np.cumsum(counts, dtype=np.int64))
        arrays = (codes * steps[categories]).astype(np.float32), categories.astype(np.int32), starts
        return cls(sparse.csr_array(arrays, (len(counts), len(steps))), steps=steps, **rest)
