"""Letting the texts help to settle votes that differ.

A quick SVM learns from the labels that the votes alone give, and its held-out probabilities become
each document's prior. Only the final fit uses the result. Every estimate, threshold and aim rests
on the votes alone, since a model would be flattered by labels that its like had chosen.
"""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.defaults import DEFAULTS, fill_defaults
from textmargin.components.registry import Registry
from textmargin.contracts.config import Config
from textmargin.data.judgement import Judgement
from textmargin.data.labels import Labels, marks_of
from textmargin.data.votes import IN_DISPUTE, Merged, Votes
from textmargin.errors import DataError
from textmargin.training.cache import FeatureCache
from textmargin.training.cascading import Calibrated
from textmargin.training.cross_validation import CrossValidator
from textmargin.training.dataset import Dataset
from textmargin.training.finetuning import Finetuning
from textmargin.training.guessing import Guesser

_FOLDS = 5


@attrs.frozen(eq=False)
class Settlement:
    votes: Votes
    by_votes: Merged
    merged: Merged
    """With the texts' help, where they can give any."""

    @classmethod
    def of(cls, features: FeatureCache, validator: CrossValidator) -> Settlement | None:
        """None if no document has votes."""
        data = features.data
        if not data.documents.has_votes:
            return None
        votes = Votes.of(data.documents.histories(data.context), data.labels.names)
        if votes is None:
            return None
        by_votes = votes.merged()
        by_text = _by_text(votes, features, validator) if votes.is_contested.any() else None
        if by_text is None:
            return cls(votes, by_votes, by_votes)
        return cls(votes, by_votes, votes.merged(by_text, data.labels.schema.single))

    @classmethod
    def of_dataset(cls, data: Dataset, registry: Registry) -> Settlement | None:
        features = FeatureCache(data, registry)
        return cls.of(features, CrossValidator(features, Guesser(features), Finetuning([data])))

    @property
    def in_dispute(self) -> np.ndarray:
        """For each document that has votes."""
        return self.votes.is_contested & (self.merged.confidence < IN_DISPUTE)

    def labels_to_learn(self, data: Dataset) -> Labels | None:
        """None if they are the dataset's own. They keep to its schema, and keep every category."""
        labels = data.labels
        names = labels.names
        known = set(names)
        changes = {
            row: after.labels
            for row, before, after in zip(
                self.votes.rows.tolist(),
                self.by_votes.judgements,
                self.merged.judgements,
                strict=True,
            )
            if after.labels != before.labels and _suits(after, known, labels)
        }
        if not changes:
            return None
        added = marks_of([changes.get(row, ()) for row in range(len(labels))], names)
        is_kept = ~np.isin(np.arange(len(labels)), list(changes))
        kept = labels.marks.multiply(is_kept[:, None])
        marks = sparse.csc_array(kept + labels.schema.as_truth(added, names), dtype=bool)
        marks.eliminate_zeros()
        learnt = attrs.evolve(labels, marks=marks)
        return learnt if np.array_equal(learnt.varied, labels.varied) else None


def _suits(judgement: Judgement, names: set[str], labels: Labels) -> bool:
    size = len(judgement.labels)
    fits = size == 1 if labels.schema.single else size > 0 or labels.schema.may_be_empty
    return fits and names.issuperset(judgement.labels)


def _by_text(votes: Votes, features: FeatureCache, validator: CrossValidator) -> np.ndarray | None:
    """The voted documents by the votes' categories; None if the texts cannot be learnt from."""
    data = features.data
    learner = features.registry.build("learner", DEFAULTS["quick_learner"])
    config = Config((), learner, folds=_FOLDS, seed=data.context.seed)
    method = fill_defaults(config, features.registry, data.documents.has_text)
    if validator.obstacle(method):
        return None
    try:
        held = validator.held_out(method, every_document=True)
    except DataError:  # they have no words in common
        return None
    if not held.shortlist.is_whole:
        return None
    schema = data.labels.schema
    calibrated = Calibrated.of(held, method, schema)
    # Without the tree, a node's probability is that of being the very label.
    flat = attrs.evolve(schema, tree=None) if schema.single else schema
    found = calibrated.calibration.probabilities(calibrated.scores, flat)
    # Where it has no word on a document or a category, all documents get the same.
    by_text = np.tile(found.mean(axis=0), (len(data), 1))
    by_text[held.rows] = found
    column_of = {name: column for column, name in enumerate(schema.names)}
    columns = np.array([column_of.get(name, -1) for name in votes.names])
    return np.where(columns >= 0, by_text[votes.rows][:, columns], 1 / len(data))


def describe_labels(data: Dataset, settlement: Settlement | None) -> str | None:
    """How many documents were corrected, merged and left in dispute, if any were."""
    histories = data.documents.histories(data.context)
    n_corrected = sum(map(Judgement.was_corrected, histories.values()))
    parts = [f"{n_corrected:,} documents were corrected"]
    n_merged = 0
    if settlement is not None:
        votes = settlement.votes
        n_merged = int(np.count_nonzero(votes.is_open & (np.bincount(votes.documents) > 1)))
        n_disputed = int(np.count_nonzero(settlement.in_dispute))
        parts.append(
            f"{n_merged:,} were merged from the votes of {len(votes.voter_names):,} sources, which "
            f"differ on {np.count_nonzero(votes.is_contested):,}, and {n_disputed:,} are left in "
            "dispute"
        )
        if n_disputed:
            parts.append("textmargin agreement -o writes a sheet to settle those")
    return "; ".join(parts) if n_corrected or n_merged else None
