"""A scorer's own way from texts to scores, which leaves the counts until they are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from textmargin.features.featurizer import Featurizer
from textmargin.model.scoring import Scoring


def text_pass_of(featurizer: Featurizer, scoring: Scoring) -> Any:
    """None unless there is one scorer, which has a `text_pass` and sees only the text's terms."""
    offer = len(scoring.heads) == 1 and getattr(scoring.heads[0].scorer, "text_pass", None)
    if not offer:
        return None
    blocks = []
    for each, view in zip(featurizer.extractors, scoring.heads[0].views, strict=True):
        tokenizer = each.block.tokenizer
        if tokenizer is None or each.block.column is not None or view.columns is not None:
            return None
        vocabulary = {"terms": each.terms, "hidden": each.hidden, "width": each.width}
        weighing = {"weigher": view.weigher, "scale": view.scale}
        blocks.append(SimpleNamespace(tokenizer=tokenizer, **vocabulary, **weighing))
    return offer(blocks)


class Counted(Sequence[Any]):
    """For each block, its counts (part 0) or its texts' lengths (part 1), made when asked for."""

    def __init__(self, text_pass: Any, texts: Sequence[str], made: list[Any], part: int) -> None:
        self._pass = text_pass
        self._texts = texts
        self._made = made
        self._part = part

    def __len__(self) -> int:
        return len(self._made)

    def __getitem__(self, block: int) -> Any:  # type: ignore[override]
        if self._made[block] is None:
            self._made[block] = self._pass.counts(self._texts, block)
        return self._made[block][self._part]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
