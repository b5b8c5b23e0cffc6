"""Text files in folders."""

import unicodedata
from collections.abc import Iterator
from pathlib import PurePosixPath

import attrs

from textmargin import DataError, Document, setting
from textmargin.sources import ReadOptions, Source, path_order
from textmargin_plugins.readers import names
from textmargin_plugins.readers.common import ignore_separator, refuse_columns, warn
from textmargin_plugins.readers.parquet import is_dataset

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_DATA_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xls", ".gz"}


@attrs.frozen
class Folder:
    """A document in each file of a folder or archive, labelled by the subfolder that holds it."""

    def sniff(self, source: Source) -> float:
        paths = [path for path in source.paths if "readme" not in path.lower()]
        data = [path for path in paths if _is_data_file(PurePosixPath(path.lower()))]
        if 2 * len(data) > len(paths) and not is_dataset(source.paths):
            # Reading them all would mix training data with test data.
            raise DataError(
                f"{source.name} holds several data files ({', '.join(data[:5])})",
                cure=f"name one, as in {source.name.rstrip('/')}/{data[0]}, or use a glob, or if "
                f"each file is one document, pass {setting('format', 'folder')}",
            )
        return 0.5 if source.paths else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "a folder of documents")
        if not source.paths:
            raise DataError(
                f"{source.name} is not a folder or an archive",
                cure=f"leave out {setting('format')}",
            )
        ignore_separator(source, options, "the labels are the names of folders")
        if options.labelled:
            _refuse_parallel_files(source)
        documents = (
            Document(path, source.decode(data, path), labelled=None)
            for path, data in source.files()
        )
        if options.labelled is False:
            return documents
        return _labelled(sorted(documents, key=lambda document: path_order(document.id)), source)


def _is_data_file(path: PurePosixPath) -> bool:
    return path.suffix in _DATA_SUFFIXES or path.stem in _SPLITS


def _refuse_parallel_files(source: Source) -> None:
    """A few files side by side have no subfolders to label them, but one may hold the labels."""
    paths = [PurePosixPath(path) for path in source.paths]
    labels = [p for p in paths if not names.CATEGORY.isdisjoint(names.words_of(p.name))]
    texts = [path for path in paths if path not in labels and "readme" not in path.name.lower()]
    if labels and texts and len(paths) < 20 and len({path.parent for path in paths}) == 1:
        folder = source.name.rstrip("/")
        raise DataError(
            f"{source.name} has no subfolders to give labels. If {labels[0]} has a line for each "
            f"line of {texts[0]}, read {folder}/{texts[0]} with "
            + setting("format", f"lines:labels={folder}/{labels[0]}")
        )


def _labelled(files: list[Document], source: Source) -> Iterator[Document]:
    """A file with the same name and content under several categories is one document."""
    folders = [file.id.split("/")[:-1] for file in files]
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
        document = merged.setdefault((file.id.rpartition("/")[2], file.text), file)
        label = unicodedata.normalize("NFC", above[level])  # macOS stores accents apart
        if label not in document.labels:
            document.labels, document.labelled = [*document.labels, label], True
    if outside:
        more = f" and {len(outside) - 3:,} more" if outside[3:] else ""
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
