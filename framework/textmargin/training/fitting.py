"""Fitting the learner to all of a cache's documents."""

from __future__ import annotations

import attrs
import numpy as np

from textmargin.contracts.config import Block, Method
from textmargin.contracts.features import PinnableEmbedder
from textmargin.features.extraction import Extractor
from textmargin.features.featurizer import Featurizer
from textmargin.model.coding import Coding, as_learnt
from textmargin.model.scoring import Head, Scoring
from textmargin.runtime.abilities import supports
from textmargin.training.cache import FeatureCache


def fit_scoring(
    features: FeatureCache, method: Method, keep_counts: bool = False
) -> tuple[Featurizer, Scoring]:
    """The stages that give raw scores."""
    data = features.data
    problems = features.problems(method)
    extractors = [
        attrs.evolve(features.extracted(block).extractor, block=pinned(block))
        for block in method.features
    ]
    if not keep_counts:
        features.forget_counts()  # they are as large as the vectors
    heads = [
        Head(group.categories, group.views, method.learner.fit(problem, features.context))
        for group, problem in problems
    ]
    extractors, heads = _drop_unselected(extractors, heads)
    joined = data.documents.layout.text_columns if data.documents.layout else ()
    support = as_learnt(data.labels, method.learner).support
    coding = Coding.of(data.labels, method.learner)
    return Featurizer(extractors, joined), Scoring(heads, len(data), support, coding)


def pinned(block: Block) -> Block:
    if supports(block.embedder, PinnableEmbedder):
        return attrs.evolve(block, embedder=block.embedder.pinned())
    return block


def _drop_unselected(
    extractors: list[Extractor], heads: list[Head]
) -> tuple[list[Extractor], list[Head]]:
    """The same model without the terms that no head uses."""
    extractors = list(extractors)
    views = [list(head.views) for head in heads]
    for number, extractor in enumerate(extractors):
        selections = [kept for own in views if (kept := own[number].columns) is not None]
        if extractor.block.tokenizer is None or not selections:
            continue
        used = np.unique(np.concatenate(selections))
        extractors[number] = extractor.with_terms(used)
        for own, columns in zip(views, selections, strict=True):
            moved = None if len(columns) == len(used) else np.searchsorted(used, columns)
            own[number] = attrs.evolve(own[number], columns=moved)
    return extractors, [attrs.evolve(h, views=v) for h, v in zip(heads, views, strict=True)]
