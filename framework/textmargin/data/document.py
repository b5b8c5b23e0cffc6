"""One record of a file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from textmargin.data.judgement import UNKNOWN, Annotator, Judgement, needs_history


@attrs.define
class Document:
    """One record of a file, as a reader yields it."""

    id: str
    text: str = ""
    labels: Sequence[str] = ()
    vector: tuple[Any, Any] | None = None
    """Columns and values, where the file holds vectors in place of text."""
    fields: Mapping[str, Any] | None = None
    """The record as the user wrote it, for output that keeps their columns."""
    labelled: bool | None = True
    """Whether somebody has judged it. None is a blank label, which `blank_labels` settles."""
    columns: Mapping[str, Any] | None = None
    """Its cells in the further columns that were asked for; textmargin fills this in."""
    unreadable: str | None = None
    """Why its file has no text, such as "is an image". Only `predict` keeps such a document."""
    thread: Sequence[str] = ()
    """For a mail, its own id and those of the mails it answers. Sharing one makes a family."""
    ruled_out: Sequence[str] | None = None
    """If only some categories were judged, those that do not apply."""
    annotator: Annotator = UNKNOWN
    """Whose its labels are; by default the file's."""
    history: Sequence[Judgement] = ()
    """If it has had several judgements, or a vote, all of them. They give it its labels."""
    targets: Mapping[str, Sequence[Judgement]] | None = None
    """Its judgements for each of `ReadOptions.targets`."""

    def judgements(self, target: str | None = None) -> Sequence[Judgement]:
        """In the order in which they were made; for a further target, if one is named."""
        if target is not None:
            return (self.targets or {}).get(target, ())
        own = Judgement(self.labels, self.labelled, self.ruled_out, self.annotator)
        return self.history or [own]

    def set_judgements(self, *judgements: Judgement) -> None:
        """Give it the labels that these come to."""
        resolved = Judgement.resolve(judgements)
        self.labels = resolved.labels
        self.labelled = resolved.labelled
        self.ruled_out = resolved.ruled_out
        self.annotator = resolved.annotator
        self.history = judgements if needs_history(judgements) else ()

    def cast_as_votes(self, annotator: Annotator) -> None:
        """Make its judgements, for each of its targets, somebody's votes."""

        def votes(target: str | None) -> list[Judgement]:
            own = self.judgements(target)
            return [x if x.is_vote else x._replace(annotator=annotator, is_vote=True) for x in own]

        if self.targets:
            self.targets = {name: votes(name) for name in self.targets}
        self.history = votes(None)

    def for_target(self, target: str) -> Document:
        """A copy whose own labels are those of a further target."""
        document = attrs.evolve(self, targets=None)
        document.set_judgements(*self.judgements(target))
        return document
