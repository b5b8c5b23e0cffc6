"""A fine-tuned embedder, in the place of the frozen one."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.contracts.config import Block
from textmargin.contracts.finetuning import TunedEmbedder
from textmargin.errors import ConfigError, setting
from textmargin.runtime.context import Context


@attrs.frozen(eq=False)
class Tuned:
    """The targets of a model have the very same one, so that a text is embedded once."""

    embedder: TunedEmbedder
    documents: int
    """How many it learnt from; 0 if the network was kept frozen."""

    def embed(self, texts: Sequence[str], context: Context) -> np.ndarray:
        return self.embedder.embed(texts, context)

    def put_in(self, block: Block) -> Block:
        return block if block.embedder is None else attrs.evolve(block, embedder=self)


def block_to_tune(blocks: Sequence[Block]) -> Block:
    embeddings = [block for block in blocks if block.embedder is not None]
    if len(embeddings) != 1:
        raise ConfigError(
            f"a finetuner needs exactly one embedder, and there are {len(embeddings)}",
            cure=f"start from {setting('preset', 'fine-tuned')}",
        )
    return embeddings[0]
