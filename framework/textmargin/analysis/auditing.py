"""Finding the training documents that are most likely mislabelled."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.config import DEFAULT_FOLDS
from textmargin.components.registry import Registry
from textmargin.errors import ConfigError
from textmargin.model.model import Model
from textmargin.training.trainer import Trainer, open_trainer

# Alphas are in-sample and saturate, so they only order documents whose scores are alike.
_ALPHA_SHARE = 0.1


def audit(
    data: Any,
    *,
    top: int = 50,
    config: Any = None,
    registry: Registry | None = None,
    **settings: Any,
) -> list[dict[str, Any]]:
    """The documents whose labels the others contradict most, the most suspect first.

    Each has its `row`, `id`, `text` (the start of it), `labels`, the `suggested` labels and a
    `suspicion`: by how much a model that never saw the document prefers those, plus a little for
    the alpha that an SVM needed to fit it. `data` and `settings` are as for `train`.
    """
    if top < 1:
        raise ConfigError(f"top must be at least 1, not {top}")
    with open_trainer(data, config, registry, settings) as (trainer, asked):
        planned = trainer.plan(asked)
        # Every document needs an out-of-fold score.
        planned = (
            planned if (planned.folds or 0) > 1 else attrs.evolve(planned, folds=DEFAULT_FOLDS)
        )
        held = trainer.held_out(planned)
        model = trainer.fit(planned)
        scores, truth = np.asarray(model._rule.adjust(held.scores)), held.truth
        suggested = model._facts.label_counts.choose(scores)
        if trainer.single_label:
            against = scores.max(axis=1) - scores[truth]
        else:
            against = np.where(truth, -scores, scores).max(axis=1)
        suspicion = against / (against.std() or 1) + _ALPHA_SHARE * _alphas(model, trainer)
        # A category's only document is bound to be missed when held out, which proves nothing.
        unjudged = (truth & (truth.sum(axis=0) == 1)).any(axis=1)
        doubted = np.flatnonzero((suggested != truth).any(axis=1) & ~unjudged)
        rows = np.sort(doubted[np.argsort(-suspicion[doubted], kind="stable")[:top]])
        examples = trainer._data.examples(rows, trainer.context)
    names = np.array(model.categories, dtype=object)
    found = [
        {
            "row": int(row),
            "id": identifier,
            "text": text,
            "labels": names[truth[row]].tolist(),
            "suggested": names[suggested[row]].tolist(),
            "suspicion": float(suspicion[row]),
        }
        for row, identifier, text in zip(rows, examples["ids"], examples["excerpts"], strict=True)
    ]
    return sorted(found, key=lambda document: -document["suspicion"])


def _alphas(model: Model, trainer: Trainer) -> np.ndarray:
    """Each document's greatest alpha, in standard deviations; 0 if the learner has none."""
    greatest = np.zeros(trainer.n_documents)
    for head in model._heads:
        if hasattr(head.scorer, "alphas"):
            alphas = sparse.csr_array(head.scorer.alphas(trainer.n_documents))
            greatest = np.maximum(greatest, alphas.max(axis=1).toarray().ravel())
    return greatest / (greatest.std() or 1)
