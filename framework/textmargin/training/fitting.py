"""Fitting the learner to all of a cache's documents."""

from __future__ import annotations

from typing import cast

import attrs
import numpy as np

from textmargin.contracts.config import Block, Config
from textmargin.contracts.features import PinnableEmbedder
from textmargin.contracts.learning import Learner
from textmargin.features.extraction import Extractor
from textmargin.model.pipeline import Head, Pipeline, TrainingFacts
from textmargin.runtime.abilities import supports
from textmargin.training.cache import FeatureCache


def fit_pipeline(features: FeatureCache, config: Config) -> Pipeline:
    """A pipeline that gives raw scores: it has no rule or calibration yet."""
    learner, data = cast(Learner, config.learner), features.data  # any tuner has planned by now
    problems = features.problems(config)
    extractors = [
        attrs.evolve(features.extracted(block).extractor, block=_pinned(block))
        for block in config.features
    ]
    features.forget_counts()  # they are as large as the vectors, and no longer needed
    heads = [
        Head(group.categories, group.views, learner.fit(problem, features.context))
        for group, problem in problems
    ]
    extractors, heads = _drop_unselected(extractors, heads)
    config = attrs.evolve(config, features=tuple(each.block for each in extractors))
    facts = TrainingFacts(
        len(data), data.labels.support, data.labels.schema, layout=data.documents.layout
    )
    categories = data.labels.names
    return Pipeline(config, categories, extractors, heads, None, None, facts, features.registry)


def _pinned(block: Block) -> Block:
    if supports(block.embedder, PinnableEmbedder):
        return attrs.evolve(block, embedder=block.embedder.pinned())
    return block


def _drop_unselected(
    extractors: list[Extractor], heads: list[Head]
) -> tuple[list[Extractor], list[Head]]:
    """The same model without the terms that no head uses."""
    extractors, views = list(extractors), [list(head.views) for head in heads]
    for number, extractor in enumerate(extractors):
        selections = [kept for own in views if (kept := own[number].columns) is not None]
        if not (extractor.terms and selections):
            continue
        used = np.unique(np.concatenate(selections))
        extractors[number] = extractor.with_terms(used)
        for own, columns in zip(views, selections, strict=True):
            moved = None if len(columns) == len(used) else np.searchsorted(used, columns)
            own[number] = attrs.evolve(own[number], columns=moved)
    return extractors, [attrs.evolve(h, views=v) for h, v in zip(heads, views, strict=True)]
