"""Parquet."""

from collections.abc import Iterator
from typing import Any

import attrs

from textmargin import DataError, Document, require
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.records import read_records

_BATCH_ROWS = 256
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
            for group in range(table.num_row_groups):
                if table.metadata.row_group(group).total_byte_size > MAX_ROW_GROUP_SIZE:
                    raise DataError(
                        f"{source.name}: a row group unpacks to over the limit of "
                        f"{MAX_ROW_GROUP_SIZE // 2**30} GB; save it with smaller row groups"
                    )
                for batch in table.iter_batches(_BATCH_ROWS, [group], use_threads=False):
                    yield from batch.to_pylist()
        except DataError:
            raise
        except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
            raise DataError(f"{source.name} is not a readable Parquet file ({error})") from error
