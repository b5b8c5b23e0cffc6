"""Giving models and labelled documents from different years the same names for their categories."""

from __future__ import annotations

import attrs

from textmargin.data.corpus import Corpus
from textmargin.data.label_map import LabelMap
from textmargin.io.label_maps import (
    check_matches,
    note_changes,
    note_unlabelled,
    remembered_changes,
)
from textmargin.model.model import Model


@attrs.frozen
class Renamer:
    """It applies the user's map, if there is one, after those that the model remembers."""

    _label_map: LabelMap | None = None
    _matched: set[str] = attrs.field(factory=set)

    def model(self, model: Model) -> Model:
        if self._label_map is None:
            return model
        for own in model.by_target.values():
            self._matched.update(self._for(own).matched(own.categories))
            if self._label_map in own.label_maps:
                self._matched.update(self._label_map.new_names)
        return model.renamed(self._label_map)

    def older(self, older: Model, model: Model) -> Model:
        """A model to compare with, which may be from before any of that one's renamings."""
        for label_map in (x for own in model.by_target.values() for x in own.label_maps):
            if label_map != self._label_map:
                older = older.renamed(label_map)
        return self.model(older)

    def corpus(self, model: Model, corpus: Corpus) -> Corpus:
        changes = self._changes(model, corpus)
        note_changes(changes, "the data")
        note_unlabelled(changes)
        return _renamed(corpus, changes)

    def answers(self, model: Model, answers: Corpus, column: str) -> Corpus:
        """Those that are recorded in a column."""
        changes = self._changes(model, answers)
        note_changes(changes, f"the column {column!r}")
        return _renamed(answers, changes)

    def _changes(self, model: Model, corpus: Corpus) -> dict[str, str]:
        if self._label_map is None and not model.label_maps:
            return {}
        names = corpus.judgements.names
        changes = remembered_changes(model.label_maps, names, model.categories, _separator(model))
        if self._label_map is not None:
            label_map = self._for(model)
            self._matched.update(label_map.matched(names))
            if label_map.is_older(names):
                changes |= label_map.changes(names)
        return changes

    def check(self) -> None:
        """Once every model and corpus has been renamed."""
        if self._label_map is not None:
            check_matches(self._label_map, self._matched, "the data or of a model")

    def _for(self, model: Model) -> LabelMap:
        assert self._label_map is not None
        return self._label_map.for_paths(_separator(model))


def _renamed(corpus: Corpus, changes: dict[str, str]) -> Corpus:
    return corpus.with_judgements(corpus.judgements.renamed(changes)) if changes else corpus


def _separator(model: Model) -> str | None:
    return model.schema.tree.separator if model.schema.tree else None
