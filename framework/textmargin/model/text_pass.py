"""Using a scorer's own pass over texts, which leaves the counts until they are asked for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from textmargin.contracts.learning import ThresholdRule
from textmargin.contracts.text_pass import TermBlock, TextPass, TextPassScorer
from textmargin.data.shortlist import Shortlist
from textmargin.features.featurizer import Features, Featurizer
from textmargin.model.answerer import Answerer
from textmargin.model.predictions import Scored
from textmargin.model.scoring import Scoring
from textmargin.runtime.abilities import supports


def text_pass_of(featurizer: Featurizer, scoring: Scoring) -> TextPass | None:
    """None unless there is one scorer, which offers a pass and sees only the text's terms."""
    if len(scoring.heads) != 1:
        return None
    (head,) = scoring.heads
    scorer: object = head.scorer
    if not supports(scorer, TextPassScorer):
        return None
    blocks = []
    for extractor, view in zip(featurizer.extractors, head.views, strict=True):
        tokenizer = extractor.block.tokenizer
        if tokenizer is None or extractor.block.column is not None or view.columns is not None:
            return None
        blocks.append(
            TermBlock(
                tokenizer=tokenizer,
                terms=extractor.terms,
                hidden=extractor.hidden,
                width=extractor.width,
                weigher=view.weigher,
                scale=view.scale,
            )
        )
    return scorer.text_pass(blocks)


@attrs.frozen(eq=False)
class Passing:
    """A pass, with what is the same for all the texts that it scores."""

    text_pass: TextPass
    featurizer: Featurizer
    scoring: Scoring
    thresholds: np.ndarray | None
    """A row, if subtracting it is all that stands between the pass's scores and the labels."""
    is_unchanged: bool
    """Whether those are all 0."""

    @classmethod
    def of(cls, featurizer: Featurizer, scoring: Scoring, answerer: Answerer) -> Passing | None:
        text_pass = text_pass_of(featurizer, scoring)
        if text_pass is None:
            return None
        rule: object = answerer.rule
        is_plain = answerer.policy is None and scoring.is_direct
        if not (is_plain and supports(rule, ThresholdRule)):
            return cls(text_pass, featurizer, scoring, None, False)
        thresholds = np.zeros((1, len(scoring.support)), np.float32) + np.float32(rule.thresholds)
        return cls(text_pass, featurizer, scoring, thresholds, not thresholds.any())


@attrs.define(eq=False, slots=False)
class PassedTexts:
    """The `Evidence` of a pass. Labels need only its scores, so nothing is counted yet."""

    _passing: Passing
    _texts: Sequence[str]
    _head_scores: np.ndarray

    def scores(self, answerer: Answerer) -> Shortlist:
        return answerer.adjust(self._raw_scores())

    def _raw_scores(self) -> Shortlist:
        return self._passing.scoring.from_heads([self._head_scores])

    def every_score(self) -> np.ndarray | None:
        passing = self._passing
        if passing.is_unchanged:
            return self._head_scores
        return None if passing.thresholds is None else self._head_scores - passing.thresholds

    def known(self) -> np.ndarray:
        return self.features.known()

    def in_scope(self, answerer: Answerer, scores: Shortlist) -> np.ndarray:
        return answerer.in_scope(scores, self.features)

    @functools.cached_property
    def features(self) -> Features:
        counted = functools.cache(functools.partial(self._passing.text_pass.counts, self._texts))
        extractors = self._passing.featurizer.extractors
        raw = _ByBlock(lambda block: counted(block)[0], len(extractors))
        lengths = _ByBlock(lambda block: counted(block)[1], len(extractors))
        return Features(raw, self._texts, lengths, extractors)

    def __reduce__(self) -> tuple[Any, ...]:
        """The counts are far smaller than the pass."""
        return Scored, (self._raw_scores(), self.features)


class _ByBlock(Sequence[Any]):
    """A value for each block, made when it is asked for. Most answers need only one block's."""

    def __init__(self, make: Callable[[int], Any], size: int) -> None:
        self._make = make
        self._blocks = range(size)

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, block: int) -> Any:  # type: ignore[override]
        return self._make(self._blocks[block])

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
