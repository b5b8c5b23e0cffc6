"""Why a model gave an answer."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from scipy import sparse

from textmargin.analysis.attribution import WordWeight, word_weights
from textmargin.contracts.learning import InfluenceScorer, WeightedScorer
from textmargin.data.cells import cell_text
from textmargin.data.corpus import Corpus
from textmargin.errors import ConfigError, DataError, PluginError
from textmargin.features.extraction import cells_of
from textmargin.features.featurizer import Features
from textmargin.model.model import Model, check_model
from textmargin.model.pipeline import Pipeline
from textmargin.runtime.abilities import supports
from textmargin.runtime.machine import resolve_jobs

_TERMS_PER_BATCH = 5000


class Influence(TypedDict):
    """A training document, and what it adds to a score."""

    id: str
    labels: list[str]
    text: str
    weight: float


class ColumnWeight(TypedDict):
    """A feature column's value, and how far the score falls without it."""

    column: str
    value: str
    weight: float


# A class could not have a key named "for".
Explanation = TypedDict(
    "Explanation",
    {
        "labels": list[str],
        "category": str,
        "score": float,
        "no_known_terms": bool,
        "for": list[WordWeight],
        "against": list[WordWeight],
        "columns": list[ColumnWeight],
        "documents": list[Influence],
        "abstained": bool,
    },
)


def explain(
    model: Model, text: str | Mapping[str, Any], category: str | None = None, top: int = 10
) -> Explanation:
    """What pushed a text toward and away from a category, by default its highest-scoring one.

    A word's `weight` is how far the score falls when the word is taken out, so it works for any
    learner and any features. `spans` are its places in the text. For a kernel model, `documents`
    has the training documents that weighed most. For a model with feature columns, give the whole
    row as a dictionary.
    """
    check_model(model)
    if not isinstance(text, str | Mapping):
        raise DataError(f"explain takes one text or one row, not a {type(text).__name__}")
    return explain_document(model, model.corpus([text]), category, top)


def explain_document(model: Model, document: Corpus, category: str | None, top: int) -> Explanation:
    pipeline, jobs = model.pipeline, resolve_jobs(None)
    features = pipeline.featurizer.extract(document, jobs)
    answer = pipeline.classify(features, None, jobs)
    column = pipeline.schema.column(answer.top(1)[0][0][0] if category is None else category)
    if not np.isfinite(score := answer.shortlist.score_of(column)[0]):
        score = pipeline.category_scores(features, [column], jobs)[0, 0]
    (words,) = word_weights(pipeline, features, [column], top)
    return {
        "labels": answer.labels[0],
        "category": model.categories[column],
        "score": float(score),
        "no_known_terms": not answer.known[0],
        "for": [word for word in words if word["weight"] > 0][:top],
        "against": [word for word in reversed(words) if word["weight"] < 0][:top],
        "columns": _column_weights(pipeline, document, features, column),
        "documents": _influences(pipeline, features, column, top),
        "abstained": bool(answer.abstained[0]),
    }


def _column_weights(
    pipeline: Pipeline, document: Corpus, features: Features, category: int
) -> list[ColumnWeight]:
    weights: list[ColumnWeight] = []
    for number, block in enumerate(pipeline.method.features):
        if block.holds_values:
            without = list(features.blocks)
            without[number] = sparse.csr_array(without[number].shape, dtype=np.float32)
            score = pipeline.category_scores(features, [category], 1)[0, 0]
            rest = pipeline.category_scores(Features(without, [""]), [category], 1)[0, 0]
            value, fall = cell_text(cells_of(block, document)[0]), float(score - rest)
            weights.append({"column": str(block.column), "value": value, "weight": fall})
    return sorted(weights, key=lambda each: -each["weight"])


def top_terms(model: Model, category: str, top: int = 10) -> list[tuple[str, float]]:
    """The terms that speak most for a category, with their weights. Rare ones are left out."""
    head, place = model.pipeline.scoring.head_of(model.pipeline.schema.column(category))
    if head is None:
        return []
    if not head.views:
        raise ConfigError("this model has a kernel on raw text, and so no terms; explain a text")
    names = model.pipeline.feature_names(head)
    # The first block has the words, where a model mixes several kinds of feature.
    width = int(names.starts[1])
    if supports(head.scorer, WeightedScorer):
        weights = np.asarray(head.scorer.term_weights(place), float)[:width]
    else:
        alone = sparse.eye_array(width, len(names), dtype=np.float32, format="csr")
        starts = range(0, width, _TERMS_PER_BATCH)
        scores = [head.scores(alone[at : at + _TERMS_PER_BATCH], 1)[:, place] for at in starts]
        empty = sparse.csr_array((1, len(names)), dtype=np.float32)
        weights = np.concatenate(scores) - head.scores(empty, 1)[0, place]
    positive = np.flatnonzero(weights > 0)
    ranked = positive[np.argsort(-weights[positive], kind="stable")]
    best = itertools.islice(itertools.filterfalse(names.is_hidden, ranked), top)
    return [(names[column], float(weights[column])) for column in best]


def _influences(pipeline: Pipeline, features: Features, column: int, top: int) -> list[Influence]:
    (head, place), examples = pipeline.scoring.head_of(column), pipeline.facts.examples
    if head is None or examples is None or not supports(head.scorer, InfluenceScorer):
        return []
    weights = np.asarray(head.scorer.influences(head.inputs(features), place))
    if weights.shape != np.shape(rows := head.scorer.training_rows):
        raise PluginError(f"{type(head.scorer).__name__}.influences must follow training_rows")
    strongest = [n for n in np.argsort(-np.abs(weights), kind="stable")[:top] if weights[n]]
    return [
        {
            "id": examples["ids"][at],
            "labels": [pipeline.schema.names[label] for label in examples["labels"][[at]].indices],
            "text": examples["excerpts"][at],
            "weight": float(weights[n]),
        }
        for n in strongest
        for at in [int(np.searchsorted(examples["rows"], rows[n]))]
    ]
