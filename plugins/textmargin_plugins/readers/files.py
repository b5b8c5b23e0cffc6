"""The documents in one file of any kind: a text, a mail, a mailbox, a PDF, Word or HTML file."""

import contextlib
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

import attrs

from textmargin import DataError, Document, setting
from textmargin.sources import MAX_DOCUMENT_SIZE, Judgement, Layout, ReadOptions, Source
from textmargin_plugins.readers import gmail, kinds
from textmargin_plugins.readers.charsets import decoded
from textmargin_plugins.readers.extracting import Unextracted
from textmargin_plugins.readers.labels import LabelParser, pooled
from textmargin_plugins.readers.messages import Mail, mbox_messages

_HEAD = 2**16
_SAMPLED_FILES = 100
# In a model's layout, this tells a mail's "Subject" from a table's.
_OF_MAIL = "mail."


def kind_of_file(path: str, file: IO[bytes]) -> str:
    return kind_and_content(path, file)[0]


def kind_and_content(path: str, file: IO[bytes]) -> tuple[str, bytes | None]:
    """The content only of a small file, which telling its kind has read already."""
    try:
        head = file.read(_HEAD)
        members = []
    except PermissionError:
        return "locked, or not yours to read", None
    if head.startswith(b"PK"):
        with contextlib.suppress(zipfile.BadZipFile, ValueError), zipfile.ZipFile(file) as archive:
            members = archive.namelist()
    file.seek(0)
    return kinds.kind_of(path, head, members), head if len(head) < _HEAD else None


def with_remembered_headers(source: Source, options: ReadOptions) -> ReadOptions:
    """Those that a model was trained on, if the first mails here have them."""
    given = tuple(str(column).removeprefix(_OF_MAIL) for column in options.text_columns)
    old = options.remembered
    options = attrs.evolve(options, text_columns=given)
    if old and old.text_columns and all(str(x).startswith(_OF_MAIL) for x in old.text_columns):
        heads = [source.head]
        if source.paths:
            files = itertools.islice(source.binary_files(), _SAMPLED_FILES)
            heads = [_start(file) for _, file in files]

        def has(header: str | int) -> bool:
            line = re.compile(rb"^%s:" % re.escape(str(header).encode()), re.I | re.M)
            return header == "body" or any(map(line.search, heads))

        text = tuple(str(column).removeprefix(_OF_MAIL) for column in old.text_columns)
        if not options.text_columns and has("From") and all(map(has, text)):
            options = attrs.evolve(options, text_columns=text)
        is_wanted = options.labelled is not False and not options.label_columns
        if is_wanted and old.label_columns and all(map(has, old.label_columns)):
            options = attrs.evolve(options, label_columns=old.label_columns)
    if options.text_columns or options.label_columns:
        named = [f"{_OF_MAIL}{x}" for x in options.text_columns or ("Subject", "body")]
        source.layout = Layout(tuple(named), options.label_columns)
    return options


def _start(file: IO[bytes]) -> bytes:
    with contextlib.suppress(PermissionError):
        return file.read(_HEAD)
    return b""


class FileReader:
    """Ids are paths, with a number after that of a mailbox. Only a named header gives labels."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source = source
        self._options = options
        self._text_columns = list(map(str, options.text_columns))
        self._label_columns = list(map(str, options.label_columns))
        self._named = [*self._text_columns, *self._label_columns]
        self._found: set[str] = set()
        self._parser = LabelParser(source, options, ())

    def read(
        self, path: str, kind: str, file: IO[bytes], content: bytes | None = None
    ) -> Iterator[Document | Unextracted]:
        name = f"{self._source.name}/{path}" if self._is_in_folder(path) else self._source.name
        if kind == kinds.MBOX:
            for number, message in enumerate(mbox_messages(file, name), 1):
                yield self._mail(f"{path}/{number}" if path else str(number), message)
            return
        document = Document(path, labelled=None)
        if kind not in (kinds.TEXT, kinds.MAIL, kinds.PDF, kinds.DOCX, kinds.HTML):
            document.unreadable = f"is {kind}"
            yield document
            return
        size = file.seek(0, 2) if content is None else len(content)
        if size > MAX_DOCUMENT_SIZE:
            too_large = f"is over the limit of {MAX_DOCUMENT_SIZE >> 20} MB for one document"
            if kind == kinds.TEXT:  # more likely a whole data set
                raise DataError(f"{name} {too_large}")
            document.unreadable = too_large  # such as a scan, or a mail with a film
            yield document
            return
        if content is None:
            file.seek(0)
            content = file.read()
        if kind == kinds.MAIL:
            yield self._mail(path, content)
        elif kind == kinds.TEXT:
            yield self._text(document, content)
        elif kind == kinds.HTML:  # chardet reads the page's own declaration
            yield Unextracted(document, kind, decoded(content, None, self._source.encoding))
        else:
            yield Unextracted(document, kind, content)

    def _is_in_folder(self, path: str) -> bool:
        return bool(path) and not self._source.name.endswith(path)

    def _text(self, document: Document, content: bytes) -> Document:
        try:
            document.text = self._source.decode(content, document.id)
        except DataError:
            document.unreadable = "is neither text in one encoding nor in a known format"
        return document

    def _mail(self, name: str, content: bytes) -> Document:
        document = Document(name, labelled=None)
        try:
            mail = Mail(content, self._source.encoding)
            parts = [] if self._text_columns else [mail.header("Subject"), mail.body()]
            is_kept = self._options.keep_fields or self._named
            cells = mail.cells([*self._named, *self._options.other_columns]) if is_kept else {}
        except RecursionError:
            document.unreadable = "is a mail whose parts are nested too deeply"
            return document
        except kinds.Unreadable as error:
            document.unreadable = str(error)
            return document
        by_name = {key.casefold(): cell for key, cell in cells.items()}
        self._found.update(x for x in self._named if x.casefold() in by_name)
        parts += [by_name.get(column.casefold(), "") for column in self._text_columns]
        document.text = "\n".join(filter(None, parts))
        document.thread = mail.thread()
        if self._label_columns:
            each = [self._judge(x, by_name.get(x.casefold(), "")) for x in self._label_columns]
            document.set_judgements(pooled(each))
        if self._options.keep_fields:
            whole_id = f"{self._source.name}:{name}" if len(self._options.paths) > 1 else name
            document.fields = {"id": whole_id, "text": document.text, **cells}
        return document

    def _judge(self, header: str, cell: str) -> Judgement:
        if header.casefold() != gmail.LABELS_HEADER.casefold():
            return self._parser[cell]
        # A comma that is left was in quotes, so it is part of the name.
        labels = gmail.own_labels(cell)
        return pooled([Judgement((x,)) if "," in x else self._parser[x] for x in labels])

    def checked(self, documents: Iterable[Document]) -> Iterator[Document]:
        """At their end, refuse a column that no mail had."""
        yield from documents
        needed = self._text_columns if self._options.may_lack_labels else self._named
        if absent := [column for column in needed if column not in self._found]:
            raise DataError(
                f"{self._source.name} has no columns but the headers of mails, and none is "
                f"called {absent[0]!r}",
                cure=f"leave out {setting('text_column')} and {setting('label_column')}",
            )
        self._parser.finish()
