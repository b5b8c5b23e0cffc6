"""Components that read and write files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

import attrs

from textmargin.data.document import Document

if TYPE_CHECKING:  # every plugin imports this module, and most read no file
    from textmargin.inputs.source import ReadOptions, Source


class NamedReader(Protocol):
    """Turns a file into documents. Without `sniff`, it is used only when the user names it."""

    def read(self, source: Source, options: ReadOptions, /) -> Iterator[Document]:
        """Every document in order, or a `DataError` that names the place."""


@runtime_checkable
class Reader(NamedReader, Protocol):
    """A reader that recognises its format."""

    def sniff(self, source: Source, /) -> float:
        """From 0 to 1, how surely the source is in this format. The surest reader reads it."""


@runtime_checkable
class RecordReader(Protocol):
    """A reader that also takes records from memory, such as the rows of a data frame."""

    def read_records(
        self, records: Iterable[Mapping[str, Any]], source: Source, options: ReadOptions, /
    ) -> Iterator[Document]:
        """As `read`. The source has a name and takes what was detected, but has no content."""


@runtime_checkable
class SplittingReader(Protocol):
    """A reader whose large files the workers of a cluster can read in pieces.

    `read` goes through the file once first. That gives its errors and warnings, and settles the
    separator of labels, which each piece is then told in its options.
    """

    def split(self, source: Source, size: int, /) -> Sequence[Any]:
        """Picklable pieces of about `size` bytes, in order; none if this one cannot be split."""

    def read_piece(self, source: Source, options: ReadOptions, piece: Any, /) -> Iterator[Document]:
        """The documents that `read` gives for this piece of the file, with the same ids."""


@attrs.frozen(eq=False)
class Table:
    """Rows to write. A cell is None, text, a number, a date, or a list or mapping of those."""

    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    """They can be gone through once."""
    choices: Mapping[str, Sequence[str]] = attrs.field(factory=dict)
    """For a column that a person will fill in, the values to offer."""
    like: Mapping[str, Any] = attrs.field(factory=dict)
    """What was detected in the file that the rows came from, so that the output opens as it did."""
    types: Mapping[str, type] = attrs.field(factory=dict)
    """For some columns, what they would hold if all their cells were not None."""


class _Format(Protocol):
    @property
    def suffixes(self) -> tuple[str, ...]:
        """The endings of file names that ask for this format, such as ".csv"; the usual first."""


@runtime_checkable
class TableWriter(_Format, Protocol):
    """A format of rows and columns. It serves `convert`, `predict` and every other command.

    If it has a method `prepare(table)`, that may be given a few rows early, in another process.
    What it returns must pickle, and may then come among the `rows` in place of those.
    If its attribute `for_programs` is true, it is not used for the sheets that people fill in.
    """

    def write_table(self, table: Table, file: IO[bytes], /) -> None: ...


@runtime_checkable
class RecordWriter(_Format, Protocol):
    """A format of records that keeps lists and mappings as they are. It serves every command.

    If its attribute `appends` is true, the bytes of several calls, joined, are those of one.
    """

    def write_records(self, records: Iterable[Mapping[str, Any]], file: IO[bytes], /) -> None: ...


@runtime_checkable
class DatabaseWriter(_Format, Protocol):
    """A table in a database. It serves `predict`, and has no `suffixes`."""

    def add_rows(self, table: Table, url: str, /) -> None:
        """All of them or none. It must change nothing that it did not make."""


@runtime_checkable
class DocumentWriter(_Format, Protocol):
    """A format that holds only texts or vectors and their labels. It serves `convert`."""

    @property
    def holds_vectors(self) -> bool:
        """Whether its documents have a `vector` in place of text."""

    def write_documents(
        self, documents: Iterable[Document], file: IO[bytes], space: LabelSpace | None, /
    ) -> None:
        """`space` has the categories of the model that made the vectors, if one did."""


@attrs.frozen
class LabelSpace:
    """A model's categories, and whether each document has exactly one."""

    categories: Sequence[str]
    single_label: bool


Writer: TypeAlias = TableWriter | RecordWriter | DocumentWriter | DatabaseWriter
