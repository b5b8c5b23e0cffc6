"""Which texts each step of training sees, and how many steps the time allows."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

# Texts are sorted by length within runs of this many batches, which leaves little padding.
_BATCHES_PER_RUN = 50
_WARM_UP_SHARE = 0.1
# A text is always computed if its last loss was at least this share of the mean.
_KEPT_LOSS_SHARE = 0.75
_LEAST_CHANCE = 0.2


def batches(lengths: np.ndarray, size: int, seed: int) -> Iterator[np.ndarray]:
    """Rows of texts of like length, without end. Each pass has every text once."""
    rng = np.random.default_rng(seed)
    while True:
        order = rng.permutation(len(lengths))
        found = []
        for start in range(0, len(order), size * _BATCHES_PER_RUN):
            run = order[start : start + size * _BATCHES_PER_RUN]
            run = run[np.argsort(lengths[run], kind="stable")]
            found += np.array_split(run, math.ceil(len(run) / size))
        for place in rng.permutation(len(found)):
            yield found[place]


class Thinning:
    """Mostly passes over the texts that the network got right the last time that it saw them.

    A text that is kept with the chance p counts 1/p times, so the gradient is right on average.
    """

    def __init__(self, n_texts: int, seed: int) -> None:
        self._losses = np.full(n_texts, np.nan)
        self._rng = np.random.default_rng([seed, 1])

    def thinned(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of a batch's rows to compute, and the weight of each in the batch's mean."""
        chances = np.ones(len(rows))
        losses = self._losses[rows]
        if not np.isnan(losses).any() and losses.max() > 0:
            always_kept = min(_KEPT_LOSS_SHARE * np.nanmean(self._losses), losses.max())
            chances = np.clip(losses / always_kept, _LEAST_CHANCE, 1)
        is_kept = self._rng.random(len(rows)) < chances
        return rows[is_kept], 1 / (len(rows) * chances[is_kept])

    def record(self, rows: np.ndarray, losses: np.ndarray) -> None:
        self._losses[rows] = losses


@attrs.define
class Schedule:
    """The learning rate rises and then falls to zero, by the last step that there is time for.

    Unless the time runs short, the steps do not depend on the machine.
    """

    wanted: int
    seconds: float
    first_guess: float
    """The seconds for one step, until some have been taken."""
    done: int = 0
    spent: float = 0.0
    position: float = 0.0
    """How far training has come, from 0 to 1."""

    @property
    def step_seconds(self) -> float:
        return (self.first_guess + self.spent) / (1 + self.done)

    @property
    def steps_left(self) -> int:
        affordable = (self.seconds - self.spent) / self.step_seconds
        return int(max(min(self.wanted - self.done, affordable), 0))

    def next_rate(self) -> float:
        """The share of the highest rate that the next step takes."""
        stride = (1 - self.position) / self.steps_left
        middle = self.position + stride / 2
        self.position += stride
        return min(middle / _WARM_UP_SHARE, (1 - middle) / (1 - _WARM_UP_SHARE))

    def record(self, seconds: float) -> None:
        self.done += 1
        self.spent += seconds


def forecast(schedule: Schedule, steps_per_epoch: int, share: float) -> str:
    """A message on how long all the jobs will take. The schedule's job is `share` of them."""
    seconds = schedule.steps_left * schedule.step_seconds / share
    passes = schedule.steps_left / steps_per_epoch
    wanted = schedule.wanted / steps_per_epoch
    message = f"fine-tuning will take up to about {_duration(seconds)}"
    if schedule.steps_left == schedule.wanted:
        return f"{message}, for {wanted:.2g} passes over the texts"
    needed = math.ceil(schedule.wanted * schedule.step_seconds / share / 60)
    return (
        f"{message}, its budget, for {passes:.2g} passes over the texts; all {wanted:.2g} would "
        f"need the finetuner supervised:minutes={needed}"
    )


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 100 else f"{round(seconds / 60):,} minutes"
