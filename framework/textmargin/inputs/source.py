"""What a reader plugin is given: a `Source` to read, and the user's `ReadOptions`."""

from __future__ import annotations

import contextlib
import copy
import io
import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any

import attrs

from textmargin.data.layout import Layout
from textmargin.errors import DataError, setting, without_password
from textmargin.inputs import archives, limits, pipes, streams
from textmargin.inputs.decoding import Decoder, split_lines
from textmargin.inputs.limits import MAX_DOCUMENT_SIZE
from textmargin.inputs.streams import BLOCK_SIZE, naming_damage
from textmargin.runtime.machine import available_cores

_SAMPLED_PATHS = 100


def is_url(path: str) -> bool:
    return re.match(r"[a-z][\w+]+://", path) is not None


def is_pipe(path: str) -> bool:
    """Whether it can be read only once."""
    is_on_disk = os.path.isfile(path) or os.path.isdir(path)
    return path == "-" or (os.path.exists(path) and not is_on_disk)


@attrs.frozen(kw_only=True)
class ReadOptions:
    """What the user said about the data. A column is a name, or a number from 1."""

    text_columns: tuple[str | int, ...] = ()
    label_columns: tuple[str | int, ...] = ()
    label_separator: str | None = None
    labelled: bool | None = None
    """True if labels are needed, False if they are not wanted, None to read any there are."""
    keep_fields: bool = False
    """Whether `Document.fields` is wanted."""
    remembered: Layout | None = None
    """How a model's training data was read. It stands in for what the user did not say."""
    other_columns: tuple[str, ...] = ()
    """Those that have another use, and so are not to be detected as the text or the labels."""
    may_lack_labels: bool = False
    """Whether a table that lacks the labels' column is simply one without labels."""
    jobs: int = attrs.field(factory=available_cores)
    """How many cores a reader may use."""
    blank_labels: str | None = None
    """What the user said that a blank label means. Leave it to textmargin to apply."""
    level_columns: tuple[str | int, ...] = ()
    """No reader needs it, but every part of a `Layout` can be given back as an option."""
    path_separator: str | None = None
    """What joins the levels of a label that is a path. textmargin builds the hierarchy."""
    targets: Mapping[str, ReadOptions] = attrs.field(factory=dict)
    """Further columns of labels to read in the same pass, each with its own options. Only a reader
    whose attribute `reads_targets` is true gets any. It fills `Document.targets`."""
    paths: Sequence[str] = attrs.field(default=(), repr=False)
    """All that are read in turn, this one included, so that a reader can work ahead."""
    shared: dict[str, Any] = attrs.field(factory=dict, eq=False, repr=False)
    """What a reader keeps from one of those to the next, under a key of its own."""
    categories: Sequence[str] = ()
    """Any that the user has named. A column that has none of them is unlikely to be the labels."""
    are_marks: bool = False
    """Whether even a lone label column of 0s and 1s says yes or no to the category of its name."""


