"""Parquet."""

import io
from collections.abc import Iterator
from typing import Any

import attrs

from textmargin import DataError, Document, require
from textmargin.sources import MAX_DOCUMENT_SIZE, ReadOptions, Source
from textmargin_plugins.readers.records import read_records

_BATCH_ROWS = 256
_FREE_ROWS, _ROWS_PER_BYTE = 10_000_000, 10
MAX_ROW_GROUP_SIZE = 2**32


@attrs.frozen
class Parquet:
    """A Parquet table."""

    def sniff(self, source: Source) -> float:
        return 1 if source.head.startswith(b"PAR1") and b"\0" in source.head else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return read_records(enumerate(_records(source), 1), "row", source, options)


def _records(source: Source) -> Iterator[dict[str, Any]]:
    arrow, parquet = require("pyarrow", "tables"), require("pyarrow.parquet", "tables")
    with source.binary() as file:
        try:
            table = parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**20)
            if table.metadata.num_rows > _FREE_ROWS + _ROWS_PER_BYTE * file.seek(0, io.SEEK_END):
                raise DataError(
                    f"{source.name} has {table.metadata.num_rows:,} rows, over the limit for a "
                    "file of its size; if that is expected, save it as JSON Lines"
                )
            for group in range(table.num_row_groups):
                if table.metadata.row_group(group).total_byte_size > MAX_ROW_GROUP_SIZE:
                    raise DataError(
                        f"{source.name}: a row group unpacks to over the limit of "
                        f"{MAX_ROW_GROUP_SIZE // 2**30} GB; save it with smaller row groups"
                    )
                for batch in table.iter_batches(_BATCH_ROWS, [group], use_threads=False):
                    records = batch.to_pylist()
                    if batch.nbytes > MAX_DOCUMENT_SIZE:
                        _check_cells(records, source)
                    yield from records
        except DataError:
            raise
        except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise DataError(f"{source.name} is not a readable Parquet file ({error})") from error


def _check_cells(records: list[dict[str, Any]], source: Source) -> None:
    for name, value in (item for record in records for item in record.items()):
        if isinstance(value, str | bytes) and len(value) > MAX_DOCUMENT_SIZE:
            raise DataError(
                f"{source.name}: a cell of {name!r} is over the limit of "
                f"{MAX_DOCUMENT_SIZE // 2**20} MB for one document"
            )
