"""JSON Lines and JSON."""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar

import attrs

from textmargin import DataError, Document, option, setting
from textmargin.sources import MAX_DOCUMENT_SIZE, ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.common import sample_lines, warn
from textmargin_plugins.readers.line_ranges import LineRange, line_ranges, numbered_lines
from textmargin_plugins.readers.records import read_records

# Raw tabs and line breaks in strings are against the standard, but can mean only one thing.
_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"\S")
_TOO_DEEP = "the JSON is nested too deeply"


def _parsed(line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None


def first_record(source: Source) -> dict[str, Any]:
    """The object that starts a file, or its array, for sniffing; empty if there is none."""
    if start := re.match(r"\s*+\[?\s*+(?=\{)", source.sample):
        with contextlib.suppress(ValueError, RecursionError):
            return _DECODER.raw_decode(source.sample, start.end())[0]
    return {}


def objects(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """The numbered objects of an array or of JSON Lines."""
    for number, value in enumerate(_Values(source).items(lambda value: [value]), 1):
        if type(value) is not dict:
            raise DataError(
                f"{source.name}, record {number}: expected an object",
                cure=f"name another format with {setting('format')}",
            )
        yield number, value


@attrs.frozen
class JsonLines:
    """A JSON object on each line."""

    reads_targets: ClassVar[bool] = True

    def sniff(self, source: Source) -> float:
        lines = sample_lines(source, 2)
        first = _parsed(lines[0]) if lines else None
        if isinstance(first, dict) and (len(lines) > 1 or (source.paused and _is_record(first))):
            return 0.9
        if source.suffix in (".jsonl", ".ndjson"):
            return 0.85 if isinstance(first, dict) or (first and len(lines) > 1) else 0.7
        return 0.85 if isinstance(first, list) and len(lines) > 1 and _parsed(lines[1]) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return _line_documents(source, options, None)

    def split(self, source: Source, size: int) -> list[LineRange]:
        return line_ranges(source, size, _content)

    def read_piece(
        self, source: Source, options: ReadOptions, piece: LineRange
    ) -> Iterator[Document]:
        records = _records(numbered_lines(source, piece), source)
        return _line_documents(source, options, (piece.first_record, records))

    def read_records(
        self, records: Iterable[Mapping[str, Any]], source: Source, options: ReadOptions
    ) -> Iterator[Document]:
        return read_records(enumerate(records, 1), "row", source, options)


def _line_documents(
    source: Source, options: ReadOptions, piece: tuple[int, Iterator[tuple[int, Any]]] | None
) -> Iterator[Document]:
    records = _records(enumerate(source.lines(), 1), source)
    return _guarding_depth(read_records(records, "line", source, options, piece=piece), source)


def _content(line: str) -> str:
    return line.strip().lstrip("\ufeff").rstrip("\x1a")


def _records(lines: Iterator[tuple[int, str]], source: Source) -> Iterator[tuple[int, Any]]:
    scan = _DECODER.scan_once  # type: ignore[attr-defined]  # twice as fast as decode
    for number, line in lines:
        try:
            record, end = scan(line, 0)
            if end + 1 == len(line) and line[end] == "\n":
                yield number, record
                continue
        except (StopIteration, ValueError, RecursionError):
            pass
        if line := _content(line):
            try:
                record = _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                raise _invalid(source, number, error) from None
            yield number, record


def _invalid(source: Source, line: int, error: Exception) -> DataError:
    if isinstance(error, RecursionError):
        return DataError(f"{source.name}, line {line}: {_TOO_DEEP}")
    reason = getattr(error, "msg", str(error)).removesuffix(" starting at").removesuffix(" at")
    return DataError(
        f"{source.name}, line {line}: not valid JSON, or cut short ({reason})",
        cure=f"mend the line, or name another format with {setting('format')}",
    )


def _guarding_depth(documents: Iterator[Document], source: Source) -> Iterator[Document]:
    try:
        yield from documents
    except RecursionError:
        raise DataError(f"{source.name}: {_TOO_DEEP}") from None


@attrs.frozen
class Json:
    """A JSON array of objects or texts, an object that holds one, or an object of columns."""

    reads_targets: ClassVar[bool] = True

    key: str | None = option(None, "The key of the object that holds the records, such as train.")

    def sniff(self, source: Source) -> float:
        if re.match(r'\s*(\[\s*)*\{\s*"|\s*(\[\s*)+"(\\.|[^"\\])*"\s*[,\]]', source.sample[:9999]):
            return 0.8 if source.suffix not in (".csv", ".tsv") or "{" in source.sample[:9] else 0
        return 0.65 if source.suffix == ".json" and source.sample else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        def unwrap(value: Any) -> list[Any]:
            if self.key is None:
                return _unwrapped(value, source)
            if not isinstance(value, dict) or self.key not in value:
                raise DataError(f"{source.name} has no key {self.key!r} at its top")
            return _part(value[self.key], source)

        if self.key is not None and source.sample.lstrip().startswith("["):
            raise DataError(f"{source.name} is an array, which has no keys", cure="leave out key=")
        records = enumerate(_Values(source).items(unwrap), 1)
        return _guarding_depth(read_records(records, "record", source, options), source)


class _Values:
    """Parses an array item by item, so that its length does not matter."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._blocks = source.blocks()
        self._text = ""
        self._at = 0
        self._line = 1

    def items(self, unwrap: Callable[[Any], list[Any]]) -> Iterator[Any]:
        """The items of each array, and what `unwrap` finds in any other value."""
        while mark := self._peek():
            if mark != "[":
                yield from self._within_limit(unwrap)
                continue
            self._at += 1
            while self._peek() != "]":
                yield from self._within_limit(lambda value: [value])
                if self._peek() not in (",", "]"):
                    raise self._error(ValueError("expected a comma or ]"), self._at)
                self._at += self._peek() == ","
            self._at += 1

    def _within_limit(self, unwrap: Callable[[Any], list[Any]]) -> list[Any]:
        """The records in the next value."""
        value, size = self._value()
        records = unwrap(value)
        if size > MAX_DOCUMENT_SIZE and any(len(str(x)) > MAX_DOCUMENT_SIZE for x in records):
            line = self._line + self._text.count("\n", 0, self._at - size)
            raise DataError(
                f"{self._source.name}, line {line}: a record is over the limit of "
                f"{MAX_DOCUMENT_SIZE // 2**20} MB for one document"
            )
        return records

    def _extend(self) -> bool:
        """Double the unparsed text; False at the end of the file."""
        self._line += self._text.count("\n", 0, self._at)
        pieces = [self._text[self._at :]]
        if len(pieces[0]) > MAX_DOCUMENT_SIZE:
            raise DataError(
                f"{self._source.name}, line {self._line}: a JSON value is over the limit of "
                f"{MAX_DOCUMENT_SIZE // 2**20} MB",
                cure="save the records as an array or as JSON Lines",
            )
        pieces += itertools.islice(self._blocks, 1 + len(pieces[0]) // 2**18)
        self._text = "".join(pieces)
        self._at = 0
        return len(pieces) > 1

    def _peek(self) -> str:
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._extend():
                return ""
        self._at = found.start()
        return found[0]

    def _value(self) -> tuple[Any, int]:
        """The next one, and how many characters it takes."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                offset = error.pos - self._at
                may_be_cut = error.pos > len(self._text) - 20 or "Unterminated" in error.msg
                if not (may_be_cut and self._extend()):
                    raise self._error(error, self._at + offset) from None
            except (ValueError, RecursionError) as error:
                raise self._error(error, self._at) from None
            else:
                size = end - self._at
                self._at = end
                return value, size

    def _error(self, error: Exception, position: int) -> DataError:
        return _invalid(self._source, self._line + self._text.count("\n", 0, position), error)


def _is_record(value: dict[str, Any]) -> bool:
    """Whether an object is one document, rather than a holder of many."""
    texts = [k for k, x in value.items() if type(x) is str and names.plain(k) in names.BODY]
    return bool(texts) or not any(isinstance(x, list | dict) for x in value.values())


def _part(value: Any, source: Source) -> list[Any]:
    return value if isinstance(value, list) else _unwrapped(value, source)


def _unwrapped(value: Any, source: Source) -> list[Any]:
    """The records in a value at the top of the file."""
    if not isinstance(value, dict) or not value:
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        keys = list(map(str, value["columns"]))
        if all(isinstance(row, list) and len(row) == len(keys) for row in value["data"]):
            return [dict(zip(keys, row, strict=True)) for row in value["data"]]
    text_keys = [key for key in value if names.BODY.intersection(names.words_of(key)[-1:])]
    tables = [key for key, x in value.items() if isinstance(x, list) and x and type(x[0]) is dict]
    if any(isinstance(value[key], str) for key in text_keys) and not tables:
        return [value]
    if any(names.plain(key) in names.TEXT and type(value[key]) is str for key in text_keys):
        return [value]
    if len(tables) > 1:
        raise DataError(
            f"{source.name} has records under each of {', '.join(tables[:10])}",
            cure="choose with " + setting("format", f"json:key={tables[0]}"),
        )
    if tables:
        source.detected["records"] = tables[0]
        return value[tables[0]]
    parts = list(value.values())
    if names.are_splits(value) and all(isinstance(part, list | dict) for part in parts):
        source.detected["merged"] = list(value)
        if len(value) > 1:
            warn(
                f"{source.name}: read {', '.join(value)} together; choose one with "
                + setting("format", f"json:key={next(iter(value))}")
            )
        return [record for part in parts for record in _part(part, source)]
    if all(isinstance(part, dict) for part in parts):
        if len(parts) == 1 and not text_keys and not _is_record(parts[0]):  # a wrapper
            return _unwrapped(parts[0], source)
        if not text_keys:
            return [{"id": key, **record} for key, record in value.items()]
        rows = dict.fromkeys(row for part in parts for row in part)
        return [{key: column.get(row) for key, column in value.items()} for row in rows]
    if all(isinstance(part, list) for part in parts):
        if len(set(map(len, parts))) == 1 and (text_keys or names.CATEGORY & set(value)):
            return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
        if text_keys and names.CATEGORY & set(value):
            raise DataError(f"{source.name}: the lists {', '.join(value)} differ in length")
        source.detected["texts_by_category"] = True
        return [{"text": text, "labels": [key]} for key, part in value.items() for text in part]
    return [value]