class Source:
    """A file, folder or archive, or stdin for "-". Compression and encoding are dealt with.

    A path may lead into an archive, as in `data.zip/train.csv`. Looking at `head`, `sample` and
    `paths` uses nothing up; the content of a pipe can then be read once. With `eager`, the lines
    of a slow pipe are passed on as they come, and `head` holds only the first of them.
    """

    def __init__(
        self, path: str | os.PathLike[str], encoding: str | None = None, *, eager: bool = False
    ) -> None:
        path = os.fspath(path)
        self.url = path if is_url(path) else None
        """That of a database, which has no content here. Show `name`, which has no password."""
        self.name = "stdin" if path == "-" else without_password(path) if self.url else path
        self.detected: dict[str, Any] = {}
        """What was found out, to tell the user; a reader adds to it before its first document."""
        self.layout: Layout | None = None
        """The columns that a reader of tables used; it sets this before its first document."""
        self.columns: list[str] = []
        """The names of all of a table's columns, which its reader may set too."""
        self.mark_columns: list[str] = []
        """If its labels are in columns of 0s and 1s, all of its columns that are like that."""
        self.has_ids = False
        """Whether its documents' ids are the user's own, and not the rows' numbers."""
        self.voters: str | bool = False
        """If each row is a vote on the document with its id: the column that names the voter, or
        True if the file is all one voter's. `Document.fields` must then be kept."""
        self.targets: dict[str, Source] = {}
        """What was found out for each further target; see `for_target`."""
        self.encoding = encoding
        """The encoding that the user named, if any."""
        self.paused = False
        """Whether the next line of a slow pipe has yet to come, so that sampling should stop."""
        self._eager = eager
        self._watched: pipes.Pipe | None = None
        self._path = Path(path)
        self._archive: Source | None = None
        self._inner = ""  # the path within the archive
        self._depth = 0
        self._is_pipe = is_pipe(path)
        self._pipe: IO[bytes] | None = None
        self._resources = contextlib.ExitStack()
        self._is_folder = path != "-" and os.path.isdir(path)
        self._open_raw: Callable[[], Any] = partial(open, path, "rb")
        if path == "-":
            self._open_raw = lambda: contextlib.nullcontext(sys.stdin.buffer)
        elif self.url:
            self._open_raw = io.BytesIO
        elif not os.path.exists(path):
            holder = next(filter(os.path.isfile, self._path.parents), None)
            if holder is None:
                raise DataError(f"{path} does not exist")
            self._enter(Source(holder, encoding), self._path.relative_to(holder).as_posix())

    def __enter__(self) -> Source:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def for_target(self, name: str) -> Source:
        """A copy that takes the `layout` of one of `ReadOptions.targets`, and what was detected."""
        own = self.targets[name] = copy.copy(self)
        own.detected = {}
        return own

    @property
    def suffix(self) -> str:
        """The extension in lower case, under any compression: ".csv" for `a.CSV.gz`."""
        suffixes = PurePath(self.name.lower()).suffixes
        return next((s for s in suffixes[::-1] if s not in streams.COMPRESSED_SUFFIXES), "")

    @property
    def is_plain(self) -> bool:
        """Whether it is a folder or an uncompressed file on disk, so `binary` need not copy it."""
        if self._is_pipe or self._archive is not None:
            return False
        if self._is_folder:
            return True
        with naming_damage(self.name), self._open_raw() as file:
            return not (streams.is_compressed(file.read(10)) or self.paths)

    @cached_property
    def head(self) -> bytes:
        """The first 256 kB; empty for a folder."""
        if self._is_folder:
            return b""
        with naming_damage(self.name):
            if self._is_pipe:
                raw = self._resources.enter_context(self._open_raw())
                if self._eager and pipes.can_watch(raw):
                    watched: Any = pipes.Pipe(raw)
                    start = watched.read()
                    if not streams.is_compressed(start) and b"\0" not in start:
                        self._pipe = self._watched = watched
                        self.paused = watched.paused
                        return start
                    raw = io.BufferedReader(streams.Replayed(start, watched))
                self._pipe = streams.decompressed(raw, self.name)
                return self._pipe.read(BLOCK_SIZE)
            with self._open() as stream:
                return stream.read(BLOCK_SIZE)

    @cached_property
    def sample(self) -> str:
        """`head` as text, so its last line may be cut; empty if it is not text."""
        try:
            return Decoder(self.name, self.encoding, quiet=True).decode(self.head)
        except DataError:
            return ""

    @cached_property
    def paths(self) -> list[str]:
        """The first 100 files of a folder or archive; empty for anything else."""
        with contextlib.closing(self._members()) as members:
            return [member.path for member in itertools.islice(members, _SAMPLED_PATHS)]

    def all_paths(self) -> list[str]:
        """Like `paths`, however many there are."""
        return [member.path for member in self._members()]

    def blocks(self) -> Iterator[str]:
        """The whole text, in pieces of any length."""
        if self.paths or self._is_folder:
            raise DataError(
                f"{self.name} holds several files",
                cure=f"name one, or leave out {setting('format')}",
            )
        decoder = Decoder(self.name, self.encoding, reread=None if self._is_pipe else self._reread)
        with naming_damage(self.name), self._open() as stream:
            blocks = iter(partial((self._watched or stream).read, BLOCK_SIZE), b"")
            for block in itertools.chain([self.head] if self._watched else [], blocks):
                text = decoder.decode(block)
                self.detected["encoding"] = decoder.encoding or "ascii"
                self.paused = self._watched is not None and self._watched.paused
                yield text
            self.paused = False
            text = decoder.decode(b"", final=True)
            self.detected["encoding"] = decoder.encoding or "ascii"
            yield text

    def lines(self) -> Iterator[str]:
        """Every line, with its line end."""
        batches: Iterator[list[str]] = split_lines(self.blocks(), self.name)
        return itertools.chain.from_iterable(self._marking_pauses(batches))

    def spool(self) -> None:
        """Copy a pipe to a temporary file, so that it can be read more than once."""
        if not self._is_pipe:
            return
        self._path = Path(self._resources.enter_context(tempfile.TemporaryDirectory())) / "copy"
        with naming_damage(self.name), self._open() as stream, open(self._path, "wb") as copy:
            shutil.copyfileobj(stream, copy)
        self._is_pipe = False
        self._open_raw = self._open_copy
        self._watched = None
        self.paused = False

    def files(self) -> Iterator[tuple[str, bytes]]:
        """The path and content of each file in a folder or archive, except hidden ones."""
        for member in self._members():
            name = f"{self.name}/{member.path}"
            with naming_damage(name), member.open() as file:
                content = file.read(BLOCK_SIZE)  # asking for the limit would allocate all of it
                if len(content) == BLOCK_SIZE:
                    content += file.read(MAX_DOCUMENT_SIZE)
            limits.check_document_size(len(content), name)
            yield member.path, content

    def binary_files(self) -> Iterator[tuple[str, IO[bytes]]]:
        """Like `files`, as files of any size that can seek. Each is closed at the next."""
        for member in self._members():
            with naming_damage(f"{self.name}/{member.path}"), member.open() as file:
                if self._is_folder and self._archive is None:
                    yield member.path, file
                    continue
                with tempfile.SpooledTemporaryFile(BLOCK_SIZE) as copy:
                    shutil.copyfileobj(file, copy)
                    copy.seek(0)
                    yield member.path, copy

    def decode(self, content: bytes, path: str) -> str:
        """The text of one of `files()`."""
        return Decoder(f"{self.name}/{path}", self.encoding).decode(content, final=True)

    @contextlib.contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The content as a file that can seek, which for a pipe is a temporary copy."""
        with naming_damage(self.name):
            self.spool()
            if self._archive is None:
                with self._open_raw() as file:
                    if not streams.is_compressed(file.read(10)):
                        file.seek(0)
                        yield file
                        return
            with self._open() as stream, tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield copy

    @contextlib.contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if self._is_pipe:
            head = self.head
            pipe = self._pipe
            self._pipe = None
            if pipe is None:
                raise DataError(f"{self.name} can be read only once")
            yield io.BufferedReader(streams.Replayed(head, pipe))
            return
        with self._open_raw() as raw:
            packed_size = self._archive._packed_size() if self._archive else None
            yield streams.decompressed(raw, self.name, packed_size)

    def _open_copy(self) -> IO[bytes]:
        """Windows deletes no open file, and a reader that was stopped may still hold this one."""
        return self._resources.enter_context(open(self._path, "rb"))

    def _reread(self) -> Iterator[bytes]:
        with self._open() as stream:
            yield from iter(partial(stream.readline, BLOCK_SIZE), b"")

    def _marking_pauses(self, batches: Iterator[list[str]]) -> Iterator[list[str]]:
        """Keep `paused` false until the last line with content that has come is handed out."""
        for lines in batches:
            if self.paused:
                last = max((n for n, line in enumerate(lines) if line.strip()), default=0)
                self.paused = False
                yield lines[:last]
                self.paused = True
                lines = lines[last:]
            yield lines

    def _packed_size(self) -> int:
        return self._archive._packed_size() if self._archive else self._path.stat().st_size

    def _members(self) -> Generator[archives.Member, None, None]:
        if self._is_folder and self._archive:
            for member in self._archive._members():
                if member.path.startswith(self._inner + "/"):
                    yield member._replace(path=member.path[len(self._inner) + 1 :])
        elif self._is_folder:
            yield from archives.folder_members(self._path)
        elif self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with self.binary() as file:
                yield from archives.zip_members(file, self.name, self._packed_size())
        elif self.head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in self.head[:257]:
            with naming_damage(self.name):
                self.spool()
                with self._open() as stream:
                    yield from archives.tar_members(stream, self.name, self._packed_size())

    def _enter(self, archive: Source, inner: str) -> None:
        """Become the file or folder at `inner`, within an archive."""
        self._archive = archive
        self._inner = inner
        self._depth = archive._depth + 1
        limits.check_nesting(self._depth, self.name)
        self._is_pipe = False
        self._open_raw = partial(archive._open_member, inner)
        self._resources.enter_context(archive)
        with contextlib.closing(archive._members()) as members:
            found = next((m.path for m in members if f"{m.path}/".startswith(f"{inner}/")), None)
        if found is None:
            held = f"; {archive.name} holds {', '.join(archive.paths[:8])}" if archive.paths else ""
            raise DataError(f"{self.name} does not exist{held}")
        self._is_folder = found != inner

    @contextlib.contextmanager
    def _open_member(self, path: str) -> Iterator[IO[bytes]]:
        with (
            contextlib.closing(self._members()) as members,
            next(member for member in members if member.path == path).open() as file,
        ):
            yield file

    def _inside(self, path: str) -> Source:
        """One file of this folder or archive."""
        if self._is_folder and self._archive is None:
            return Source(self._path / path, self.encoding)
        inner = Source(os.devnull, self.encoding)
        inner.name = f"{self.name}/{path}"
        inner._enter(self, path)
        return inner
