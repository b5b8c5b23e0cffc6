"""Parquet."""

import datetime
from typing import IO, ClassVar

import attrs

from textmargin import require
from textmargin.protocols import Table
from textmargin_plugins.writers.column_types import as_text, typed


@attrs.frozen
class Parquet:
    """Typed columns. One of lists, or of several types, is written as text."""

    suffixes: ClassVar = (".parquet",)
    for_programs: ClassVar = True

    def write_table(self, table: Table, file: IO[bytes]) -> None:
        arrow = require("pyarrow", "tables")
        parquet = require("pyarrow.parquet", "tables")
        arrow_types = {
            bool: arrow.bool_(),
            int: arrow.int64(),
            float: arrow.float64(),
            datetime.datetime: arrow.timestamp("us"),
            datetime.date: arrow.date32(),
            str: arrow.string(),
        }
        with typed(table) as (types, batches):
            names = map(as_text, table.header)
            schema = arrow.schema(zip(names, map(arrow_types.get, types), strict=True))
            with parquet.ParquetWriter(file, schema) as writer:
                for batch in batches:
                    columns = [
                        arrow.array(
                            map(as_text, cells) if kind is str else cells, arrow_types[kind]
                        )
                        for kind, cells in zip(types, zip(*batch, strict=True), strict=True)
                    ]
                    writer.write_table(arrow.table(columns, schema=schema))
