"""A sentence-transformers network: its files, their hash, and running it."""

import contextlib
import copy
import fnmatch
import functools
import hashlib
import threading
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from textmargin import ConfigError, require
from textmargin_plugins.embedders.caching import Batches
from textmargin_plugins.embedders.files import ModelFiles

_EXTRA = "sentence-transformers"
# Settings, vocabularies and weights, but neither code nor pickles.
_FILES = ("*.json", "*.txt", "*.model", "*.codes", "*.jinja", "*.safetensors")
_IGNORED = ("onnx/*", "openvino/*", "checkpoint*/*", ".*")
_TOKENS_PER_BATCH = 1024
# PyTorch's thread count belongs to the process, and a network's max_seq_length to the network.
_lock = threading.RLock()


class TorchNetwork:
    """A model's folder. Loading PyTorch takes seconds, so that waits for an uncached text."""

    def __init__(self, files: ModelFiles) -> None:
        if find_spec("sentence_transformers") is None:  # say so before a large download
            require("sentence_transformers", _EXTRA)
        self._folder = files.folder(_FILES, _IGNORED)
        self.revision = None if files.is_folder else self._folder.name
        self.files = ModelFiles(str(self._folder))
        paths = (path for path in self._folder.rglob("*") if path.is_file())
        names = sorted(path.relative_to(self._folder).as_posix() for path in paths)
        names = [name for name in names if not _matches(name, _IGNORED)]
        if files.is_folder and not names:
            raise files.missing("modules.json")
        self._check_is_data(files.name, names)
        digest = hashlib.sha256()
        for name in filter(lambda name: _matches(name, _FILES), names):
            with open(self._folder / name, "rb") as file:
                digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
        self.sha256 = digest.hexdigest()

    def run(
        self, texts: list[str], max_tokens: int | None, prompt: str | None, jobs: int
    ) -> Batches:
        """Unit vectors, in batches of texts that have about the same number of tokens."""
        with self._prepared(max_tokens, jobs) as model:
            lengths = _lengths(model, texts)
        waiting = sorted(zip(lengths, texts, strict=True), reverse=True)
        while waiting:
            size = max(_TOKENS_PER_BATCH // max(waiting[0][0], 1), 1)
            batch = [text for _, text in waiting[:size]]
            waiting = waiting[size:]
            with self._prepared(max_tokens, jobs) as model:
                options = {"show_progress_bar": False, "normalize_embeddings": True}
                vectors = model.encode(batch, prompt=prompt, batch_size=len(batch), **options)
            yield batch, np.asarray(vectors, np.float32)

    @contextlib.contextmanager
    def own_copy(self, max_tokens: int | None, jobs: int) -> Iterator[Any]:
        """A network that may be changed. No other runs while it is in use."""
        with self._prepared(max_tokens, jobs) as model:
            yield copy.deepcopy(model).float()

    @contextlib.contextmanager
    def _prepared(self, max_tokens: int | None, jobs: int) -> Iterator[Any]:
        with _lock:
            model = self._model
            torch = require("torch", _EXTRA)
            threads = torch.get_num_threads()
            own_tokens = model.max_seq_length
            torch.set_num_threads(jobs)
            if max_tokens is not None:
                model.max_seq_length = max_tokens
            try:
                yield model
            finally:
                torch.set_num_threads(threads)
                if max_tokens is not None:
                    model.max_seq_length = own_tokens

    @functools.cached_property
    def _model(self) -> Any:
        library = require("sentence_transformers", _EXTRA)
        logging = require("transformers.utils.logging", _EXTRA)
        showed_bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            # With no device named, it takes a GPU if there is one.
            with _no_unpickling():
                return library.SentenceTransformer(
                    str(self._folder),
                    local_files_only=True,
                    trust_remote_code=False,
                    # These override the same keys in the model's own settings.
                    model_kwargs={"use_safetensors": True, "weights_only": True},
                )
        except Exception as error:  # any of three libraries may raise
            raise ConfigError(f"cannot load the embedding model {self._folder}: {error}") from error
        finally:
            if showed_bars:
                logging.enable_progress_bar()

    def _check_is_data(self, title: str, names: list[str]) -> None:
        """A model file chooses the network, and opening one must not run anybody's code."""
        kinds = [layer["type"] for layer in self.files.settings("modules.json")]
        foreign = [kind for kind in kinds if not kind.startswith("sentence_transformers.")]
        for name in fnmatch.filter(names, "*config.json"):
            foreign += _remote_kernels(self.files.settings(name))
        if foreign:
            raise ConfigError(f"the embedding model '{title}' needs code of its own ({foreign[0]})")
        safe = {Path(name).parent for name in names if _matches(name, ["*.safetensors"])}
        pickled = {Path(name).parent for name in names if _matches(name, ["*pytorch_model*.bin"])}
        if not safe or pickled - safe:
            raise ConfigError(
                f"the embedding model '{title}' has no weights in the safetensors format",
                cure="if you trust it, load it with sentence-transformers, save it to a folder "
                "and name that",
            )


@functools.lru_cache(maxsize=2)
def open_network(files: ModelFiles) -> TorchNetwork:
    return TorchNetwork(files)


@contextlib.contextmanager
def _no_unpickling() -> Iterator[None]:
    """Makes `torch.load` fail on this thread.

    No option does that: an index of shards, an adapter or a dense layer can each lead the libraries
    to a pickle under any name.
    """
    torch = require("torch", _EXTRA)
    load = torch.load
    thread = threading.current_thread()

    def refuse(file: Any, *arguments: Any, **options: Any) -> Any:
        if threading.current_thread() is thread:
            raise ConfigError(f"{file} is not in the safetensors format")
        return load(file, *arguments, **options)

    with mock.patch.object(torch, "load", refuse):
        yield


def _remote_kernels(settings: Any, key: str = "") -> Iterator[str]:
    """The repositories that settings such as `attn_implementation` would fetch code from."""
    if isinstance(settings, dict):
        for name, value in settings.items():
            yield from _remote_kernels(value, f"{key}.{name}")
    elif isinstance(settings, str) and "_implementation" in key and "/" in settings:
        yield settings


def _lengths(model: Any, texts: list[str]) -> list[int]:
    mask = model.preprocess(texts).get("attention_mask")
    # A static model has no mask, and pads nothing.
    return [1] * len(texts) if mask is None else mask.sum(dim=1).tolist()


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
