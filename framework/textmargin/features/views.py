"""From a block's raw columns to the vectors that a scorer gets: selected, weighted and joined."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block
from textmargin.contracts.features import Weigher
from textmargin.contracts.state import State
from textmargin.data.vectors import Row, as_vectors
from textmargin.errors import PluginError
from textmargin.features.extraction import Extractor


@attrs.frozen(eq=False)
class View:
    """How one scorer sees one block."""

    columns: np.ndarray | None
    """The selected columns, ascending; None for all."""
    weigher: Weigher | None
    scale: float

    def state(self) -> State:
        weigher = None if self.weigher is None else self.weigher.state()
        return {"columns": self.columns, "weigher": weigher}

    def apply(self, raw: sparse.csr_array | Row) -> sparse.csr_array:
        vectors = self.unscaled(raw).tocsr()
        return vectors if self.scale == 1 else vectors * np.float32(self.scale)

    def unscaled(self, raw: sparse.csr_array | Row) -> sparse.csr_array | Row:
        counts = raw if self.columns is None else raw.tocsr()[:, self.columns]
        if self.weigher is None:
            return counts
        if not getattr(self.weigher, "takes_arrays", False):
            counts = counts.tocsr()
        vectors = self.weigher.transform(counts)
        if not _has_only_new_values(vectors, counts):
            vectors = as_vectors(vectors)
        if vectors.shape != counts.shape:
            raise PluginError(f"{type(self.weigher).__name__}.transform changed the shape")
        return vectors


def _has_only_new_values(new: Any, old: sparse.csr_array | Row) -> bool:
    """Whether only the values changed, to finite float32s, so that no further check is needed."""
    return (
        type(new) is type(old)
        and new.indices is old.indices
        and new.indptr is old.indptr
        and (new.data.dtype, new.data.shape) == (np.float32, old.data.shape)
        and np.count_nonzero(np.isfinite(new.data)) == len(new.data)
    )


def block_scales(blocks: Sequence[Block]) -> list[float]:
    """Factors that keep unit-length blocks at unit length when joined."""
    total = math.hypot(*(block.weight for block in blocks))
    return [block.weight / total for block in blocks]


def join_blocks(views: Sequence[View], raw: Sequence[sparse.csr_array | Row]) -> sparse.csr_array:
    """The vectors that a scorer gets."""
    if len(views) == 1:
        return views[0].apply(raw[0])
    if raw[0].shape[0] == 1:
        columns = []
        values = []
        width = 0
        for view, block in zip(views, raw, strict=True):
            row = view.unscaled(block)
            columns.append(row.indices + width)
            values.append(row.data * view.scale)
            width += row.shape[1]
        return Row.of(np.concatenate(columns), np.concatenate(values), width).tocsr()
    blocks = [view.apply(columns) for view, columns in zip(views, raw, strict=True)]
    return as_vectors(sparse.hstack(blocks, format="csr"))


class FeatureNames(Sequence[str]):
    """The name of each column of a scorer's vectors, worked out when asked for."""

    def __init__(self, extractors: Sequence[Extractor], views: Sequence[View]) -> None:
        self._pairs = list(zip(extractors, views, strict=True))
        widths = [e.width if v.columns is None else len(v.columns) for e, v in self._pairs]
        self.starts = np.cumsum([0, *widths])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, column: int) -> str:  # type: ignore[override]
        extractor, own = self._source(column)
        return extractor.name(own)

    def is_hidden(self, column: int) -> bool:
        extractor, own = self._source(column)
        return extractor.is_hidden(own)

    def _source(self, column: int) -> tuple[Extractor, int]:
        block = int(np.searchsorted(self.starts, column, side="right")) - 1
        extractor, view = self._pairs[block]
        offset = int(column - self.starts[block])
        return extractor, offset if view.columns is None else int(view.columns[offset])
