"""Text files in folders."""

from collections.abc import Iterator
from pathlib import PurePosixPath

import attrs

from textmargin import DataError, Document
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers.common import refuse_columns, warn

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_DATA_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xls", ".gz"}


@attrs.frozen
class Folder:
    """A document in each file of a folder or archive, labelled by the subfolder that holds it."""

    def sniff(self, source: Source) -> float:
        paths = [path for path in source.paths if "readme" not in path.lower()]
        data = [path for path in paths if _is_data_file(PurePosixPath(path.lower()))]
        if 2 * len(data) > len(paths):
            # Reading them all would mix training data with test data.
            raise DataError(
                f"{source.name} holds several data files ({', '.join(data[:5])}); name one, as in "
                f"{source.name.rstrip('/')}/{data[0]}, or use a glob. "
                "If each file is one document, pass --format folder"
            )
        return 0.5 if source.paths else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        refuse_columns(source, options, "a folder of documents")
        if not source.paths:
            raise DataError(f"{source.name} is not a folder or an archive; leave out --format")
        documents = (Document(path, source.decode(data, path)) for path, data in source.files())
        if options.labelled is False:
            return documents
        return _labelled(sorted(documents, key=lambda document: document.id), source)


def _is_data_file(path: PurePosixPath) -> bool:
    return path.suffix in _DATA_SUFFIXES or path.stem in _SPLITS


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
        if above[level] not in document.labels:
            document.labels = [*document.labels, above[level]]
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
            if is_last and not source.head and level == 0:
                return level  # in an archive, this would be the folder that was packed
            continue
        if is_last or not all(name.lower().rpartition("-")[2] in _SPLITS for name in found):
            return level
        source.detected["merged"] = found
    return None
