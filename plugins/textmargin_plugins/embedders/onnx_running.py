"""Running an ONNX network on texts, in batches and on several threads."""

import collections
import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple

import attrs
import numpy as np

from textmargin.protocols import Context
from textmargin_plugins.embedders.caching import Batches, embed_once
from textmargin_plugins.embedders.conventions import CHARACTERS_PER_TOKEN
from textmargin_plugins.embedders.onnx_network import Graph, unit_rows
from textmargin_plugins.embedders.store import EmbeddingStore

# Small batches keep a layer's activations in the CPU's cache.
_TOKENS_PER_BATCH = 512


@attrs.frozen
class EmbeddingMethod:
    """How texts are embedded, once the model's conventions have filled the open options."""

    max_tokens: int
    pooling: str
    prompt: str
    lowercase: bool
    pieces: int

    def cleaned(self, text: str) -> str:
        """As much of a text as can be read, on one line."""
        limit = self.max_tokens * self.pieces * CHARACTERS_PER_TOKEN
        return " ".join(text.split())[:limit].encode(errors="replace").decode()


class _WindowBatch(NamedTuple):
    """Windows of equal length, which need no padding."""

    owners: Sequence[int]
    """The number of each window's text."""
    ids: np.ndarray


def embed_texts(
    network: Graph,
    method: EmbeddingMethod,
    texts: Sequence[str],
    store: EmbeddingStore | None,
    context: Context,
) -> np.ndarray:
    threads = ThreadPoolExecutor(context.jobs)
    try:
        compute = functools.partial(_compute, network, method, threads)
        return embed_once(list(map(method.cleaned, texts)), compute, store, context)
    finally:
        threads.shutdown(cancel_futures=True)


def _compute(
    network: Graph, method: EmbeddingMethod, threads: Executor, texts: list[str]
) -> Batches:
    prompt = method.prompt
    inputs = [method.prompt + text for text in texts]
    if method.lowercase:
        prompt = prompt.lower()
        inputs = [text.lower() for text in inputs]
    windows = network.tokens.split(inputs, prompt, method.max_tokens, method.pieces)
    batches = list(_batches(windows, 1 if network.mixes_texts else _TOKENS_PER_BATCH))
    results = threads.map(lambda batch: network.run(batch.ids, method.pooling), batches)
    weighted = collections.defaultdict(list)
    for batch, vectors in zip(batches, results, strict=True):
        finished = []
        rows = []
        for owner, vector in zip(batch.owners, vectors, strict=True):
            weighted[owner].append(vector * batch.ids.shape[1])
            if len(weighted[owner]) == len(windows[owner]):
                parts = weighted.pop(owner)
                finished.append(texts[owner])
                rows.append(vector if len(parts) == 1 else unit_rows(np.sum(parts, axis=0)))
        yield finished, np.array(rows)


def _batches(windows: list[list[list[int]]], tokens: int) -> Iterator[_WindowBatch]:
    by_length = collections.defaultdict(list)
    for owner, own in enumerate(windows):
        for window in own:
            by_length[len(window)].append((owner, window))
    for length, pairs in by_length.items():
        step = max(tokens // max(length, 1), 1)
        for start in range(0, len(pairs), step):
            owners, rows = zip(*pairs[start : start + step], strict=True)
            yield _WindowBatch(owners, np.array(rows, np.int64))
