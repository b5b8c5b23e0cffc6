"""What the page is told: documents, progress, search results and likely mistakes."""

import threading
from collections.abc import Mapping
from typing import Any, Literal

import attrs
import numpy as np

import textmargin as tm
from textmargin_plugins.web.labelling import search
from textmargin_plugins.web.labelling.annotations import Annotations
from textmargin_plugins.web.labelling.background import Background
from textmargin_plugins.web.labelling.documents import Documents
from textmargin_plugins.web.labelling.hints import SHOWN_CHARACTERS, Hint, hint_for
from textmargin_plugins.web.labelling.output import Files
from textmargin_plugins.web.labelling.picking import Picker
from textmargin_plugins.web.labelling.tasks import Task

Json = dict[str, Any]
Among = Literal["all", "unlabelled", "labelled", "none", "skipped"]


@attrs.frozen(eq=False)
class Session:
    name: str
    corpus: tm.Corpus
    documents: Documents
    annotations: Annotations
    picker: Picker
    background: Background
    files: Files
    lock: "threading.RLock"
    """Held while the annotations, the picker or the store is used, and never while a model is."""

    @property
    def texts(self) -> list[str]:
        return self.corpus.texts

    def next(self, tab: str) -> Json | None:
        with self.lock:
            if (pick := self.picker.next(tab)) is None:
                return None
            row, source = pick
            return self._card(row, self.background.round.hints.get(row)) | {"source": source}

    def document(self, row: int) -> Json:
        """Any document, with a hint that is worked out now if none is ready."""
        latest = self.background.round
        hint = latest.hints.get(row) or hint_for(latest.model, self.texts[row])
        with self.lock:
            return self._card(row, hint)

    def _card(self, row: int, hint: Hint | None) -> Json:
        text = self.texts[row]
        return {
            "row": row,
            "id": self.corpus.ids[row],
            "text": text[:SHOWN_CHARACTERS],
            "columns": self._column_starts(row),
            "more": max(len(text) - SHOWN_CHARACTERS, 0),
            "labels": self.annotations.labels[row] if self.annotations.done[row] else None,
            "draft": self.annotations.drafts.get(row),
            "so_far": self._so_far(row),
            "version": self.annotations.version(row),
            "hint": hint,
        }

    def _so_far(self, row: int) -> tuple[str, ...] | None:
        """The labels of a row that came with a yes or no for only some categories."""
        if row in self.annotations.labels or not self.corpus.labels[row]:
            return None
        if self.corpus.judgements.ruled_out(row) is None:
            return None
        return self.annotations.present_names(tuple(self.corpus.labels[row]))

    def _column_starts(self, row: int) -> list[tuple[str, int]]:
        """For a text that was joined from several columns, each one's name and where it starts."""
        names = self.corpus.layout.text_columns if self.corpus.layout else ()
        if len(names) < 2 or not self.corpus.fields:
            return []
        starts = []
        end = 0
        for name in (x if isinstance(x, str) else f"column {x}" for x in names):
            if cell := _cell_text(self.corpus.fields[row], name):
                if (start := self.texts[row].find(cell, end)) < 0:
                    return []
                starts.append((name, start))
                end = start + len(cell)
        return starts

    def progress(self) -> Json:
        annotations = self.annotations
        work = self.background
        layout = self.corpus.layout
        with self.lock:
            sizes = set(map(len, annotations.labels.values()))
            structure = annotations.structure
            return {
                "data": self.name,
                "output": self.files.output.name,
                "label_columns": layout.label_columns if layout else [],
                "revision": annotations.revision,
                "documents": len(self.texts),
                "labelled": len(annotations.labels),
                "drafts": len(annotations.drafts),
                "has_groups": bool(annotations.groups),
                "to_check": len(self.picker.draft_checks()),
                "is_tree": bool(structure.hierarchy.separator or structure.hierarchy.parents),
                "none": list(annotations.labels.values()).count(()) if 0 in sizes else 0,
                "skipped": int(annotations.skipped.sum()),
                "waiting": int(self.picker.waiting().sum()),
                "checks": len(annotations.checks),
                "several": max(sizes, default=0) > 1,
                "categories": [
                    {
                        "name": name,
                        "description": annotations.categories.get(name, ""),
                        "path": list(
                            map(structure.hierarchy.own_name, structure.hierarchy.lineage(name))
                        ),
                        "count": annotations.counts[name],
                        "key": annotations.shortcuts.keys.get(name),
                    }
                    for name in structure.hierarchy.in_order(annotations.categories)
                ],
                "one_each": structure.one_path or bool(structure.order),
                "keys_by_rank": annotations.shortcuts.by_rank,
                "has_model": work.round.pickled_model is not None,
                "curve": work.curve,
                "estimate": work.round.estimate,
                "trained": self._trained(),
                "notices": work.notices[:],
                "writing": _status(work.writing),
                "learning": _status(work.learning),
                "training": _status(work.training),
            }

    def _trained(self) -> Json | None:
        if (trained := self.background.trained) is None:
            return None
        return {
            "path": trained.path.name,
            "labels": len(trained.labels),
            "estimate": trained.estimate,
            "is_stale": trained.labels != self.annotations.labels,
        }

    def find(self, query: str, among: Among, category: str | None, limit: int) -> Json:
        found = self.matching(query, among, category, limit + 1)
        results = []
        for row in found[:limit]:
            text, marks = search.excerpt(self.texts[row], query)
            with self.lock:
                labels = self.annotations.labels.get(row)
            results.append(
                {
                    "row": row,
                    "id": self.corpus.ids[row],
                    "text": text,
                    "marks": marks,
                    "labels": labels,
                }
            )
        return {"results": results, "more": len(found) > limit}

    def matching(self, query: str, among: Among, category: str | None, limit: int) -> list[int]:
        with self.lock:
            rows = self._rows(among, category)
        return search.matching(self.texts, self.corpus.ids, rows, query, limit)

    def _rows(self, among: Among, category: str | None) -> list[int]:
        annotations = self.annotations
        if category is None and among not in ("labelled", "none"):
            is_labelled = np.zeros_like(annotations.done)
            is_labelled[list(annotations.labels)] = True
            wanted = {
                "all": self.documents.readable,
                "skipped": annotations.skipped,
                "unlabelled": self.documents.readable & ~is_labelled,
            }
            return np.flatnonzero(wanted[among]).tolist()
        rows = [
            row
            for row, names in annotations.labels.items()
            if (category is None or category in names) and not (among == "none" and names)
        ]
        return sorted(rows, key=lambda row: (-annotations.version(row), row))

    def suspects(self) -> Json:
        """Less those that have been changed since the audit, or settled in an earlier review."""
        status = _status(self.background.auditing)  # first, or it could end after an empty list
        with self.lock:
            latest = self.annotations.latest
            found = [
                {"row": row, "suggested": suggested}
                for row, (version, suggested) in self.background.suspects.items()
                if version == self.annotations.version(row)
                and not (row in latest and latest[row].source == "review")
            ]
        return status | {"suspects": found}


def _cell_text(record: Any, name: str) -> str:
    """`name` may be a dotted path into nested records."""
    value = record
    for key in [name] if name in (record or ()) else name.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    items = value if isinstance(value, list) else [value]
    return " ".join(str(item) for item in items if item is not None).strip()


def _status(task: Task) -> Json:
    return {"busy": task.busy, "error": task.error}
