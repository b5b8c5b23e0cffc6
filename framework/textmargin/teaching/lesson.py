"""Which texts to ask a teacher about, until the output agrees with it well enough.

The steps never depend on the limit of calls. A run that is repeated with a higher one therefore
takes the same steps, from saved replies, and its sample is still the only one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from textmargin.data.uncertainty import wilson
from textmargin.errors import note
from textmargin.teaching.asking import Asker
from textmargin.teaching.sampling import Design
from textmargin.teaching.student import Guesses, Student

NOT_ASKED = -1
NO_ANSWER = -2
_FIRST_ROUND = 100
# A round adds this share of the texts that were asked about, up to a share of all the texts.
_GROWTH = 0.25
_LARGEST_ROUND = 0.03
_SMALLEST_ROUND = 10
# The sample is drawn while the student still expects this many times the mistakes that it may keep.
# Having learnt from hard texts it doubts too much, and by then it has little more to learn.
_HEADROOM = 1.3


class Lesson:
    """Its texts are different and in a random order. `copies` has the rows of each."""

    def __init__(
        self,
        texts: Sequence[str],
        copies: np.ndarray,
        names: Sequence[str],
        asker: Asker,
        student: Student,
        seed: int,
    ) -> None:
        self._texts = texts
        self._copies = copies
        self._column_of = {name: column for column, name in enumerate(names)}
        self._asker = asker
        self._student = student
        self._rng = np.random.default_rng([seed, 1])
        self.answers = np.full(len(texts), NOT_ASKED)
        """The teacher's category for each text; one past the last for none."""
        self.obstacle: str | None = None
        """Why some text that had to be asked about could not be."""
        self.guesses = self._guessed()
        self._error_scale = 1.0

    def run(self, agreement: float) -> None:
        size = len(self._texts)
        self._ask(np.argsort(-self._copies, kind="stable")[: min(_FIRST_ROUND, size // 10 + 10)])
        while True:
            self.guesses = self._guessed()
            rest = np.flatnonzero(self.answers == NOT_ASKED)
            if self.obstacle is not None or not len(rest):
                return
            if agreement == 1:
                self._ask(rest)
                continue
            design = Design.cheapest(int(self._copies[rest].sum()), self._allowed(agreement))
            if self._copies[rest] @ self.guesses.doubt[rest] <= _HEADROOM * design.mistakes:
                self._check(rest, design)
                return
            note(
                f"asked about {size - len(rest):,} of {size:,} texts; the output would agree on "
                f"about {self.estimate():.1%}; {self._asker.usage.describe()}"
            )
            count = min(_GROWTH * (size - len(rest)), _LARGEST_ROUND * size)
            self._ask(self._least_sure(rest)[: max(int(count), _SMALLEST_ROUND)])

    def estimate(self) -> float:
        """About what share of the rows the output would now agree with the teacher on."""
        rest = self.answers == NOT_ASKED
        mistakes = self._error_scale * (self._copies[rest] @ self.guesses.doubt[rest])
        answered = self._copies[self.answers != NO_ANSWER].sum()
        return float(max(1 - mistakes / max(answered, 1), 0))

    def _guessed(self) -> Guesses:
        rows = np.flatnonzero(self.answers >= 0)
        return self._student.guesses(rows, self.answers[rows])

    def _allowed(self, agreement: float) -> int:
        """How many rows may disagree. Those that the teacher has no answer for do not count."""
        asked = self.answers[self.answers != NOT_ASKED]
        share = 1.0
        if (asked == NO_ANSWER).any():
            share = wilson(float(np.mean(asked >= 0)), len(asked))[0]
        rest = self._copies[self.answers == NOT_ASKED].sum()
        answered = self._copies[self.answers >= 0].sum() + share * rest
        return math.floor(round((1 - agreement) * answered, 6))

    def _least_sure(self, rest: np.ndarray) -> np.ndarray:
        """A text with copies comes sooner, since one call settles them all."""
        worth = self._copies[rest] * (1 - self.guesses.margin[rest])
        return rest[np.argsort(-worth, kind="stable")]

    def _check(self, rest: np.ndarray, design: Design) -> None:
        order = self._least_sure(rest)[::-1]
        drawn = self._rng.binomial(self._copies[order], design.chance)
        note(f"checking a random sample of {np.count_nonzero(drawn):,} of the student's texts")
        # In their random order, so that even a part of the sample is fair.
        self._ask(np.sort(order[drawn > 0]))
        answers = self.answers[order]
        is_wrong = (answers >= 0) & (answers != self.guesses.columns[order])
        expected = (drawn * (answers >= 0)) @ self.guesses.doubt[order]
        self._error_scale = float((drawn @ is_wrong + 1) / (expected + 1))
        if self.obstacle is None:
            stop = np.searchsorted(np.cumsum(drawn * is_wrong), design.stop_at)
            doubted = order[stop:][::-1]
            self._ask(doubted[self.answers[doubted] == NOT_ASKED])

    def _ask(self, rows: np.ndarray) -> None:
        replies = self._asker.ask_all([self._texts[row] for row in rows.tolist()])
        for row, reply in zip(rows.tolist(), replies, strict=True):
            if reply.labels is not None:
                none = len(self._column_of)
                self.answers[row] = self._column_of[reply.labels[0]] if reply.labels else none
            elif not reply.is_failure:
                self.answers[row] = NO_ANSWER
            else:
                self.obstacle = self.obstacle or reply.reason
        if self._asker.fault is not None:
            self.obstacle = self._asker.fault.cause
