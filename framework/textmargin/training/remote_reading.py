"""Reading files on a cluster's workers: a part for each file, or for each piece of a large one."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from textmargin.data.corpus import Corpus
from textmargin.errors import TextmarginWarning
from textmargin.io.reading import Piece, Reading
from textmargin.runtime.context import Context, Stored

PIECE_BYTES = 16 * 2**20
# Counting the character n-grams of a piece takes some tens of times its size, for a moment.
_PIECES_IN_MEMORY = 400


class _Task(NamedTuple):
    path: str
    part: str | None
    piece: Piece | None = None


def read_parts(
    files: Sequence[str], reading: Mapping[str, Any], context: Context
) -> list[Stored[Corpus]]:
    """The parts in order."""
    # A worker has its own working directory.
    tasks = [_Task(os.path.abspath(file), file if len(files) > 1 else None) for file in files]
    size = min(PIECE_BYTES, (context.worker_memory or 2**62) // _PIECES_IN_MEMORY)
    large = [task for task in tasks if _may_split(task.path, size)]
    planned = context.map(_pieces, (reading, size), large, "splitting") if large else ()
    pieces = {task: own for task, own in zip(large, planned, strict=True) if own}
    whole = iter(_read_all([task for task in tasks if task not in pieces], reading, context))
    # The pass that split each file has given its warnings.
    with warnings.catch_warnings(action="ignore", category=TextmarginWarning):
        cut = [task._replace(piece=piece) for task, own in pieces.items() for piece in own]
        split = iter(_read_all(cut, reading, context))
    parts = []
    for task in tasks:
        parts += [next(split) for _ in pieces[task]] if task in pieces else [next(whole)]
    return parts


def _may_split(path: str, size: int) -> bool:
    return os.path.isdir(path) or (os.path.isfile(path) and os.path.getsize(path) > size)


def _read_all(
    tasks: list[_Task], reading: Mapping[str, Any], context: Context
) -> list[Stored[Corpus]]:
    return context.keep(_read, reading, tasks, "reading") if tasks else []


def _pieces(shared: tuple[Mapping[str, Any], int], task: _Task, _: Context) -> list[Piece]:
    return Reading(task.path, part=task.part, **shared[0]).pieces(shared[1])


def _read(reading: Mapping[str, Any], task: _Task, _: Context) -> Corpus:
    return Reading(task.path, part=task.part, piece=task.piece, **reading).corpus()
