"""Showing again, on the new documents, that an updated model reaches its precision or recall."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from textmargin.errors import DataError, setting
from textmargin.model.calibration import Calibration
from textmargin.model.policy import Policy, Sample, fit_policy
from textmargin.model.scope import Scope, best_scores, mean_and_deviation
from textmargin.training.dataset import Dataset
from textmargin.training.updating.categories import Change
from textmargin.training.updating.measuring import Measured


def renamed_policy(before: Policy, change: Change) -> Policy:
    """For a model that gives the very same answers under other names."""
    offsets = None if before.offsets is None else change.added_up(before.offsets)
    return attrs.evolve(
        before,
        recall=_renamed(before.recall, change),
        precision_at_recall=_renamed(before.precision_at_recall, change),
        offsets=offsets,
    )


def refitted_policy(
    before: Policy, change: Change, data: Dataset, measured: Measured, calibration: Calibration
) -> Policy:
    recall = _renamed(before.recall, change)
    if not measured.is_covering:
        raise not_shown("the new documents lack too many of its categories")
    schema = measured.schema
    best, _ = best_scores(measured.scores, schema)
    sample = Sample(
        measured.scores,
        calibration.probabilities(measured.scores, schema),
        measured.truth,
        families=data.families[measured.rows],
        in_scope=Scope(mean_and_deviation(best)).in_scope(best, None),
        from_training=True,
    )
    try:
        return fit_policy(schema, sample, before.precision, list(recall.items()))
    except DataError as error:
        raise not_shown(error.cause.partition(". ")[0]) from None


def check_categories(before: Policy, change: Change) -> None:
    if len(_renamed(before.recall, change)) < len(before.recall):
        raise not_shown("its category is retired or merged with another aim's")


def not_shown(reason: str) -> DataError:
    return DataError(
        f"the model's aim must be shown again, but {reason}",
        cure=f"add a random sample of labelled documents; or pass {setting('drop_aim', True)}, and "
        "then give the aim to calibrate",
    )


def _renamed(by_category: Mapping[str, float], change: Change) -> dict[str, float]:
    """Without the categories that are retired."""
    new_names = change.new_names
    return {new_names[name]: value for name, value in by_category.items() if name in new_names}
