"""Working on whole groups of a draft: describing, merging, splitting and dropping them."""

import collections
import itertools
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import textmargin as tm
from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.learning import ActiveLearner
from textmargin_plugins.web.labelling.standing import Conflict
from textmargin_plugins.web.labelling.tasks import Task
from textmargin_plugins.web.labelling.workers import Worker


class Groups:
    def __init__(
        self,
        sheet: tm.Worksheet,
        learner: ActiveLearner,
        annotations: Annotations,
        lock: "threading.RLock",
    ) -> None:
        self._annotations = annotations
        self._lock = lock
        self._describer = Worker(sheet)
        self._splitter = Worker(learner)
        self._splitting = threading.Lock()
        self._described: Mapping[str, Mapping[str, Any]] = {}
        self._revision = -1
        self.describing = Task(self._describe)

    def close(self) -> None:
        self.describing.close()
        self._describer.close()
        self._splitter.close()

    def listed(self) -> list[dict[str, Any]]:
        """The largest first. Their terms and examples follow a change after a moment."""
        annotations = self._annotations
        with self._lock:
            if self._revision != annotations.revision:
                self._revision = annotations.revision
                self.describing.request()
            sizes = {name: len(rows) for name, rows in self._members().items()}
            drafts = collections.Counter(x for own in annotations.drafts.values() for x in own)
            described = dict(self._described)
            for name in self._described.keys() - sizes.keys():  # it has been renamed since
                described.setdefault(annotations.present_names((name,))[0], described[name])
        blank = {"terms": [], "examples": [], "mixed": False}
        return [
            {**described.get(name, blank), "name": name, "size": size, "drafts": drafts[name]}
            for name, size in sorted(sizes.items(), key=lambda item: (-item[1], item[0]))
        ]

    def _members(self) -> dict[str, list[int]]:
        members = collections.defaultdict(list)
        for row, names in self._annotations.labels.items():
            for name in names:
                members[name].append(row)
        return dict(members)

    def _describe(self) -> None:
        with self._lock:
            members = self._members()
        self._described = self._describer.call(_describe, members)

    def halves(self, name: str) -> dict[str, list[int]]:
        """A group's unchecked rows as two new groups. It takes seconds, so hold no lock."""
        with self._lock:
            rows = self._annotations.draft_rows([name])
        with self._splitting:
            parts = self._splitter.call(ActiveLearner.split, rows) if len(rows) > 1 else {}
        if len(parts) < 2:
            raise Conflict(f"“{name}” has too few different texts in its draft to be split.")
        return parts

    def split(self, tab: str, name: str, halves: Mapping[str, Sequence[int]]) -> None:
        annotations = self._annotations
        still_there = set(annotations.draft_rows([name]))
        taken = {each.casefold() for each in annotations.categories}
        labels: dict[int, str] = {}
        for title, rows in halves.items():
            title = annotations.beside(name, title)
            numbered = (f"{title} {number}" for number in itertools.count(2))
            free = next(x for x in itertools.chain([title], numbered) if x.casefold() not in taken)
            taken.add(free.casefold())
            labels |= {row: free for row in rows if row in still_there}
        annotations.redraft(tab, [name], labels)


def _describe(sheet: tm.Worksheet, members: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """Without the ids, which the page does not need."""
    return {
        group["name"]: {key: x for key, x in group.items() if key != "ids"}
        for group in sheet.describe(members)
    }
