"""Starting or resuming work on a file, and finishing it."""

import contextlib
import logging
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import textmargin as tm
from textmargin.sources import Judgement
from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.background import Background
from textmargin_plugins.web.labelling.documents import Documents
from textmargin_plugins.web.labelling.learning import ActiveLearner
from textmargin_plugins.web.labelling.output import Files
from textmargin_plugins.web.labelling.picking import Picker
from textmargin_plugins.web.labelling.session import Session
from textmargin_plugins.web.labelling.store import Store
from textmargin_plugins.web.labelling.structure import Structure

_NEW_COLUMN = "label"


@contextlib.contextmanager
def open_session(
    data: str,
    files: Files,
    categories: Path | None = None,
    preset: str | None = None,
    reading: Mapping[str, Any] | None = None,
    annotator: str | None = None,
) -> Iterator[Session]:
    """On leaving, the output has every label."""
    registry = tm.Registry.discover()
    settings = {} if preset is None else registry.entry("preset", preset).value
    files.check()
    reading = dict(reading or {})
    notices = []
    sheet = tm.Worksheet(
        data, categories=categories, annotator=annotator, registry=registry, **reading
    )
    label_column = reading.get("label_column") or reading.get("targets")
    is_named = label_column or reading.get("level_columns")
    if not is_named and (column := _column_of_other_values(sheet)):
        sheet.start_afresh(label_column := _NEW_COLUMN)
        notices.append(
            f"The column {column!r} has none of the categories, so it stays as it is, and the "
            f"labels go in {_NEW_COLUMN!r}."
        )
    sheet.check(files.output)
    corpus = sheet.corpus
    structure = _structure_of(sheet)
    lock = threading.RLock()
    documents = Documents(corpus.texts)
    # Shuffled, since the learning curve takes them in order and a file may be sorted by category.
    judgements = sheet.judgements()
    rows = sorted(judgements, key=documents.random_numbers.__getitem__)
    with contextlib.closing(Store(files.store)) as store:
        _check_annotator(store, annotator)
        changed_input = _compare_with_last_time(store, documents, str(corpus.name))
        given = {row: judgements[row] for row in rows}
        named = dict(sheet.categories)
        for name in sorted(set(corpus.categories) - _names_in(given)):
            named.setdefault(name, "")  # only partly judged rows have it
        annotations = Annotations(store, documents, given, named, structure)
        picker = Picker(documents, annotations, annotator)
        are_named = bool(sheet.categories or sheet.parents)
        learner = ActiveLearner(
            corpus.texts, corpus.layout, preset, settings, are_named, corpus.threads
        )
        background = Background(
            sheet, learner, annotations, picker, files, store, label_column, lock
        )
        background.notices += notices
        with contextlib.closing(background):
            background.take_in_edits()
            for notice in background.notices:
                logging.getLogger("textmargin").info(notice)
            background.notices += changed_input
            background.refresh()
            yield Session(
                Path(corpus.name or "").name,
                corpus,
                documents,
                annotations,
                picker,
                background,
                files,
                lock,
            )
    if error := background.writing.error:
        raise tm.TextmarginError(
            f"{files.output} is out of date: {error}. The labels are safe in {files.store}, "
            "and the same command writes them out"
        )


def _structure_of(sheet: tm.Worksheet) -> Structure:
    known = [*sheet.categories, *sheet.corpus.categories]
    if sheet.order and (strays := [name for name in known if name not in sheet.order]):
        raise tm.DataError(f"--order leaves out the category {strays[0]!r}")
    layout = sheet.corpus.layout or tm.Layout()
    separator = layout.path_separator
    levels = len(layout.level_columns)
    one_path = bool(separator) and layout.label_separator == "none"
    return Structure(sheet.hierarchy, levels, sheet.order, one_path)


def _column_of_other_values(sheet: tm.Worksheet) -> str | None:
    """The column that was taken for the labels, if it has none of the named categories."""
    columns = sheet.corpus.layout.label_columns if sheet.corpus.layout else ()
    named = {name.casefold() for name in (*sheet.categories, *sheet.parents.values(), *sheet.order)}
    found = {name.casefold() for name in sheet.corpus.categories}
    if len(columns) == 1 and named and found and named.isdisjoint(found):
        return None if str(columns[0]).casefold() == _NEW_COLUMN else str(columns[0])
    return None


def _names_in(judgements: Mapping[int, Sequence[Judgement]]) -> set[str]:
    return {name for own in judgements.values() for each in own for name in each.labels}


def _check_annotator(store: Store, annotator: str | None) -> None:
    """One person's labels must not come out under another's name."""
    before = store.fact("annotator")
    if before is not None and before != annotator:
        raise tm.ConfigError(
            f"the labels in {store.path} are those of {before!r}; go on with --annotator and that "
            "name, or choose another -o"
        )
    if annotator is not None:
        store.set_fact("annotator", annotator)


def _compare_with_last_time(store: Store, documents: Documents, data: str) -> list[str]:
    """What the person should know, if the input is not as it was."""
    fingerprint = documents.fingerprint()
    notices = []
    labelled = {change.document for change in store.changes() if change.action == "label"}
    if labelled and store.fact("input") != fingerprint:
        lost = len(labelled - documents.row_of.keys())
        if lost == len(labelled):
            raise tm.DataError(
                f"none of the texts that are labelled in {store.path} is in {data}; give the "
                "same DATA and --text-column as before, or choose another -o"
            )
        notice = f"{data} has changed since last time. Each label has stayed with its text"
        if lost:
            notice += (
                f", but {lost:,} of the {len(labelled):,} labelled texts are gone or edited. Their "
                f"labels are no longer in the output, and are kept in {store.path.name} in case "
                "the texts come back"
            )
        warnings.warn(notice, tm.TextmarginWarning, stacklevel=2)
        notices.append(f"{notice}.")
    store.set_fact("input", fingerprint)
    return notices
