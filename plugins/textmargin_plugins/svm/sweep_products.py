"""The two products of a sweep: kernel rows times the changes of 16 categories, a lane each.

BLAS would spend longer on copying the rows into its own layout than on multiplying so few columns.
"""

import numpy as np

from textmargin.compiling import compiled
from textmargin_plugins.svm.lanes import add, broadcast, load, mul, store


@compiled
def add_row_sums(
    rows: np.ndarray, first: int, end: int, changes: np.ndarray, out: np.ndarray
) -> None:
    """`out += rows[:, first:end] @ changes[first:end]`. `out` has three rows to spare."""
    last = len(rows) - 1
    for at in range(0, len(rows), 4):
        p, q = rows[at], rows[min(at + 1, last)]
        r, s = rows[min(at + 2, last)], rows[min(at + 3, last)]
        a = b = c = d = broadcast(0.0)
        for column in range(np.uint64(first), np.uint64(end)):
            change = load(changes, column)
            a, b = (
                add(a, mul(broadcast(p[column]), change)),
                add(b, mul(broadcast(q[column]), change)),
            )
            c, d = (
                add(c, mul(broadcast(r[column]), change)),
                add(d, mul(broadcast(s[column]), change)),
            )
        for place, total in enumerate((a, b, c, d)):
            store(out, at + place, add(load(out, at + place), total))


@compiled
def add_column_sums(
    rows: np.ndarray, first: int, end: int, changes: np.ndarray, out: np.ndarray
) -> None:
    """`out += rows[:, first:end].T @ changes`. `changes` ends in three more rows of zeros."""
    last, offset = len(rows) - 1, np.uint64(first)
    for at in range(0, len(rows), 4):
        p, q = rows[at], rows[min(at + 1, last)]
        r, s = rows[min(at + 2, last)], rows[min(at + 3, last)]
        a, b = load(changes, at), load(changes, at + 1)
        c, d = load(changes, at + 2), load(changes, at + 3)
        for column in range(offset, np.uint64(end)):
            total = add(load(out, column - offset), mul(broadcast(p[column]), a))
            total = add(add(total, mul(broadcast(q[column]), b)), mul(broadcast(r[column]), c))
            store(out, column - offset, add(total, mul(broadcast(s[column]), d)))
