"""Opening a path, and choosing the reader for it."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from textmargin.components.registry import Registry
from textmargin.contracts.files import NamedReader, Reader
from textmargin.errors import ConfigError, DataError, TextmarginError, setting, warn
from textmargin.inputs.source import Source
from textmargin.runtime.abilities import supports

_ABOUT_THE_DATA = re.compile(
    r"(.*/)?(readme|licen[cs]e|copying|citation)(\.\w+)?"
    r"|(.*/)?(archive_browser\.html|User Settings/[^/]+\.json)",  # in Gmail's export
    re.IGNORECASE,
)
_SURE = 0.9


def open_source(
    path: str,
    encoding: str | None,
    reader: NamedReader | None,
    registry: Registry,
    opened: contextlib.ExitStack,
    eager: bool = True,
) -> tuple[Source, NamedReader | None]:
    """The source, unwrapped if it is an archive of one file; no reader if it is empty.

    With `eager`, the format of a slow pipe is detected from the lines that have come so far.
    """
    source = opened.enter_context(Source(path, encoding, eager=eager))
    while len(held := [p for p in source.paths if not _ABOUT_THE_DATA.fullmatch(p)]) == 1:
        if os.path.isdir(source.name) and Path(held[0]).suffix.lower() in ("", ".txt", ".md"):
            break  # a folder with one document in it
        if reader and _sniff(reader, source) >= _SURE:
            break
        source = opened.enter_context(source._inside(held[0]))
    if not (source.paths or source.url) and len(source.head) < 2**16 and _is_blank(source):
        return source, None
    return source, reader or _detect(source, registry)


def _detect(source: Source, registry: Registry) -> NamedReader:
    readers = []
    for entry in registry.entries("reader"):
        with contextlib.suppress(ConfigError):  # one that needs options has to be named
            readers.append(registry.build("reader", entry.name))
    scores = [0.0] * len(readers)
    refusal = None
    for number, reader in enumerate(readers):
        try:
            scores[number] = _sniff(reader, source)
        except DataError as error:
            refusal = refusal or error
    if refusal and max(scores) < _SURE:
        raise refusal
    if max(scores, default=0) > 0:
        return readers[scores.index(max(scores))]
    next(source.blocks())  # raises the reason why this is not text
    raise DataError(
        f"cannot tell the format of {source.name}", cure=f"name it with {setting('format')}"
    )


def _is_blank(source: Source) -> bool:
    return source.sample.isspace() or not source.head.strip(b"\xef\xbb\xbf\xff\xfe")


def _sniff(reader: NamedReader, source: Source) -> float:
    try:
        return reader.sniff(source) if supports(reader, Reader) else 0
    except TextmarginError:
        raise
    except Exception as error:  # one broken plugin must not stop the others from reading
        warn(f"reader {type(reader).__name__} failed on {source.name}: {error!r}")
        return 0


def describe(facts: dict[str, Any]) -> str:
    """What was detected, in a line."""

    def phrase(key: str, value: Any) -> str:
        if key in ("format", "encoding"):
            return str(value)
        if isinstance(value, bool):
            return ("" if value else "no ") + key.replace("_", " ")
        shown = " + ".join(map(repr, value[:6])) if isinstance(value, list) else repr(value)
        more = f" + {len(value) - 6} more" if isinstance(value, list) and len(value) > 6 else ""
        return f"{key.replace('_', ' ')} {shown or 'none'}{more}"

    return ", ".join(phrase(key, value) for key, value in facts.items() if key != "file")
