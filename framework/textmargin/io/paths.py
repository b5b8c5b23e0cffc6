"""What an argument for data is, and which files it names."""

import fnmatch
import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from textmargin.data.corpus import Corpus
from textmargin.errors import DataError
from textmargin.inputs.archives import path_order
from textmargin.inputs.source import Source, is_url
from textmargin.io.rows import are_rows
from textmargin.runtime.access import Input
from textmargin.runtime.files import PathLike

Paths: TypeAlias = PathLike | Sequence[PathLike]
Data: TypeAlias = Paths | Any
"""Paths, a pandas or Polars data frame, or a list of dictionaries from column to value."""

_DATA_NAME = re.compile(
    r"(?!\w+://)\S*\.([ct]sv|jsonl?|ndjson|txt|xlsx?|parquet|mbox|zip|tar|gz|bz2|xz)(/\S*)?"
    r"|(postgres|mysql|mariadb|sqlite|mssql|oracle)[\w+]*://\S+"
)


def are_paths(data: object) -> TypeGuard[Paths]:
    items = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(item, str | os.PathLike) for item in items)


def is_readable(data: object) -> bool:
    return are_rows(data) or are_paths(data)


def are_texts(data: Any) -> bool:
    """For an argument that may be texts: a list of strings is, unless they name data files."""
    if not is_readable(data):
        return True
    if are_rows(data) or not isinstance(data, list | tuple):
        return False
    return not all(map(_names_data, data))


def as_inputs(data: Any) -> list[Input]:
    """What an argument for data, texts or categories has that came from files."""
    if isinstance(data, Corpus):
        return [data]
    if are_paths(data) and not are_texts(data):
        return [data] if isinstance(data, str | os.PathLike) else list(data)
    return []


def _names_data(name: PathLike) -> bool:
    """Also a misspelt name, which is then refused rather than taken for a text."""
    if not isinstance(name, str) or os.path.exists(name) or _DATA_NAME.fullmatch(name):
        return True
    return "*" in name and "\0" not in name and any(glob.iglob(name, recursive=True))


def expand(paths: Paths) -> list[str]:
    """Each path, with the sorted matches of a glob in its place."""
    if not are_paths(paths):
        raise DataError(f"the data must be named by a path, not by a {type(paths).__name__}")
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    try:
        names = [name for path in given for name in _matches(os.fspath(path))]
    except DataError as error:
        if given is not paths or any(map(os.path.exists, given)) or Path(given[0]).suffix[1:]:
            raise
        raise DataError(
            f"{error}. In Python, texts go in textmargin.Corpus(texts, labels)"
        ) from None
    seen: set[str] = set()
    for name in names if len(given) > 1 else ():
        if os.path.realpath(name) in seen:
            raise DataError(f"{name} is named twice, so its documents would count twice")
        seen.add(os.path.realpath(name))
    return names


def _in_archive(archive: Path, name: str) -> list[str]:
    """A name that matches nothing is left for `Source` to refuse, with what the archive holds."""
    pattern = Path(name).relative_to(archive).as_posix()
    if not re.search(r"[*?[]", pattern):
        return [name]
    with Source(archive) as source:
        members = source.all_paths()
    if pattern in members:
        return [name]
    matches = [member for member in members if fnmatch.fnmatchcase(member, pattern)]
    return [f"{archive}/{member}" for member in sorted(matches, key=path_order)] or [name]


def _matches(name: str) -> list[str]:
    if re.match(r"(https?|ftp|s3|gs|hdfs)://", name):
        raise DataError(f"{name} is neither a file nor a database", cure="download it first")
    if name == "-" or is_url(name) or os.path.exists(name):
        return [name]
    if archive := next(filter(os.path.isfile, Path(name).parents), None):
        return _in_archive(archive, name)
    if not re.search(r"[*?[]", name):
        raise DataError(f"{name} does not exist")
    matches = sorted(glob.glob(name, recursive=True), key=path_order)
    # A folder beside files, as ** gives, would have its files read twice.
    matches = [match for match in matches if not os.path.isdir(match)] or matches
    if not matches:
        raise DataError(f"no file matches {name}")
    return matches
