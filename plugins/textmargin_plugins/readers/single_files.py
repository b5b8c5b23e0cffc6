"""Mail, and PDF, Word and HTML files that are named by themselves."""

import os
from collections.abc import Iterator

import attrs

from textmargin import DataError, Document
from textmargin.protocols import progress
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import gmail, kinds
from textmargin_plugins.readers.common import ignore_encoding, ignore_separator, refuse_columns
from textmargin_plugins.readers.extracting import Unextracted, extracted
from textmargin_plugins.readers.files import FileReader, kind_of_file, with_remembered_headers
from textmargin_plugins.readers.folder import mailbox_name, read_folder, takes_own_name
from textmargin_plugins.readers.unread_exports import refuse_unread_export

_AHEAD = "documents ahead"


def _kind(source: Source) -> str:
    return kinds.kind_of(source.name, source.head, source.paths)


def _documents(source: Source, options: ReadOptions, kind: str) -> Iterator[Document]:
    reader = FileReader(source, options)
    path = "" if kind == kinds.MBOX else os.path.basename(source.name)
    with source.binary() as file:
        if source.head:
            yield from reader.checked(extracted(reader.read(path, kind, file), 1))


@attrs.frozen
class Mail:
    """A message, an mbox or a Maildir. The text is the subject and body; headers are columns."""

    def sniff(self, source: Source) -> float:
        return 0.92 if _kind(source) in (kinds.MAIL, kinds.MBOX) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        if source.paths:
            yield from read_folder(source, options, text_is_mail=True)
            return
        is_mailbox = _kind(source) == kinds.MBOX or source.head.startswith(b"From ")
        if is_mailbox and _takes_gmail_labels(source, options):
            options = attrs.evolve(options, label_columns=(gmail.LABELS_HEADER,))
            source.detected["labels"] = [gmail.LABELS_HEADER]
        options = with_remembered_headers(source, options)
        if not options.label_columns:
            ignore_separator(source, options, "no header is named for the labels")
        is_named = is_mailbox and source.name != "stdin" and takes_own_name(source, options)
        for document in _documents(source, options, kinds.MBOX if is_mailbox else kinds.MAIL):
            if is_named:
                document.labels = [mailbox_name(source.name)]
                document.labelled = True
            yield document


def _takes_gmail_labels(source: Source, options: ReadOptions) -> bool:
    remembered = options.remembered.label_columns if options.remembered else ()
    if options.labelled is False or options.label_columns or remembered:
        return False
    return gmail.is_whole_export(source, mailbox_name(source.name), options.paths)


@attrs.frozen
class SingleDocument:
    """A PDF, Word or HTML file as one document. PDF needs the 'documents' extra."""

    def sniff(self, source: Source) -> float:
        refuse_unread_export(source)
        kind = _kind(source)
        return 0 if kind in (kinds.TEXT, kinds.MAIL, kinds.MBOX, *kinds.OF_OTHER_READERS) else 0.97

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "one document")
        ignore_separator(source, options, "one document has no labels")
        if (kind := _kind(source)) in (kinds.PDF, kinds.DOCX):
            ignore_encoding(source, kind.upper())
        if source.paths and not source.head:
            raise DataError(f"{source.name} is a folder, and not one document")
        if len(options.paths) > 1 and (found := _take(source, options)):
            return iter([found])
        return _documents(source, options, kind)


def _take(source: Source, options: ReadOptions) -> Document | None:
    """The document of one among many files, which are extracted ahead of their turn."""
    if _AHEAD not in options.shared:
        paths = [path for path in options.paths if _is_extracted(path)]
        ahead = _extracted_files(paths, source.encoding, options.jobs)
        options.shared[_AHEAD] = set(paths), ahead
    waiting, ahead = options.shared[_AHEAD]
    while source.name in waiting:
        document = next(ahead)
        waiting.discard(path := document.id)
        if not waiting:
            ahead.close()
        if path == source.name:
            document.id = os.path.basename(path)
            return document
    return None


def _is_extracted(path: str) -> bool:
    """Any other file, such as a compressed one, is left to its own turn."""
    try:
        if not os.path.isfile(path) or path.lower().endswith(".gz"):
            return False
        with open(path, "rb") as file:
            return kind_of_file(path, file) in (kinds.PDF, kinds.DOCX, kinds.HTML)
    except OSError:
        return False


def _extracted_files(paths: list[str], encoding: str | None, jobs: int) -> Iterator[Document]:
    def items() -> Iterator[Document | Unextracted]:
        for path in paths:
            with Source(path, encoding) as source, source.binary() as file:
                yield from FileReader(source, ReadOptions(jobs=1)).read(path, _kind(source), file)

    with progress("reading", len(paths)) as advance:
        for document in extracted(items(), jobs):
            advance(1)
            yield document
