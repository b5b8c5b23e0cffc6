"""Finding the training documents that are most likely mislabelled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NotRequired, TypedDict, Unpack

import attrs
import numpy as np

from textmargin.components.defaults import DEFAULT_FOLDS
from textmargin.components.registry import Registry
from textmargin.components.settings import Settings
from textmargin.contracts.config import Config
from textmargin.data.corpus import Corpus
from textmargin.data.shortlist import column_counts, row_counts
from textmargin.errors import ConfigError, warn
from textmargin.evaluating.breakdowns import lowest_scores, names_in
from textmargin.io.paths import Data
from textmargin.labelling.sheets import sheet_writer, write_corrections
from textmargin.runtime.files import PathLike
from textmargin.training.entry import open_trainers
from textmargin.training.request import ConfigSource, Request, one_request, requests_for
from textmargin.training.trainer import Trainer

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
    target: NotRequired[str]
    """If there are several; each has up to `top` suspects."""


def audit(
    data: Corpus | Data,
    *,
    top: int = 50,
    config: ConfigSource = None,
    registry: Registry | None = None,
    **settings: Unpack[Settings],
) -> list[Suspect]:
    """The documents most likely mislabelled, the most suspect first. The rest is as for `train`."""
    return find_suspects(data, top, requests_for(config, settings, registry))


def find_suspects(
    data: Corpus | Data, top: int, requests: Sequence[Request], sheet: PathLike | None = None
) -> list[Suspect]:
    """Each target's in turn. With `sheet`, their whole rows are written there to be corrected."""
    if not isinstance(top, int | np.integer) or top < 1:
        raise ConfigError(f"top must be at least 1, not {top!r}")
    if sheet is not None:
        sheet_writer(sheet, one_request(requests, "a sheet").registry)
    requests = [request.without_finetuner("audit") for request in requests]
    found: list[Suspect] = []
    with open_trainers(data, requests, keep_fields=sheet is not None) as trainers:
        for request, (trainer, asked) in zip(requests, trainers, strict=True):
            suspects, documents = _suspects(trainer, asked, top)
            if request.other_targets:
                suspects = [{**each, "target": str(request.target)} for each in suspects]
            found += suspects
    if sheet is not None:
        suggested = [x["suggested"] for x in found]
        suspicion = [x["suspicion"] for x in found]
        write_corrections(
            sheet, trainer.registry, documents, suggested, suspicion, trainer.categories
        )
    return found


def _suspects(trainer: Trainer, asked: Config, top: int) -> tuple[list[Suspect], Corpus]:
    asked = attrs.evolve(asked, precision=None, recall=(), exemplars=0)
    if asked.folds in (0, 1):
        warn(f"audit needs a score for every document, so it uses {DEFAULT_FOLDS} folds")
    planned = trainer.plan(asked)
    if (planned.folds or 0) < 2:
        planned = attrs.evolve(planned, folds=DEFAULT_FOLDS)
    held = trainer.held_out(planned, every_document=True)
    model = trainer.fit(planned)
    answers = model.decide(held.shortlist)
    truth = held.true_labels
    scores = answers.shortlist
    alphas = model.alphas()[held.rows]
    suggested = scores.scatter(answers.listed_chosen)
    lowest = lowest_scores(scores, truth)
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
    if (tree := model.schema.tree) is not None:
        truth = tree.deepest(truth)
        suggested = tree.deepest(suggested)
    order = np.argsort(-suspicion[rows], kind="stable")
    rows = rows[order]
    documents = documents.subset(order.tolist())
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
    return found, documents
