"""From a cell to labels: one value, a separated list, a list literal, or 0/1 columns."""

import ast
import contextlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import attrs

from textmargin import DataError, setting
from textmargin.sources import Judgement, ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.common import MISSING, as_text, warn, without_exponent
from textmargin_plugins.readers.label_spellings import Spellings

Labels = tuple[str, ...]

BLANK = Judgement(labelled=None)
UNLABELLED = Judgement(labelled=False)
YES_AND_NO = (("1", "0"), ("1.0", "0.0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("x", ""))
_MARKS = {word: word == yes for yes, no in YES_AND_NO for word in (yes, no)}
_SEPARATORS = ("|", ";", ",", "\n")
# These are common inside labels, as in "C#" and "FOOD#PRICE", so they need more evidence.
_UNLIKELY_SEPARATORS = (" ", "#", "+")
_BITS = {"0": False, "0.": False, "0.0": False, "false": False}
_BITS |= {"1": True, "1.": True, "1.0": True, "true": True}
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_QUOTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:{_QUOTED})\s*(?:,\s*)?)+[\])}}]")
_URIS = re.compile(r"(?:<\w+:[^\s<>]++>[\s,;|]*+)++")
# A span marks words, not documents, and beside a score or value a category may not apply.
_QUALIFIERS = frozenset(
    ("start", "start_offset", "result", "value", "score", "probability", "confidence")
)
_MAX_REMEMBERED = 100_000


def _distinct(values: Iterable[Any]) -> Labels:
    return tuple(dict.fromkeys(filter(None, (as_text(value).strip() for value in values))))


def marked(cells: Iterable[tuple[str, str]], ticked: set[str] | None = None) -> Judgement:
    """From each category's cell. ValueError for one that says neither yes nor no.

    A blank says nothing of its category. But in the `ticked` columns, which have never said no, it
    is how no is written; a column that does say so here is taken out of that set.
    """
    labels = []
    ruled_out = []
    is_blank = True
    is_partial = False
    for name, written in cells:
        cell = written.strip()
        if cell in MISSING:
            if ticked is not None and name in ticked:
                ruled_out.append(name)
            else:
                is_partial = True
            continue
        is_blank = False
        mark = _mark(cell)
        if mark is None:
            raise ValueError(
                f"{name!r} has {cell[:40]!r} where 0 or 1 is expected; mend it, or name the "
                f"labels with {setting('label_column')}"
            )
        if mark:
            labels.append(name)
        else:
            ruled_out.append(name)
            if ticked:
                ticked.discard(name)
    if is_blank:
        return BLANK
    return Judgement(tuple(labels), True, tuple(ruled_out) if is_partial else None)


def _mark(cell: str) -> bool | None:
    return _MARKS.get(without_exponent(cell).lower())


def says_no(cell: str) -> bool:
    return _mark(cell) is False


def says_yes(cell: Any) -> bool:
    return _mark(as_text(cell).strip()) is True


def pooled(judgements: Sequence[Judgement]) -> Judgement:
    """The labels of several cells together."""
    if len(judgements) == 1:
        return judgements[0]
    labels = tuple(dict.fromkeys(label for each in judgements for label in each.labels))
    states = {each.labelled for each in judgements}
    if True in states:
        return Judgement(labels)
    return UNLABELLED if False in states else BLANK


def label_key(objects: Sequence[dict[str, Any]]) -> str | None:
    """The key that names the category in objects such as {"uri": ..., "source": ...}."""
    keys = dict.fromkeys(key for item in objects for key in item)
    by_plain = {names.plain(key): key for key in keys}
    if len(keys) > 1 and not _QUALIFIERS.isdisjoint(by_plain):
        return None
    categories = [plain for plain in by_plain if plain in names.CATEGORY]
    usual = [plain for plain in ("uri", "label", *categories, "name") if plain in by_plain]
    return by_plain[usual[0]] if usual else next(iter(keys)) if len(keys) == 1 else None


