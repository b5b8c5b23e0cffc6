"""The fitted parts of a model, and the way from documents through them to scores.

This is the interface that analysis, description and the model file use. `Model` is its public face.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NotRequired, TypedDict, TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.registry import Registry
from textmargin.contracts.config import Config
from textmargin.contracts.learning import CitingScorer, Rule, Scorer, ShortlistScorer, TextScorer
from textmargin.data.corpus import Corpus
from textmargin.data.labels import Schema
from textmargin.data.layout import Layout
from textmargin.data.shortlist import UNLISTED, Shortlist
from textmargin.data.uncertainty import Baseline
from textmargin.errors import PluginError
from textmargin.features.extraction import Extractor, check_input, texts_of
from textmargin.features.views import FeatureNames, View, join_blocks
from textmargin.model.calibration import Calibration
from textmargin.model.deciding import apply_rule
from textmargin.model.policy import Policy
from textmargin.model.scope import Scope
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context

T = TypeVar("T")

_ROWS_PER_TASK = 512
_PREDICTION_MEMORY = 256_000_000


class Estimate(TypedDict):
    """Quality on training documents, each judged by a model that had not seen it.

    The keys are those of `data.uncertainty.Quality`; a model of format 1 has only the first four.
    """

    documents: int
    accuracy: float
    micro_f1: float
    macro_f1: float
    baseline: NotRequired[Baseline]
    intervals: NotRequired[dict[str, list[float]]]
    beats_baseline: NotRequired[bool]
    split: NotRequired[str]
    """What decided the folds, if not chance."""
    weak: NotRequired[list[str]]
    """The categories whose F1 was below one half, the weakest first."""


class Examples(TypedDict):
    """Enough of some training documents for a user to recognise them."""

    rows: np.ndarray
    """Ascending."""
    ids: list[str]
    excerpts: list[str]
    labels: sparse.csr_array
    """These documents by categories."""


@attrs.frozen(eq=False)
class Supervision:
    """For a model that learnt from more than labelled documents: what came from where."""

    documents: int
    support: np.ndarray
    """These two count only the documents that the user labelled."""
    descriptions: Mapping[str, str]
    """For the categories that were given by name."""
    guessed: int
    """How many unlabelled documents it learnt from, under labels that it gave them itself."""


@attrs.frozen(eq=False)
class TrainingFacts:
    """What the model remembers about its training."""

    documents: int
    support: np.ndarray
    """For each category, its training documents."""
    label_counts: Schema
    tuner: str | None = None
    estimate: Estimate | None = None
    examples: Examples | None = None
    """The documents that scorers refer to."""
    layout: Layout | None = None
    supervision: Supervision | None = None
    no_estimate: str | None = None
    """Why there is no estimate, if one was wanted."""

    @property
    def labelled(self) -> Supervision:
        return self.supervision or Supervision(self.documents, self.support, {}, 0)


@attrs.frozen(eq=False)
class Features:
    """Some documents' raw columns for each block, and their texts, which a text kernel reads."""

    blocks: Sequence[sparse.csr_array]
    texts: Sequence[str]
    lengths: Sequence[np.ndarray | None] = ()
    """For each block of terms, how many each text has, unknown ones included."""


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
        first, *rest = _in_slices(self._checked_scores, inputs, jobs)
        return np.vstack([first, *rest]) if rest else first

    def shortlist(self, inputs: Any, jobs: int) -> Shortlist:
        """Only for a `ShortlistScorer`."""
        scorer: Any = self.scorer
        found = Shortlist.stacked(_in_slices(scorer.shortlist, inputs, jobs))
        name = f"{type(scorer).__name__}.shortlist"
        if (len(found), found.n_categories) != (_length(inputs), len(self.categories)):
            raise PluginError(f"{name} gave the wrong number of documents or categories")
        if not np.isfinite(found.scores).all():
            raise PluginError(f"{name} gave NaN or infinity")
        return found

    def _checked_scores(self, inputs: Any) -> np.ndarray:
        scorer: Any = self.scorer
        scores = np.asarray((scorer.scores if self.views else scorer.text_scores)(inputs), "f4")
        name, shape = type(scorer).__name__, (_length(inputs), len(self.categories))
        if scores.shape != shape:
            raise PluginError(f"{name}.scores gave the shape {scores.shape}, not {shape}")
        if np.count_nonzero(np.isfinite(scores)) < scores.size:
            raise PluginError(f"{name}.scores gave NaN or infinity")
        return scores


def _in_slices(work: Callable[[Any], T], inputs: Any, jobs: int) -> list[T]:
    starts = range(0, _length(inputs), _ROWS_PER_TASK)
    if len(starts) <= 1:
        return [work(inputs)]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(jobs) as threads:
        return list(threads.map(lambda at: work(inputs[at : at + _ROWS_PER_TASK]), starts))


@functools.lru_cache(8)
def _predicting(jobs: int) -> Context:
    """Making one would be a twentieth of the work for a short text."""
    return Context(jobs, _PREDICTION_MEMORY)


def _length(inputs: Any) -> int:
    return int(inputs.shape[0]) if type(inputs) is sparse.csr_array else len(inputs)


