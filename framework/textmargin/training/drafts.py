"""A draft may teach, but it measures nothing: a model would only be agreeing with a guess."""

from __future__ import annotations

import numpy as np

from textmargin.training.dataset import Dataset

# Fewer checked documents than this would say nothing of a model.
_FEWEST_CHECKED = 20
NOT_CHECKED = (
    "the labels are a draft, such as the groups of discover or a model's own answers, and a model "
    f"that repeats a draft need not be right. Check at least {_FEWEST_CHECKED} rows that were "
    "picked at random, as textmargin label has you do"
)


def measuring_rows(data: Dataset, rows: np.ndarray) -> np.ndarray | None:
    """The places among these rows of those that may measure a model; None if they are too few."""
    places = np.flatnonzero(~data.documents.is_draft[rows])
    return None if len(places) < min(_FEWEST_CHECKED, len(rows)) else places
