"""Weka's ARFF."""

import re
from collections.abc import Iterator

import attrs
import numpy as np

from textmargin import DataError, Document, setting
from textmargin.sources import Judgement, Layout, ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.arff_syntax import ArffFile, Attribute, Values
from textmargin_plugins.readers.columns import Column, find, named
from textmargin_plugins.readers.common import ignore_separator, sample_lines
from textmargin_plugins.readers.labels import UNLABELLED, marked, pooled
from textmargin_plugins.readers.records import read_records


@attrs.frozen
class Arff:
    """Weka's format: string attributes as the text, or else numeric ones as a ready vector."""

    def sniff(self, source: Source) -> float:
        lines = (line.lstrip().lower() for line in sample_lines(source, 1000))
        start = [line for line in lines if not line.startswith("%")][:2]
        if [line.split()[0] for line in start] == ["@relation", "@attribute"]:
            return 0.95
        return 0.9 if start and source.suffix == ".arff" else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        file = ArffFile(source)
        if options.text_columns or any(x.kind == "string" for x in file.attributes):
            return _texts(file, source, options)
        return _vectors(file, source, options)


def _classes(file: ArffFile, source: Source, options: ReadOptions) -> list[Attribute]:
    """The attributes that hold the labels: as named, as declared, or by Weka's convention."""
    attributes = file.attributes
    columns = [Column(n, attribute.name, []) for n, attribute in enumerate(attributes)]
    if options.label_columns:
        wanted = (find(name, columns, source, "label_column") for name in options.label_columns)
        return [attributes[column.position] for column in wanted]
    old = [named(name, columns) for name in (options.remembered or Layout()).label_columns]
    if old and all(old):
        return [attributes[column.position] for column in old if column]
    # MEKA says in the relation's name how many of the first, or last, attributes are labels.
    if declared := re.search(
        r"(?<![^\s:])-C (-?[1-9]\d{0,8})\b", file.relation.partition("-weka.")[0]
    ):
        count = int(declared[1])
        return attributes[:count] if count > 0 else attributes[count:]
    nominal = [x for x in attributes if x.kind == "nominal"]
    by_name = [x for x in nominal if names.plain(x.name) in names.CATEGORY]
    has_text = any(x.kind == "string" for x in attributes)
    if len(nominal) > 1 and has_text and all(map(_is_binary, nominal)):
        return [x for x in by_name if names.plain(x.name) in ("class", "label")] or nominal
    if len(by_name) == 1 or len(nominal) < 2:
        return by_name or nominal
    if attributes[-1] is nominal[-1] and not _is_binary(nominal[-1]):
        return nominal[-1:]
    raise DataError(
        f"{source.name}: the labels could be in any of the attributes "
        f"{', '.join(repr(x.name) for x in nominal[-30:])}",
        cure=f"choose with {setting('label_column')}",
    )


def _is_binary(attribute: Attribute) -> bool:
    return sorted(attribute.values) == ["0", "1"]


def _record(attributes: list[Attribute], values: Values) -> dict[str, str | None]:
    return {x.name: values.get(at, x.default) for at, x in enumerate(attributes)}


def _texts(file: ArffFile, source: Source, options: ReadOptions) -> Iterator[Document]:
    strings = [x.name for x in file.attributes if x.kind == "string"]
    if len(strings) == 1 and not options.text_columns:
        options = attrs.evolve(options, text_columns=(strings[0],))
    if options.labelled is not False and (classes := _classes(file, source, options)):
        options = attrs.evolve(options, label_columns=tuple(x.name for x in classes))
        # A declared value is one label, whatever it holds.
        if options.label_separator is None and len(classes) == 1 and classes[0].values:
            options = attrs.evolve(options, label_separator="none")
    records = ((line, _record(file.attributes, values)) for line, values in file.rows())
    for document in read_records(records, "line", source, options):
        if document.labelled is None and source.layout and source.layout.label_columns:
            document.labelled = False
        yield document


def _vectors(file: ArffFile, source: Source, options: ReadOptions) -> Iterator[Document]:
    ignore_separator(source, options, "each declared value is one label")
    attributes = file.attributes
    chosen = {attribute.name for attribute in _classes(file, source, options)}
    classes = {at: x for at, x in enumerate(attributes) if x.name in chosen}
    features = [at for at in range(len(attributes)) if at not in classes]
    for attribute in (attributes[at] for at in features):
        if attribute.kind != "numeric" and attribute.values != ("0", "1"):
            raise DataError(
                f"{source.name} has no string attribute for the text, and {attribute.name!r} is "
                "not a number",
                cure=f"name the text with {setting('text_column')}",
            )
    column_of = {at: column for column, at in enumerate(features)}
    source.detected["labels"] = [attribute.name for attribute in classes.values()]
    source.layout = Layout((), source.detected["labels"])
    are_marks = len(classes) > 1 and all(map(_is_binary, classes.values()))
    for number, (line, values) in enumerate(file.rows(), 1):
        cells = {x.name: values.get(at, x.default) for at, x in classes.items()}
        if are_marks:
            judgement = marked((name, cell or "") for name, cell in cells.items())
        else:
            judgement = pooled([Judgement((x,)) if x else UNLABELLED for x in cells.values()])
        try:
            numbers = {
                column_of[at]: float(x or "nan") for at, x in values.items() if at in column_of
            }
        except ValueError as error:
            raise DataError(f"{source.name}, line {line}: {error}") from None
        numbers = {column: value for column, value in numbers.items() if value}
        vector = np.array(list(numbers), np.int64), np.array(list(numbers.values()), np.float64)
        if not np.isfinite(vector[1]).all():
            raise DataError(f"{source.name}, line {line}: a number is missing, NaN or infinite")
        fields = _record(attributes, values) if options.keep_fields else None
        labelled = bool(judgement.labelled) if classes else None
        document = Document(str(number), "", judgement.labels, vector, fields, labelled)
        document.ruled_out = judgement.ruled_out
        yield document
