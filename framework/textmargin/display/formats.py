"""Single values as text. Every command imports this, so it stays light."""

import re
from collections.abc import Sequence

MISSING = "-"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NUMBER = re.compile(r"[-+(]?[\d.,]+(e[-+]?\d+)?\)?( ?[%sx×])?( \([\d.]+\))?|-|")


def printable(text: object) -> str:
    """Users' text on one line, with nothing that a terminal would act on."""
    return _CONTROL.sub(" ", str(text))


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def percent_range(interval: Sequence[float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def with_interval(share: float, interval: Sequence[float]) -> str:
    """Such as "74.6% (70.6 to 78.2)"."""
    return f"{share:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def is_number(cell: str) -> bool:
    """Whether it may stand in a column of numbers, as an empty or missing one may."""
    return _NUMBER.fullmatch(cell) is not None
