"""Smaller models: a kernel model with fewer vectors, or a linear one with fewer weights."""

from __future__ import annotations

import functools
import io
import json
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from textmargin.components.running import running
from textmargin.contracts.features import NarrowingWeigher
from textmargin.contracts.learning import CompressibleScorer, PrunableScorer
from textmargin.errors import ConfigError, PluginError, setting, warn
from textmargin.features.extraction import Extractor
from textmargin.features.views import View
from textmargin.model.facts import Examples
from textmargin.model.persistence import write_pipelines
from textmargin.model.pipeline import Pipeline
from textmargin.model.scope import Scope
from textmargin.model.scoring import Head
from textmargin.runtime.abilities import supports

_TRIES = 8
_NEAR_ENOUGH = 0.97
# With less than these shares of its vectors or its bytes, a model would answer at random.
_LEAST_VECTORS = 0.02
_LEAST_BYTES = 1e-4
# Beside its spelling, a term has a separator in the list and a factor in the weighting.
_TERM_BYTES = 6
_HASH_BYTES = 2


def compress(
    whole: Pipeline, ratio: float, size: int | None, drop_aim: bool, jobs: int | None
) -> Pipeline:
    """To `size` bytes if that is given. With nothing to gain, it returns the same pipeline."""
    if whole.answerer.policy is not None and not drop_aim:
        raise ConfigError(
            "compressing moves the scores, so the model's precision or recall would no longer hold",
            cure=f"pass {setting('drop_aim', True)}, and then calibrate the small model",
        )
    pipeline = attrs.evolve(whole, answerer=attrs.evolve(whole.answerer, policy=None))
    scorers = [head.scorer for head in pipeline.scoring.heads]
    if all(supports(scorer, CompressibleScorer) for scorer in scorers):
        if size is None:
            small = _with_fewer_vectors(pipeline, ratio, jobs)
        else:
            small = _fitted(
                pipeline,
                size,
                _LEAST_VECTORS,
                lambda share: _with_fewer_vectors(pipeline, 1 / share, jobs),
            )
    elif all(supports(scorer, PrunableScorer) for scorer in scorers):
        before = _file_size(pipeline)
        size = int(before / ratio) if size is None else size
        small = _fitted(
            pipeline, size, _LEAST_BYTES, lambda share: _pruned(pipeline, share * before)
        )
    else:
        learner = pipeline.registry.spec(pipeline.method.learner)
        what = f"'{learner}'" if pipeline.method.features else "a kernel on raw text"
        raise ConfigError(f"only linear and kernel SVMs on vectors compress, and this is {what}")
    if small is pipeline:
        state = "as quick as it can be" if size is None else "that small"
        warn(f"compressing has no effect on this model, which is already {state}")
        return whole
    return small


def _fitted(
    pipeline: Pipeline, size: int, least: float, shrink: Callable[[float], Pipeline]
) -> Pipeline:
    """The largest that fits, of those that `shrink` gives for shares from the `least` to 1."""
    high = 1.0
    too_much = _file_size(pipeline)
    if too_much <= size:
        return pipeline
    low = least
    best = shrink(least)
    enough = _file_size(best)
    if enough > size:
        raise ConfigError(
            f"this model cannot be made as small as {size:,} bytes; the least is {enough:,}"
        )
    aim = (1 + _NEAR_ENOUGH) / 2 * size
    under = aim - enough
    over = too_much - aim
    for _ in range(_TRIES):
        if enough >= _NEAR_ENOUGH * size:
            break
        # False position. The end that stays counts for less, or it could stay for ever.
        share = low + (high - low) * under / (under + over)
        if (found := _file_size(tried := shrink(share))) <= size:
            low = share
            enough = found
            best = tried
            under = aim - found
            over = 0.7 * over
        else:
            high = share
            over = found - aim
            under = 0.7 * under
    return best


def _file_size(pipeline: Pipeline) -> int:
    write_pipelines([pipeline], file := io.BytesIO(), pipeline.registry)
    return file.tell()


