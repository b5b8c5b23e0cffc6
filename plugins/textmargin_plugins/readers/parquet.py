"""Parquet."""

import io
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, ClassVar, NamedTuple
from urllib.parse import unquote

import attrs

from textmargin import DataError, Document, require
from textmargin.sources import MAX_DOCUMENT_SIZE, ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.common import ignore_encoding
from textmargin_plugins.readers.records import read_records

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_BATCH_ROWS = 256
_FREE_ROWS = 10_000_000
_ROWS_PER_BYTE = 10
MAX_ROW_GROUP_SIZE = 2**32


class RowGroups(NamedTuple):
    """Some row groups of one of a table's files, and the number of their first row in the table."""

    file: int
    groups: range
    first_row: int


@attrs.frozen
class Parquet:
    """A Parquet table: one file, or a folder of parts with subfolders such as label=billing."""

    reads_targets: ClassVar[bool] = True

    def sniff(self, source: Source) -> float:
        is_file = source.head.startswith(b"PAR1") and b"\0" in source.head
        return 1 if is_file or is_dataset(source.paths) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return _documents(source, options, None)

    def split(self, source: Source, size: int) -> list[RowGroups]:
        arrow = require("pyarrow", "tables")
        parquet = require("pyarrow.parquet", "tables")
        pieces = []
        row = 1
        files = _parts(source, ReadOptions()) if source.is_plain else ()
        for number, (_, file, _) in enumerate(files):
            try:
                metadata = parquet.read_metadata(file)
            except (arrow.ArrowException, OSError):  # reading it will say what is wrong
                return []
            first = 0
            first_row = row
            filled = 0
            for end in range(1, metadata.num_row_groups + 1):
                group = metadata.row_group(end - 1)
                row = row + group.num_rows
                filled = filled + group.total_byte_size
                if filled >= size or end == metadata.num_row_groups:
                    pieces.append(RowGroups(number, range(first, end), first_row))
                    first = end
                    first_row = row
                    filled = 0
        return pieces

    def read_piece(
        self, source: Source, options: ReadOptions, piece: RowGroups
    ) -> Iterator[Document]:
        return _documents(source, options, piece)


def _documents(source: Source, options: ReadOptions, piece: RowGroups | None) -> Iterator[Document]:
    ignore_encoding(source, "Parquet")
    class_names: dict[str, list[str]] = {}

    def records(only: RowGroups | None) -> Iterator[dict[str, Any]]:
        parts = _parts(source, options)
        wanted = itertools.islice(parts, only.file, only.file + 1) if only else parts
        for name, file, partition in wanted:
            for record in _records(file, name, class_names, only.groups if only else None):
                yield partition | record if partition else record

    own = (piece.first_row, enumerate(records(piece), piece.first_row)) if piece else None
    # The names are filled in by the time that the first record has been read.
    return read_records(enumerate(records(None), 1), "row", source, options, class_names, own)


def is_dataset(paths: list[str]) -> bool:
    """Whether files are the parts of one table, as Spark, Hive, pandas and DuckDB write them."""
    parts = [Path(path) for path in paths if not _is_summary(path)]
    return bool(parts) and all(
        part.suffix == ".parquet" and ("=" in part.parent.name or part.name.startswith("part"))
        for part in parts
    )


def _is_summary(path: str) -> bool:
    return Path(path).name.startswith("_") or Path(path).stem.lower() == "readme"


def _parts(source: Source, options: ReadOptions) -> Iterator[tuple[str, IO[bytes], dict[str, Any]]]:
    """Each file, with the columns that its folders stand for."""
    if source.paths:
        for path, file in source.binary_files():
            if not _is_summary(path):
                yield f"{source.name}/{path}", file, _partition(path)
        return
    # A part that is named by itself, or by a glob, still takes its labels from its folder.
    old = options.remembered.label_columns if options.remembered else ()
    wanted = names.CATEGORY | {names.plain(str(name)) for name in (*options.label_columns, *old)}
    labels = {k: x for k, x in _partition(source.name).items() if names.plain(k) in wanted}
    with source.binary() as file:
        yield source.name, file, labels


