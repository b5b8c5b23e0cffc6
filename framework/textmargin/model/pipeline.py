"""The fitted parts of a model, and the way from documents through them to scores.

This is the interface that analysis, description and the model file use. `Model` is its public face.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypedDict

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.registry import Registry
from textmargin.contracts.config import Config
from textmargin.contracts.learning import CitingScorer, Rule, Scorer, TextScorer
from textmargin.data.corpus import Corpus
from textmargin.data.labels import LabelCounts
from textmargin.data.layout import Layout
from textmargin.errors import PluginError
from textmargin.features.extraction import Extractor, check_input
from textmargin.features.views import FeatureNames, View, join_blocks
from textmargin.model.calibration import Calibration
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context

_ROWS_PER_TASK = 512
_PREDICTION_MEMORY = 256_000_000


class Estimate(TypedDict):
    """Quality on training documents, each judged by a model that had not seen it."""

    documents: int
    accuracy: float
    micro_f1: float
    macro_f1: float


class Examples(TypedDict):
    """Enough of some training documents for a user to recognise them."""

    rows: np.ndarray
    """Ascending."""
    ids: list[str]
    excerpts: list[str]
    labels: sparse.csr_array
    """These documents by categories."""


@attrs.frozen(eq=False)
class TrainingFacts:
    """What the model remembers about its training."""

    documents: int
    support: np.ndarray
    """For each category, its training documents."""
    label_counts: LabelCounts
    tuner: str | None = None
    estimate: Estimate | None = None
    examples: Examples | None = None
    """The documents that scorers refer to."""
    layout: Layout | None = None


@attrs.frozen(eq=False)
class Features:
    """Some documents' raw columns for each block, and their texts, which a text kernel reads."""

    blocks: Sequence[sparse.csr_array]
    texts: Sequence[str]


@attrs.frozen(eq=False)
class Head:
    """A scorer, the categories that it answers for, and how it sees each block."""

    categories: np.ndarray
    views: Sequence[View]
    scorer: Scorer | TextScorer

    def inputs(self, features: Features) -> Any:
        """What the scorer takes: vectors, or texts if it sees no block."""
        return join_blocks(self.views, features.blocks) if self.views else features.texts

    def scores(self, inputs: Any, jobs: int) -> np.ndarray:
        starts = range(0, _length(inputs), _ROWS_PER_TASK)
        if len(starts) <= 1:
            return self._checked_scores(inputs)
        from concurrent.futures import ThreadPoolExecutor

        slices = [inputs[start : start + _ROWS_PER_TASK] for start in starts]
        with ThreadPoolExecutor(jobs) as threads:
            return np.vstack(list(threads.map(self._checked_scores, slices)))

    def _checked_scores(self, inputs: Any) -> np.ndarray:
        scorer: Any = self.scorer
        scores = np.asarray((scorer.scores if self.views else scorer.text_scores)(inputs), "f4")
        name, shape = type(scorer).__name__, (_length(inputs), len(self.categories))
        if scores.shape != shape:
            raise PluginError(f"{name}.scores gave the shape {scores.shape}, not {shape}")
        if not np.isfinite(scores).all():
            raise PluginError(f"{name}.scores gave NaN or infinity")
        return scores


def _length(inputs: Any) -> int:
    return int(inputs.shape[0]) if sparse.issparse(inputs) else len(inputs)


def cited_rows(heads: Sequence[Head]) -> np.ndarray:
    """The training documents that any of the scorers refers to, ascending."""
    cited = [head.scorer.training_rows for head in heads if supports(head.scorer, CitingScorer)]
    return np.unique(np.concatenate([[], *cited])).astype(np.int64)


def fill_constants(scores: np.ndarray, support: np.ndarray, documents: int) -> None:
    """Answer for the categories that training had on every document, or on none."""
    scores[:, support == documents] = 1.0
    if not support.all():
        scores[:, support == 0] = np.minimum(scores.min(axis=1, keepdims=True) - 0.01, -1.0)


@attrs.frozen(eq=False)
class Pipeline:
    """Documents go through `extract`, `raw_scores` and `adjust`."""

    config: Config
    categories: list[str]
    extractors: Sequence[Extractor]
    heads: Sequence[Head]
    rule: Rule | None
    """None only while cross-validating, which needs the raw scores."""
    calibration: Calibration | None
    facts: TrainingFacts
    registry: Registry

    def extract(self, corpus: Corpus, jobs: int) -> Features:
        if not self.extractors:
            check_input(corpus, takes_text=True)
        context = Context(jobs, _PREDICTION_MEMORY)
        return Features([each.extract(corpus, context) for each in self.extractors], corpus.texts)

    def raw_scores(self, features: Features, jobs: int) -> np.ndarray:
        scores = np.zeros((len(features.texts), len(self.categories)), np.float32)
        for head in self.heads:
            scores[:, head.categories] = head.scores(head.inputs(features), jobs)
        fill_constants(scores, self.facts.support, self.facts.documents)
        return scores

    def adjust(self, scores: np.ndarray) -> np.ndarray:
        """Raw scores less the decision's thresholds."""
        adjusted = np.asarray(scores if self.rule is None else self.rule.adjust(scores), "f4")
        if adjusted.shape != scores.shape:
            raise PluginError(f"{type(self.rule).__name__}.adjust changed the shape of the scores")
        return adjusted

    def scores(self, features: Features, jobs: int) -> np.ndarray:
        return self.adjust(self.raw_scores(features, jobs))

    def feature_names(self, head: Head) -> FeatureNames:
        return FeatureNames(self.extractors, head.views)

    def head_of(self, column: int) -> tuple[Head | None, int]:
        """The head that scores a category and the category's place in it; none for a constant."""
        for head in self.heads:
            if column in head.categories:
                return head, head.categories.tolist().index(column)
        return None, 0