def _literal(cell: str) -> Any:
    """A list as JSON, Python, NumPy or PostgreSQL prints it, <URI>s, or a JSON object; or None."""
    if _URIS.fullmatch(cell):
        return re.findall("<[^>]+>", cell)
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    if _QUOTED_LIST.fullmatch(cell):
        return list(map(_unquoted, re.findall(_QUOTED, cell)))
    if re.match(r'\[?\s*\{\s*"', cell):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    inside = cell[1:-1]
    if (cell[0] == "(" and inside) or re.search(r"[\[\]{}]", inside):
        return None  # such as "(none)"
    items = inside.split() if re.fullmatch(r"[\d.\s]*", inside) else inside.split(",")
    return [item.strip().strip('"') for item in items]


def _are_paths(items: Any) -> bool:
    return isinstance(items, list | tuple) and all(
        type(path) is list and all(type(name) is str for name in path) for path in items
    )


def path_label(path: Sequence[Any], separator: str | None) -> str:
    """A taxonomy's path as one label, which `separator` splits into the same levels again."""
    levels = list(map(as_text, path))
    if separator and (name := next((x for x in levels if separator in x), None)):
        raise ValueError(
            f"{separator!r} would split the name {name!r} of a taxonomy; any other will do, as in "
            + setting("path_separator", " :: " if ">" in name else " > ")
        )
    return (separator or "/").join(levels)


def _bits(items: Sequence[Any]) -> list[bool | None]:
    return [_BITS.get(as_text(item).lower()) for item in items]


def _one_hot_width(lists: list[list[Any]]) -> int | None:
    """The length of lists that mark each category with 0 or 1, if these are such lists."""
    widths = set(map(len, filter(None, lists)))
    if len(widths) != 1 or min(widths) < 2:
        return None
    rows = {tuple(_bits(items)) for items in lists if items}
    # [0, 1] on its own may as well be the numbers of two categories.
    return None if any(None in row for row in rows) or rows == {(False, True)} else min(widths)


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


def _joins_labels(separator: str, cells: set[str]) -> bool:
    """Whether most cells that have it are made of labels which other cells have on their own."""
    joined = [cell.split(separator) for cell in cells - MISSING if separator in cell]
    return 2 * sum(cells.issuperset(parts) for parts in joined) > len(joined)


