"""Finding the training documents that are most likely mislabelled.

It uses only what `Trainer` and `Model` offer to any plugin.
"""

from __future__ import annotations

from typing import TypedDict, Unpack

import attrs
import numpy as np

from textmargin.components.registry import Registry
from textmargin.components.settings import DEFAULT_FOLDS
from textmargin.data.corpus import Corpus
from textmargin.errors import ConfigError, warn
from textmargin.io.reading import Paths
from textmargin.training.entry import ConfigSource, Settings, open_trainer

# Alphas are in-sample and saturate, so they only order documents whose scores are alike.
_ALPHA_SHARE = 0.1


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
    data: Corpus | Paths,
    *,
    top: int = 50,
    config: ConfigSource = None,
    registry: Registry | None = None,
    **settings: Unpack[Settings],
) -> list[Suspect]:
    """The documents most likely mislabelled, the most suspect first. The rest is as for `train`."""
    if top < 1:
        raise ConfigError(f"top must be at least 1, not {top}")
    with open_trainer(data, config=config, registry=registry, **settings) as (trainer, asked):
        if settings.get("folds") in (0, 1):
            warn(f"audit needs a score for every document, so it uses {DEFAULT_FOLDS} folds")
        planned = trainer.plan(asked)
        if (planned.folds or 0) < 2:
            planned = attrs.evolve(planned, folds=DEFAULT_FOLDS)
        held, model = trainer.held_out(planned), trainer.fit(planned)
        answers, truth, alphas = model.decide(held.scores), held.truth, model.alphas()
        scores, suggested = answers.scores, answers.chosen
        if trainer.single_label:
            against = scores.max(axis=1) - scores[truth]
        else:
            against = np.where(truth, -scores, scores).max(axis=1)
        suspicion = against / (against.std() or 1) + _ALPHA_SHARE * alphas / (alphas.std() or 1)
        # A category's only document is bound to be missed when held out, which proves nothing.
        alone = (truth & (truth.sum(axis=0) == 1)).any(axis=1)
        doubted = np.flatnonzero((suggested != truth).any(axis=1) & ~alone)
        rows = np.sort(doubted[np.argsort(-suspicion[doubted], kind="stable")[:top]])
        examples = trainer.examples(rows)
    names = np.array(model.categories, dtype=object)
    found: list[Suspect] = [
        {
            "row": int(trainer.positions[held.rows[row]]),
            "id": identifier,
            "text": text,
            "labels": names[truth[row]].tolist(),
            "suggested": names[suggested[row]].tolist(),
            "suspicion": float(suspicion[row]),
        }
        for row, identifier, text in zip(rows, examples["ids"], examples["excerpts"], strict=True)
    ]
    return sorted(found, key=lambda document: -document["suspicion"])
