"""A trained model, and what it says about documents."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.config import Config
from textmargin.components.registry import Registry
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.errors import ConfigError, PluginError, TextmarginWarning
from textmargin.features.extraction import Extractor, FeatureNames, View, join_blocks
from textmargin.model.calibration import Calibration, LabelCounts
from textmargin.runtime.context import Context, progress
from textmargin.runtime.files import PathLike
from textmargin.runtime.machine import resolve_jobs

if TYPE_CHECKING:
    from textmargin.protocols import Rule, Scorer

_BATCH_CELLS, _BATCH_DOCUMENTS = 8_000_000, 10_000
_ROWS_PER_TASK = 512
_PREDICTION_MEMORY = 256_000_000


@attrs.frozen(eq=False)
class Head:
    """A scorer, the categories that it answers for, and how it sees each block."""

    categories: np.ndarray
    views: Sequence[View]
    scorer: Scorer

    def scores(self, vectors: sparse.csr_array, jobs: int) -> np.ndarray:
        starts = range(0, vectors.shape[0], _ROWS_PER_TASK)
        if len(starts) == 1:
            return self._checked_scores(vectors)
        from concurrent.futures import ThreadPoolExecutor

        slices = [vectors[start : start + _ROWS_PER_TASK] for start in starts]
        with ThreadPoolExecutor(jobs) as threads:
            return np.vstack(list(threads.map(self._checked_scores, slices)))

    def _checked_scores(self, vectors: sparse.csr_array) -> np.ndarray:
        scores = np.asarray(self.scorer.scores(vectors), np.float32)
        name, shape = type(self.scorer).__name__, (vectors.shape[0], len(self.categories))
        if scores.shape != shape:
            raise PluginError(f"{name}.scores gave the shape {scores.shape}, not {shape}")
        if not np.isfinite(scores).all():
            raise PluginError(f"{name}.scores gave NaN or infinity")
        return scores


@attrs.frozen(eq=False)
class TrainingFacts:
    """What the model remembers about its training."""

    documents: int
    support: np.ndarray
    """For each category, its training documents."""
    label_counts: LabelCounts
    tuner: str | None
    estimate: Mapping[str, float] | None
    examples: Mapping[str, Any] | None
    """The rows, ids, excerpts and labels of the documents that scorers refer to."""


def fill_constants(scores: np.ndarray, support: np.ndarray, documents: int) -> None:
    """Answer for the categories that training had on every document, or on none."""
    scores[:, support == documents] = 1.0
    if not support.all():
        scores[:, support == 0] = np.minimum(scores.min(axis=1, keepdims=True) - 0.01, -1.0)


@attrs.frozen(eq=False, slots=False, repr=False)
class Predictions:
    """A model's answers for some documents. Matrices are documents by categories."""

    _model: Model
    scores: np.ndarray
    known: np.ndarray
    """False for a document with no known term, whose answer is only the model's leaning."""

    @functools.cached_property
    def chosen(self) -> np.ndarray:
        """The labels as a boolean matrix."""
        return self._model._facts.label_counts.choose(self.scores)

    @functools.cached_property
    def labels(self) -> list[list[str]]:
        """Each document's labels, the surest first."""
        rows, columns = np.nonzero(self.chosen)
        order = np.lexsort((-self.scores[rows, columns], rows))
        labels: list[list[str]] = [[] for _ in range(len(self.scores))]
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            labels[row].append(self._model.categories[column])
        return labels

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """In the order of the scores, so the labels are always the most probable categories."""
        if not self._model.calibrated:
            warnings.warn(
                "this model was trained without cross-validation, so its probabilities are only "
                "rescaled scores; train with --folds 5 to calibrate them",
                TextmarginWarning,
                stacklevel=3,
            )
        curve = self._model._calibration or Calibration()
        return curve.probabilities(self.scores, self._model.single_label)

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """The probability of the best label; with no label, that of the best being absent."""
        best = self.probabilities.max(axis=1)
        return np.where(self.chosen.any(axis=1), best, 1 - best)

    def answers(self, min_confidence: float) -> list[list[str]]:
        """The labels, or none where the confidence is lower."""
        sure = (self.confidence >= min_confidence).tolist()
        return [labels if keep else [] for labels, keep in zip(self.labels, sure, strict=True)]


