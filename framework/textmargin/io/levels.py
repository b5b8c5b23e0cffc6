"""Labels that are paths in a hierarchy: a column for each level, or a separator in one cell."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs

from textmargin.data.cells import cell_text
from textmargin.data.document import Document
from textmargin.data.layout import Layout
from textmargin.data.tree import LEVEL_SEPARATOR
from textmargin.errors import ConfigError, DataError, setting
from textmargin.inputs.source import Source
from textmargin.io.rows import ColumnPicker, as_columns

# A reader could take these for what separates one label from the next.
_LABEL_SEPARATORS = ("|", ";", ",", "#")


@attrs.frozen
class LabelPaths:
    """How the user writes a label that is a path."""

    levels: tuple[str | int, ...] = ()
    separator: str | None = None

    @classmethod
    def of(
        cls, settings: Mapping[str, Any], remembered: Layout | None, labelled: bool | None
    ) -> LabelPaths:
        levels = as_columns(settings.get("level_columns"))
        separator = settings.get("path_separator")
        has_column = bool(settings.get("label_column"))
        if separator is not None and not (isinstance(separator, str) and separator):
            raise ConfigError(f"{setting('path_separator')} must be some text, not {separator!r}")
        if levels and (has_column or separator or settings.get("label_separator")):
            raise ConfigError(
                f"{setting('level_columns')} says where the labels are and what they hold, so it "
                "takes no label column, target or separator"
            )
        if separator is not None and separator == settings.get("label_separator"):
            raise ConfigError("one separator cannot stand both between levels and between labels")
        if labelled is False:
            return cls()
        if remembered is not None and not (levels or separator):
            levels = () if has_column else remembered.level_columns
            separator = remembered.path_separator
        return cls(levels, LEVEL_SEPARATOR if levels else separator)

    @property
    def names(self) -> list[str]:
        return list(map(str, self.levels))

    def reader_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A reader needs to find only the top level, and must leave a path whole."""
        if self.levels:
            return {"label_column": self.levels[:1], "label_separator": "none"}
        may_be_split = (self.separator or "").strip() in _LABEL_SEPARATORS
        if may_be_split and not settings.get("label_separator"):
            return {"label_separator": "none"}
        return {}

    def labelled(self, documents: Iterable[Document], source: Source) -> Iterator[Document]:
        """With their whole paths. The source's layout is completed too."""
        layout = source.layout
        if self.separator is not None and layout is not None:
            source.layout = attrs.evolve(layout, path_separator=self.separator)
        if not (self.levels and layout and layout.label_columns):
            yield from documents
            return
        columns = (*layout.label_columns, *self.levels[1:])
        source.layout = attrs.evolve(
            layout, label_columns=columns, level_columns=columns, path_separator=self.separator
        )
        source.detected["labels"] = list(columns)
        picker = ColumnPicker(self.names[1:], (), source.name)
        for document in documents:
            lower = map(_level_name, picker.pick(document.fields).values())
            cells = [next(iter(document.labels), ""), *lower]
            path = list(itertools.takewhile(bool, cells))
            if len(document.labels) > 1 or any(cells[len(path) :]):
                column = self.names[0 if len(document.labels) > 1 else len(path)]
                raise DataError(
                    f"{source.name}: the document {document.id} needs one name in {column!r}, "
                    "for its path to be whole"
                )
            # A name that has the separator in it must stay one level.
            path = [name.replace(LEVEL_SEPARATOR, "\u00a0> ") for name in path]
            document.labels = [LEVEL_SEPARATOR.join(path)] if path else ()
            yield document
        picker.absent()  # refuses a level that no row had


def _level_name(cell: Any) -> str:
    """As in any column of labels, NA is a name: that of a region, say."""
    return "NA" if cell == "NA" else cell_text(cell)
