"""A figure for each period, for the small charts of the monitoring page."""

from __future__ import annotations

import math

import attrs

from textmargin.model.reference import DOUBT_SHARES
from textmargin.monitoring.periods import NO_DATE
from textmargin.monitoring.result import Monitoring

_CHARTED_CATEGORIES = 6
# In points: an axis ends on a multiple of the first of these that needs few enough steps.
_STEPS = (1, 2, 5, 10, 20, 25)
_MOST_STEPS = 4


@attrs.frozen
class Trend:
    title: str
    periods: list[str]
    values: list[float]
    alarms: list[bool]
    before: float | None
    bands: list[tuple[float, float]] = attrs.field(factory=list)

    @property
    def ticks(self) -> list[float]:
        """From the bottom of the axis to its top."""
        shown = [*self.values, *(end for band in self.bands for end in band)]
        shown += [] if self.before is None else [self.before]
        for step in _STEPS:
            low, high = math.floor(100 * min(shown) / step), math.ceil(100 * max(shown) / step)
            if high - low <= _MOST_STEPS:
                break
        return [number * step / 100 for number in range(low, max(high, low + 1) + 1)]


def trends(monitoring: Monitoring) -> tuple[list[Trend], list[Trend]]:
    """Of the model's health, and of the categories whose shares vary most."""
    periods = [period for period in monitoring.periods if period["period"] != NO_DATE]
    if len(periods) < 2:
        return [], []
    names = [x["period"] for x in periods]
    alarms = [bool(x["drifted"]) for x in periods]
    health = [
        Trend(title, names, [period[key] for period in periods], alarms, before)
        for title, key, before in (
            ("estimated accuracy", "estimated_accuracy", monitoring["accuracy_before"]),
            ("doubtful", "doubtful", DOUBT_SHARES[-1]),
            ("out of scope", "out_of_scope", None),
        )
        if all(period[key] is not None for period in periods)
    ]

    def share_trend(category: str) -> Trend:
        shares = [period["shares"][category] for period in periods]
        values = [x["share"] for x in shares]
        bands = [(x["low"], x["high"]) for x in shares]
        return Trend(category, names, values, alarms, shares[0]["before"], bands)

    def sure_range(category: str) -> float:
        shares = [period["shares"][category] for period in periods]
        before = [] if shares[0]["before"] is None else [shares[0]["before"]]
        return max(*(x["low"] for x in shares), *before) - min(
            *(x["high"] for x in shares), *before
        )

    varying = sorted(monitoring.shares, key=sure_range, reverse=True)[:_CHARTED_CATEGORIES]
    return health, list(map(share_trend, varying))
