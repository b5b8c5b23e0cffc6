import zlib
from collections.abc import Sequence

import attrs
import numpy as np

import textmargin
from textmargin.protocols import Context, Embedder


@attrs.frozen
class FirstEmbedderEmbedder:
    """Words hashed into a dense vector of unit length."""

    size: int = textmargin.option(256, "How many numbers a vector has.", at_least=1)

    def embed(self, texts: Sequence[str], context: Context) -> np.ndarray:
        vectors = np.zeros((len(texts), self.size), np.float32)
        for row, text in enumerate(texts):
            for word in text.casefold().split():
                vectors[row, zlib.crc32(word.encode(errors="replace")) % self.size] += 1
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


@textmargin.hookimpl
def textmargin_embedders() -> dict[str, type[Embedder]]:
    return {"first-embedder": FirstEmbedderEmbedder}
