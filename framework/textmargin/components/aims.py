"""Checking and combining what a model is asked to reach: a precision, or some recalls."""

from collections.abc import Mapping
from typing import Any

from textmargin.errors import ConfigError, setting


def recall_table(recall: Any) -> dict[str, Any]:
    """Each category's recall, from a mapping or from texts such as "spam=0.99"."""
    if isinstance(recall, Mapping):
        return {str(name): share for name, share in recall.items()}
    texts = recall if isinstance(recall, list | tuple) else [recall]
    pairs = [str(text).rpartition("=") for text in texts if text is not None]
    if not all(name for name, _, _ in pairs):
        raise ConfigError(f"a recall needs its category, as in {setting('recall', 'spam=0.99')}")
    return {name.strip(): share for name, _, share in pairs}


def checked_aims(precision: Any, recall: Any) -> tuple[float | None, tuple[tuple[str, float], ...]]:
    """The precision and the recalls, as `Config` holds them.

    An aim of 0 means no aim, which is how a user drops an earlier one.
    """
    precision = _share(precision or 0, "precision")
    shares = {name: _share(value, "a recall") for name, value in recall_table(recall).items()}
    recalls = tuple((name, share) for name, share in shares.items() if share)
    if precision and recalls:
        raise ConfigError(
            "a model can aim at either a precision or a recall, since abstaining lowers the recall",
            cure=f"to drop one that an earlier model or a config has, pass "
            f"{setting('precision', 0)} or {setting('recall', f'{recalls[0][0]}=0')}",
        )
    return precision or None, recalls


def _share(value: Any, name: str) -> float:
    try:
        if 0 <= float(value) < 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ConfigError(f"{name} must be above 0 and below 1, such as 0.95, not {value!r}")
