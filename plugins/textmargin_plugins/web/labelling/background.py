"""What goes on while a person labels: writing the output, retraining, auditing and training."""

import threading
import time
from collections.abc import Mapping
from pathlib import Path

import attrs

import textmargin as tm
from textmargin_plugins.web.labelling.chores import Chore
from textmargin_plugins.web.labelling.learning import Curve, Learner, Lesson, Round
from textmargin_plugins.web.labelling.ledger import Ledger
from textmargin_plugins.web.labelling.output import Files, Shelf
from textmargin_plugins.web.labelling.picking import Picker
from textmargin_plugins.web.labelling.workers import Worker

_CHECKS_AHEAD, _RETRY_SECONDS = 8, 5
# While a large output goes to the disk, storing a label has to wait for it.
_WRITER_REST = 4


@attrs.frozen
class Trained:
    path: Path
    labels: int
    estimate: tm.Estimate | None


class Background:
    def __init__(
        self,
        sheet: tm.Worksheet,
        learner: Learner,
        ledger: Ledger,
        picker: Picker,
        files: Files,
        shelf: Shelf,
        lock: "threading.RLock",
    ) -> None:
        self._ledger, self._picker, self._lock = ledger, picker, lock
        self._files, self._shelf = files, shelf
        self._writer = Worker(sheet)
        self._quick, self._auditor, self._trainer = (Worker(learner) for _ in range(3))
        self._curve_due = 0.0
        self.notices: list[str] = []
        self.round = Round()
        self.curve: Curve | None = None
        self.suspects: Mapping[int, tuple[int, list[str]]] = {}
        """By row, the version that was doubted and the labels suggested."""
        self.trained: Trained | None = None
        self.writing = Chore(self._write, _RETRY_SECONDS, _WRITER_REST)
        self.learning, self.auditing = Chore(self._learn), Chore(self._audit)
        self.training = Chore(self._train)

    def catch_up(self) -> None:
        self.writing.ask()
        self.learning.ask()

    def close(self) -> None:
        """Drop the models, but finish the output."""
        for chore in (self.learning, self.auditing, self.training):
            chore.close()
        for worker in (self._quick, self._auditor, self._trainer):
            worker.close()
        try:
            self.writing.finish()
            if self.writing.error:
                self.writing.ask()
                self.writing.finish()
        finally:
            self.writing.close()
            self._writer.close()

    def _lesson(self) -> Lesson:
        ledger = self._ledger
        return Lesson(dict(ledger.labels), dict(ledger.checks), dict(ledger.categories))

    def _write(self) -> None:
        with self._lock:
            labels, suggested = dict(self._ledger.labels), dict(self._ledger.suggested)
        output, notices = self._files.output, []
        with self._shelf.replacing(output, "output") as draft:
            self._writer.call(tm.Worksheet.write, draft, labels, suggested)
            if copy := self._shelf.set_aside(output, "output"):
                notices.append(
                    f"{output.name} was changed by another program. That version is kept as "
                    f"{copy.name}; its changes are not among the labels here."
                )
            notices += (f"{output.name}: {warning}." for warning in self._writer.warnings)
            self.notices += [notice for notice in notices if notice not in self.notices]

    def _learn(self) -> None:
        with self._lock:
            lesson, pool, seed = self._lesson(), self._picker.pool(), self._ledger.revision
            others = self._picker.checks()[:_CHECKS_AHEAD].tolist()
            others += (row for row, _ in self._picker.shown.values())
        found = self._quick.call(Learner.round, lesson, pool, others, seed)
        with self._lock:
            self.round, self._picker.queue = found, found.picks
        # While labels keep coming, the curve gets at most a quarter of the time.
        if not self.learning.wanted or time.monotonic() > self._curve_due:
            started = time.monotonic()
            self.curve = self._quick.call(Learner.curve, lesson)
            self._curve_due = started + 4 * (time.monotonic() - started)

    def _audit(self) -> None:
        with self._lock:
            lesson, self.suspects = self._lesson(), {}
            versions = {row: self._ledger.version(row) for row in self._ledger.latest}
        try:
            found = self._auditor.call(Learner.audit, lesson)
        finally:
            self._auditor.rest()
        self.suspects = {row: (versions.get(row, 0), suggested) for row, suggested in found}

    def _train(self) -> None:
        with self._lock:
            lesson = self._lesson()
        path = next(name for name in self._files.models() if self._shelf.is_free(name, "model"))
        try:
            with self._shelf.replacing(path, "model") as draft:
                estimate = self._trainer.call(Learner.train, lesson, draft)
        finally:
            self._trainer.rest()
        self.trained = Trained(path, len(lesson.labels), estimate)
