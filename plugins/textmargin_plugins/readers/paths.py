"""Dotted paths, such as `ticket.body` and `subjects.uri`, into nested records."""

from collections.abc import Iterator, Sequence
from typing import Any

from textmargin.sources import ReadOptions
from textmargin_plugins.readers import names
from textmargin_plugins.readers.labels import label_key

Record = dict[str, Any]
Path = tuple[str, ...]

ABSENT: Any = object()
_MAX_DEPTH = 5


def value_at(value: Any, path: Path) -> Any:
    """What a path leads to, or ABSENT. Through a list, it leads to a value for each item."""
    for depth, key in enumerate(path):
        if type(value) is list:
            found = [x for item in value if (x := value_at(item, path[depth:])) is not ABSENT]
            if value and not found:
                return ABSENT
            return [x for item in found for x in (item if type(item) is list else [item])]
        if type(value) is not dict:
            return None if value is None else ABSENT
        value = value.get(key, ABSENT)
    return value


def column_paths(records: Sequence[Record], options: ReadOptions) -> dict[str, Path]:
    """The columns of these records by name, including any path that the options ask for."""
    old = options.remembered
    asked = (*options.text_columns, *options.label_columns, *options.targets)
    asked += (*old.text_columns, *old.label_columns) if old else ()
    wanted = [name for name in asked if isinstance(name, str)]
    depth = _MAX_DEPTH if _needs_flattening(records, wanted, options) else 0
    paths = {}
    for path, objects in _leaves(records, depth).items():
        if key := label_key(objects):
            path = (*path, key)
        paths[".".join(path)] = path
    for name in wanted:
        path = tuple(name.split("."))
        if name not in paths and any(_holds(record, path) for record in records):
            paths = {n: p for n, p in paths.items() if n in wanted or not _overlap(p, path)}
            paths[name] = path
    return paths


def _holds(record: Record, path: Path) -> bool:
    return value_at(record, path) not in (ABSENT, None, [])


def _overlap(first: Path, second: Path) -> bool:
    return first[: len(second)] == second[: len(first)]


def _leaves(records: Sequence[Record], depth: int) -> dict[Path, list[Record]]:
    """The path of each value, with the objects that it lists."""
    leaves: dict[Path, list[Record]] = {}
    for record in records:
        for path, value in _walk(record, (), depth):
            objects = leaves.setdefault(path, [])
            if type(value) is list:
                objects += (item for item in value if type(item) is dict)
    return leaves


def _walk(record: Record, above: Path, depth: int) -> Iterator[tuple[Path, Any]]:
    for key, value in record.items():
        if type(value) is dict and len(above) < depth and names.plain(key) not in names.CATEGORY:
            yield from _walk(value, (*above, key), depth)
        else:
            yield (*above, key), value


def _needs_flattening(records: Sequence[Record], wanted: list[str], options: ReadOptions) -> bool:
    """Whether the text or the labels are inside a nested object."""
    nests = {key for record in records for key, value in record.items() if type(value) is dict}
    if not nests:
        return False
    if any(name.startswith(f"{key}.") for name in wanted for key in nests):
        return True
    flat = set(map(names.plain, {key for record in records for key in record} - nests))
    has_labels = (flat | set(map(names.plain, nests))) & names.CATEGORY or options.label_columns
    return not ((flat & names.BODY or options.text_columns) and has_labels)
