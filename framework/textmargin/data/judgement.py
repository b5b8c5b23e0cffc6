"""Who said what of one document, and which labels it has when several have spoken."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple


class Annotator(NamedTuple):
    """Where some judgements came from."""

    name: str = ""
    """Such as that of a file."""
    kind: Literal["person", "machine", "draft"] = "person"
    """A draft is a guess, such as a group or a model's answer. No model may be measured on it."""


UNKNOWN = Annotator()
VOTERS = Annotator("the voters")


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
    is_vote: bool = False
    """Whether it was made apart from the others. Any other judgement outranks the votes."""

    @property
    def is_blank(self) -> bool:
        """Whether it says nothing, not even that no category applies."""
        return not (self.labels or self.labelled)

    @staticmethod
    def resolve(judgements: Sequence[Judgement]) -> Judgement:
        """What some judgements of one document come to. For each category, the latest counts.

        If there are only votes, the commonest does, and a tie is a blank. A `Corpus` has all the
        documents' votes, and so can weigh them by how reliable each voter is.
        """
        if not any(each.is_vote for each in judgements):
            return _latest(judgements)
        return Judgement.outranking(judgements) or _commonest(judgements)

    @staticmethod
    def was_corrected(judgements: Sequence[Judgement]) -> bool:
        """Whether a later judgement of one document replaced its labels, or settled its votes."""
        firm = [each for each in judgements if not each.is_vote]
        said = [set(each.labels) for each in firm if not each.is_blank]
        if len(firm) < len(judgements) and len(said) == 1:
            return any(each.is_correction for each in firm)
        return len(said) > 1 and said[0] != said[-1]

    @staticmethod
    def outranking(judgements: Sequence[Judgement]) -> Judgement | None:
        """What those that are no votes come to; None if they leave it to the votes."""
        firm = [each for each in judgements if not each.is_vote]
        if not firm:
            return None
        resolved = _latest(firm)
        return None if resolved.is_blank and not resolved.is_correction else resolved


def needs_history(judgements: Sequence[Judgement]) -> bool:
    """Whether they say more than the labels that they come to."""
    return len(judgements) > 1 or any(each.is_vote for each in judgements)


def _commonest(judgements: Sequence[Judgement]) -> Judgement:
    votes = [each for each in judgements if each.is_vote and not each.is_blank]
    tally = Counter(frozenset(each.labels) for each in votes).most_common(2)
    if not tally or (len(tally) == 2 and tally[0][1] == tally[1][1]):
        return Judgement(labelled=False)
    winners = [each for each in votes if frozenset(each.labels) == tally[0][0]]
    ruled_out = None
    if all(each.ruled_out is not None for each in winners):
        ruled_out = sorted({name for each in winners for name in each.ruled_out or ()})
    annotator = winners[0].annotator if len(votes) == 1 else VOTERS
    return Judgement(min(list(each.labels) for each in winners), True, ruled_out, annotator)


def _latest(judgements: Sequence[Judgement]) -> Judgement:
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