@attrs.frozen(eq=False, repr=False)
class Model:
    """Made by `train` or `load`. It never changes, and several threads may use it at once.

    Methods take a `Corpus`, texts, one text, or a matrix if the model was trained on vectors.
    """

    config: Config
    categories: list[str]
    _extractors: Sequence[Extractor]
    _heads: Sequence[Head]
    _rule: Rule
    _calibration: Calibration | None
    _facts: TrainingFacts
    _registry: Registry

    @property
    def single_label(self) -> bool:
        """Whether every prediction is exactly one label."""
        return self._facts.label_counts.single

    @property
    def calibrated(self) -> bool:
        """Whether probabilities were fitted on out-of-fold scores."""
        return self._calibration is not None

    @property
    def batch_size(self) -> int:
        """How many documents to pass at a time to keep memory small."""
        return max(min(_BATCH_CELLS // len(self.categories), _BATCH_DOCUMENTS), 1)

    def predict(self, documents: Any, jobs: int | None = None) -> list[list[str]]:
        """The labels of each document."""
        return [labels for batch in self._batches(documents, jobs) for labels in batch.labels]

    def scores(self, documents: Any, jobs: int | None = None) -> np.ndarray:
        """Documents by categories; a positive score means in the category."""
        return self.classify(documents, jobs).scores

    def probabilities(self, documents: Any, jobs: int | None = None) -> np.ndarray:
        """Documents by categories."""
        return self.classify(documents, jobs).probabilities

    def classify(self, documents: Any, jobs: int | None = None) -> Predictions:
        """Labels, scores, probabilities and flags, from one pass."""
        batches = list(self._batches(documents, jobs))
        if len(batches) == 1:
            return batches[0]
        scores = [np.zeros((0, len(self.categories)), np.float32), *(b.scores for b in batches)]
        known = [np.zeros(0, bool), *(batch.known for batch in batches)]
        return Predictions(self, np.vstack(scores), np.concatenate(known))

    def vectors(self, documents: Any) -> sparse.csr_array:
        """The features of each document, as the learner saw them."""
        if len(self._heads) != 1:
            raise ConfigError("this model selects terms per category, so it has no one vector")
        return join_blocks(self._heads[0].views, self._raw(as_corpus(documents), None))

    def components(self) -> list[Any]:
        """Every component that it was trained with."""
        return self.config.components()

    def compress(self, ratio: float = 10.0, jobs: int | None = None) -> Model:
        """A kernel model with `ratio` times fewer vectors, which predicts nearly the same."""
        from textmargin.components.running import running

        if not ratio > 1:
            raise ConfigError(f"ratio must be above 1, not {ratio}")
        heads = []
        with running(self._registry, jobs=jobs, seed=self.config.seed) as context:
            for head in self._heads:
                if not hasattr(head.scorer, "compress"):
                    learner = self._registry.spec(self.config.learner)
                    raise ConfigError(f"only kernel models compress, and this is '{learner}'")
                heads.append(attrs.evolve(head, scorer=head.scorer.compress(ratio, context)))
        return attrs.evolve(self, heads=heads, facts=attrs.evolve(self._facts, estimate=None))

    def info(self) -> dict[str, Any]:
        """What `textmargin info --json` prints."""
        from textmargin.model.description import describe_model

        return describe_model(self)

    def save(self, path: PathLike, registry: Registry | None = None) -> None:
        """Write the model file; a failure leaves any earlier file whole."""
        from textmargin.model.persistence import save_model

        save_model(self, path, registry or self._registry)

    def __repr__(self) -> str:
        return (
            f"<Model: {self._registry.spec(self.config.learner)}, {len(self.categories):,} "
            f"categories, trained on {self._facts.documents:,} documents>"
        )

    def _repr_html_(self) -> str:
        from textmargin.model.notebook import model_html

        return model_html(self.info())

    def _feature_names(self, head: Head) -> FeatureNames:
        return FeatureNames(self._extractors, head.views)

    def _raw(self, corpus: Corpus, jobs: int | None) -> list[sparse.csr_array]:
        context = Context(resolve_jobs(jobs), _PREDICTION_MEMORY)
        return [extractor.extract(corpus, context) for extractor in self._extractors]

    def _batches(self, documents: Any, jobs: int | None) -> Iterator[Predictions]:
        corpus, jobs = as_corpus(documents), resolve_jobs(jobs)
        size, step = len(corpus), self.batch_size
        with progress("predicting" if size > step else "", size) as advance:
            for start in range(0, size, step):
                rows = range(start, min(start + step, size))
                raw = self._raw(corpus if size <= step else corpus.subset(rows), jobs)
                # Only the first block counts: any nonsense has some known pair of letters.
                yield Predictions(self, self._score(raw, jobs), np.diff(raw[0].indptr) > 0)
                advance(len(rows))

    def _score(self, raw: Sequence[sparse.csr_array], jobs: int) -> np.ndarray:
        scores = np.zeros((raw[0].shape[0], len(self.categories)), np.float32)
        for head in self._heads:
            scores[:, head.categories] = head.scores(join_blocks(head.views, raw), jobs)
        fill_constants(scores, self._facts.support, self._facts.documents)
        adjusted = np.asarray(self._rule.adjust(scores), np.float32)
        if adjusted.shape != scores.shape:
            raise PluginError(f"{type(self._rule).__name__}.adjust changed the shape of the scores")
        return adjusted


def load(path: PathLike, registry: Registry | None = None) -> Model:
    """Open a model file. Nothing in it is run."""
    from textmargin.model.persistence import load_model

    return load_model(path, registry or Registry.discover())
