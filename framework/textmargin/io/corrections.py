"""Reading back the sheets that `suggest`, `audit` and `evaluate` write for a person to fill in."""

from __future__ import annotations

import collections
import logging

import numpy as np

from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus

INFLATED = (
    "an estimate made after accepting a model's own suggestions is inflated, since only the labels "
    "that it doubted were checked; measure on fresh documents, labelled without seeing its answers"
)


def apply_corrections(corpus: Corpus, sheet_of: np.ndarray) -> Corpus:
    """The corpus without the rows that a later sheet's labelled rows stand for.

    `sheet_of` has each document's file, counted from 1, if that is such a sheet, and otherwise 0.
    """
    prints, labelled = fingerprints(corpus), corpus.labelled
    judged = (sheet_of > 0) & labelled & (prints != 0)
    copies = collections.defaultdict(list)
    for row in np.flatnonzero(np.isin(prints, prints[judged])).tolist():
        copies[prints[row]].append(row)
    dropped, changed = [], 0
    for rows in copies.values():
        last = max(sheet_of[row] for row in rows if judged[row])
        fresh = [row for row in rows if judged[row] and sheet_of[row] == last]
        answers = [set(corpus.labels[row]) for row in fresh]
        older = [row for row in rows if sheet_of[row] != last]
        # A row of the sheet stands for one copy of its text, and for any that it contradicts.
        wrong = [row for row in older if set(corpus.labels[row]) not in answers]
        agreeing = [row for row in older if set(corpus.labels[row]) in answers]
        dropped += [*wrong, *agreeing[: max(len(fresh) - len(wrong), 0)]]
        changed += int(labelled[wrong].sum())
    if not dropped:
        return corpus
    logging.getLogger("textmargin").info(
        f"{len(dropped):,} rows were replaced by the same texts in a reviewed sheet, "
        f"which changed the labels of {changed:,}"
    )
    return corpus.subset(np.delete(np.arange(len(corpus)), dropped))
