"""Stretches of texts, and the texts without them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import attrs
import numpy as np

GAP = " \ufffc "
"""It stands for what was cut out, so that the words on its two sides do not become a pair."""

# A row and a place in its text are sorted as one number, with the row in the high bits.
_ROW_SHIFT = 32


@attrs.frozen(eq=False)
class Spans:
    """Stretches of texts, in the order of their rows and then their places. No two overlap."""

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    """These two count characters from the start of the row's text."""

    @classmethod
    def none(cls) -> Spans:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int32))

    @classmethod
    def covering(cls, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Spans:
        """From stretches in any order. Those that overlap, or are a character apart, become one."""
        if not len(rows):
            return cls.none()
        origins = rows.astype(np.int64) << _ROW_SHIFT
        begins = np.sort(origins + starts)
        finishes = np.sort(origins + ends)
        is_apart = begins[1:] > finishes[:-1] + 1
        begins = begins[np.append(True, is_apart)]
        finishes = finishes[np.append(is_apart, True)]
        # The conversion drops the row, which is in the high bits.
        return cls(begins >> _ROW_SHIFT, begins.astype(np.int32), finishes.astype(np.int32))

    @classmethod
    def stacked(cls, parts: Sequence[Spans], first_rows: Sequence[int]) -> Spans:
        """The spans of consecutive batches of texts, each of which counts its rows from 0."""
        if not parts:
            return cls.none()
        return cls(
            np.concatenate([x.rows + first for x, first in zip(parts, first_rows, strict=True)]),
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.ends for part in parts]),
        )

    def of_rows(self, rows: np.ndarray) -> Spans:
        """The spans of the texts in these ascending rows, which are numbered again from 0."""
        if not len(rows):
            return self.none()
        within = slice(*np.searchsorted(self.rows, [rows[0], rows[-1] + 1]))
        places = np.searchsorted(rows, self.rows[within])
        is_kept = rows[places] == self.rows[within]
        return Spans(places[is_kept], self.starts[within][is_kept], self.ends[within][is_kept])

    def cut_from(self, texts: Sequence[str]) -> dict[int, str]:
        """What is left of each text that has any of the spans, by its row."""
        left = {}
        spans = zip(self.rows.tolist(), self.starts.tolist(), self.ends.tolist(), strict=True)
        for row, own in itertools.groupby(spans, key=lambda span: span[0]):
            text = texts[row]
            pieces = []
            position = 0
            for _, start, end in own:
                pieces.append(text[position:start])
                position = end
            pieces.append(text[position:])
            left[row] = GAP.join(pieces)
        return left
