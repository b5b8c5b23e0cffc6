"""The choices that `auto` makes, and the config that a set of them stands for."""

import math
from typing import Any

import attrs

from textmargin import Block, Config
from textmargin_plugins.kernels.standard import RBF
from textmargin_plugins.svm.kernel_svm import KernelSVM
from textmargin_plugins.svm.linear_svm import LinearSVM
from textmargin_plugins.tokenizers.chars import Chars
from textmargin_plugins.tokenizers.words import Words
from textmargin_plugins.weightings.bm25 import BM25
from textmargin_plugins.weightings.frequency import TermFrequency, TfIdf

# These favour rare terms more than the first choice does, and less.
SHARPER_WEIGHTINGS = TfIdf(sublinear=True), BM25()
FLATTER_WEIGHTING = TermFrequency(sublinear=True)
_FIRST_WEIGHTING = TfIdf(sublinear=True, smooth=True)


@attrs.frozen
class Recipe:
    """A weight of 0 leaves a block out."""

    stem: str | None = "english"
    min_df: int = 1
    words: float = 1.0
    pairs: float = 0.5
    chars: float = 0.0
    char_sizes: tuple[int, int] = (2, 4)
    embedding: float = 0.7
    """The length of a user's embedding block, beside a length of 1 for the terms."""
    weighting: Any = _FIRST_WEIGHTING
    cost: float = 1.0
    class_weight: float = 1.0
    gamma: float | None = None
    """None for a linear SVM."""

    def config(self, asked: Config, has_text: bool) -> Config:
        """What the user asked for, with the rest filled in from this recipe."""
        # Tighter tolerances than these change no held-out score that matters.
        learner: Any = LinearSVM(self.cost, class_weight=self.class_weight, tol=0.1, drop=0.002)
        kernels: tuple[Any, ...] = ()
        if self.gamma is not None:
            learner = KernelSVM(self.cost, class_weight=self.class_weight, tol=0.03)
            kernels = asked.kernels or (RBF(self.gamma),)
        features = self._features(asked.features) if has_text else asked.features or (Block(),)
        return attrs.evolve(asked, features=features, learner=learner, kernels=kernels)

    def _features(self, asked: tuple[Block, ...]) -> tuple[Block, ...]:
        if any(block.embedder is None for block in asked):
            return tuple(
                block
                if block.embedder is not None
                else attrs.evolve(
                    block,
                    tokenizer=block.tokenizer or Words(self.stem),
                    weighting=block.weighting or self.weighting,
                )
                for block in asked
            )
        shortest, longest = self.char_sizes
        offered: list[tuple[Any, float]] = [
            (Words(self.stem), self.words),
            (Words(self.stem, ngrams=2, min_n=2, min_df=self.min_df), self.pairs),
            (Chars(longest, shortest, self.min_df), self.chars),
        ]
        terms = [Block(each, weighting=self.weighting, weight=w) for each, w in offered if w]
        length = self.embedding * math.hypot(self.words, self.pairs, self.chars)
        return (*terms, *(attrs.evolve(b, weight=round(b.weight * length, 3)) for b in asked))
