"""A table in a database, which only ever gains rows."""

import datetime
import itertools
import os
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs

from textmargin import DataError, option, require, setting
from textmargin.protocols import Table
from textmargin.sources import OWN_TABLES, database_errors, database_url
from textmargin_plugins.writers.column_types import Batches, as_text, typed

RUN_COLUMN = "textmargin_run"
"""When the rows were added, in UTC. A table that lacks it is somebody else's."""
# PostgreSQL cuts a longer name in silence. This leaves room for a number.
_NAME_BYTES = 60


@attrs.frozen
class Sql:
    """Adds rows to a table of its own, at a SQLAlchemy URL. It needs the 'sql' extra."""

    suffixes: ClassVar = ()
    for_programs: ClassVar = True

    table: str = option(f"{OWN_TABLES}predictions", "Its name, perhaps after a schema and a dot.")

    def add_rows(self, table: Table, url: str) -> None:
        alchemy = require("sqlalchemy", "sql")
        address = database_url(url)
        name = address.set(query={}).render_as_string(hide_password=True)
        with database_errors(address, name, "write to"), typed(table) as (types, batches):
            if address.get_backend_name() == "sqlite":
                _create_private(address.database)
            engine = alchemy.create_engine(address, poolclass=alchemy.NullPool)
            with engine.begin() as link:
                if engine.name == "sqlite":  # its driver would commit a new table at once
                    link.exec_driver_sql("BEGIN IMMEDIATE")
                names = _column_names(table.header)
                _insert(alchemy, link, self._table(alchemy, link, names, types), names, batches)

    def _table(self, alchemy: Any, link: Any, names: Sequence[str], types: Sequence[type]) -> Any:
        schema, _, name = self.table.rpartition(".")
        metadata = alchemy.MetaData(schema=schema or None)
        if not alchemy.inspect(link).has_table(name, schema or None):
            sql_types = {
                bool: alchemy.Boolean,
                int: alchemy.BigInteger,
                float: alchemy.Double,
                datetime.datetime: alchemy.DateTime,
                datetime.date: alchemy.Date,
                str: alchemy.Text,
            }
            columns = map(alchemy.Column, names, map(sql_types.get, types))
            run = alchemy.Column(RUN_COLUMN, alchemy.DateTime)
            created = alchemy.Table(name, metadata, *columns, run)
            created.create(link)
            return created
        found = alchemy.Table(name, metadata, autoload_with=link)
        cure = f"name a new table with {setting('table')}"
        if RUN_COLUMN not in found.columns:
            raise DataError(
                f"the table {self.table!r} was not made by textmargin, so it is left alone",
                cure=cure,
            )
        if missing := [repr(column) for column in names if column not in found.columns]:
            raise DataError(
                f"the table {self.table!r} has no column {', '.join(missing)}",
                cure=f"add that yourself, or {cure}",
            )
        return found


def _insert(alchemy: Any, link: Any, target: Any, names: Sequence[str], batches: Batches) -> None:
    now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
    are_text = [isinstance(target.columns[name].type, alchemy.String) for name in names]
    are_whole = [isinstance(target.columns[name].type, alchemy.Integer) for name in names]
    for batch in batches:
        records = []
        for row in batch:
            cells = [
                _as_stored(x) if is_text else x for x, is_text in zip(row, are_text, strict=True)
            ]
            for name, cell in itertools.compress(zip(names, cells, strict=True), are_whole):
                if isinstance(cell, float) and not cell.is_integer():  # it would be rounded
                    raise DataError(f"the column {name!r} holds whole numbers, and {cell} is none")
            records.append({**dict(zip(names, cells, strict=True)), RUN_COLUMN: now})
        link.execute(target.insert(), records)


def _as_stored(cell: Any) -> str | None:
    """PostgreSQL's text cannot hold a NUL."""
    text = as_text(cell)
    return None if text is None else text.replace("\0", "\ufffd")


def _column_names(header: Sequence[str]) -> list[str]:
    """Different even where case is ignored."""
    taken = {RUN_COLUMN}
    names = []
    for column in header:
        start = (_as_stored(column) or "column").encode()[:_NAME_BYTES].decode(errors="ignore")
        numbered = (f"{start}_{number}" for number in itertools.count(2))
        name = next(x for x in itertools.chain([start], numbered) if x.casefold() not in taken)
        taken.add(name.casefold())
        names.append(name)
    return names


def _create_private(path: str | None) -> None:
    if not path or path == ":memory:":
        raise DataError("a SQLite database in memory would be lost", cure="name a file")
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
