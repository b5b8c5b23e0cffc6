"""What the embedders share: each distinct text is embedded once, and training keeps the result."""

import os
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from textmargin import ConfigError
from textmargin.protocols import Context, progress
from textmargin_plugins.embedders.store import EmbeddingStore

CACHE_HELP = "Keep the training texts' embeddings on disk for later runs."
_PREDICTIONS_VARIABLE = "TEXTMARGIN_CACHE_PREDICTIONS"
_TEXTS_PER_SAVE = 2000

Batches = Iterable[tuple[Sequence[str], np.ndarray]]
"""Texts with their embeddings, a few at a time and in any order."""


def embed_once(
    texts: Sequence[str],
    compute: Callable[[list[str]], Batches],
    store: EmbeddingStore | None,
    context: Context,
) -> np.ndarray:
    """A row for each text, from the store if it is there and otherwise from `compute`."""
    distinct = list(dict.fromkeys(texts or [""]))  # even no rows have a width
    vectors = {} if store is None else store.get(distinct)
    # Sorted, so that each round has texts of like length to batch together.
    missing = sorted((text for text in distinct if text not in vectors), key=len)
    saving = _saves_predictions() or context.training
    with progress("embedding", len(missing)) as advance:
        for start in range(0, len(missing), _TEXTS_PER_SAVE):
            fresh: dict[str, np.ndarray] = {}
            for batch, rows in compute(missing[start : start + _TEXTS_PER_SAVE]):
                context.check()
                fresh.update(zip(batch, rows, strict=True))
                advance(len(batch))
            vectors |= fresh
            if saving and store is not None:
                saving = store.put(fresh)
    width = len(vectors[distinct[0]])
    return np.array([vectors[text] for text in texts], np.float32).reshape(-1, width)


def _saves_predictions() -> bool:
    value = os.environ.get(_PREDICTIONS_VARIABLE) or "0"
    if value not in ("0", "1"):
        raise ConfigError(f"{_PREDICTIONS_VARIABLE} must be 1 or 0, not {value!r}")
    return value == "1"
