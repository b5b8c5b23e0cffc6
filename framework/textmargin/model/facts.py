"""What a model remembers about its training."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.state import State
from textmargin.data.layout import Layout
from textmargin.data.uncertainty import Baseline
from textmargin.model.reference import Reference
from textmargin.model.restoring import fields_of, from_fields
from textmargin.model.sketch import Sketch


class Estimate(TypedDict):
    """Quality on training documents, each judged by a model that had not seen it.

    The keys are those of `data.uncertainty.Quality`; a model of format 1 has only the first four.
    """

    documents: int
    accuracy: float
    micro_f1: float
    macro_f1: float
    families: NotRequired[int]
    """How many families those documents make. The intervals count each once."""
    baseline: NotRequired[Baseline]
    intervals: NotRequired[dict[str, list[float]]]
    beats_baseline: NotRequired[bool]
    split: NotRequired[str]
    """What decided the folds, if not chance."""
    weak: NotRequired[list[str]]
    """The categories whose F1 was below one half, the weakest first."""
    update: NotRequired[int]
    """Which update's documents it rests on, counted from 1, if not on those of training."""
    categories: NotRequired[int]
    """How many categories that update's documents had."""


class Update(TypedDict):
    """One step from a model to the next."""

    model: str | None
    """The version of the model that was updated; None if that could not be saved."""
    documents: int
    categories: int
    """These two count what the step added."""


class Examples(TypedDict):
    """Enough of some training documents for a user to recognise them."""

    rows: np.ndarray
    """Ascending."""
    ids: list[str]
    excerpts: list[str]
    """In a model these are empty, unless it was asked to keep them."""
    labels: sparse.csr_array
    """These documents by categories."""


@attrs.frozen(eq=False)
class TrainingSummary:
    """What a model was trained on."""

    documents: int
    """How many the user labelled."""
    support: np.ndarray
    """For each category, how many of those it had."""
    learnt_documents: int
    learnt_support: np.ndarray
    """These two also count the categories' names, and the documents whose labels it guessed."""
    descriptions: Mapping[str, str]
    """For the categories that were given by name."""
    is_recognisable: bool
    """Whether the model can tell what share of a file it was trained on."""
    has_exemplars: bool
    """Whether `in_scope` compares a text with the training data, or has only the scores."""


@attrs.frozen(eq=False)
class Facts:
    documents: int
    support: np.ndarray
    """These two count only the documents that the user labelled."""
    descriptions: Mapping[str, str] = attrs.field(factory=dict)
    """For the categories that were given by name."""
    guessed: int = 0
    """How many unlabelled documents it learnt from, under labels that it gave them itself."""
    tuner: str | None = None
    estimate: Estimate | None = None
    no_estimate: str | None = None
    """Why there is no estimate, if one was wanted."""
    examples: Examples | None = None
    """The documents that the scorers store."""
    layout: Layout | None = None
    sketch: Sketch | None = None
    reference: Reference | None = None
    label_maps: Sequence[Mapping[str, str]] = ()
    """For each renaming of its categories in turn, the new name for each old one."""
    drafts: int = 0
    """How many of the documents had only a draft for their labels."""
    has_teacher: bool = False
    """Whether the labels that training measured it on were a teacher's."""
    updates: Sequence[Update] = ()
    """The oldest first."""
    earlier_sketches: Sequence[Sketch] = ()
    """Those that updates have filled."""

    def trained_share(self, fingerprints: np.ndarray) -> float:
        sketches = filter(None, [*self.earlier_sketches, self.sketch])
        return min(sum(each.share(fingerprints) or 0.0 for each in sketches), 1.0)

    def state(self) -> State:
        nested: dict[str, object] = {
            "layout": fields_of(self.layout),
            "sketch": fields_of(self.sketch),
        }
        nested["earlier_sketches"] = list(map(fields_of, self.earlier_sketches))
        nested["reference"] = None if self.reference is None else self.reference.state()
        return attrs.asdict(self, recurse=False) | nested

    @classmethod
    def restore(cls, state: State) -> Facts:
        layout = from_fields(Layout, state["layout"])
        sketch = from_fields(Sketch, state["sketch"])
        reference = Reference.restore(state["reference"]) if state.get("reference") else None
        earlier = [Sketch(**fields) for fields in state.get("earlier_sketches", ())]
        nested = {"layout": layout, "sketch": sketch, "reference": reference}
        return cls(**{**state, **nested, "earlier_sketches": earlier})
