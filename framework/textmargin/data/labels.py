"""What labels mean: the forms that users give them in, blanks, and how many a document gets."""

from __future__ import annotations

import enum
import itertools
import numbers
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

import attrs
import numpy as np
from scipy import sparse

from textmargin.errors import DataError, unknown_name, warn

BlankLabels: TypeAlias = Literal["unlabelled", "none"]
"""What a blank label means: that nobody has judged the document, or that no category applies."""


class Status(enum.IntEnum):
    """What the data says of a document that has no label."""

    JUDGED = 0
    BLANK = 1
    UNJUDGED = 2


STATUS_OF = {True: Status.JUDGED, None: Status.BLANK, False: Status.UNJUDGED}
"""By `Document.labelled`."""


def check_blank_labels(meaning: str | None) -> None:
    if meaning is not None and meaning not in get_args(BlankLabels):
        raise unknown_name("meaning of blank labels", str(meaning), get_args(BlankLabels))


def infer_blank_labels(sizes: np.ndarray, status: np.ndarray, n_categories: int) -> BlankLabels:
    """What blanks mean, given each document's number of labels.

    Among several categories of which every labelled document has exactly one, "no category" is
    not an answer that anybody gave, so a blank is work not yet done.
    """
    one_each = (sizes[(sizes > 0) | (status == Status.JUDGED)] == 1).all()
    return "unlabelled" if one_each and n_categories != 1 else "none"


def labelled_mask(sizes: np.ndarray, status: np.ndarray, blanks: BlankLabels) -> np.ndarray:
    """Which documents somebody has judged."""
    blank_is_none = (status == Status.BLANK) & (blanks == "none")
    return np.asarray((sizes > 0) | (status == Status.JUDGED) | blank_is_none)


def warn_of_unlabelled(labelled: np.ndarray, status: np.ndarray, work: str) -> None:
    if count := int(np.count_nonzero(~labelled)):
        has_blanks = (status[~labelled] == Status.BLANK).any()
        cure = ". If a blank means in no category, pass --blank-labels none" if has_blanks else ""
        warn(
            f"{count:,} of {len(labelled):,} documents are not labelled yet, and are left out of "
            f"{work}{cure}"
        )


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, numbers.Real) and value != value


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else is_missing(value)


def as_labels(value: Any) -> list[str]:
    """One document's labels, from a label or a collection of them."""
    if is_blank(value):
        return []
    if isinstance(value, str):
        return [str(value)]
    if isinstance(value, bytes | Mapping):
        raise DataError(f"a label must be a string or a number, not {value!r}")
    if isinstance(value, Iterable):
        names = [name for item in value for name in as_labels(item)]
        if isinstance(value, set | frozenset):
            names.sort()
        return list(dict.fromkeys(names))
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)  # pandas turns whole numbers into floats beside a missing one
    return [str(value)]


def indicator_labels(rows: Any) -> list[list[str]] | None:
    """The column numbers set in each row of a matrix of zeros and ones; None for anything else."""
    if not sparse.issparse(rows):
        first = rows[0] if len(rows) else None
        if not isinstance(first, list | tuple | np.ndarray) or len(first) < 2:
            return None
        try:
            rows = np.array(rows)
        except ValueError:  # rows of several lengths
            return None
        if rows.ndim != 2 or rows.dtype.kind not in "biuf":
            return None
        values = rows[~np.isnan(rows)]
        if (values % 1 == 0).all() and not np.isin(values, (0, 1)).all():
            return None  # each row lists the numbers of its categories
    marks = sparse.csr_array(rows, dtype=np.float64, copy=True)
    marks.sum_duplicates()
    marks.eliminate_zeros()
    if (marks.data != 1).any():
        raise DataError(
            "a matrix of labels must hold only zeros and ones, with a column for each category, "
            f"but this has {marks.data[marks.data != 1][0]:g}"
        )
    names = marks.indices.astype(str).tolist()
    return [names[start:end] for start, end in itertools.pairwise(marks.indptr.tolist())]


@attrs.frozen
class LabelCounts:
    """How many labels training documents had, which predictions keep to."""

    single: bool
    may_be_empty: bool

    def choose(self, scores: np.ndarray) -> np.ndarray:
        """The predicted labels as a boolean matrix."""
        chosen = np.zeros(scores.shape, bool) if self.single else scores > 0
        if not self.may_be_empty:
            chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return chosen
