"""Documents from records with named, typed values, as JSON and Parquet have."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from textmargin import DataError, Document, setting
from textmargin.sources import Annotator, Judgement, ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.columns import Column, check_width
from textmargin_plugins.readers.common import Oddities, as_text, take_sample
from textmargin_plugins.readers.labels import (
    BLANK,
    UNLABELLED,
    LabelParser,
    marked,
    pooled,
)
from textmargin_plugins.readers.paths import ABSENT, Path, Record, column_paths, value_at
from textmargin_plugins.readers.selection import FurtherTarget, select_columns
from textmargin_plugins.readers.threads import message_ids

_NAME_THE_TEXT = f"name the text with {setting('text_column')}"


def read_records(
    records: Iterator[tuple[int, Any]],
    unit: str,
    source: Source,
    options: ReadOptions,
    class_names: Mapping[str, Sequence[str]] | None = None,
    piece: tuple[int, Iterator[tuple[int, Any]]] | None = None,
) -> Iterator[Document]:
    """A document for each record, which comes with its place, counted in `unit`.

    `class_names` says, for a column of numbers, which category each number stands for. With a
    `piece`, which is a first number and some records, `records` only shows the file's layout.
    """
    sample = take_sample(records, lambda item: len(str(item[1])), source)
    if not sample:
        return

    def usable(place: int, record: Any) -> Record:
        if type(record) is str:
            return {"text": record}
        if type(record) is list:
            return {f"column {n}": value for n, value in enumerate(record, 1)}
        if type(record) is not dict:
            raise DataError(f"{source.name}, {unit} {place}: expected an object, not {record!r}")
        return record

    first = [usable(*item) for item in sample]
    paths = column_paths(first, options)
    check_width(len(paths), source)
    columns = [_column(n, path, first) for n, path in enumerate(paths.values())]
    has_keys = any(type(record) is not list for _, record in sample)
    chosen = select_columns(columns, source, options, has_header=has_keys)
    text_paths = [paths[column.name] for column in chosen.text]
    label_paths = {column.name: paths[column.name] for column in chosen.labels}
    id_path = paths[chosen.id.name] if chosen.id else None
    thread_paths = [paths[column.name] for column in chosen.thread]
    class_names = class_names or {}
    has_numbers = not class_names.keys().isdisjoint(label_paths)
    only_text = _only_key(text_paths)
    is_plain = not (has_numbers or chosen.marks)
    only_labels = _only_key(list(label_paths.values())) if is_plain else ABSENT
    parser = chosen.parser(source, options)
    ticked = chosen.ticked()
    further = chosen.further_targets(columns, source, options)
    oddities = Oddities(source.name, unit)
    keep_fields = chosen.keeps_fields(source, options)
    by_user_path = next((x for x in label_paths.values() if x == ("annotations", "label")), None)
    late_keys = names.LABEL - paths.keys() if options.labelled is not False else frozenset()

    def labels_of(record: Record, place: int) -> Judgement:
        found = {name: value_at(record, path) for name, path in label_paths.items()}
        if chosen.marks:
            cells = ((name, "" if x is ABSENT else as_text(x)) for name, x in found.items())
            return marked(cells, ticked)
        values = {name: value for name, value in found.items() if value is not ABSENT}
        if not values:
            oddities.note(f"no {next(iter(found))!r}, so read as having no label", place)
        return pooled([_named(parser.of(x), class_names.get(name)) for name, x in values.items()])

    def labels_for(target: FurtherTarget, record: Record, place: int) -> Judgement:
        if target.column is None:
            return UNLABELLED
        name = target.column.name
        value = value_at(record, paths[name])
        if value is ABSENT:
            oddities.note(f"no {name!r}, so read as having no label", place)
            return BLANK
        return _named(target.parser.of(value), class_names.get(name))

    targets = None
    start, wanted = piece or (1, itertools.chain(sample, records))
    for number, (place, written) in enumerate(wanted, start):
        record = written if type(written) is dict else usable(place, written)
        try:
            text = record.get(only_text)
            if type(text) is not str:
                text = _text_of(record, text_paths)
            value = record.get(only_labels, ABSENT)
            if type(value) is str:
                judgement = parser[value]
            elif value is not ABSENT:
                judgement = parser.of(value)
            elif label_paths:
                judgement = labels_of(record, place)
            else:
                judgement = BLANK
                if not late_keys.isdisjoint(record):  # the first records are not labelled yet
                    judgement = parser.of(record[min(late_keys & record.keys())])
            if further:
                targets = {each.name: [labels_for(each, record, place)] for each in further}
        except DataError as error:
            cause = f"{source.name}, {unit} {place}: {error.cause}"
            raise DataError(cause, cure=error.cure) from None
        except ValueError as error:
            raise DataError(f"{source.name}, {unit} {place}: {error}") from None
        name = (id_path and as_text(_cell(record, id_path))) or str(number)
        fields = record if keep_fields else None
        document = Document(name, text, judgement.labels, None, fields, judgement.labelled)
        document.ruled_out = judgement.ruled_out
        document.targets = targets
        if by_user_path and (votes := _votes_by_user(record, by_user_path, parser)):
            document.set_judgements(*votes)
        if thread_paths:
            document.thread = message_ids(_cell(record, path) for path in thread_paths)
        yield document
    parser.finish()
    for target in further:
        target.parser.finish()
    oddities.report()


def _votes_by_user(record: Record, path: Path, parser: LabelParser) -> list[Judgement]:
    """The older exports of doccano list each label with the user who gave it."""
    listed, key = path
    by_user: dict[str, list[Any]] = {}
    for each in record.get(listed) or ():
        if type(each) is not dict or "user" not in each:
            return []
        by_user.setdefault(as_text(each["user"]), []).append(each.get(key))
    return [
        parser.of(labels)._replace(annotator=Annotator(f"user {user}"), is_vote=True)
        for user, labels in by_user.items()
    ]


def _cell(record: Record, path: Path) -> Any:
    value = value_at(record, path)
    return None if value is ABSENT else value


def _column(position: int, path: Path, records: list[Record]) -> Column:
    # The column `labels.name` holds labels, whatever its last word is.
    name = ".".join(path)
    is_inside_labels = len(path) > 1 and names.plain(path[-2]) in names.CATEGORY
    column = Column(
        position,
        ".".join(path[:-1]) if is_inside_labels else name,
        [_cell(record, path) for record in records],
    )
    column.name = name
    return column


def _only_key(paths: list[Path]) -> Any:
    """The key of a single column that is not nested, which is the quick and usual case."""
    return paths[0][0] if len(paths) == 1 and len(paths[0]) == 1 else ABSENT


def _named(judgement: Judgement, categories: Sequence[str] | None) -> Judgement:
    numbers = judgement.labels
    if categories is None:
        return judgement
    if tuple(numbers) == ("-1",):  # Hugging Face's mark for a label that is withheld
        return UNLABELLED
    for number in numbers:
        if not number.isdecimal() or int(number) >= len(categories):
            raise ValueError(f"label {number} is not among the {len(categories)} that are named")
    return Judgement(tuple(categories[int(number)] for number in numbers), judgement.labelled)


def _text_of(record: Record, paths: list[Path]) -> str:
    parts = []
    for path in paths:
        if (value := value_at(record, path)) is ABSENT:
            continue
        items = value if type(value) is list else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise DataError(f"{'.'.join(path)!r} is not text", cure=_NAME_THE_TEXT)
        parts.append(" ".join(map(as_text, items)))
    if not parts:
        raise DataError(f"there is no {'.'.join(paths[0])!r}", cure=_NAME_THE_TEXT)
    return "\n".join(filter(None, parts))
