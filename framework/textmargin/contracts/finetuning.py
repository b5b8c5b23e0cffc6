"""Components that make an embedder learn from the labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import attrs
import numpy as np

from textmargin.contracts.features import Embedder
from textmargin.contracts.problem import Problem
from textmargin.contracts.state import State
from textmargin.runtime.context import Context


@attrs.frozen(eq=False)
class FinetuningJob:
    """What a finetuner is given. Training may give it several, each without some documents."""

    embedder: Embedder
    """The one to start from. It must not be changed."""
    problems: Sequence[Problem]
    """One for each target, with `texts` in place of vectors. With none, nothing is to be learnt."""
    share: float = 1.0
    """This job's part of all the fine-tuning, and so of any budget."""
    is_first: bool = True


class TunedEmbedder(Protocol):
    """What a finetuner has learnt. It takes the embedder's place, and must pickle."""

    def embed(self, texts: Sequence[str], context: Context, /) -> np.ndarray:
        """A row for each text."""

    def state(self) -> State: ...


class Finetuner(Protocol):
    """Adapts an embedder to the labels. It is never given the documents that judge the result."""

    def fit(self, job: FinetuningJob, context: Context, /) -> TunedEmbedder: ...

    def restore(self, state: State, /) -> TunedEmbedder: ...
