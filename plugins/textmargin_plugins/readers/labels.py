"""From a cell to labels: one value, a separated list, a list literal, or 0/1 columns."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from textmargin import DataError
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import as_text, warn

Labels = tuple[str, ...]

YES_AND_NO = (("1", "0"), ("1.0", "0.0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("x", ""))
_MARKS = {word: word == yes for yes, no in YES_AND_NO for word in (yes, no)}
_SEPARATORS = ("|", ";", ",", "\n")
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_QUOTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED})\s*(?:,\s*)?)+[\])}}]")
_MAX_REMEMBERED = 100_000


def _distinct(values: Iterable[Any]) -> Labels:
    return tuple(dict.fromkeys(filter(None, (as_text(value).strip() for value in values))))


def marked(cells: Iterable[tuple[str, str]]) -> Labels:
    """The names whose cell says yes. ValueError for a cell that says neither yes nor no."""
    labels = []
    for name, cell in cells:
        mark = _MARKS.get(cell.strip().lower())
        if mark is None:
            raise ValueError(
                f"{name!r} has {cell[:40]!r} where 0 or 1 is expected; "
                "mend it, or name the labels with --label-column"
            )
        if mark:
            labels.append(name)
    return tuple(labels)


def _list_literal(cell: str) -> Labels | None:
    """The items of a list as JSON, Python, NumPy or PostgreSQL prints it."""
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    if _QUOTED_LIST.fullmatch(cell):
        return _distinct(map(_unquoted, re.findall(_QUOTED, cell)))
    inside = cell[1:-1]
    if (cell[0] == "(" and inside) or re.search(r"[\[\]{}]", inside):
        return None  # such as "(none)"
    items = inside.split() if re.fullmatch(r"[\d\s]+", inside) else inside.split(",")
    return _distinct(item.strip().strip('"') for item in items)


def _unquoted(item: str) -> str:
    try:
        return json.loads(item) if item[0] == '"' else ast.literal_eval(item)
    except (ValueError, SyntaxError):
        return item[1:-1]


def _separates(separator: str, cells: Collection[str]) -> bool:
    """Whether the parts turn up in other cells too, as those of "Food, drink" would not."""
    if separator in "|\n":
        return True
    uses = Counter(part for cell in cells for part in _distinct(cell.split(separator)))
    joined = (cell for cell in cells if separator in cell)
    parts = {part for cell in joined for part in _distinct(cell.split(separator))}
    return 2 * sum(uses[part] > 1 for part in parts) >= max(len(parts), 1)


class LabelParser(dict[str, Labels]):
    """The labels of each text cell; a dictionary, so that a cell is parsed only once."""

    def __init__(self, source: Source, options: ReadOptions, sample: Iterable[Any]) -> None:
        self._source = source
        self._detecting = options.label_separator is None
        given = {"none": "", "\\t": "\t", "tab": "\t", "space": " "}
        self._separator = given.get(options.label_separator or "", options.label_separator or "")
        self._literals = options.label_separator not in ("none", "")
        self._kept_whole: set[str] = set()
        cells = {cell.strip() for cell in sample if type(cell) is str}
        self._cells = {cell for cell in cells if _list_literal(cell) is None}
        for separator in _SEPARATORS:
            if any(separator in cell for cell in self._cells):
                self._decide(separator)

    def of(self, value: Any) -> Labels:
        """The labels in a value of any type. ValueError if it cannot hold labels."""
        if type(value) is list or type(value) is tuple:
            if all(type(item) is str for item in value):
                return tuple(dict.fromkeys(filter(None, map(str.strip, value))))
            if any(isinstance(item, dict | list | tuple) for item in value):
                raise ValueError("the labels are nested; name others with --label-column")
            return _distinct(value)
        if type(value) is dict:
            return marked((name, as_text(mark)) for name, mark in value.items())
        return self[as_text(value)]

    def __missing__(self, written: str) -> Labels:
        cell = written.strip()
        labels = _list_literal(cell) if self._literals else None
        if labels is None:
            if len(self._cells) < _MAX_REMEMBERED:
                self._cells.add(cell)
            for separator in _SEPARATORS:
                if separator in cell:
                    self._decide(separator)
            labels = _distinct(cell.split(self._separator) if self._separator else [cell])
        if len(self) < _MAX_REMEMBERED:
            self[written] = labels
        return labels

    def _decide(self, separator: str) -> None:
        if not self._detecting or self._separator or separator in self._kept_whole:
            return
        if _separates(separator, self._cells):
            self._separator = self._source.detected["label_separator"] = separator
        else:
            self._kept_whole.add(separator)

    def finish(self) -> None:
        """Check the choice of separator against the whole file."""
        if not self._detecting:
            return
        cells = self._cells
        if self._separator:
            cells = {part for cell in cells for part in _distinct(cell.split(self._separator))}
        for separator in (*_SEPARATORS, " "):
            example = min((cell for cell in cells if separator in cell), default=None)
            if example is None:
                continue
            question = (
                f"{self._source.name}: {example[:80]!r} may be one label or several; "
                f"pass --label-separator {separator!r} to split it, or --label-separator none"
            )
            if separator == " ":
                spaced = [cell.split() for cell in cells if " " in cell]
                if 2 * sum(cells.issuperset(parts) for parts in spaced) > len(spaced):
                    warn(f"{question}. It was kept whole")
            elif not self._separator and _separates(separator, cells):
                raise DataError(question)
            elif not self._separator or _separates(separator, cells):
                warn(f"{question}. It was kept whole")
