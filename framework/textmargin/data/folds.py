"""Splitting documents into folds: evenly by category, or by the user's groups or dates."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.cells import as_groups, as_times
from textmargin.data.families import are_unrelated, first_members, with_groups
from textmargin.errors import ConfigError, DataError, warn

NEVER_HELD_OUT = -1


def stratified_folds(targets: sparse.sparray, n_folds: int, seed: int) -> np.ndarray:
    """A fold for each document, for single- and multi-label data.

    Documents are grouped by their rarest label, then by the rest of their labels, and dealt out
    in turn. Rare categories, which can least afford an uneven split, so get the most even one.
    """
    marks = sparse.csr_array(targets, dtype=bool)
    n_documents, n_categories = marks.shape
    rng = np.random.default_rng(seed)
    support = np.bincount(marks.indices, minlength=n_categories)
    rarity = np.argsort(np.argsort(support, kind="stable"))
    rarest = np.full(n_documents, n_categories)
    rows = np.repeat(np.arange(n_documents), np.diff(marks.indptr))
    np.minimum.at(rarest, rows, rarity[marks.indices])
    # Halving weights put documents that share their commonest labels side by side.
    label_set = marks @ np.exp2(np.maximum(rarity - n_categories, -50.0))
    order = np.lexsort((rng.permutation(n_documents), label_set, rarest))
    folds = np.empty(n_documents, np.int32)
    folds[order] = np.arange(n_documents) % n_folds
    return folds


def stratified_sample(targets: sparse.sparray, size: int, seed: int) -> np.ndarray:
    """The ascending rows of a sample in which each category has about its share."""
    total = targets.shape[0]
    # As many folds as documents give each document's place in the stratified order.
    place = stratified_folds(targets, total, seed)
    return np.flatnonzero(place.astype(np.int64) * size % total < size)


@attrs.frozen(eq=False)
class Splitting:
    """What decides the folds: at most one of these, each with a number for every document."""

    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    given: np.ndarray | None = None
    description: str = ""
    """Such as "grouped by 'project'"."""

    @classmethod
    def of(
        cls,
        cells: Callable[[str], Sequence[Any]],
        ids: Callable[[], Sequence[str]],
        roles: Mapping[str, str],
        given: np.ndarray | None,
    ) -> Splitting:
        """From the user's own folds, or the group or time column among the `roles`."""
        group = roles.get("group_column")
        time = roles.get("time_column")
        if given is not None:
            if group or time:
                raise ConfigError("give either your own folds or a group or time column, not both")
            return cls(given=given, description="in your own folds")
        if group is not None:
            groups = as_groups(cells(group))
            if groups.max(initial=0) == 0:
                raise DataError(f"the group column {group!r} needs at least two different values")
            return cls(groups=groups, description=f"grouped by {group!r}")
        if time is not None:
            times = as_times(cells(time), ids(), time)
            if times.min() == times.max():
                raise DataError(f"the time column {time!r} needs at least two different dates")
            return cls(times=times, description=f"the latest by {time!r}")
        return cls()

    def subset(self, rows: np.ndarray) -> Splitting:
        return Splitting(
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            given=None if self.given is None else self.given[rows],
            description=self.description,
        )

    def folds(
        self, targets: sparse.sparray, families: np.ndarray, n_folds: int, seed: int
    ) -> np.ndarray:
        """A fold from 0 for each document, which its family shares. There may be fewer folds.

        By time, the folds are periods, the earliest first.
        """
        if self.given is not None:
            count = int(np.count_nonzero(self.given != self.given[first_members(families)]))
            if count:
                warn(
                    f"{count:,} documents have a copy or a close relative in another fold, which "
                    "inflates the result"
                )
            return renumbered(self.given)
        if self.times is not None:
            order = np.argsort(self.times, kind="stable")
            # Documents of one moment stay together, and a family goes back to its first period.
            earlier = np.searchsorted(self.times[order], self.times[order])
            periods = np.maximum(earlier * n_folds // len(order), earlier == earlier[-1])
            return renumbered(periods[first_members(families[order])][np.argsort(order)])
        return _deal(targets, with_groups(families, self.groups), n_folds, seed)


def halves(targets: sparse.sparray, families: np.ndarray, seed: int) -> np.ndarray:
    """True for one half of the documents. A family is split only if it is the only one."""
    if families.min() == families.max() or are_unrelated(families):
        return stratified_folds(targets, 2, seed) == 0
    return _deal(targets, families, 2, seed) == 0


def _deal(targets: sparse.sparray, units: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """A fold for each document, which all those of one unit share.

    Each unit goes to the fold that is smallest so far: large ones first, and then the rest in
    stratified order.
    """
    _, first, unit_of, sizes = np.unique(
        units, return_index=True, return_inverse=True, return_counts=True
    )
    n_folds = min(n_folds, len(first))
    place = len(first)
    order = np.argsort(stratified_folds(sparse.csr_array(targets)[first], place, seed))
    # Dealing small units by size as well would undo their order by category.
    is_large = sizes[order] > max(len(units) // (20 * n_folds), 1)
    large = order[is_large][np.argsort(-sizes[order[is_large]], kind="stable")]
    fold_of = np.empty(len(first), np.int32)
    loads = [(0, fold) for fold in range(n_folds)]
    for unit in [*large.tolist(), *order[~is_large].tolist()]:
        load, fold = loads[0]
        fold_of[unit] = fold
        heapq.heapreplace(loads, (load + int(sizes[unit]), fold))
    return fold_of[unit_of]


def renumbered(folds: np.ndarray) -> np.ndarray:
    """The same folds, numbered from 0 with no gap."""
    numbers = np.full(len(folds), NEVER_HELD_OUT, np.int32)
    numbers[folds >= 0] = np.unique(folds[folds >= 0], return_inverse=True)[1]
    return numbers


def only_last(folds: np.ndarray) -> np.ndarray:
    """Hold out one fold alone. By time it is the latest period, so no model sees the future."""
    return np.where(folds == folds.max(), 0, NEVER_HELD_OUT).astype(np.int32)


def as_folds(folds: Any, size: int) -> np.ndarray:
    """Each document's fold, from a user's list of them or pairs of training and test rows."""
    items = list(folds)
    if items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        numbers = np.full(size, NEVER_HELD_OUT)
        for fold, (train, test) in enumerate(items):
            rows = np.sort(np.concatenate([train, test]))
            if not np.array_equal(rows, np.arange(size)) or (numbers[test] >= 0).any():
                raise ConfigError(
                    "each pair of folds must train on all the rows that it does not test, and no "
                    "row may be tested twice; to split by date, use time_column"
                )
            numbers[test] = fold
    else:
        numbers = np.asarray(items)
    if numbers.shape != (size,) or numbers.dtype.kind not in "iu":
        raise ConfigError(
            f"folds must be a whole number, or one for each of the {size:,} documents, with -1 "
            "for those that are never held out"
        )
    if numbers.max() < 0 or numbers.min() == numbers.max():
        raise ConfigError("these folds hold out no document, or all of them at once")
    return numbers.astype(np.int64)
