"""The one random sample that shows how far a frozen student may be trusted.

The student's rows are put in order, the surest first, and each is drawn with the same chance f.
Its labels stand up to the k-th drawn row on which the teacher disagrees, and the teacher labels all
the rows from there on. Wherever the student's mistakes lie, each was drawn with the chance f. So
the mistakes that were not drawn before that point are at most a negative binomial count, with k
successes of the chance f. k is the greatest for which that count exceeds what is allowed only 1
time in 10. The sample is looked at once, and needs no assumption about the student.
"""

from __future__ import annotations

import attrs
import numpy as np
from scipy.special import bdtr

CONFIDENCE = 0.9
# About how many of the least sure rows must be asked about to mend one mistake.
_CALLS_FOR_MISTAKE = 3
# Beyond this, a sample would mend mistakes at random that the student could have pointed to.
_MOST_CHANCE = 0.2
_CHANCES = np.geomspace(1e-4, 0.95, 60)


@attrs.frozen
class Design:
    chance: float
    """With which each row is drawn."""
    stop_at: int
    """The disagreement, counted from 1, from which the teacher labels every row."""

    @classmethod
    def cheapest(cls, n_rows: int, allowed: int) -> Design:
        """A larger sample costs calls, but lets the student keep more of its mistakes."""
        designs = [cls(chance, stop_for(chance, allowed)) for chance in _CHANCES.tolist()]
        usable = [each for each in designs if each.stop_at]
        usable = [each for each in usable if each.chance <= _MOST_CHANCE] or usable[:1]
        return min(usable, key=lambda x: x.chance * n_rows - _CALLS_FOR_MISTAKE * x.mistakes)

    @property
    def mistakes(self) -> float:
        """How many the student may be expected to have made before the sample stops it."""
        return self.stop_at / self.chance


def stop_for(chance: float, allowed: int) -> int:
    """More than `allowed` go undrawn before the k-th if fewer than k of `allowed` + k are drawn."""
    low = 0
    high = int((allowed + 1) * chance / (1 - chance)) + 2
    while high - low > 1:
        middle = (low + high) // 2
        if bdtr(middle - 1, allowed + middle, chance) <= 1 - CONFIDENCE:
            low = middle
        else:
            high = middle
    return low
