"""Writing a model's file, and opening one that may be damaged."""

import hashlib
import io
import os
import zipfile
from collections.abc import Sequence
from typing import IO

from textmargin.components.registry import Registry
from textmargin.contracts.features import StemmingTokenizer
from textmargin.errors import ModelFileError, PluginError, listed, warn
from textmargin.features.extraction import Extractor
from textmargin.features.tuned import Tuned
from textmargin.model.consistency import check_parts_fit
from textmargin.model.container import read_archive, write_archive
from textmargin.model.pipeline import Pipeline
from textmargin.model.restoring import Restorer, state_versions
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike

_VERSION_CHARACTERS = 12


def write_pipelines(pipelines: Sequence[Pipeline], file: IO[bytes], registry: Registry) -> None:
    versions = state_versions(part for each in pipelines for part in each.method.components())
    targets = [pipeline.state() for pipeline in pipelines]
    tuned = [
        {
            "targets": [place for place, each in enumerate(pipelines) if each.tuned is network],
            "documents": network.documents,
            "state": network.embedder.state(),
        }
        for network in dict.fromkeys(each.tuned for each in pipelines)
        if network is not None
    ]
    write_archive(file, {"state_versions": versions, "targets": targets, "tuned": tuned}, registry)


def version_of(file: io.BufferedIOBase) -> str:
    """The start of the SHA-256 of a model file."""
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:_VERSION_CHARACTERS]


def load_pipelines(path: PathLike, registry: Registry) -> tuple[list[Pipeline], str]:
    """And the version, which is read from the same open file, in case that is being replaced."""
    if not os.path.isfile(path):
        cause = "it is not a file" if os.path.exists(path) else "no such file"
        raise ModelFileError(f"cannot open the model {path}: {cause}")
    try:
        with open(path, "rb") as file:
            return read_pipelines(file, os.fspath(path), registry), version_of(file)
    except OSError as error:
        raise ModelFileError(f"cannot open the model {path}: {error.strerror}") from error


def read_pipelines(file: IO[bytes], name: str, registry: Registry) -> list[Pipeline]:
    try:
        content = read_archive(file, name, registry)
        restorer = Restorer(content["state_versions"], registry)
        pipelines = [Pipeline.restore(state, restorer, registry) for state in content["targets"]]
        for record in content.get("tuned", []):
            finetuner = pipelines[record["targets"][0]].method.finetuner
            tuned = Tuned(restorer.restore(finetuner, record["state"]), int(record["documents"]))
            for place in record["targets"]:
                pipelines[place] = pipelines[place].with_tuned(tuned)
        check_parts_fit(pipelines)
        changed = _changed_stems([x for each in pipelines for x in each.featurizer.extractors])
    except (ModelFileError, MemoryError):
        raise
    except PluginError as error:
        raise PluginError(f"{name}: {error}") from error
    except zipfile.BadZipFile as error:
        raise ModelFileError(
            f"{name} is damaged, cut short or not a model file ({error}); copy or train it again"
        ) from error
    except Exception as error:  # damage can surface as any exception, in a plugin's restore too
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise ModelFileError(f"{name} is damaged: {cause}; copy or train it again") from error
    if changed:
        warn(
            f"{name} was trained with another version of the stemmer, so it no longer recognises "
            f"words such as {listed(changed, 3)}. Train it again to get its quality back"
        )
    return pipelines


def _changed_stems(extractors: Sequence[Extractor]) -> list[str]:
    words: dict[str, None] = {}
    for extractor in extractors:
        tokenizer = extractor.block.tokenizer
        spellings = extractor.spellings
        if supports(tokenizer, StemmingTokenizer):
            words |= dict.fromkeys(repr(spellings[x]) for x in tokenizer.changed_stems(spellings))
    return list(words)
