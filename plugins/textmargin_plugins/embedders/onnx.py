"""Sentence embeddings from a transformer in ONNX form."""

import warnings
from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from textmargin import ConfigError, TextmarginWarning, option
from textmargin.protocols import Context
from textmargin_plugins.embedders import conventions
from textmargin_plugins.embedders.caching import CACHE_HELP
from textmargin_plugins.embedders.files import (
    MODEL_HELP,
    REVISION_HELP,
    SHA256_HELP,
    ModelFiles,
    lasting_name,
)
from textmargin_plugins.embedders.onnx_network import OnnxNetwork, open_network
from textmargin_plugins.embedders.onnx_running import EmbeddingMethod, embed_texts
from textmargin_plugins.embedders.store import EmbeddingStore

Pooling = Literal["auto", "mean", "first", "last", "max", "weighted", "network"]


@attrs.frozen
class OnnxEmbedder:
    """Unit-length sentence embeddings, through onnxruntime. Needs the 'hybrid' extra."""

    model: str = option("Xenova/all-MiniLM-L6-v2", MODEL_HELP)
    file: str = option("onnx/model.onnx", "The weights, within that.")
    max_tokens: int | None = option(None, conventions.MAX_TOKENS_HELP, at_least=3)
    pooling: Pooling = option("auto", "How tokens' vectors become the text's; auto asks the model.")
    cache: bool = option(True, CACHE_HELP)
    revision: str | None = option(None, REVISION_HELP)
    sha256: str | None = option(None, SHA256_HELP)
    prompt: str | None = option(None, conventions.PROMPT_HELP)
    lowercase: bool | None = option(None, "Lower-case texts first; by default, as the model says.")
    pieces: int = option(1, "Read up to this many windows of max_tokens, and average.", at_least=1)

    def pinned(self) -> "OnnxEmbedder":
        network = self._network()
        return attrs.evolve(
            self,
            model=lasting_name(self.model),
            revision=network.files.revision or self.revision,
            sha256=network.sha256,
            **attrs.asdict(self._method(network)),
        )

    def embed(self, texts: Sequence[str], context: Context) -> np.ndarray:
        network = self._network()
        method = self._method(network)
        kind = "onnx, each text alone" if network.mixes_texts else "onnx"
        identity = kind, network.sha256, *attrs.astuple(method)
        store = EmbeddingStore(identity) if self.cache else None
        return embed_texts(network, method, texts, store, context)

    def _network(self) -> OnnxNetwork:
        files = ModelFiles.of(self.model, self.revision, self.sha256)
        network = open_network(files, self.file)
        files.check_hash(self.sha256, network.sha256, network.graph_sha256)
        return network

    def _method(self, network: OnnxNetwork) -> EmbeddingMethod:
        if self.pooling == "network" and not network.pools:
            raise ConfigError(f"pooling=network needs a sentence_embedding output in {self.file}")
        files = network.files
        max_tokens = self.max_tokens
        if self.sha256 is not None and self.pooling != "auto" and max_tokens is not None:
            # A trained model has recorded its method. Version 0.1 had no prompt or lower-casing.
            prompt = self.prompt or ""
            lowercase = bool(self.lowercase)
            return EmbeddingMethod(max_tokens, self.pooling, prompt, lowercase, self.pieces)
        given = self.prompt
        prompt = conventions.default_prompt(files) if given is None else conventions.spaced(given)
        if max_tokens is None:
            max_tokens = conventions.default_tokens(files, network.tokens.truncation)
        else:
            max_tokens = conventions.capped_tokens(files, max_tokens)
        return EmbeddingMethod(
            max_tokens,
            self._pooling(network, prompt),
            prompt,
            conventions.lowercases(files) if self.lowercase is None else self.lowercase,
            self.pieces,
        )

    def _pooling(self, network: OnnxNetwork, prompt: str) -> str:
        if self.pooling == "auto":
            if prompt:
                conventions.check_prompt_is_pooled(network.files)
            return "network" if network.pools else conventions.pooling(network.files)
        if self.pooling != "network" and not network.gives_tokens:
            warnings.warn(
                f"pooling={self.pooling} has no effect, as {self.file} pools its tokens itself",
                TextmarginWarning,
                stacklevel=2,
            )
        return self.pooling
