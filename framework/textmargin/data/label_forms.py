"""The forms in which users give labels: values, lists, matrices, and several spellings."""

from __future__ import annotations

import collections
import itertools
import numbers
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.errors import DataError

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
# A space between two digits tells "1 2" from "12". Case folding leaves İ with a second dot.
_MEANINGLESS = re.compile(r"(?<!\d) | (?!\d)|[\u00ad\u200b-\u200f\u2060\ufeff]|(?<=i)\u0307")


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, numbers.Real) and value != value


def is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else is_missing(value)


def as_labels(value: Any) -> list[str]:
    """One document's labels, from a label or a collection of them."""
    if type(value) is list and len(value) == 1 and type(value[0]) is str and value[0].strip():
        return value.copy()  # the usual case, for which the checks below take ten times as long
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


def spelling_key(name: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form, and for 1 and 1.0."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    key = _MEANINGLESS.sub("", " ".join(folded.split()))
    number = _WHOLE_NUMBER.fullmatch(key)
    return number[1] if number else key


def respellings(counts: Mapping[str, int], known: Collection[str] = ()) -> dict[str, str]:
    """For each label that is another spelling of a category, that category's name.

    It is a `known` name if just one fits, and otherwise the commonest spelling. Known names are
    never changed, so they can keep two spellings apart.
    """
    known = set(known)
    others = [name for name in counts if name not in known]
    if not others:
        return {}
    known_by_key = collections.defaultdict(list)
    for name in known:
        known_by_key[spelling_key(name)].append(name)
    usual = {key: names[0] for key, names in known_by_key.items() if len(names) == 1}
    changes = {}
    for name in sorted(others, key=lambda name: (-counts[name], len(name), name)):
        category = usual.setdefault(spelling_key(name), name)
        if category != name:
            changes[name] = category
    return changes
