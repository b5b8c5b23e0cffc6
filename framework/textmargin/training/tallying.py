"""Counting the documents that each term shares with each category, where the documents are."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from textmargin.contracts.features import Tally
from textmargin.runtime.context import Context, Stored


def tally(
    parts: Sequence[Stored[sparse.csr_array]],
    starts: np.ndarray,
    targets: sparse.csc_array,
    context: Context,
) -> Tally:
    by_row = sparse.csr_array(targets)
    tasks = [(part, by_row[starts[n] : starts[n + 1]]) for n, part in enumerate(parts)]
    return functools.reduce(operator.add, context.map_groups(_tally, None, tasks))


def _tally(
    _: None, tasks: list[tuple[Stored[sparse.csr_array], sparse.csr_array]], __: Context
) -> Tally:
    return functools.reduce(operator.add, (Tally.of(part.get(), own) for part, own in tasks))