class LabelParser(dict[str, Judgement]):
    """The labels of each text cell; a dictionary, so that a cell is parsed only once.

    It adds the separator that it uses to `source.layout`.
    """

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        sample: Iterable[Any],
        empty_is_blank: bool = False,
    ) -> None:
        self._source = source
        self._empty_is_blank = empty_is_blank
        values = list(sample)
        written = Counter(value.strip() for value in values if type(value) is str)
        self._spellings = Spellings(written, commas_separate=options.label_separator == ",")
        self._path_separator = options.path_separator
        cells = set(map(self._spellings.of_cell, written))
        literals = {cell: _literal(cell) for cell in cells}
        self._cells = {cell for cell in cells if literals[cell] is None}
        self._is_given = options.label_separator is not None
        asked = options.label_separator if self._is_given else self._remembered(options)
        self._detecting = asked is None
        spelt = {"none": "", "\\t": "\t", "tab": "\t", "space": " "}
        self._separator = spelt.get(asked or "", asked or "")
        self._literals = asked not in ("none", "")
        self._kept_whole: set[str] = set()
        lists = [x for x in (*values, *literals.values()) if type(x) is list]
        self._width = _one_hot_width(lists) if self._cells <= MISSING else None
        if self._width:
            source.detected["one_hot_lists"] = True
        if self._separator and self._is_given and lists and self._cells <= MISSING:
            warn(
                f"{source.name}: {setting('label_separator')} does not split the items of a list "
                "of labels"
            )
        self._record(asked)
        for separator in _SEPARATORS:
            if any(separator in cell for cell in self._cells):
                self._decide(separator)
        if self._detecting and not self._separator and _joins_labels("#", self._cells):
            self._use("#")  # as doccano's CSV does

    def _remembered(self, options: ReadOptions) -> str | None:
        old = options.remembered
        new = self._source.layout
        if old is None:
            return None
        # Other columns with bars in them come from another tool, such as `convert`.
        is_other = new is not None and new.label_columns != old.label_columns
        has_bars = any("|" in cell for cell in self._cells)
        return (
            None if is_other and has_bars and old.label_separator != "none" else old.label_separator
        )

    def _record(self, separator: str | None) -> None:
        if self._source.layout is not None:
            self._source.layout = attrs.evolve(self._source.layout, label_separator=separator)

    def of(self, value: Any) -> Judgement:
        """The labels in a value of any type. ValueError if it cannot hold labels."""
        if type(value) is list or type(value) is tuple:
            return BLANK if self._empty_is_blank and not value else Judgement(self._of_list(value))
        if type(value) is not dict:
            return self[as_text(value)]
        if type(value.get("choices")) is list:  # Label Studio's CSV and JSON-MIN exports
            return self.of(value["choices"])
        if type(value.get("taxonomy")) is list:
            return self.of(value["taxonomy"])
        key = label_key([value])
        if key and type(value[key]) is str and value[key].lower() not in _MARKS:
            return self.of([value[key]])
        return marked((name, as_text(mark)) for name, mark in value.items())

    def _of_list(self, items: Sequence[Any]) -> Labels:
        if self._width and items:
            bits = _bits(items)
            if len(bits) != self._width or None in bits:
                raise ValueError(f"the labels are not {self._width} zeros and ones, as above")
            return tuple(str(position) for position, bit in enumerate(bits) if bit)
        if all(type(item) is str for item in items):
            return tuple(dict.fromkeys(filter(None, map(str.strip, items))))
        if all(type(item) is dict for item in items) and (key := label_key(items)):
            items = [item.get(key) for item in items]
            items = [x for item in items for x in (item if _are_paths(item) else [item])]
        if _are_paths(items):  # those of a taxonomy, as Label Studio has them
            return _distinct(path_label(path, self._path_separator) for path in items)
        if any(isinstance(item, dict | list | tuple) for item in items):
            raise ValueError(
                f"the labels are nested; name their key with {setting('label_column')}, as in "
                "tags.name"
            )
        return _distinct(items)

    def __missing__(self, written: str) -> Judgement:
        cell = self._spellings.of_cell(written.strip())
        # An empty list is how "no category" is written, whatever the separator.
        may_be_literal = self._literals or cell == "[]" or '{"taxonomy":' in cell
        if cell in MISSING:
            judgement = BLANK
        elif may_be_literal and (literal := _literal(cell)) is not None:
            judgement = self.of(literal)
        else:
            if len(self._cells) < _MAX_REMEMBERED:
                self._cells.add(cell)
            for separator in _SEPARATORS:
                if separator in cell:
                    self._decide(separator)
            labels = _distinct(cell.split(self._separator) if self._separator else [cell])
            labels = _distinct(map(self._spellings.of_label, labels))
            judgement = Judgement(labels) if labels else BLANK
        if len(self) < _MAX_REMEMBERED:
            self[written] = judgement
        return judgement

    def _decide(self, separator: str) -> None:
        if not self._detecting or self._separator or separator in self._kept_whole:
            return
        if _separates(separator, self._cells):
            self._use(separator)
        else:
            self._kept_whole.add(separator)
            # Given back as the separator, a bar keeps these cells whole and still splits a|b.
            self._record("|")

    def _use(self, separator: str) -> None:
        self._separator = self._source.detected["label_separator"] = separator
        self._record(separator)

    def finish(self) -> None:
        """Check the choice of separator against the whole file."""
        for label, usual in list(self._spellings.changed.items())[:3]:
            warn(f"{self._source.name}: the label {label!r} was read as {usual!r}")
        if (stray := self._spellings.stray) and self[stray].labels == (stray,):
            warn(
                f"{self._source.name}: the label {stray[:80]!r} is a category of its own, though "
                "the other labels are numbers"
            )
        if self._is_given or not (self._detecting or self._separator):
            return
        cells = self._cells
        if self._separator:
            cells = {part for cell in cells for part in _distinct(cell.split(self._separator))}
        for separator in (*_SEPARATORS, *_UNLIKELY_SEPARATORS):
            example = min((cell for cell in cells if separator in cell), default=None)
            if example is None:
                continue
            question = (
                f"{self._source.name}: {example[:80]!r} may be one label or several; pass "
                f"{setting('label_separator', separator)} to split it, or "
                f"{setting('label_separator', 'none')}"
            )
            if separator in _UNLIKELY_SEPARATORS:
                if _joins_labels(separator, cells):
                    warn(f"{question}. It was kept whole")
            elif not self._separator and _separates(separator, cells):
                raise DataError(question)
            elif not self._separator or _separates(separator, cells):
                warn(f"{question}. It was kept whole")
