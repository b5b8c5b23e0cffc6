"""A decision's thresholds, for categories whose sizes have changed."""

from __future__ import annotations

import numpy as np

from textmargin.contracts.learning import MovableRule, Rule, ThresholdRule
from textmargin.errors import ConfigError, setting
from textmargin.runtime.abilities import supports
from textmargin.training.updating.categories import Change

# Added to the variance of the sizes' logarithms, since categories of one size show no slope.
_RIDGE = 0.05


def moved_rule(rule: Rule, change: Change, before: np.ndarray, after: np.ndarray) -> Rule:
    """`before` and `after` are the categories' sizes.

    Thresholds rise about in line with the logarithm of a category's share, so each moves along
    that line, and a new one starts on it.
    """
    able: object = rule
    is_shared = supports(able, ThresholdRule) and np.ndim(able.thresholds) == 0
    if not (supports(able, ThresholdRule) and supports(rule, MovableRule)):
        if is_shared or np.array_equal(change.columns, np.arange(len(after))):
            return rule
        raise ConfigError(
            "this model's decision cannot take other categories",
            cure=f"train again on all the data with {setting('config')}",
        )
    thresholds = np.asarray(able.thresholds)
    is_seen = before > 0
    sizes = _log_shares(before)
    spread = sizes[is_seen] - sizes[is_seen].mean()
    slope = max(float(np.mean(spread * thresholds[is_seen]) / (spread.var() + _RIDGE)), 0)
    offsets = thresholds - slope * sizes
    usual = float(offsets[is_seen].mean())
    is_new = change.added_up(before) == 0
    kept = np.where(is_new & (after > 0), usual, change.averaged(offsets, before, usual))
    moved = kept + slope * _log_shares(after)
    if change.after.single:  # of two categories, only the chosen one may have a positive score
        moved -= moved[after > 0].mean() - thresholds[is_seen].mean()
    return rule.with_thresholds(moved)


def blended(rule: Rule, fitted: Rule, weight: float) -> Rule:
    """Moved toward one that was fitted to the new documents."""
    own: object = rule
    if not (supports(own, ThresholdRule) and supports(rule, MovableRule)):
        return rule
    assert supports(fitted, ThresholdRule)
    return rule.with_thresholds(
        np.asarray((1 - weight) * own.thresholds + weight * fitted.thresholds)
    )


def _log_shares(support: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(support, 1) / support.sum())
