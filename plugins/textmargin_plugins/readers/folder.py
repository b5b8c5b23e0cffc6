"""Files in folders: texts, mail, and PDF, Word and HTML files."""

import itertools
import os
import re
import unicodedata
from collections.abc import Container, Iterator
from pathlib import PurePosixPath

import attrs

from textmargin import DataError, Document, setting
from textmargin.protocols import progress
from textmargin.sources import ReadOptions, Source, path_order
from textmargin_plugins.readers import kinds, names
from textmargin_plugins.readers.common import ignore_separator, warn
from textmargin_plugins.readers.extracting import Unextracted, extracted
from textmargin_plugins.readers.files import FileReader, kind_and_content, with_remembered_headers

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_DATA_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xls", ".gz"}
_BINARY_SUFFIXES = (".parquet", ".xlsx", ".xls", ".gz")
_UNLABELLED = {"unsup", "unsupervised", "unlabelled", "unlabeled"}
_MAILBOX_SUFFIX = re.compile(r"\.(mbox|mbx|sbd)(\.\w+)?$", re.IGNORECASE)
# What mail programs keep beside the mail, and a Maildir's unfinished deliveries.
_MAIL_INDEX = re.compile(
    r"(^|/)(dovecot[-.][^/]*|courierimap[^/]*|maildir(folder|size)|subscriptions|[^/]*\.msf"
    r"|tmp/\d{9,}\.[^/]*|table_of_contents|archive_browser\.html|User Settings/[^/]+\.json)$"
)
_INBOX = "INBOX"
# Of the files that labelling tools and corpora put beside each text.
_SIDECAR_SUFFIXES = {".ann", ".cats", ".key", ".lab", ".label", ".labels", ".tags"}
_OF_LABELS = "a file of labels, which is not matched with the texts"


@attrs.frozen
class Folder:
    """A document in each file of a folder or archive, labelled by its subfolder or mailbox."""

    def sniff(self, source: Source) -> float:
        paths = [path for path in source.paths if "readme" not in path.lower()]
        paths = [path for path in paths if not _MAIL_INDEX.search(path)]
        data = [path for path in paths if _is_data_file(PurePosixPath(path.lower()))]
        if 2 * len(data) > len(paths):
            # Reading them all would mix training data with test data.
            folder = source.name.rstrip("/")
            every = f"{folder}/*{PurePosixPath(data[0]).suffix}"
            cure = f"name one, as in {folder}/{data[0]}, or use a glob for all, as in '{every}'"
            if not any(path.lower().endswith(_BINARY_SUFFIXES) for path in data):
                cure += f"; or if each file is one document, pass {setting('format', 'folder')}"
            raise DataError(
                f"{source.name} holds several data files ({', '.join(data[:5])})", cure=cure
            )
        return 0.5 if source.paths else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        if not source.paths:
            raise DataError(
                f"{source.name} is not a folder or an archive",
                cure=f"leave out {setting('format')}",
            )
        return read_folder(source, options)


def read_folder(
    source: Source, options: ReadOptions, text_is_mail: bool = False
) -> Iterator[Document]:
    options = with_remembered_headers(source, options)
    if not options.label_columns:
        ignore_separator(source, options, "the labels are the names of folders")
    if options.labelled:
        _refuse_parallel_files(source)
    reader = FileReader(source, options)
    uses_folders = not options.label_columns
    uses_folders = uses_folders and options.labelled is not False
    if uses_folders and (manifest := _manifest_of_loose_files(source)):
        if options.labelled and not options.may_lack_labels:
            raise DataError(
                f"{source.name} has its labels in {manifest}, which textmargin does not match with "
                "the files",
                cure="put each file into a subfolder that is named for its category",
            )
        uses_folders = False
    has_texts = not all(map(_is_of_labels, source.paths))
    places: dict[str, list[str]] = {}

    def items() -> Iterator[Document | Unextracted]:
        with progress("reading", _count_files(source)) as advance:
            for path, file in source.binary_files():
                if not _MAIL_INDEX.search(path):
                    kind, content = kind_and_content(path, file)
                    if kind == kinds.TEXT and (text_is_mail or _is_in_maildir(path, kind)):
                        kind = kinds.MAIL
                    if kind == kinds.TEXT and has_texts and _is_of_labels(path):
                        kind = _OF_LABELS
                    if uses_folders:
                        places[path] = _folders(path, kind)
                    yield from reader.read(path, kind, file, content)
                advance(1)

    documents = reader.checked(extracted(items(), options.jobs))
    if not uses_folders:
        return documents
    files = sorted(documents, key=lambda document: path_order(document.id))
    unreadable = [file for file in files if file.unreadable]
    files = [file for file in files if not file.unreadable]
    folders = [places.get(x.id, places.get(x.id.rpartition("/")[0], [])) for x in files]
    if folders and all(above == [_INBOX] for above in folders):  # a Maildir with no others in it
        folders = [[mailbox_name(source.name)] if takes_own_name(source, options) else []] * len(
            files
        )
    return itertools.chain(_labelled(files, folders, places, source), unreadable)


def _count_files(source: Source) -> int | None:
    """None for a large archive, which would have to be unpacked twice."""
    if len(source.paths) < 100:
        return len(source.paths)
    if not os.path.isdir(source.name):
        return None
    count = 0
    for _, folders, files in os.walk(source.name):
        folders[:] = [name for name in folders if not name.startswith(".")]
        count += sum(not name.startswith(".") for name in files)
    return count


