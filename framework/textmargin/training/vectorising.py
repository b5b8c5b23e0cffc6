"""Selecting and weighing the training vectors: once for all categories, or once for each."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block
from textmargin.contracts.features import Tally, TallyingSelector
from textmargin.contracts.problem import VectorStore
from textmargin.errors import DataError, PluginError
from textmargin.features.views import FeatureNames, View, block_scales, join_blocks
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, Stored
from textmargin.training.vocabulary import Extracted


@attrs.frozen(eq=False)
class Vectorised:
    """The training vectors as some of the categories see them."""

    categories: np.ndarray
    views: list[View]
    vectors: VectorStore


def vectorise(
    blocks: Sequence[Block],
    extracted: Sequence[Extracted],
    targets: sparse.csc_array,
    categories: np.ndarray,
    context: Context,
) -> Iterator[Vectorised]:
    """Select and weigh. A selection for each category gives vectors for each, one at a time."""
    selections = [
        _select(block, raw, targets[:, categories], context)
        for block, raw in zip(blocks, extracted, strict=True)
    ]
    scales = block_scales(blocks)
    apart = any(isinstance(selection, list) for selection in selections)
    for number, group in enumerate(np.split(categories, len(categories) if apart else 1)):
        views = []
        for block, raw, chosen, scale in zip(blocks, extracted, selections, scales, strict=True):
            columns = chosen[number] if isinstance(chosen, list) else chosen
            weigher = None
            if block.weighting is not None:
                statistics = raw.statistics if columns is None else raw.statistics.take(columns)
                weigher = block.weighting.fit(statistics)
            views.append(View(columns, weigher, scale))
        tasks = list(zip(*(raw.parts for raw in extracted), strict=True))
        width = len(FeatureNames([raw.extractor for raw in extracted], views))
        yield Vectorised(group, views, VectorStore(context.keep(_join, views, tasks), width))


def _join(views: list[View], raw: Sequence[Stored[Any]], _: Context) -> sparse.csr_array:
    return join_blocks(views, [part.get() for part in raw])


def _select(
    block: Block, raw: Extracted, targets: sparse.csc_array, context: Context
) -> np.ndarray | list[np.ndarray] | None:
    if block.selector is None:
        return None
    name = type(block.selector).__name__
    width = raw.extractor.width

    def checked(columns: Any) -> np.ndarray:
        distinct = np.unique(columns)
        if not len(distinct):
            raise DataError(f"the vocabulary is empty: selector {name} kept no term")
        if distinct.dtype.kind not in "iu" or distinct[0] < 0 or distinct[-1] >= width:
            raise PluginError(f"{name}.select must give column numbers from 0 to {width - 1}")
        return distinct

    if context.is_remote and supports(block.selector, TallyingSelector):
        by_row = sparse.csr_array(targets)
        part_targets = [by_row[start:end] for start, end in itertools.pairwise(raw.starts)]
        tasks = list(zip(raw.parts, part_targets, strict=True))
        totals = functools.reduce(operator.add, context.map_groups(_tally, None, tasks))
        chosen = block.selector.select_from_tally(totals, context)
    else:
        chosen = block.selector.select(VectorStore(raw.parts, width).matrix(), targets, context)
    if not (isinstance(chosen, list) and chosen and np.ndim(chosen[0])):
        return checked(chosen)
    if len(chosen) != targets.shape[1]:
        raise PluginError(f"{name}.select must give one selection, or one for each category")
    return [checked(columns) for columns in chosen]


def _tally(_: None, tasks: list[tuple[Stored[Any], sparse.csr_array]], __: Context) -> Tally:
    """The documents that each term shares with each category, counted where they are."""
    return functools.reduce(operator.add, (Tally.of(part.get(), own) for part, own in tasks))
