"""A table or a query of a database, which is only ever read."""

import contextlib
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

import attrs

from textmargin import DataError, Document, option, require, setting
from textmargin.sources import (
    MAX_DOCUMENT_SIZE,
    OWN_TABLES,
    ReadOptions,
    Source,
    database_errors,
    database_url,
)
from textmargin_plugins.readers import mysql
from textmargin_plugins.readers.common import ignore_encoding
from textmargin_plugins.readers.records import read_records

_BATCH_ROWS = 500
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "START TRANSACTION READ ONLY",
    "mariadb": "START TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
}


@attrs.frozen
class Sql:
    """A SQLite file, or with the 'sql' extra the database at a SQLAlchemy URL."""

    reads_targets: ClassVar[bool] = True

    table: str | None = option(None, "A table or view; by default the only one.")
    query: str | None = option(None, "One SELECT statement, in place of a table.")

    def __attrs_post_init__(self) -> None:
        if self.table and self.query:
            raise ValueError("give the option 'table' or 'query', not both")
        bare = _QUOTED_OR_COMMENT.sub(" ", self.query or "select").strip().rstrip(";")
        if ";" in bare or not re.match(r"[\s(]*(select|with)\b", bare, re.IGNORECASE):
            raise ValueError("the query must be one SELECT statement")

    def sniff(self, source: Source) -> float:
        return 1 if source.url or source.head.startswith(b"SQLite format 3\0") else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        ignore_encoding(source, "a database")
        records = self._of_server(source) if source.url else self._of_sqlite(source)
        with contextlib.closing(records):  # type: ignore[type-var]
            yield from read_records(enumerate(records, 1), "row", source, options)

    def _choose(self, tables: Sequence[str], source: Source) -> str:
        theirs = [name for name in tables if not name.startswith(OWN_TABLES)] or tables
        wanted = self.table or (theirs[0] if len(theirs) == 1 else "")
        alike = [name for name in tables if name.casefold() == wanted.casefold()]
        if wanted in tables or len(alike) == 1:
            source.detected["table"] = table = wanted if wanted in tables else alike[0]
            return table
        if not tables:
            raise DataError(f"{source.name} has no tables")
        lacks = f"no table {self.table!r}, only" if self.table else "the tables"
        raise DataError(
            f"{source.name} has {lacks} {', '.join(map(repr, tables[:30]))}",
            cure="choose with " + setting("format", f"sql:table={tables[0]}"),
        )

    def _of_sqlite(self, source: Source) -> Iterator[dict[str, Any]]:
        try:
            with (
                _on_disk(source) as path,
                contextlib.closing(sqlite3.connect(_read_only_uri(path), uri=True)) as link,
            ):
                link.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_DOCUMENT_SIZE)
                query = self.query
                if not query:
                    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
                    tables = [x for (x,) in link.execute(listing) if not x.startswith("sqlite_")]
                    query = 'SELECT * FROM "{}"'.format(
                        self._choose(tables, source).replace('"', '""')
                    )
                # An open cursor keeps the file open, and Windows could then not delete a copy.
                with contextlib.closing(link.execute(query)) as rows:
                    columns = [column[0] for column in rows.description or ()]
                    yield from _records(columns, rows, source)
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_TOOBIG:
                raise _too_large(source) from None
            raise DataError(f"cannot read {source.name}: {error}") from None

    def _of_server(self, source: Source) -> Iterator[dict[str, Any]]:
        alchemy = require("sqlalchemy", "sql")
        url = database_url(source.url or "")
        if url.get_backend_name() == "sqlite":  # its own driver would create a missing file
            with Source(url.database or ":memory:") as file:
                yield from self._of_sqlite(file)
            return
        with database_errors(url, source.name, "read"):
            engine = alchemy.create_engine(url, poolclass=alchemy.NullPool)
            with engine.connect() as link:  # nothing is committed
                if statement := _READ_ONLY.get(engine.name):
                    link.exec_driver_sql(statement)
                query = self.query or self._select(link, source, alchemy)
                stream = mysql.streamed if engine.name in mysql.BACKENDS else _streamed
                with stream(link, query) as (columns, rows):
                    yield from _records(columns, rows, source)

    def _select(self, link: Any, source: Source, alchemy: Any) -> Any:
        """In the order of the primary key, so that the same table gives the same model."""
        inspector = alchemy.inspect(link)
        schema = (self.table or "").rpartition(".")[0] or None
        names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        prefix = f"{schema}." if schema else ""
        name = self._choose(sorted(prefix + x for x in names), source).removeprefix(prefix)
        keys = inspector.get_pk_constraint(name, schema)["constrained_columns"]
        select = alchemy.select(alchemy.text("*")).select_from(alchemy.table(name, schema=schema))
        return select.order_by(*map(alchemy.column, keys))


@contextlib.contextmanager
def _streamed(link: Any, query: Any) -> Iterator[tuple[list[str], Iterable[Any]]]:
    """The columns and rows of a query, which is a text or a statement of SQLAlchemy."""
    options = {"yield_per": _BATCH_ROWS}
    if isinstance(query, str):
        rows = link.exec_driver_sql(query, execution_options=options | {"no_parameters": True})
    else:
        rows = link.execute(query, execution_options=options)
    with contextlib.closing(rows):
        yield list(rows.keys()), rows


def _read_only_uri(path: Path) -> str:
    """Not `as_uri`, which names a network drive's server as a host, and SQLite refuses one."""
    return f"file:{quote(bytes(path), safe='')}?mode=ro"


@contextlib.contextmanager
def _on_disk(source: Source) -> Iterator[Path]:
    """The file itself if it can be, so that its write-ahead log is read too."""
    if source.is_plain and os.path.isfile(source.name):
        yield Path(source.name).resolve()
        return
    with tempfile.TemporaryDirectory() as folder, source.binary() as file:
        with open(path := Path(folder) / "copy", "wb") as copy:
            shutil.copyfileobj(file, copy)
        yield path


def _records(columns: list[str], rows: Iterable[Any], source: Source) -> Iterator[dict[str, Any]]:
    keys = [f"{x} ({n + 1})" if x in columns[:n] else x for n, x in enumerate(columns)]
    for row in rows:
        if any(isinstance(x, str | bytes) and len(x) > MAX_DOCUMENT_SIZE for x in row):
            raise _too_large(source)
        yield dict(zip(keys, row, strict=True))


def _too_large(source: Source) -> DataError:
    limit = MAX_DOCUMENT_SIZE >> 20
    return DataError(f"{source.name}: a cell is over the limit of {limit} MB for one document")
