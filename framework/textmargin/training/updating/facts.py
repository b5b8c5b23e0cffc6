"""What an updated model records of itself: its counts, its estimate and its history."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.data.label_forms import spelling_key
from textmargin.data.layout import Layout
from textmargin.model.facts import Estimate, Facts, Update
from textmargin.model.sketch import Sketch
from textmargin.training.dataset import Dataset
from textmargin.training.updating.categories import Change
from textmargin.training.updating.measuring import FEWEST_MEASURED, Measured
from textmargin.training.updating.summaries import Witnessed, updated_reference

# An estimate on this many documents replaces any earlier one.
_ENOUGH_FOR_ESTIMATE = 200
_PLAIN_FALL = 4  # standard errors
_NO_ESTIMATE = "its categories have changed since it was measured. Evaluate it on a random sample"


class FactsUpdate:
    def __init__(self, before: Facts, change: Change, data: Dataset) -> None:
        self._before = before
        self._change = change
        self._data = data
        self.support = change.added_up(before.support) + data.labelled_support
        self.n_earlier = change.documents_left(before.documents, before.support)
        self._documents = self.n_earlier + data.n_labelled

    def estimate(self, measured: Measured | None) -> Estimate | None:
        """The earlier one stays if it says more, and nothing speaks against it."""
        earlier = self._before.estimate if self._change.only_renames else None
        if earlier is not None and "weak" in earlier:
            new_names = self._change.new_names
            earlier = earlier | {"weak": [new_names[name] for name in earlier["weak"]]}
        if measured is None:
            return earlier
        number = len(self._before.updates) + 1
        own = measured.estimate(self._data, self.support, self._documents, number)
        if earlier is None or own["documents"] >= min(_ENOUGH_FOR_ESTIMATE, earlier["documents"]):
            return own
        # Of many small updates, some would be unlucky, so it takes a fall far beyond chance.
        usual = earlier["accuracy"]
        error = math.sqrt(max(usual * (1 - usual), 0.05) / own["families"])
        return own if own["accuracy"] < usual - _PLAIN_FALL * error else earlier

    def result(
        self,
        step: Update,
        estimate: Estimate | None,
        measured: Measured | None,
        witnessed: Witnessed | None,
    ) -> Facts:
        facts = self._before
        data = self._data
        prints = data.fingerprints[: data.n_labelled]
        sketches: Sequence[Sketch | None] = [None]
        if facts.sketch is not None:
            sketches = facts.sketch.with_more(prints)
        elif len(prints) >= FEWEST_MEASURED:  # one of fewer texts would confirm a guess at them
            sketches = [Sketch.of(prints)]
        reference = facts.reference
        if reference is not None:
            reference = updated_reference(
                reference, self._change, data, facts.documents, measured, witnessed
            )
        no_estimate = None
        if estimate is None:
            no_estimate = facts.no_estimate if facts.estimate is None else _NO_ESTIMATE
        return attrs.evolve(
            facts,
            documents=self._documents,
            support=np.minimum(self.support, self._documents),
            descriptions=data.descriptions,
            layout=_with_new_marks(facts.layout, data.documents.layout),
            label_maps=[dict(each.new_names) for each in data.label_maps],
            estimate=estimate,
            no_estimate=no_estimate,
            sketch=sketches[-1],
            earlier_sketches=[*facts.earlier_sketches, *filter(None, sketches[:-1])],
            reference=reference,
            drafts=facts.drafts + int(np.count_nonzero(data.documents.is_draft)),
            updates=[*facts.updates, step],
        )


def _with_new_marks(before: Layout | None, read: Layout | None) -> Layout | None:
    """Or the next file's column for a new category would be passed over, as if it said no."""
    if before is None or read is None or not (before.are_marks and read.are_marks):
        return before
    known = {spelling_key(str(name)) for name in before.label_columns}
    new = [name for name in read.label_columns if spelling_key(str(name)) not in known]
    return attrs.evolve(before, label_columns=[*before.label_columns, *new])
