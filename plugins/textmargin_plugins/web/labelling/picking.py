"""Which document each tab gets next. Nothing here waits for a model."""

import collections
import math
from collections.abc import Iterator, Sequence

import numpy as np

from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.documents import Documents
from textmargin_plugins.web.labelling.store import Source

CHECK_EVERY = 5
"""One pick in so many is random."""
SHARED = 0.1
"""The share of the documents that every named annotator gets. They are the first random picks."""
# Until so many of those are done, every other pick is one, so that agreement can soon be measured.
_FIRST_SHARED = 100

# A draft is checked on so many random texts for each group, within these bounds in all.
_CHECKS_FOR_A_GROUP = 4
_FEWEST_CHECKS = 50
_MOST_CHECKS = 200

Pick = tuple[int, Source]


class Picker:
    def __init__(
        self, documents: Documents, annotations: Annotations, annotator: str | None = None
    ) -> None:
        self._documents = documents
        self._annotations = annotations
        numbers = documents.random_numbers
        self._shared = (numbers < SHARED) & (annotator is not None)
        if annotator is not None:  # the other documents come in an order of that person's own
            own = np.random.default_rng(list(annotator.encode(errors="replace"))).random(
                len(numbers)
            )
            numbers = np.where(
                self._shared, numbers, SHARED + (1 - SHARED) * own[documents.original]
            )
        # The model may not pick from these, or it would leave only easy ones to be measured on.
        self._reserved = numbers < 1 / CHECK_EVERY
        self._shuffled = np.argsort(numbers, kind="stable")
        self._sample = -1, np.zeros(0, bool)
        self.queue: Sequence[int] = ()
        """The latest model's picks."""
        self.shown: dict[str, Pick] = {}
        """What each tab is showing, so that a reload gets the same and another tab does not."""

    def waiting(self) -> np.ndarray:
        """For each row, whether it is still to be labelled."""
        return self._documents.readable & ~self._annotations.done & ~self._annotations.skipped

    def pool(self) -> np.ndarray:
        """The rows that the model may pick from, in a random order."""
        return self._among(self._fresh() & ~self._reserved)

    def checks(self) -> np.ndarray:
        """The random picks to come."""
        first = self.draft_checks()
        others = self._among(self._fresh() & self._reserved)
        return np.append(first, others[~np.isin(others, first)])

    def draft_checks(self) -> np.ndarray:
        """The random texts of each group that are still to be checked.

        A group's share of them is its share of the draft, so together they are a fair sample.
        """
        annotations = self._annotations
        if self._sample[0] != annotations.revision:
            self._sample = annotations.revision, self._draft_sample()
        return self._among(self._sample[1] & self._fresh())

    def _draft_sample(self) -> np.ndarray:
        groups = self._annotations.groups
        is_drawn = np.zeros(len(self._shuffled), bool)
        if not groups:
            return is_drawn
        sizes = collections.Counter(groups.values())
        total = np.clip(_CHECKS_FOR_A_GROUP * len(sizes), _FEWEST_CHECKS, _MOST_CHECKS)
        share = float(total) / len(is_drawn)
        wanted = {group: math.ceil(share * size) for group, size in sizes.items()}
        wanted = {group: min(count, sizes[group]) for group, count in wanted.items()}
        n_left = sum(wanted.values())
        for row in self._shuffled.tolist():
            if row in groups and wanted[groups[row]]:
                wanted[groups[row]] -= 1
                n_left -= 1
                is_drawn[row] = True
            if not n_left:
                break
        return is_drawn

    def next(self, tab: str) -> Pick | None:
        held = self.shown.pop(tab, None)
        if held is None or not self.waiting()[held[0]]:
            taken = {row for row, _ in self.shown.values()}
            held = next((x for x in self._candidates() if x[0] not in taken), None)
            held = held or next(self._candidates(), None)  # the other tab may have been closed
        if held is not None:
            self.shown[tab] = held
        return held

    def _candidates(self) -> Iterator[Pick]:
        fresh = self._fresh()
        sources = list(self._annotations.sources.values())
        sources += (source for row, source in self.shown.values() if fresh[row])
        n_random = sources.count("random")
        n_others = sources.count("model")
        if (self._shared & fresh).any() and n_random < _FIRST_SHARED:
            is_due = n_random <= n_others
        else:
            is_due = (n_random + 1) * (CHECK_EVERY - 1) <= n_others
        yield from ((int(row), "random") for row in self.draft_checks())
        if is_due:
            yield from ((int(row), "random") for row in self.checks())
        yield from ((row, "model") for row in self.queue if fresh[row])
        yield from ((int(row), "model") for row in self.pool())
        yield from ((int(row), "random") for row in self.checks())
        yield from ((int(row), "model") for row in self._among(self.waiting()))

    def _fresh(self) -> np.ndarray:
        """Waiting, and no copy of a text that has been labelled or skipped."""
        waiting = self.waiting()
        original = self._documents.original
        seen = np.zeros_like(waiting)
        seen[original[~waiting]] = True
        return waiting & ~seen[original]

    def _among(self, marks: np.ndarray) -> np.ndarray:
        return self._shuffled[marks[self._shuffled]]
