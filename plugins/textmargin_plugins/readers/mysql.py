"""Streaming from MySQL and MariaDB, through the driver's own cursor.

SQLAlchemy does not stream with mysqlconnector, and after a lost connection it logs tracebacks.
"""

import contextlib
import importlib
from collections.abc import Iterator, Sequence
from typing import Any

BACKENDS = ("mysql", "mariadb")

_BIT = 16  # the protocol's number for that type of column
# The server pushes rows, and by default hangs up on a reader that pauses for a minute. This is a
# year, the most that it allows.
_BE_PATIENT = "SET SESSION net_write_timeout = 31536000"


@contextlib.contextmanager
def streamed(link: Any, query: Any) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
    """The columns and rows of a query. It is the last use of `link`, a SQLAlchemy connection."""
    link.exec_driver_sql(_BE_PATIENT)
    cursor = _unbuffered_cursor(link)
    try:
        if isinstance(query, str):
            cursor.execute(query)
        else:  # given parameters, a driver undoes SQLAlchemy's doubling of % in a name
            cursor.execute(str(query.compile(link)), ())
        yield [column[0] for column in cursor.description or ()], _rows(cursor)
    finally:
        _hang_up(link, cursor)


def _unbuffered_cursor(link: Any) -> Any:
    connection = link.connection.dbapi_connection
    driver = link.dialect.driver
    if driver == "mysqlconnector":
        # SQLAlchemy connects with buffered=True, which the C extension's cursor() cannot overrule.
        connection._buffered = False
    if driver in ("mysqlconnector", "mariadbconnector"):
        return connection.cursor(buffered=False)
    if driver in ("pymysql", "mysqldb"):
        cursors = importlib.import_module(f"{link.dialect.loaded_dbapi.__name__}.cursors")
        return connection.cursor(cursors.SSCursor)
    return connection.cursor()


def _rows(cursor: Any) -> Iterator[Sequence[Any]]:
    if not cursor.description:
        return
    bits = [place for place, column in enumerate(cursor.description) if column[1] == _BIT]
    for found in iter(cursor.fetchone, None):
        row = list(found)
        for place in bits:
            if isinstance(row[place], bytes | bytearray):
                row[place] = int.from_bytes(row[place], "big")
        yield row


def _hang_up(link: Any, cursor: Any) -> None:
    """Without reading the remaining rows, where the driver allows. The server rolls back."""
    if link.dialect.driver == "pymysql" and cursor._result:
        # Its finalisers would read on, and print a traceback if the connection is gone.
        cursor._result.unbuffered_active = False
    link.invalidate()
