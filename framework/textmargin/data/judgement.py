"""Who said what of one document, and which labels it has when several have spoken."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Annotator(NamedTuple):
    """Where some judgements came from."""

    name: str = ""
    """Such as that of a file."""
    kind: Literal["person", "machine", "draft"] = "person"
    """A draft is a model's own guesses, on which no model may be measured."""


UNKNOWN = Annotator()


class Judgement(NamedTuple):
    """What one annotator said of one document: yes or no for some categories, or for all."""

    labels: Sequence[str] = ()
    """The categories that apply."""
    labelled: bool | None = True
    """Whether anything was said. None is a blank, which `blank_labels` settles."""
    ruled_out: Sequence[str] | None = None
    """If only some categories were judged, those that do not apply. None rules out all others."""
    annotator: Annotator = UNKNOWN
    is_correction: bool = False
    """Whether it was made in view of the earlier ones. A blank one then withdraws them."""

    @property
    def is_blank(self) -> bool:
        """Whether it says nothing, not even that no category applies."""
        return not (self.labels or self.labelled)

    @staticmethod
    def resolve(judgements: Sequence[Judgement]) -> Judgement:
        """What some judgements of one document come to. For each category, the latest counts."""
        resolved = Judgement(labelled=False)
        for number, judgement in enumerate(judgements):
            if number == 0:
                resolved = judgement
            elif judgement.is_blank:
                if judgement.is_correction:
                    resolved = judgement._replace(labelled=False)
            elif judgement.ruled_out is None or judgement.is_correction or resolved.is_blank:
                resolved = judgement
            else:
                resolved = _completed(judgement, resolved)
        return resolved


def _completed(later: Judgement, earlier: Judgement) -> Judgement:
    """The earlier judgement still holds for the categories that the later one left open."""
    assert later.ruled_out is not None
    judged = {*later.labels, *later.ruled_out}
    labels = [*later.labels, *(name for name in earlier.labels if name not in judged)]
    ruled_out = None
    if earlier.ruled_out is not None:
        ruled_out = [*later.ruled_out, *(name for name in earlier.ruled_out if name not in judged)]
    return later._replace(labels=labels, ruled_out=ruled_out)