def _partition(path: str) -> dict[str, Any]:
    folders = itertools.takewhile(lambda name: "=" in name, reversed(Path(path).parent.parts))
    pairs = [folder.split("=", 1) for folder in folders][::-1]
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _records(
    file: IO[bytes], name: str, class_names: dict[str, list[str]], groups: range | None
) -> Iterator[dict[str, Any]]:
    arrow = require("pyarrow", "tables")
    parquet = require("pyarrow.parquet", "tables")
    try:
        table = parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
        if table.metadata.num_rows > _FREE_ROWS + _ROWS_PER_BYTE * file.seek(0, io.SEEK_END):
            raise DataError(
                f"{name} has {table.metadata.num_rows:,} rows, over the limit for a file of its "
                "size",
                cure="if that is expected, save it as JSON Lines",
            )
        schema = table.schema_arrow
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        for column, categories in _class_labels(described, ()):
            if class_names.setdefault(column, categories) != categories:
                raise DataError(f"{name} numbers the labels in {column!r} unlike the other parts")
        plain = arrow.schema([x.with_type(_in_microseconds(x.type, arrow)) for x in schema])
        needs_cast = not plain.equals(schema)
        for group in groups or range(table.num_row_groups):
            if table.metadata.row_group(group).total_byte_size > MAX_ROW_GROUP_SIZE:
                raise DataError(
                    f"{name}: a row group unpacks to over the limit of "
                    f"{MAX_ROW_GROUP_SIZE // 2**30} GB",
                    cure="save it with smaller row groups",
                )
            for batch in table.iter_batches(_BATCH_ROWS, [group], use_threads=False):
                records = (batch.cast(plain, safe=False) if needs_cast else batch).to_pylist()
                if batch.nbytes > MAX_DOCUMENT_SIZE:
                    _check_cells(records, name)
                yield from records
    except DataError:
        raise
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise DataError(f"{name} is not a readable Parquet file ({error})") from error


def _class_labels(feature: Any, path: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """The names of each ClassLabel in the metadata of Hugging Face's `datasets`, by column."""
    if isinstance(feature, list):
        for item in feature:
            yield from _class_labels(item, path)
    elif not isinstance(feature, dict):
        return
    elif feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
        yield ".".join(path[2:]), list(map(str, feature["names"]))  # below info.features
    elif "_type" in feature:
        yield from _class_labels(feature.get("feature"), path)
    else:
        for key, inner in feature.items():
            yield from _class_labels(inner, (*path, key))


def _in_microseconds(kind: Any, arrow: Any) -> Any:
    """Python's times hold no nanoseconds, so pyarrow refuses those unless pandas is installed."""
    types = arrow.types
    if types.is_struct(kind):
        return arrow.struct([x.with_type(_in_microseconds(x.type, arrow)) for x in kind])
    if types.is_list(kind) or types.is_large_list(kind):
        items = kind.value_field.with_type(_in_microseconds(kind.value_type, arrow))
        return arrow.list_(items) if types.is_list(kind) else arrow.large_list(items)
    if types.is_timestamp(kind) and kind.unit == "ns":
        return arrow.timestamp("us", kind.tz)
    microseconds = {"duration[ns]": arrow.duration("us"), "time64[ns]": arrow.time64("us")}
    return microseconds.get(str(kind), kind)


def _check_cells(records: list[dict[str, Any]], name: str) -> None:
    for column, value in (item for record in records for item in record.items()):
        if isinstance(value, str | bytes) and len(value) > MAX_DOCUMENT_SIZE:
            raise DataError(
                f"{name}: a cell of {column!r} is over the limit of "
                f"{MAX_DOCUMENT_SIZE // 2**20} MB for one document"
            )
