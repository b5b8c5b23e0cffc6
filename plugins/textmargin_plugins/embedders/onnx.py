"""Sentence embeddings from a transformer in ONNX form."""

import collections
import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from textmargin import ConfigError, option, require
from textmargin.protocols import Context, progress
from textmargin_plugins.embedders.store import EmbeddingStore

_TOKENIZER_FILE = "tokenizer.json"
_FOLDER_VARIABLE = "TEXTMARGIN_EMBEDDER_FOLDER"
# Small batches keep a layer's activations in the CPU's cache.
_TOKENS_PER_BATCH = 512
_TEXTS_PER_SAVE = 2000
# Only the start of a text is read, so a book need not be tokenised whole.
_CHARACTERS_PER_TOKEN = 32


@attrs.frozen
class OnnxEmbedder:
    """Unit-length sentence embeddings, through onnxruntime. Needs the 'hybrid' extra."""

    model: str = option("Xenova/all-MiniLM-L6-v2", "A name on Hugging Face, or a folder.")
    file: str = option("onnx/model.onnx", "The weights, within that.")
    max_tokens: int = option(128, "How much of each text is read.", at_least=3)
    pooling: Literal["mean", "first"] = option("mean", "How tokens' vectors become the text's.")
    cache: bool = option(True, "Keep embeddings on disk for later runs.")
    revision: str | None = option(None, "The commit on Hugging Face; training records it.")
    sha256: str | None = option(None, "What the files must hash to; training records it.")

    def pinned(self) -> "OnnxEmbedder":
        network = self._network()
        if Path(self.model).is_dir():
            return attrs.evolve(self, model=str(Path(self.model).resolve()), sha256=network.sha256)
        return attrs.evolve(self, revision=network.revision or self.revision, sha256=network.sha256)

    def embed(self, texts: Sequence[str], context: Context) -> np.ndarray:
        network, limit = self._network(), self.max_tokens * _CHARACTERS_PER_TOKEN
        texts = [" ".join(text.split())[:limit].encode(errors="replace").decode() for text in texts]
        store = EmbeddingStore(f"{network.sha256[:16]}-{self.max_tokens}-{self.pooling}")
        vectors = store.get(texts) if self.cache else {}
        missing = [text for text in dict.fromkeys(texts or [""]) if text not in vectors]
        with (
            ThreadPoolExecutor(context.jobs) as threads,
            progress("embedding", len(missing)) as done,
        ):
            for start in range(0, len(missing), _TEXTS_PER_SAVE):
                batches = list(self._batches(network, missing[start : start + _TEXTS_PER_SAVE]))
                run = functools.partial(network.run, pooling=self.pooling)
                results = threads.map(run, [tokens for _, tokens in batches])
                fresh: dict[str, np.ndarray] = {}
                for (batch, _), embedded in zip(batches, results, strict=True):
                    context.check()
                    fresh.update(zip(batch, embedded, strict=True))
                    done(len(batch))
                vectors |= fresh
                if self.cache:
                    store.put(fresh)
        width = len(next(iter(vectors.values())))
        return np.array([vectors[text] for text in texts], np.float32).reshape(-1, width)

    def _batches(self, network: "_Network", texts: list[str]) -> Iterator[tuple[list[str], Any]]:
        """Texts of equal length go together, so that no work is spent on padding."""
        by_length = collections.defaultdict(list)
        for text, tokens in zip(texts, network.tokenise(texts, self.max_tokens), strict=True):
            by_length[len(tokens)].append((text, tokens))
        for length, pairs in by_length.items():
            step = max(_TOKENS_PER_BATCH // max(length, 1), 1)
            for start in range(0, len(pairs), step):
                batch, rows = zip(*pairs[start : start + step], strict=True)
                yield list(batch), np.array(rows, np.int64)

    def _network(self) -> "_Network":
        source = (self.sha256 and os.environ.get(_FOLDER_VARIABLE)) or self.model
        network = _open(source, self.file, self.revision)
        if self.sha256 not in (None, network.sha256):
            raise ConfigError(
                f"the embedding model in {source} is not the one that this was trained with; "
                f"set {_FOLDER_VARIABLE} to a folder that has the original"
            )
        return network


class _Network:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self._tokenizers, runtime = (
            require("tokenizers", "hybrid"),
            require("onnxruntime", "hybrid"),
        )
        digest = hashlib.sha256(tokenizer.read_bytes())
        with open(weights, "rb") as file:
            self.sha256 = hashlib.file_digest(file, lambda: digest).hexdigest()
        # Hugging Face's cache keeps each commit's files in snapshots/COMMIT.
        self.revision = tokenizer.parent.name if tokenizer.parents[1].name == "snapshots" else None
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = 1  # whole batches go to threads, which scales better
        settings.log_severity_level = 4
        try:
            self._tokenizer = self._tokenizers.Tokenizer.from_file(str(tokenizer)).compile()
            self._session = runtime.InferenceSession(weights, settings, ["CPUExecutionProvider"])
        except Exception as error:  # both libraries raise plain exceptions
            raise ConfigError(f"cannot load the embedding model {weights}: {error}") from error

    def tokenise(self, texts: list[str], max_tokens: int) -> list[list[int]]:
        cut = self._tokenizers.Truncation(max_tokens)
        return [
            each.ids for each in self._tokenizer.encode_batch(texts, padding=None, truncation=cut)
        ]

    def run(self, tokens: np.ndarray, pooling: str) -> np.ndarray:
        offered = {
            "input_ids": tokens,
            "attention_mask": tokens * 0 + 1,
            "token_type_ids": tokens * 0,
        }
        try:
            inputs = {wanted.name: offered[wanted.name] for wanted in self._session.get_inputs()}
            vectors = self._session.run(None, inputs)[0]
        except Exception as error:
            raise ConfigError(
                f"the embedding model failed; is max_tokens too high? {error}"
            ) from error
        if vectors.ndim == 3:
            # A sum, which scales to the same unit vector as a mean and allows no tokens.
            vectors = (vectors if pooling == "mean" else vectors[:, :1]).sum(axis=1)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


@functools.lru_cache(maxsize=2)
def _open(model: str, file: str, revision: str | None) -> _Network:
    return _Network(_locate(model, file, revision), _locate(model, _TOKENIZER_FILE, revision))


def _locate(model: str, file: str, revision: str | None) -> Path:
    folder = Path(model)
    if folder.is_dir() or folder.is_absolute() or model.startswith("."):
        for path in (folder / file, folder / Path(file).name):
            if path.is_file():
                return path.absolute()
        raise ConfigError(
            f"the embedding model's file {folder / file} is missing; for a trained model whose "
            f"folder has moved, set {_FOLDER_VARIABLE}"
        )
    hub = require("huggingface_hub", "hybrid")
    try:
        cached = hub.try_to_load_from_cache(model, file, revision=revision)
        return Path(
            cached
            if isinstance(cached, str)
            else hub.hf_hub_download(model, file, revision=revision)
        )
    except Exception as error:  # whichever its HTTP client raises
        raise ConfigError(
            f"cannot get {file} of '{model}' from Hugging Face ({str(error).splitlines()[0]}). "
            f"Offline, put it and {_TOKENIZER_FILE} in a folder, and train with "
            f"--embedder onnx:model=FOLDER or predict with {_FOLDER_VARIABLE}=FOLDER"
        ) from error
