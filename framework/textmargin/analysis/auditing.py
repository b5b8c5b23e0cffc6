"""Finding the training documents that are most likely mislabelled.

It uses only what `Trainer` and `Model` offer to any plugin.
"""

from __future__ import annotations

from typing import Any, TypedDict, Unpack

import attrs
import numpy as np

from textmargin.analysis.breakdowns import lowest_scores, names_in
from textmargin.components.defaults import DEFAULT_FOLDS
from textmargin.components.registry import Registry
from textmargin.components.settings import Settings
from textmargin.data.corpus import Corpus
from textmargin.data.shortlist import column_counts, row_counts
from textmargin.errors import ConfigError, warn
from textmargin.io.paths import Data
from textmargin.training.entry import open_trainer
from textmargin.training.request import ConfigSource

# Alphas are in-sample and saturate, so they only order documents whose scores are alike.
_ALPHA_SHARE = 0.1
_EXCERPT_LENGTH = 160


class Suspect(TypedDict):
    """A document whose labels the other documents contradict."""

    row: int
    """Its position in the data, from 0."""
    id: str
    text: str
    """The start of it."""
    labels: list[str]
    suggested: list[str]
    suspicion: float
    """By how much a model that never saw it prefers those, plus a little for an SVM's alpha."""


def audit(
    data: Corpus | Data,
    *,
    top: int = 50,
    config: ConfigSource = None,
    registry: Registry | None = None,
    **settings: Unpack[Settings],
) -> list[Suspect]:
    """The documents most likely mislabelled, the most suspect first. The rest is as for `train`."""
    return find_suspects(data, top, False, config=config, registry=registry, **settings)[0]


def find_suspects(
    data: Corpus | Data, top: int, keep_fields: bool, **settings: Any
) -> tuple[list[Suspect], Corpus, list[str]]:
    """Also those documents whole, in the same order, and all the categories."""
    if not isinstance(top, int | np.integer) or top < 1:
        raise ConfigError(f"top must be at least 1, not {top!r}")
    with open_trainer(data, keep_fields=keep_fields, **settings) as (trainer, asked):
        asked = attrs.evolve(asked, precision=None, recall=(), exemplars=0)
        if asked.folds in (0, 1):
            warn(f"audit needs a score for every document, so it uses {DEFAULT_FOLDS} folds")
        planned = trainer.plan(asked)
        if (planned.folds or 0) < 2:
            planned = attrs.evolve(planned, folds=DEFAULT_FOLDS)
        held, model = trainer.held_out(planned, every_document=True), trainer.fit(planned)
        answers, truth = model.decide(held.shortlist), held.true_labels
        scores, alphas = answers.shortlist, model.alphas()[held.rows]
        suggested, lowest = scores.scatter(answers.listed_chosen), lowest_scores(scores, truth)
        if trainer.single_label:
            against = scores.scores.max(axis=1) - lowest
        else:
            others = scores.scores.max(axis=1, where=~scores.gather(truth), initial=-np.inf)
            against = np.maximum(others, -lowest)
        suspicion = against / (against.std() or 1) + _ALPHA_SHARE * alphas / (alphas.std() or 1)
        # A category's only document is bound to be missed when held out, which proves nothing.
        alone = truth @ (column_counts(truth) == 1)
        doubted = np.flatnonzero((row_counts(suggested != truth) > 0) & ~alone)
        rows = np.sort(doubted[np.argsort(-suspicion[doubted], kind="stable")[:top]])
        documents = trainer.documents(held.rows[rows])
    order = np.argsort(-suspicion[rows], kind="stable")
    rows, documents = rows[order], documents.subset(order.tolist())
    found: list[Suspect] = [
        {
            "row": int(trainer.positions[held.rows[row]]),
            "id": identifier,
            "text": text[:_EXCERPT_LENGTH],
            "labels": names_in(truth, row, model.categories),
            "suggested": names_in(suggested, row, model.categories),
            "suspicion": float(suspicion[row]),
        }
        for row, identifier, text in zip(rows, documents.ids, documents.texts, strict=True)
    ]
    return found, documents, model.categories