def mailbox_name(path: str) -> str:
    return _MAILBOX_SUFFIX.sub("", os.path.basename(os.path.abspath(path)).removesuffix(".gz"))


def takes_own_name(source: Source, options: ReadOptions) -> bool:
    """Whether a mailbox that is named by itself is a category, rather than mail to be sorted."""
    is_wanted = options.labelled or (options.labelled is None and not options.may_lack_labels)
    if is_named := bool(is_wanted and not options.label_columns):
        source.detected["label_from_name"] = True
    return is_named


def _is_in_maildir(path: str, kind: str) -> bool:
    if "cur/" not in path and "new/" not in path:
        return False
    *_, parent, name = f"/{path}".split("/")
    if kind == kinds.TEXT:
        return parent in ("cur", "new") and re.match(r"\d{9,}\.", name) is not None
    return parent in ("cur", "new") and kind == kinds.MAIL and not name.lower().endswith(".eml")


def _folders(path: str, kind: str) -> list[str]:
    """The folders and the mailbox that hold a file's documents, from the top down."""
    *above, name = path.split("/")
    if _is_in_maildir(path, kind):
        return [folder.removeprefix(".") for folder in above[:-1]] or [_INBOX]
    # A file such as 00012.7c53 is one message, even if it starts as a mailbox does.
    if (
        kind == kinds.MBOX
        and name != "mbox"
        and (_MAILBOX_SUFFIX.search(name) or name[0].isalpha())
    ):
        above.append(name)
    if kind == kinds.MBOX and path == "mbox":  # as Apple Mail exports it
        return [_INBOX]
    return [_MAILBOX_SUFFIX.sub("", folder) if "." in folder else folder for folder in above]


def _is_data_file(path: PurePosixPath) -> bool:
    return path.suffix in _DATA_SUFFIXES or path.stem in _SPLITS


def _is_manifest(path: str) -> bool:
    """Such as labels.json, which lists the labels of the files around it."""
    name = PurePosixPath(path.lower())
    return name.suffix in _DATA_SUFFIXES and name.stem in names.CATEGORY


def _is_of_labels(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in _SIDECAR_SUFFIXES or _is_manifest(path)


def _manifest_of_loose_files(source: Source) -> str | None:
    """If most files lie beside a manifest, any subfolders are not the categories."""
    for manifest in filter(_is_manifest, source.paths):
        folder = os.path.dirname(manifest)
        beside = [path for path in source.paths if os.path.dirname(path) == folder]
        if 2 * (len(beside) - 1) > len(source.paths):
            return manifest
    return None


def _refuse_parallel_files(source: Source) -> None:
    """A few files side by side have no subfolders to label them, but one may hold the labels."""
    paths = [PurePosixPath(path) for path in source.paths]
    labels = [p for p in paths if not names.CATEGORY.isdisjoint(names.words_of(p.name))]
    texts = [path for path in paths if path not in labels and "readme" not in path.name.lower()]
    if not (labels and texts and len(paths) < 20 and len({path.parent for path in paths}) == 1):
        return
    lines = {path: sum(bool(x.strip()) for x in file) for path, file in source.binary_files()}
    folder = source.name.rstrip("/")
    for of_labels, of_texts in itertools.product(map(str, labels), map(str, texts)):
        if lines[of_labels] == lines[of_texts] > 1:
            raise DataError(
                f"{source.name} has no subfolders to give labels. If {of_labels} has a line for "
                f"each line of {of_texts}, read {folder}/{of_texts} with "
                + setting("format", f"lines:labels={folder}/{of_labels}")
            )


def _labelled(
    files: list[Document], folders: list[list[str]], paths: Container[str], source: Source
) -> Iterator[Document]:
    """A file with the same name and content under several categories is one document."""
    level = _category_level(folders, source)
    if level is None:
        yield from files
        return
    merged: dict[tuple[str, str], Document] = {}
    outside = []
    for file, above in zip(files, folders, strict=True):
        if len(above) <= level:
            outside.append(file.id)
            continue
        # A message of a mailbox has only a number, which says nothing of who it is.
        name = file.id.rpartition("/")[2] if file.id in paths else file.id
        document = merged.setdefault((name, file.text), file)
        label = unicodedata.normalize("NFC", above[level])  # macOS stores accents apart
        if label.casefold() in _UNLABELLED:
            source.detected["not_labelled_yet"] = label
            document.labelled = bool(document.labels)
        elif label not in document.labels:
            document.labels = [*document.labels, label]
            document.labelled = True
    if outside:
        more = f" and {len(outside) - 3:,} more" if len(outside) > 3 else ""
        warn(f"{source.name}: left out, being in no category: {', '.join(outside[:3])}{more}")
    source.detected["labels_from_folders"] = True
    yield from merged.values()


def _category_level(folders: list[list[str]], source: Source) -> int | None:
    """How deep the categories are: below any folder that wraps everything, and train and test."""
    depth = max(map(len, folders), default=0)
    for level in range(depth):
        found = sorted({above[level] for above in folders if len(above) > level})
        is_last = level == depth - 1
        if len(found) == 1:
            if is_last and not source.head and level == 0 and not names.are_splits(found):
                return level  # in an archive, this would be the folder that was packed
            continue
        if is_last and names.are_splits(found):
            return None
        if is_last or not all(name.lower().rpartition("-")[2] in _SPLITS for name in found):
            return level
        source.detected["merged"] = found
    return None
