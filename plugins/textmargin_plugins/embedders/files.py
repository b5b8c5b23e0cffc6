"""Finding an embedding model's files, in a folder or on Hugging Face."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from textmargin import ConfigError, require
from textmargin.protocols import progress

FOLDER_VARIABLE = "TEXTMARGIN_EMBEDDER_FOLDER"
MODEL_HELP = "A name on Hugging Face, or a folder."
REVISION_HELP = "The commit on Hugging Face; training records it."
SHA256_HELP = "What the files must hash to; training records it."


def lasting_name(model: str) -> str:
    """A name on Hugging Face as it is, and a folder as an absolute path."""
    is_path = os.path.isdir(model) or os.path.isabs(model) or model.startswith((".", "~"))
    return _absolute(model) if is_path else model


def _absolute(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


@attrs.frozen
class ModelFiles:
    """A model's name on Hugging Face, or the absolute path of its folder."""

    name: str
    revision: str | None = None

    @classmethod
    def of(cls, model: str, revision: str | None, sha256: str | None) -> "ModelFiles":
        """The files of an embedder with these options.

        Only a trained model, whose hash will be checked, is looked for in another folder.
        """
        moved = os.environ.get(FOLDER_VARIABLE) if sha256 else None
        name = _absolute(moved) if moved else lasting_name(model)
        if not os.path.isabs(name):
            return cls(name, revision)
        if revision is not None and sha256 is None:
            raise ConfigError(f"option 'revision' is for Hugging Face, but {model} is a folder")
        return cls(name)

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.name)

    def get(self, file: str) -> Path:
        """A file that the model must have. A folder may hold it without its subfolder."""
        if self.is_folder:
            for path in (Path(self.name, file), Path(self.name, Path(file).name)):
                if path.is_file():
                    return path
            raise self.missing(file)
        hub = require("huggingface_hub", "hybrid")
        with self._downloading(file):
            cached = hub.try_to_load_from_cache(self.name, file, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            return Path(hub.hf_hub_download(self.name, file, revision=self.revision))

    def settings(self, file: str) -> Any:
        """What a JSON file holds, or an empty dictionary if the model has no such file."""
        path = _settings_folder(self) / file
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except (OSError, ValueError) as error:
            raise ConfigError(f"cannot read the embedding model's {path}: {error}") from error

    def folder(self, patterns: Sequence[str], ignored: Sequence[str] = ()) -> Path:
        """A folder with every file of the model that matches. Its name is the commit's."""
        if self.is_folder:
            return Path(self.name)
        hub = require("huggingface_hub", "hybrid")
        from huggingface_hub.utils import tqdm

        class NoBar(tqdm):
            """The library would draw its bar in a pipe too, and with nothing to fetch."""

            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"disable": True})

        with self._downloading("the files"), progress(f"fetching {self.name}"):
            return Path(
                hub.snapshot_download(
                    self.name,
                    revision=self.revision,
                    allow_patterns=list(patterns),
                    ignore_patterns=list(ignored),
                    tqdm_class=NoBar,
                )
            )

    def check_hash(self, recorded: str | None, *accepted: str) -> None:
        if recorded is not None and recorded not in accepted:
            raise ConfigError(
                f"the embedding model in {self.name} is not the one that this was trained with; "
                f"set {FOLDER_VARIABLE} to a folder that has the original"
            )

    def missing(self, file: str) -> ConfigError:
        return ConfigError(
            f"the embedding model's file {Path(self.name, file)} is missing; for a trained model "
            f"whose folder has moved, set {FOLDER_VARIABLE}"
        )

    @contextlib.contextmanager
    def _downloading(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whichever its HTTP client raises
            cause = str(error).partition("\n")[0]
            raise ConfigError(
                f"cannot get {what} of '{self.name}' from Hugging Face ({cause}). Offline, put "
                "the model's files in a folder, and train with the embedder's option "
                f"model=FOLDER or predict with {FOLDER_VARIABLE}=FOLDER"
            ) from error


@functools.cache
def _settings_folder(files: ModelFiles) -> Path:
    return files.folder(["*config*.json", "modules.json"])
