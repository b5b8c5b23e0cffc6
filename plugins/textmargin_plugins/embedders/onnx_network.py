"""An ONNX network: its files, their hash, and running it."""

import functools
import hashlib
import mmap
import os
import posixpath
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from textmargin import ConfigError, PluginError, require
from textmargin_plugins.embedders.files import ModelFiles
from textmargin_plugins.embedders.onnx_tokens import TokenWindows

_POOLED_OUTPUT = "sentence_embedding"
# Sums serve for means: they scale to the same unit vector, and allow a text with no tokens.
_POOL: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda tokens: tokens.sum(axis=1),
    "first": lambda tokens: tokens[:, :1].sum(axis=1),
    "last": lambda tokens: tokens[:, -1:].sum(axis=1),
    "max": lambda tokens: tokens.max(axis=1) if tokens.shape[1] else tokens.sum(axis=1),
    "weighted": lambda tokens: np.arange(1, tokens.shape[1] + 1, dtype=np.float32) @ tokens,
}
_INPUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.tile(np.arange(ids.shape[1]), (len(ids), 1)),
}
# A tensor's external_data (field 13) with the key "location", and the length of its value.
# Searching for it spares every start the onnx package, and a second parse of the weights.
_LOCATION = re.compile(
    rb"\n\x08location\x12(?:(?<=j.{12})|(?<=j[\x80-\xff].{12}))([\x80-\xff]?)(.)", re.DOTALL
)


class Graph:
    """A network that is ready to run."""

    mixes_texts = False
    """Whether a text's vector would depend on the others in its batch."""

    def __init__(self, graph: Path | bytes, tokenizer: bytes, title: str) -> None:
        runtime = import_runtime()
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = 1  # whole batches go to threads, which scales better
        settings.log_severity_level = 4
        try:
            self.tokens = TokenWindows(tokenizer.decode())
            self._session = runtime.InferenceSession(graph, settings, ["CPUExecutionProvider"])
        except PluginError:
            raise
        except Exception as error:  # both libraries raise plain exceptions
            raise ConfigError(f"cannot load {title}: {error}") from error
        self._inputs = {
            each.name: np.int32 if each.type == "tensor(int32)" else np.int64
            for each in self._session.get_inputs()
        }
        unknown = [name for name in self._inputs if name not in _INPUTS]
        if unknown:
            raise ConfigError(
                f"{title} needs the input '{unknown[0]}'; export it for "
                "feature extraction, or use the embedder 'sentence-transformers'"
            )
        first, *others = self._session.get_outputs()
        self._first_output = first.name
        self.gives_tokens = len(first.shape) != 2
        self._pooled_output = None if self.gives_tokens else first.name
        if any(each.name == _POOLED_OUTPUT for each in others):
            self._pooled_output = _POOLED_OUTPUT

    @property
    def pools(self) -> bool:
        """Whether it has an output with one vector for each text."""
        return self._pooled_output is not None

    def run(self, ids: np.ndarray, pooling: str) -> np.ndarray:
        """A unit vector for each row of token numbers, which are not padded."""
        inputs = {name: _INPUTS[name](ids).astype(kind) for name, kind in self._inputs.items()}
        output = self._pooled_output if pooling == "network" else self._first_output
        try:
            vectors = self._session.run([output], inputs)[0].astype(np.float32, copy=False)
        except Exception as error:
            raise ConfigError(
                f"the embedding model failed; is max_tokens too high? {error}"
            ) from error
        return unit_rows(_POOL[pooling](vectors) if vectors.ndim == 3 else vectors)


class OnnxNetwork(Graph):
    """A graph in a folder or on Hugging Face."""

    def __init__(self, files: ModelFiles, file: str) -> None:
        tokenizer = files.get("tokenizer.json")
        if not files.is_folder:
            # Hugging Face's cache keeps each commit's files in snapshots/COMMIT.
            files = attrs.evolve(files, revision=tokenizer.parent.name)
        self.files = files
        weights = files.get(file)
        digest = hashlib.sha256(tokenizer.read_bytes())
        _add_to_digest(digest, weights)
        self.graph_sha256 = digest.hexdigest()  # all that models saved by version 0.1 record
        for name in _external_files(weights):
            _add_to_digest(digest, self._beside(weights, file, name))
        self.sha256 = digest.hexdigest()
        self.mixes_texts = _quantises_dynamically(weights)
        super().__init__(weights, tokenizer.read_bytes(), f"the embedding model {weights}")

    def _beside(self, weights: Path, file: str, name: str) -> Path:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ConfigError(f"the embedding model {weights} names {name}, outside its folder")
        if self.files.is_folder:
            return ModelFiles(str(weights.parent)).get(name)
        return self.files.get(posixpath.join(posixpath.dirname(file), name))


@functools.lru_cache(maxsize=2)
def open_network(files: ModelFiles, file: str) -> OnnxNetwork:
    return OnnxNetwork(files, file)


def import_runtime() -> Any:
    """onnxruntime, with the telemetry that its official builds send to Microsoft turned off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the library is imported
    runtime = require("onnxruntime", "hybrid")
    runtime.disable_telemetry_events()  # for Windows' own tracing, and after an earlier import
    return runtime


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _add_to_digest(digest: Any, path: Path) -> None:
    with open(path, "rb") as file:
        hashlib.file_digest(file, lambda: digest)


def _quantises_dynamically(weights: Path) -> bool:
    """An eight-bit network's DynamicQuantize operators scale by the range of all their input."""
    if not weights.stat().st_size:
        return False
    with open(weights, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        return graph.find(b"DynamicQuantize") >= 0


def _external_files(weights: Path) -> list[str]:
    """The files that hold the graph's tensors, relative to its folder."""
    names = set()
    if weights.stat().st_size:
        with (
            open(weights, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph,
        ):
            for found in _LOCATION.finditer(graph):
                start = found.end()
                low = found[1]
                high = found[2]
                size = (low[0] & 0x7F) + (high[0] << 7) if low else high[0]  # a varint
                names.add(graph[start : start + size].decode(errors="replace"))
    return sorted(names)
