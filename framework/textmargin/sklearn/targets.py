"""scikit-learn's forms of `y`, to and from a corpus's labels."""

from __future__ import annotations

import itertools
import numbers
from typing import Any, Literal

import attrs
import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array

from textmargin.errors import DataError

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@attrs.frozen(eq=False)
class Targets:
    """The classes, and the form in which they were given, which predictions keep."""

    classes: np.ndarray
    form: Literal["values", "indicator", "lists"]
    dtype: Any = bool

    @property
    def names(self) -> list[str]:
        return [str(value) for value in self.classes.tolist()]

    def decode(self, chosen: np.ndarray) -> np.ndarray:
        """Predictions from a boolean matrix, documents by classes."""
        if self.form == "values":
            return self.classes[chosen.argmax(axis=1)]
        if self.form == "indicator":
            return chosen.astype(self.dtype)
        lists = np.empty(len(chosen), object)
        for row, marks in enumerate(chosen):
            lists[row] = self.classes[marks].tolist()
        return lists


def read_targets(y: Any, n_documents: int) -> tuple[Targets, list[list[str]]]:
    """What `y` is, and the labels of each document."""
    if y is None:
        raise DataError("fitting requires y to be passed, but the target y is None")
    targets, labels = _read_lists(y) if _holds_lists(y) else _read_array(y)
    if len(labels) != n_documents:
        raise DataError(f"there are {n_documents} documents but {len(labels)} rows of y")
    return targets, labels


def _holds_lists(y: Any) -> bool:
    if getattr(y, "ndim", 1) != 1 or not hasattr(y, "__iter__"):
        return False
    if not isinstance(next(iter(y), None), _COLLECTIONS):
        return False
    if not all(isinstance(row, _COLLECTIONS) for row in y):
        raise DataError("y mixes lists of labels with single values; make every row a list")
    # Even rows of zeros and ones are an indicator matrix, written as lists.
    even = len(set(map(len, y))) == 1 and not any(isinstance(row, set | frozenset) for row in y)
    values = set(itertools.chain.from_iterable(y))
    return not (even and values <= {0, 1})


def _read_lists(y: Any) -> tuple[Targets, list[list[str]]]:
    values = set(itertools.chain.from_iterable(y))
    if not any(all(isinstance(x, kind) for x in values) for kind in (str, numbers.Integral)):
        raise DataError("in lists of labels, all must be strings or all whole numbers")
    labels = [sorted(set(map(str, row))) for row in y]
    return Targets(np.array(sorted(values)), "lists"), labels


def _read_array(y: Any) -> tuple[Targets, list[list[str]]]:
    if getattr(y, "ndim", None) == 1 and hasattr(y, "tolist") and not sparse.issparse(y):
        y = y.tolist() if len(y) and isinstance(next(iter(y)), _COLLECTIONS) else y
    if hasattr(y, "isna") and np.any(y.isna()):
        raise DataError("y has missing values (NaN); drop or label those rows")
    y = check_array(y, accept_sparse="csr", ensure_2d=False, dtype=None, input_name="y")
    if y.ndim == 2 and y.shape[1] > 1:
        return _read_indicator(y)
    y = np.ravel(y.toarray() if sparse.issparse(y) else y)
    try:
        check_classification_targets(y)
        classes, places = np.unique(y, return_inverse=True)
    except TypeError as error:
        raise DataError(f"y must hold labels of one type, with none missing ({error})") from error
    if len(classes) == 1:
        raise DataError(f"y has only one class, {classes[0]}; training needs at least two")
    targets = Targets(classes, "values")
    lists = [[name] for name in targets.names]  # shared, since nothing changes them
    return targets, [lists[place] for place in places.tolist()]


def _read_indicator(y: Any) -> tuple[Targets, list[list[str]]]:
    values = y.data if sparse.issparse(y) else y
    if y.dtype.kind not in "biuf" or ((values != 0) & (values != 1)).any():
        raise DataError("a y with several columns must be an indicator matrix of zeros and ones")
    marks = sparse.csr_array(y != 0)
    targets = Targets(np.arange(y.shape[1]), "indicator", y.dtype)
    found = np.array(targets.names, object)[marks.indices].tolist()
    return targets, [found[start:end] for start, end in itertools.pairwise(marks.indptr.tolist())]
