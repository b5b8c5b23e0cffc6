"""What goes on while a person labels: writing the output, retraining, auditing and training."""

import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

import textmargin as tm
from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.edits import apply_edits, read_edited
from textmargin_plugins.web.labelling.groups import Groups
from textmargin_plugins.web.labelling.learning import ActiveLearner, Curve, Round, Snapshot
from textmargin_plugins.web.labelling.output import Files, OwnFiles
from textmargin_plugins.web.labelling.picking import Picker
from textmargin_plugins.web.labelling.standing import Labels
from textmargin_plugins.web.labelling.store import Store
from textmargin_plugins.web.labelling.tasks import Task
from textmargin_plugins.web.labelling.workers import Worker

_CHECKS_AHEAD = 8
_RETRY_SECONDS = 5
# While a large output goes to the disk, storing a label has to wait for it.
_WRITER_REST = 4


@attrs.frozen
class Trained:
    path: Path
    labels: Mapping[int, Labels]
    estimate: tm.Estimate | None


class Background:
    def __init__(
        self,
        sheet: tm.Worksheet,
        learner: ActiveLearner,
        annotations: Annotations,
        picker: Picker,
        files: Files,
        store: Store,
        label_column: Any,
        lock: "threading.RLock",
    ) -> None:
        self._annotations = annotations
        self._picker = picker
        self._lock = lock
        self._files = files
        self._own_files = OwnFiles(store, lock, sheet.corpus)
        self._store = store
        self._label_column = label_column
        self._first_names = {*sheet.corpus.categories, *sheet.categories, *sheet.parents.values()}
        self._writer = Worker(sheet)
        self._quick, self._auditor, self._trainer = (Worker(learner) for _ in range(3))
        self._curve_due = 0.0
        self.groups = Groups(sheet, learner, annotations, lock)
        self.notices: list[str] = []
        self.round = Round()
        self.curve: Curve | None = None
        self.suspects: Mapping[int, tuple[int, list[str]]] = {}
        """By row, the version that was doubted and the labels suggested."""
        self.trained: Trained | None = None
        self.writing = Task(self._write, _RETRY_SECONDS, _WRITER_REST)
        self.learning = Task(self._learn)
        self.auditing = Task(self._audit)
        self.training = Task(self._train)

    def refresh(self) -> None:
        self.writing.request()
        self.learning.request()

    def close(self) -> None:
        """Drop the models, but finish the output."""
        for task in (self.learning, self.auditing, self.training):
            task.close()
        for worker in (self._quick, self._auditor, self._trainer):
            worker.close()
        self.groups.close()
        try:
            self.writing.wait()
            if self.writing.error:
                self.writing.request()
                self.writing.wait()
        finally:
            self.writing.close()
            self._writer.close()

    def _snapshot(self) -> Snapshot:
        annotations = self._annotations
        structure = annotations.structure
        descriptions = annotations.categories
        leaves = {name: descriptions[name] for name in structure.hierarchy.leaves(descriptions)}
        drafts = frozenset(annotations.drafts)
        labels = dict(annotations.labels)
        return Snapshot(labels, dict(annotations.checks), leaves, structure, drafts)

    def take_in_edits(self) -> bool:
        """If somebody has changed the output, keep a copy of it, and take its labels."""
        output = self._files.output
        if (copy := self._own_files.copy_if_edited(output, "output")) is None:
            return False
        try:
            edited = self._writer.call(read_edited, copy, self._label_column)
        except tm.TextmarginError as error:
            outcome = f"Its labels could not be taken in ({error})."
        else:
            with self._lock:
                last_written = self._store.fact("written", 0)
                outcome = apply_edits(self._annotations, edited, last_written)
        self._own_files.accept(copy, "output")
        self.notices.append(
            f"{output.name} was changed by another program. {outcome} Changes to other columns are "
            f"only in {copy.name}, a copy of that version."
        )
        return True

    def _write(self) -> None:
        output = self._files.output
        with self._own_files.replacing(output, "output") as draft:
            last_change = self._write_draft(draft)
            # Looked for last, so that an edit made during a long write is not written over.
            while self.take_in_edits():
                last_change = self._write_draft(draft)
                self.learning.request()
        with self._lock:
            self._store.set_fact("written", last_change)
        notices = [f"{output.name}: {message}." for message in self._writer.messages]
        self.notices += [notice for notice in notices if notice not in self.notices]

    def _write_draft(self, draft: Path) -> int:
        """Gives the id of the newest change in it."""
        annotations = self._annotations
        with self._lock:
            labels = dict(annotations.labels)
            suggested = dict(annotations.suggested)
            present = {x: annotations.present_names((x,))[0] for x in self._first_names}
            renamed = {
                x: new if new in annotations.categories else "" for x, new in present.items()
            }
            drafts = list(annotations.drafts)
            hierarchy = annotations.hierarchy
            last_change = annotations.changes[-1].id if annotations.changes else 0
        self._writer.call(tm.Worksheet.write, draft, labels, suggested, renamed, drafts, hierarchy)
        return last_change

    def _learn(self) -> None:
        with self._lock:
            snapshot = self._snapshot()
            pool = self._picker.pool()
            seed = self._annotations.revision
            others = self._picker.checks()[:_CHECKS_AHEAD].tolist()
            others += (row for row, _ in self._picker.shown.values())
        found = self._quick.call(ActiveLearner.round, snapshot, pool, others, seed)
        with self._lock:
            self.round = found
            self._picker.queue = found.picks
        # While labels keep coming, the curve gets at most a quarter of the time.
        if not self.learning.is_requested or time.monotonic() > self._curve_due:
            started = time.monotonic()
            self.curve = self._quick.call(ActiveLearner.curve, snapshot)
            self._curve_due = started + 4 * (time.monotonic() - started)

    def _audit(self) -> None:
        with self._lock:
            snapshot = self._snapshot()
            self.suspects = {}
            versions = {row: self._annotations.version(row) for row in self._annotations.latest}
        try:
            found = self._auditor.call(ActiveLearner.audit, snapshot)
        finally:
            self._auditor.stop()
        self.suspects = {row: (versions.get(row, 0), suggested) for row, suggested in found}

    def _train(self) -> None:
        with self._lock:
            snapshot = self._snapshot()
        path = next(name for name in self._files.models() if self._own_files.is_free(name, "model"))
        try:
            with self._own_files.replacing(path, "model") as draft:
                estimate = self._trainer.call(ActiveLearner.train, snapshot, draft)
        finally:
            self._trainer.stop()
        self.trained = Trained(path, snapshot.labels, estimate)