def _changed(pipeline: Pipeline, heads: list[Head], **parts: Any) -> Pipeline:
    """Any second scorer goes, since it is as large as the first and its margin would not hold."""
    scoring = attrs.evolve(pipeline.scoring, heads=heads)
    examples = _only(pipeline.facts.examples, scoring.cited_rows())
    facts = attrs.evolve(pipeline.facts, estimate=None, reference=None, examples=examples)
    return attrs.evolve(pipeline, scoring=scoring, facts=facts, name=None, cascade=None, **parts)


def _only(examples: Examples | None, rows: np.ndarray) -> Examples | None:
    if examples is None or not len(rows):
        return None
    places = np.flatnonzero(np.isin(examples["rows"], rows))
    return {
        "rows": examples["rows"][places],
        "ids": [examples["ids"][place] for place in places],
        "excerpts": [examples["excerpts"][place] for place in places],
        "labels": examples["labels"][places],
    }


def _with_fewer_vectors(pipeline: Pipeline, ratio: float, jobs: int | None) -> Pipeline:
    heads: list[Any] = list(pipeline.scoring.heads)
    with running(pipeline.registry, jobs=jobs, seed=pipeline.method.seed) as context:
        heads = [attrs.evolve(x, scorer=x.scorer.compress(ratio, context)) for x in heads]
    if all(
        new.scorer is old.scorer for new, old in zip(heads, pipeline.scoring.heads, strict=True)
    ):
        return pipeline
    return _changed(pipeline, heads)


def _pruned(pipeline: Pipeline, size: float) -> Pipeline:
    """Exemplars go, since they are large and their scale would not hold with fewer terms."""
    heads = []
    extractors = list(pipeline.featurizer.extractors)
    for head in pipeline.scoring.heads:
        starts = pipeline.feature_names(head).starts
        # Heads share the lists of terms, so only a lone one can give any up.
        blocks = [
            _Block(extractor, view, int(width), len(pipeline.scoring.heads) == 1)
            for extractor, view, width in zip(extractors, head.views, np.diff(starts), strict=True)
        ]
        usage = np.concatenate([block.usage for block in blocks])
        costs = np.concatenate([block.feature_bytes for block in blocks])
        scorer: Any = head.scorer
        kept, small = scorer.prune(usage, costs, size / len(pipeline.scoring.heads))
        if not np.isin(np.flatnonzero(costs == 0), kept).all():
            raise PluginError(f"{type(scorer).__name__}.prune dropped a feature that must be kept")
        parts = zip(
            blocks, np.split(kept, np.searchsorted(kept, starts[1:-1])), starts, strict=False
        )
        narrowed = [block.narrowed(columns - start) for block, columns, start in parts]
        extractors = [extractor for extractor, _ in narrowed]
        heads.append(Head(head.categories, [view for _, view in narrowed], small))
    featurizer = attrs.evolve(pipeline.featurizer, extractors=extractors)
    answerer = attrs.evolve(pipeline.answerer, scope=Scope(pipeline.answerer.scope.score))
    return _changed(pipeline, heads, featurizer=featurizer, answerer=answerer)


@attrs.frozen(eq=False, slots=False)
class _Block:
    extractor: Extractor
    view: View
    width: int
    is_own: bool

    @functools.cached_property
    def usage(self) -> np.ndarray:
        weigher = self.view.weigher
        scale = self.view.scale
        if supports(weigher, NarrowingWeigher):
            return weigher.usage(self.width) * scale**2
        return np.full(self.width, scale**2 / self.width)

    @functools.cached_property
    def feature_bytes(self) -> np.ndarray:
        weigher = self.view.weigher
        narrows = self.is_own and (weigher is None or supports(weigher, NarrowingWeigher))
        if not narrows or self.extractor.block.tokenizer is None or self.view.columns is not None:
            return np.zeros(self.width, np.int64)
        spelt = np.fromiter(map(len, map(json.dumps, self.extractor.terms)), np.int64)
        costs = np.append(spelt, np.full(len(self.extractor.hidden), _HASH_BYTES)) + _TERM_BYTES
        costs[self.usage.argmax()] = 0  # no block may be empty
        return costs

    def narrowed(self, columns: np.ndarray) -> tuple[Extractor, View]:
        if len(columns) == self.width:
            return self.extractor, self.view
        weigher: Any = self.view.weigher
        weigher = None if weigher is None else weigher.narrow(columns, self.width)
        return self.extractor.with_terms(columns), attrs.evolve(self.view, weigher=weigher)
