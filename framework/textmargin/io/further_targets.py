"""The targets that a pass over some files reads beside its own labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs

from textmargin.data.layout import Layout
from textmargin.inputs.source import ReadOptions, Source
from textmargin.io.levels import LabelPaths
from textmargin.runtime.abilities import has_flag


class FurtherTargets:
    def __init__(
        self,
        remembered: Mapping[str, Layout | None],
        settings: Mapping[str, Any],
        options: ReadOptions,
        separators: Mapping[str, str | None] | None,
    ) -> None:
        """`separators` are those that an earlier pass over the whole file has settled."""
        self.layouts: dict[str, Layout] = {}
        """For each target that was read, that of the first table that has its labels."""
        self._passed_over: set[str] = set()
        self._options: dict[str, ReadOptions] = {}
        for name, layout in remembered.items():
            paths = LabelPaths.of(settings, layout, labelled=True)
            separator = {**settings, **paths.reader_settings(settings)}.get("label_separator")
            self._options[name] = attrs.evolve(
                options,
                label_columns=(name,),
                label_separator=separator if separators is None else separators.get(name),
                remembered=layout,
                path_separator=paths.separator,
            )

    def added_to(self, options: ReadOptions, reader: object, is_sheet: bool) -> ReadOptions:
        if not (self._options and has_flag(reader, "reads_targets")):
            return options
        targets = {
            name: like_earlier(own, self.layouts.get(name), is_sheet)
            for name, own in self._options.items()
        }
        return attrs.evolve(options, targets=targets)

    def note(self, source: Source) -> None:
        """After each file. A target counts as read only if no file's reader passed it over."""
        for name, options in self._options.items():
            own = source.targets.get(name)
            if own is None or own.layout is None:
                self._passed_over.add(name)
                self.layouts.pop(name, None)
            elif name not in self._passed_over:
                earlier = self.layouts.get(name)
                if earlier is None or not earlier.label_columns:
                    separator = options.path_separator
                    self.layouts[name] = attrs.evolve(own.layout, path_separator=separator)


def like_earlier(options: ReadOptions, layout: Layout | None, is_sheet: bool) -> ReadOptions:
    """A short file, such as a sheet of corrections, says too little to be detected alike."""
    if layout is None or options.remembered is not None:
        return options
    separator = layout.label_separator if is_sheet else None
    return attrs.evolve(options, remembered=attrs.evolve(layout, label_separator=separator))
