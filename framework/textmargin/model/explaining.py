"""What a target's fitted parts say for and against a category."""

from __future__ import annotations

import collections
import itertools
from typing import Any, NotRequired, TypedDict

import numpy as np
from scipy import sparse

from textmargin.contracts.learning import InfluenceScorer, WeightedScorer
from textmargin.data.cells import cell_text
from textmargin.data.corpus import Corpus
from textmargin.errors import ConfigError, PluginError
from textmargin.features.extraction import cells_of
from textmargin.features.featurizer import Features
from textmargin.features.views import FeatureNames
from textmargin.model.attribution import WordWeight, word_weights
from textmargin.model.pipeline import Pipeline
from textmargin.model.scoring import Head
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
        "targets": NotRequired[dict[str, Any]],
    },
)


def explain_target(
    pipeline: Pipeline, document: Corpus, category: str | None, top: int
) -> Explanation:
    jobs = resolve_jobs(None)
    features = pipeline.featurizer.extract(document, jobs)
    answer = pipeline.decide(pipeline.scoring.scores(features, jobs), features)
    if category is None and pipeline.schema.tree is not None:  # the answer may be an inner node
        category = next(iter(answer.labels[0]), None)
    column = pipeline.schema.column(answer.top(1)[0][0][0] if category is None else category)
    score = answer.shortlist.score_of(column)[0]
    if pipeline.scoring.coding is not None or not np.isfinite(score):
        score = pipeline.category_scores(features, [column], jobs)[0, 0]
    (words,) = word_weights(pipeline, features, [column], top)
    return {
        "labels": answer.labels[0],
        "category": pipeline.schema.names[column],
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
            value = cell_text(cells_of(block, document)[0])
            fall = float(score - rest)
            weights.append({"column": str(block.column), "value": value, "weight": fall})
    return sorted(weights, key=lambda each: -each["weight"])


def heaviest_terms(pipeline: Pipeline, category: str, top: int) -> list[tuple[str, float]]:
    totals = collections.defaultdict[str, float](float)
    parts = pipeline.scoring.parts_of(pipeline.schema.column(category))
    for head, own in itertools.groupby(parts, lambda part: part[0]):
        if not head.views:
            raise ConfigError(
                "this model has a kernel on raw text, and so no terms; explain a text"
            )
        names = pipeline.feature_names(head)
        weights = np.sum([factor * _term_weights(head, at, names) for _, at, factor in own], axis=0)
        positive = np.flatnonzero(weights > 0)
        ranked = positive[np.argsort(-weights[positive], kind="stable")]
        for column in itertools.islice(itertools.filterfalse(names.is_hidden, ranked), top):
            totals[names[column]] += float(weights[column])
    return sorted(totals.items(), key=lambda pair: -pair[1])[:top]


def _term_weights(head: Head, place: int, names: FeatureNames) -> np.ndarray:
    """Of the first block, which has the words where a model mixes several kinds of feature."""
    width = int(names.starts[1])
    if supports(head.scorer, WeightedScorer):
        return np.asarray(head.scorer.term_weights(place), float)[:width]
    alone = sparse.eye_array(width, len(names), dtype=np.float32, format="csr")
    starts = range(0, width, _TERMS_PER_BATCH)
    scores = [head.scores(alone[at : at + _TERMS_PER_BATCH], 1)[:, place] for at in starts]
    empty = sparse.csr_array((1, len(names)), dtype=np.float32)
    return np.concatenate(scores) - head.scores(empty, 1)[0, place]


def _influences(pipeline: Pipeline, features: Features, column: int, top: int) -> list[Influence]:
    if (examples := pipeline.facts.examples) is None:
        return []
    weights = np.zeros(len(examples["rows"]))
    for head, place, factor in pipeline.scoring.parts_of(column):
        if supports(head.scorer, InfluenceScorer):
            own = np.asarray(head.scorer.influences(head.inputs(features), place))
            if own.shape != np.shape(rows := head.scorer.training_rows):
                name = type(head.scorer).__name__
                raise PluginError(f"{name}.influences must follow training_rows")
            np.add.at(weights, np.searchsorted(examples["rows"], rows), factor * own)
    return [
        {
            "id": examples["ids"][at],
            "labels": [pipeline.schema.names[label] for label in examples["labels"][[at]].indices],
            "text": examples["excerpts"][at],
            "weight": float(weights[at]),
        }
        for at in np.argsort(-np.abs(weights), kind="stable")[:top]
        if weights[at]
    ]
