"""Reading back the sheets that `suggest`, `audit` and `evaluate` write for a person to fill in."""

from __future__ import annotations

import collections
import logging
from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.data.cells import cell_text
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus
from textmargin.data.layout import Layout
from textmargin.errors import listed, warn

INFLATED = (
    "an estimate made after accepting a model's own suggestions is inflated, since only the labels "
    "that it doubted were checked; measure on fresh documents, labelled without seeing its answers"
)


@attrs.frozen
class FileRead:
    """One of the files that a corpus was read from, in order."""

    name: str
    documents: int
    layout: Layout | None
    columns: Sequence[str]
    is_sheet: bool

    @property
    def labels(self) -> list[str]:
        """Its label columns, under the names that a sheet would give them."""
        own = self.layout.label_columns if self.layout else ()
        return [x if isinstance(x, str) else f"column {x}" for x in own]


def join_files(corpus: Corpus, files: Sequence[FileRead]) -> Corpus:
    """The corpus of several files, as their sheets say that it should be."""
    sheets, counts = [each for each in files if each.is_sheet], [each.documents for each in files]
    # A column that a sheet carries beside its labels was taken for labels by mistake.
    carried = {name for sheet in sheets for name in sheet.columns if name not in sheet.labels}
    carried -= {name for sheet in sheets for name in sheet.labels}
    mistaken = [bool(each.labels) and carried.issuperset(each.labels) for each in files]
    if any(mistaken):
        corpus.forget_labels(np.repeat(mistaken, counts))
    labelled = [
        each for each, wrong in zip(files, mistaken, strict=True) if each.labels and not wrong
    ]
    corpus.layout = labelled[0].layout if labelled else corpus.layout
    names = [[name.strip().casefold() for name in each.labels] for each in labelled]
    if odd := [each for each, own in zip(labelled, names, strict=True) if own != names[0]]:
        warn(
            f"{odd[0].name} has its labels in {listed(list(map(repr, odd[0].labels)))}, but "
            f"{labelled[0].name} in {listed(list(map(repr, labelled[0].labels)))}; if that is "
            "wrong, pass --label-column"
        )
    numbers = [number * each.is_sheet for number, each in enumerate(files, 1)]
    return _replaced(corpus, np.repeat(numbers, counts)) if sheets else corpus


def _replaced(corpus: Corpus, sheet_of: np.ndarray) -> Corpus:
    """Less one older row for each labelled row of a sheet. `sheet_of` is 0 for other files."""
    prints, labelled = fingerprints(corpus), corpus.labelled
    judged = (sheet_of > 0) & labelled & (prints != 0)
    copies = collections.defaultdict(list)
    for row in np.flatnonzero(np.isin(prints, prints[judged])).tolist():
        copies[prints[row], *(cell_text(x[row]) for x in corpus.columns.values())].append(row)
    dropped, changed = [], 0
    for rows in copies.values():
        answers = {row: frozenset(corpus.labels[row]) if labelled[row] else None for row in rows}
        current = [row for row in rows if not sheet_of[row] or not judged[row]]
        for fresh in (row for row in rows if judged[row]):
            if older := [row for row in current if sheet_of[row] != sheet_of[fresh]]:
                # Of copies that disagree, a model will have doubted the odd one out.
                tally = collections.Counter(answers[row] for row in older)
                order = [
                    (tally[answers[row]], answers[row] != answers[fresh], row) for row in older
                ]
                dropped.append(old := min(order)[-1])
                current.remove(old)
                changed += answers[old] not in (None, answers[fresh])
            current.append(fresh)
    if not dropped:
        return corpus
    logging.getLogger("textmargin").info(
        f"{len(dropped):,} rows were replaced by the same texts in a reviewed sheet, "
        f"which changed the labels of {changed:,}"
    )
    return corpus.subset(np.delete(np.arange(len(corpus)), dropped))
