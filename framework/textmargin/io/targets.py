"""One target's labels, from data that has several."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import attrs

from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.labels import BlankLabels
from textmargin.data.layout import Layout
from textmargin.errors import ConfigError, DataError, listed, setting, warn
from textmargin.inputs.source import is_pipe
from textmargin.io.paths import are_paths, expand
from textmargin.io.reading import Reading
from textmargin.io.spool import Spool

T = TypeVar("T")
Name = TypeVar("Name", bound=str | None)

_OF_ONE_TARGET = ("label_column", "optional")


def read_each(
    data: Any,
    keywords: Mapping[Name, Mapping[str, Any]],
    read: Callable[[Mapping[str, Any]], T],
    pick: Callable[[T, str, BlankLabels | None], T | None],
) -> Iterator[T]:
    """What `read` gives for each target, in as few passes over the data as can be: usually one.

    `keywords` are each target's for `Reading`. `pick` takes a further target from what was read,
    given what its blanks mean, or gives None if the reader passed it over.
    """
    shared: dict[Name, T] = {}
    names = list(keywords)
    for place, name in enumerate(names):
        own = keywords[name]
        found = pick(shared.pop(name), str(name), _blanks(own)) if name in shared else None
        if found is None:
            if place > 0 and can_be_read_only_once(data):
                raise DataError(
                    f"the labels of {name!r} are not in a plain column beside those of "
                    f"{names[0]!r}, or have other settings, and a pipe cannot be read again",
                    cure="check the column's name, or name a file",
                )
            later = (x for x in names[place + 1 :] if x not in shared)
            further = [x for x in later if _can_share_a_pass(own, keywords[x])]
            layouts = {x: keywords[x].get("remembered") for x in further}
            found = read({**own, "further_targets": layouts})
            shared |= dict.fromkeys(further, found)
        yield found


def can_be_read_only_once(data: Any) -> bool:
    return are_paths(data) and any(map(is_pipe, expand(data)))


def _blanks(keywords: Mapping[str, Any]) -> BlankLabels | None:
    remembered = keywords.get("remembered") or Layout()
    return keywords.get("blank_labels") or remembered.blank_labels


def _can_share_a_pass(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether they differ only in which plain column has the labels."""

    def of_the_rest(keywords: Mapping[str, Any]) -> dict[str, Any]:
        rest = {key: x for key, x in keywords.items() if key not in _OF_ONE_TARGET}
        return rest | {"remembered": (keywords.get("remembered") or Layout()).text_columns}

    are_plain = all(isinstance(each.get("label_column"), str) for each in (first, second))
    return are_plain and of_the_rest(first) == of_the_rest(second)


def corpus_for_target(corpus: Corpus, name: str, blanks: BlankLabels | None) -> Corpus | None:
    """For `read_each`."""
    if name not in corpus.further_targets:
        return None
    own = corpus.for_target(name)
    own.blank_labels = blanks
    return own


@attrs.frozen
class Pass:
    """One target's documents from a `Reading`. They wait on disk if other targets need them too."""

    reading: Reading
    _documents: Iterable[Document]
    _target: str | None = None
    _blanks: BlankLabels | None = None

    @property
    def layout(self) -> Layout | None:
        """It is known once the documents have been gone through."""
        if self._target is None:
            return self.reading.layout
        return self.reading.target_layouts[self._target]

    @property
    def detected(self) -> list[dict[str, Any]]:
        if self._target is None:
            return self.reading.detected
        layout = self.reading.target_layouts[self._target]
        own: dict[str, Any] = {"labels": list(layout.label_columns)}
        if layout.label_separator not in (None, "none"):
            own["label_separator"] = layout.label_separator
        others = (
            {k: x for k, x in each.items() if k != "label_separator"}
            for each in self.reading.detected
        )
        return [facts | own for facts in others]

    def documents(self) -> Iterator[Document]:
        for document in self._documents:
            if self._target is not None:
                document = document.for_target(self._target)
                if document.labelled is None and self._blanks is not None:
                    document.labelled = self._blanks == "none"
            yield document

    def for_target(self, name: str, blanks: BlankLabels | None) -> Pass | None:
        if name not in self.reading.target_layouts:
            return None
        return Pass(self.reading, self._documents, name, blanks)


def stream_each(data: Any, keywords: Mapping[Name, Mapping[str, Any]]) -> Iterator[Pass]:
    """Like `read_each`, in constant memory. Use each before asking for the next."""
    with contextlib.ExitStack() as spools:

        def read(own: Mapping[str, Any]) -> Pass:
            reading = Reading(data, **own)
            if not own["further_targets"]:
                return Pass(reading, reading.documents())
            spool = spools.enter_context(Spool[Document]())
            spool.extend(reading.documents())
            return Pass(reading, spool)

        yield from read_each(data, keywords, read, Pass.for_target)


def for_target(
    settings: Mapping[str, Any], target: str | None, trained: Layout | None = None
) -> dict[str, Any]:
    """The keywords of `read`, with a target's column for the labels, unless it has levels."""
    if target and "label_column" in settings:
        raise ConfigError(
            f"give either {setting('targets')} or {setting('label_column')}, not both"
        )
    has_levels = "level_columns" in settings or (trained and trained.level_columns)
    return {**settings, "label_column": target} if target and not has_levels else dict(settings)


def read_again(
    corpus: Corpus,
    target: str | None,
    reading: Mapping[str, Any],
    remembered: Layout | None,
    registry: Registry,
) -> Corpus:
    """A copy with a target's labels, under those keywords of `read` that can still apply."""
    if target in corpus.further_targets:
        corpus = corpus.for_target(str(target))
    elif target is not None:
        corpus = _labelled_by(corpus, target, reading.get("label_separator"), registry)
    corpus = copy.copy(corpus)
    layout = corpus.layout or Layout()
    corpus.blank_labels = reading.get("blank_labels", corpus.blank_labels)
    separator = reading.get("path_separator", layout.path_separator)
    if remembered is not None:
        corpus.blank_labels = corpus.blank_labels or remembered.blank_labels
        separator = separator or remembered.path_separator
    if separator is not None:
        corpus.layout = attrs.evolve(layout, path_separator=separator)
    return corpus


def warn_of_unused(reading: Mapping[str, Any], target: str | None) -> None:
    """Of the keywords that `read_again` cannot apply."""
    used = ["blank_labels", "path_separator"]
    if target is not None:
        used += ["label_column", "label_separator"]
    if unused := [name for name in reading if name not in used]:
        warn(f"{listed(unused)} has no effect on a Corpus, which has been read already")


def _labelled_by(corpus: Corpus, target: str, separator: str | None, registry: Registry) -> Corpus:
    """With the labels that one of its `columns` holds, read as a table's cells would be."""
    rows = [{"text": "-", "label": cell} for cell in corpus.column(target)]
    cells = Reading(
        rows, text_column="text", label_column="label", label_separator=separator, registry=registry
    ).corpus()
    labelled = corpus.with_judgements(cells.judgements)
    separator = cells.layout.label_separator if cells.layout else None
    labelled.layout = attrs.evolve(
        corpus.layout or Layout(), label_columns=(target,), label_separator=separator
    )
    return labelled
