"""What the targets of a model have in common, so that it is worked out once for all of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from textmargin.contracts.config import Block
from textmargin.data.counts import Counts


@attrs.frozen(eq=False)
class Shared:
    """For one batch of documents. Blocks are kept in lists, since components need not hash."""

    _counts: list[tuple[Block, Counts]] = attrs.field(factory=list)
    _embeddings: list[tuple[Block, dict[str, np.ndarray]]] = attrs.field(factory=list)

    def for_some(self) -> Shared:
        """For only some of the documents. Their counts differ, but each text's embedding holds."""
        return Shared([], self._embeddings)

    def counts(self, block: Block, count: Callable[[], Counts]) -> Counts:
        return _kept(self._counts, block, count)

    def embeddings(
        self, block: Block, texts: Sequence[str], embed: Callable[[Sequence[str]], np.ndarray]
    ) -> np.ndarray:
        if not texts:
            return embed(texts)
        known: dict[str, np.ndarray] = _kept(self._embeddings, block, dict)
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        if missing:
            known.update(zip(missing, embed(missing), strict=True))
        return np.array([known[text] for text in texts])


def _kept(kept: list[tuple[Block, Any]], block: Block, make: Callable[[], Any]) -> Any:
    for source, value in kept:
        if source == block.source:
            return value
    kept.append((block.source, make()))
    return kept[-1][1]
