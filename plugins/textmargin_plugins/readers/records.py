"""Documents from records with named, typed values, as JSON and Parquet have."""

import itertools
from collections.abc import Iterator
from typing import Any

from textmargin import DataError, Document
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column, check_width, choose_layout
from textmargin_plugins.readers.common import Oddities, as_text, take_sample
from textmargin_plugins.readers.labels import LabelParser, marked

Record = dict[str, Any]
_ABSENT: Any = object()


def read_records(
    records: Iterator[tuple[int, Any]], unit: str, source: Source, options: ReadOptions
) -> Iterator[Document]:
    """Each record comes with its place, which is counted in `unit`."""
    sample = take_sample(records, lambda item: len(str(item[1])))
    if not sample:
        return
    nested = _needs_flattening([record for _, record in sample], options)

    def usable(place: int, record: Any) -> Record:
        if type(record) is str:
            return {"text": record}
        if type(record) is list:
            return {f"column {n}": value for n, value in enumerate(record, 1)}
        if type(record) is not dict:
            raise DataError(f"{source.name}, {unit} {place}: expected an object, not {record!r}")
        return _flattened(record) if nested else record

    first = [usable(*item) for item in sample]
    keys = list(dict.fromkeys(key for record in first for key in record))
    check_width(len(keys), source)
    columns = [Column(n, key, [record.get(key) for record in first]) for n, key in enumerate(keys)]
    layout = choose_layout(columns, source, options)
    text_keys = [column.name for column in layout.text]
    label_keys = [column.name for column in layout.labels]
    only_text = text_keys[0] if len(text_keys) == 1 else _ABSENT
    only_labels = label_keys[0] if len(label_keys) == 1 else _ABSENT
    id_key = layout.id.name if layout.id else None
    parser = LabelParser(source, options, (cell for c in layout.labels for cell in c.cells))
    oddities = Oddities(source.name, unit)
    keep_fields = options.keep_fields

    def labels_of(record: Record, place: int) -> tuple[str, ...]:
        if layout.marks:
            return marked((key, as_text(record.get(key))) for key in label_keys)
        if not any(key in record for key in label_keys):
            oddities.note(f"no {label_keys[0]!r}, so read as having no label", place)
        return tuple(dict.fromkeys(x for key in label_keys for x in parser.of(record.get(key))))

    for number, (place, written) in enumerate(itertools.chain(sample, records), 1):
        record = written if type(written) is dict and not nested else usable(place, written)
        try:
            text = record.get(only_text)
            if type(text) is not str:
                text = _text_of(record, text_keys)
            value = record.get(only_labels, _ABSENT)
            if type(value) is str:
                labels = parser[value]
            elif value is not _ABSENT:
                labels = parser.of(value)
            else:
                labels = labels_of(record, place) if label_keys else ()
        except ValueError as error:
            raise DataError(f"{source.name}, {unit} {place}: {error}") from None
        name = (id_key and as_text(record.get(id_key))) or str(number)
        fields = (written if type(written) is dict else record) if keep_fields else None
        yield Document(name, text, labels, None, fields)
    parser.finish()
    oddities.report()


def _text_of(record: Record, keys: list[str]) -> str:
    if not any(key in record for key in keys):
        raise ValueError(f"there is no {keys[0]!r}; name the text with --text-column")
    parts = []
    for key in keys:
        value = record.get(key)
        items = value if type(value) is list else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise ValueError(f"{key!r} is not text; name the text with --text-column")
        parts.append(" ".join(map(as_text, items)))
    return "\n".join(filter(None, parts))


def _needs_flattening(records: list[Any], options: ReadOptions) -> bool:
    """Whether the text or labels are inside a nested object, to be named as `ticket.body`."""
    objects = [record for record in records if type(record) is dict]
    nests = {key for record in objects for key, value in record.items() if type(value) is dict}
    if not nests:
        return False
    wanted = [str(column) for column in (*options.text_columns, *options.label_columns)]
    if any(column.startswith(f"{key}.") for column in wanted for key in nests):
        return True
    flat = {names.plain(key) for record in objects for key in record if key not in nests}
    has_labels = (flat | set(map(names.plain, nests))) & names.CATEGORY or options.label_columns
    return not ((flat & names.BODY or options.text_columns) and has_labels)


def _flattened(record: Record, prefix: str = "", depth: int = 0) -> Record:
    flat: Record = {}
    for key, value in record.items():
        if type(value) is dict and depth < 5 and names.plain(key) not in names.CATEGORY:
            flat |= _flattened(value, f"{prefix}{key}.", depth + 1)
        else:
            flat[prefix + key] = value
    return flat
