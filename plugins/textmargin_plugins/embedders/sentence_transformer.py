"""Sentence embeddings from any model that sentence-transformers loads."""

import contextlib
import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from textmargin import option
from textmargin.protocols import Context
from textmargin_plugins.embedders import conventions
from textmargin_plugins.embedders.caching import CACHE_HELP, embed_once
from textmargin_plugins.embedders.files import (
    MODEL_HELP,
    REVISION_HELP,
    SHA256_HELP,
    ModelFiles,
    lasting_name,
)
from textmargin_plugins.embedders.store import EmbeddingStore
from textmargin_plugins.embedders.torch_network import TorchNetwork, open_network


@attrs.frozen
class SentenceTransformerEmbedder:
    """Unit-length sentence embeddings, on a GPU if any. Needs the 'sentence-transformers' extra."""

    model: str = option("sentence-transformers/all-MiniLM-L6-v2", MODEL_HELP)
    max_tokens: int | None = option(None, conventions.MAX_TOKENS_HELP, at_least=3)
    prompt: str | None = option(None, conventions.PROMPT_HELP)
    cache: bool = option(True, CACHE_HELP)
    revision: str | None = option(None, REVISION_HELP)
    sha256: str | None = option(None, SHA256_HELP)

    def pinned(self) -> "SentenceTransformerEmbedder":
        # The hash covers the model's settings, so its conventions need no recording.
        network = self._network()
        return attrs.evolve(
            self,
            model=lasting_name(self.model),
            max_tokens=self._max_tokens(network),
            revision=network.revision or self.revision,
            sha256=network.sha256,
        )

    def embed(self, texts: Sequence[str], context: Context) -> np.ndarray:
        network = self._network()
        max_tokens = self._max_tokens(network)
        prompt = None if self.prompt is None else conventions.spaced(self.prompt)
        window = max_tokens or conventions.longest_input(network.files)
        limit = None if window is None else window * conventions.CHARACTERS_PER_TOKEN
        texts = [text.strip()[:limit].encode(errors="replace").decode() for text in texts]
        identity = "sentence-transformers", network.sha256, max_tokens, prompt
        run = functools.partial(
            network.run, max_tokens=max_tokens, prompt=prompt, jobs=context.jobs
        )
        return embed_once(texts, run, EmbeddingStore(identity) if self.cache else None, context)

    def own_copy(self, jobs: int) -> contextlib.AbstractContextManager[Any]:
        """Its `SentenceTransformer`, for a finetuner to change."""
        network = self._network()
        return network.own_copy(self._max_tokens(network), jobs)

    def _network(self) -> TorchNetwork:
        files = ModelFiles.of(self.model, self.revision, self.sha256)
        network = open_network(files)
        files.check_hash(self.sha256, network.sha256)
        return network

    def _max_tokens(self, network: TorchNetwork) -> int | None:
        if self.max_tokens is None:
            return None
        return conventions.capped_tokens(network.files, self.max_tokens)