def cited_rows(heads: Sequence[Head]) -> np.ndarray:
    """The training documents that any of the scorers refers to, ascending."""
    cited = [head.scorer.training_rows for head in heads if supports(head.scorer, CitingScorer)]
    return np.unique(np.concatenate([[], *cited])).astype(np.int64)


def fill_constants(scores: np.ndarray, support: np.ndarray, documents: int) -> None:
    """Answer for the categories that training had on every document, or on none."""
    scores[:, support == documents] = 1.0
    if not support.all():
        scores[:, support == 0] = np.minimum(scores.min(axis=1, keepdims=True) - 0.01, -1.0)


def with_constants(
    found: Shortlist, categories: np.ndarray, support: np.ndarray, documents: int
) -> Shortlist:
    """A learner's shortlists for its `categories`, and those that are on every document."""
    if len(categories) == len(support):
        return found
    found, always = found.renumbered(categories, len(support)), np.flatnonzero(support == documents)
    added = np.tile(always, (len(found), 1))
    columns, scores = np.hstack([found.columns, added]), [found.scores, np.ones(added.shape)]
    return Shortlist.of(columns, np.hstack(scores), len(support))


@attrs.frozen(eq=False, slots=False)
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
    scope: Scope = attrs.field(factory=Scope)
    policy: Policy | None = None
    name: str | None = None
    """The file that it was loaded from."""

    @property
    def columns(self) -> list[str]:
        """The columns that it reads beside the text."""
        named = (each.block.column for each in self.extractors)
        return list(dict.fromkeys(name for name in named if name is not None))

    @property
    def offsets(self) -> np.ndarray | None:
        return None if self.policy is None else self.policy.offsets

    def extract(self, corpus: Corpus, jobs: int) -> Features:
        if not self.extractors:
            check_input(corpus, takes_text=True)
        context = _predicting(jobs)
        corpus = self._with_text_columns(corpus)
        pairs = [each.extract_with_lengths(corpus, context) for each in self.extractors]
        return Features([raw for raw, _ in pairs], corpus.texts, [lengths for _, lengths in pairs])

    def _with_text_columns(self, corpus: Corpus) -> Corpus:
        joined = self.facts.layout.text_columns if self.facts.layout else ()
        blocks = [each.block for each in self.extractors if each.block.column is not None]
        absent = [b for b in blocks if not b.holds_values and b.column not in corpus.columns]
        if absent:
            corpus = copy.copy(corpus)
            cut = {str(block.column): texts_of(block, corpus, joined) for block in absent}
            corpus.columns = corpus.columns | cut
        return corpus

    @functools.cached_property
    def gives_shortlists(self) -> bool:
        return len(self.heads) == 1 and supports(self.heads[0].scorer, ShortlistScorer)

    def raw_scores(self, features: Features, jobs: int) -> Shortlist:
        counts = self.facts.support, self.facts.documents
        if self.gives_shortlists:
            (head,) = self.heads
            found = head.shortlist(head.inputs(features), jobs)
            return with_constants(found, head.categories, *counts)
        if len(self.heads) == 1 and len(self.heads[0].categories) == len(self.categories):
            return Shortlist.whole(self.heads[0].scores(self.heads[0].inputs(features), jobs))
        scores = np.zeros((len(features.texts), len(self.categories)), np.float32)
        for head in self.heads:
            scores[:, head.categories] = head.scores(head.inputs(features), jobs)
        fill_constants(scores, *counts)
        return Shortlist.whole(scores)

    def adjust(self, scores: Shortlist) -> Shortlist:
        """Raw scores less the decision's thresholds, and moved for any aim of recall."""
        scores = scores if self.rule is None else apply_rule(self.rule, scores)
        if self.offsets is None:
            return scores
        return scores.with_scores(scores.scores + scores.in_places(self.offsets))

    def scores(self, features: Features, jobs: int) -> Shortlist:
        return self.adjust(self.raw_scores(features, jobs))

    def category_scores(self, features: Features, columns: Sequence[int], jobs: int) -> np.ndarray:
        """Documents by these categories, whether or not they would be on a shortlist."""
        if not self.gives_shortlists:
            return self.scores(features, jobs).scores[:, columns]
        scorer: Any = self.heads[0].scorer
        vectors, size = self.heads[0].inputs(features), len(features.texts)
        raw = np.tile(np.where(self.facts.support[columns] > 0, 1.0, UNLISTED), (size, 1))
        for number, (head, place) in enumerate(map(self.head_of, columns)):
            if head is not None:
                raw[:, number] = scorer.category_scores(vectors, place)
        listed = Shortlist.of(np.tile(columns, (size, 1)), raw, len(self.categories))
        return self.adjust(listed).scores

    def feature_names(self, head: Head) -> FeatureNames:
        return FeatureNames(self.extractors, head.views)

    def head_of(self, column: int) -> tuple[Head | None, int]:
        """The head that scores a category and the category's place in it; none for a constant."""
        for head in self.heads:
            place = int(np.searchsorted(head.categories, column))
            if column in head.categories[place : place + 1]:
                return head, place
        return None, 0
