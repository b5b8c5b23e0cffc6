"""A tuned network as a model file holds it, which runs without PyTorch."""

import functools
import zlib
from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.protocols import Context, State
from textmargin_plugins.embedders.onnx_network import Graph
from textmargin_plugins.embedders.onnx_running import EmbeddingMethod, embed_texts

# The key under which an ONNX tensor names a file. A string has only this one encoding there.
_FILE_KEY = b"location"
# Stored bytes that unpack to more than this many times their size are refused.
_MAX_EXPANSION = 100


@attrs.frozen(eq=False, slots=False)
class PackedNetwork:
    """An ONNX graph from token numbers to a text's vector, and its tokenizer.json."""

    graph: bytes = attrs.field(repr=False)
    tokenizer: bytes = attrs.field(repr=False)
    max_tokens: int
    prompt: str

    def __attrs_post_init__(self) -> None:
        if _FILE_KEY in self.graph:
            raise ValueError("its network refers to other files")

    @classmethod
    def restore(cls, state: State) -> "PackedNetwork":
        graph = _inflated(state["graph"])
        tokenizer = _inflated(state["tokenizer"])
        return cls(graph, tokenizer, int(state["max_tokens"]), str(state["prompt"]))

    def state(self) -> State:
        return {
            "graph": _deflated(self.graph),
            "tokenizer": _deflated(self.tokenizer),
            "max_tokens": self.max_tokens,
            "prompt": self.prompt,
        }

    def embed(self, texts: Sequence[str], context: Context) -> np.ndarray:
        # No cache on disk: no later run will have these very weights.
        method = reading_method(self.max_tokens, self.prompt)
        return embed_texts(self._running, method, texts, None, context)

    @functools.cached_property
    def _running(self) -> Graph:
        return Graph(self.graph, self.tokenizer, "the model's tuned network")

    def __reduce__(self) -> tuple[object, ...]:
        return PackedNetwork, attrs.astuple(self)  # a session does not pickle


def reading_method(max_tokens: int, prompt: str) -> EmbeddingMethod:
    return EmbeddingMethod(max_tokens, pooling="network", prompt=prompt, lowercase=False, pieces=1)


def _deflated(content: bytes) -> np.ndarray:
    # Rounded weights have no repeats to find, but small values are the commonest.
    deflater = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return np.frombuffer(deflater.compress(content) + deflater.flush(), np.uint8)


def _inflated(stored: np.ndarray) -> bytes:
    inflater = zlib.decompressobj()
    content = inflater.decompress(stored.tobytes(), _MAX_EXPANSION * stored.nbytes)
    if not inflater.eof:
        raise ValueError("its network is cut short, or unpacks to too much")
    return content
