"""The choices that `auto` makes, and the config that a set of them stands for."""

import math
from typing import Any

import attrs

from textmargin import Block, Config, Registry
from textmargin.protocols import TextKernel, supports

# The sharper weightings favour rare terms more than the first choice does, and the flatter less.
SHARPER_WEIGHTINGS = "tfidf:sublinear=true", "bm25"
FLATTER_WEIGHTING = "tf:sublinear=true"
CONTRAST = 0.8
# A label tree's `drop` where C is 1.
_TREE_DROP = 0.2
# Rarer pairs and runs would be kept as hashes, which overlap and could be chained into a text.
_MIN_DF = 3
_FIRST_GAMMA = 0.7
# The RBF kernel shortens distances, so it needs a higher C than the linear SVM did.
_KERNEL_COST_FACTOR = 5.0


@attrs.frozen
class Recipe:
    """One set of choices. A block of features whose weight is 0 is left out."""

    stem: str | None = "english"
    words: float = 1.0
    pairs: float = 0.5
    chars: float = 0.0
    char_sizes: tuple[int, int] = (2, 4)
    embedding: float = 0.7
    """The length of a user's embedding block, beside a length of 1 for the terms."""
    weighting: Any = "tfidf:sublinear=true,smooth=true"
    cost: float = 1.0
    class_weight: float = 1.0
    contrast: float = 0.0
    tolerance: float = 0.1
    gamma: float | None = None
    """None for a linear SVM."""
    kernel: Any = None
    """A plugin's candidate, in place of RBF."""
    tokenizers: tuple[Any, ...] = ()
    """Plugins' candidates, each a further block."""
    columns: float = 1.0
    """A factor on the weights of the user's feature columns."""
    column_factors: tuple[tuple[str, float], ...] = ()
    """Further factors, for single columns."""
    text_columns: tuple[str, ...] = ()
    """The columns whose words get a block of their own, beside the whole text's."""
    labeller: Any = None
    trees: int = 0
    """How many label trees; 0 for an SVM for each category on all the documents."""

    def with_kernel(self) -> "Recipe":
        return attrs.evolve(
            self, gamma=_FIRST_GAMMA, cost=_KERNEL_COST_FACTOR * min(self.cost, 2.0)
        )

    def config(self, asked: Config, registry: Registry, has_text: bool) -> Config:
        """What the user asked for, with the rest filled in from this recipe."""
        shared = {"C": self.cost, "class_weight": self.class_weight}
        # Tighter tolerances than these change no held-out score that matters.
        learner = {"name": "linear-svm", "tol": self.tolerance, "drop": 0.002}
        learner |= {"contrast": self.contrast}
        kernels: tuple[Any, ...] = ()
        if self.gamma is not None:
            learner = {"name": "svm", "tol": 0.03}
            kernel = self.kernel or {"name": "rbf", "gamma": self.gamma}
            kernels = asked.kernels or (registry.build("kernel", kernel),)
        features = asked.features
        if not is_on_text(kernels):
            features = tuple(block for block in features if not block.holds_values)
            if has_text:
                features = self._features(features, registry)
            elif not features:
                features = (Block(),)
            if features:
                features += self._columns(asked.features, features)
        if self.labeller is not None and self.gamma is None:
            learner |= {"drop": 0.01}  # the unlabelled texts bring many terms that say little
        if self.trees:  # weights grow with C, so this keeps the model's size about the same
            drop = round(_TREE_DROP * math.sqrt(self.cost), 3)
            learner = {"name": "label-tree", "trees": self.trees}
            shared = {"C": self.cost, "drop": drop}
        built = registry.build("learner", learner | shared)
        chosen = {"features": features, "learner": built, "kernels": kernels}
        return attrs.evolve(asked, **chosen, labeller=self.labeller)

    def _columns(self, asked: tuple[Block, ...], text: tuple[Block, ...]) -> tuple[Block, ...]:
        length = math.hypot(*(b.weight for b in text))
        factors = dict(self.column_factors)
        factor = self.columns * length
        return tuple(
            attrs.evolve(b, weight=round(b.weight * factor * factors.get(str(b.column), 1), 3))
            for b in asked
            if b.holds_values
        )

    def _features(self, asked: tuple[Block, ...], registry: Registry) -> tuple[Block, ...]:
        weighting = registry.build("weighting", self.weighting)
        words = registry.build("tokenizer", {"name": "words", "stem": self.stem})
        embeddings = [block for block in asked if block.embedder is not None]
        terms = [block for block in asked if block.embedder is None]
        if len(terms) > 1 or any(block.tokenizer is not None for block in terms):
            return tuple(
                block
                if block.embedder is not None
                else attrs.evolve(
                    block,
                    tokenizer=block.tokenizer or words,
                    weighting=block.weighting or weighting,
                )
                for block in asked
            )
        # With no tokenizer named, the user's selector and weighting go to each of our blocks.
        template = terms[0] if terms else Block()
        template = attrs.evolve(template, weighting=template.weighting or weighting)
        shortest, longest = self.char_sizes
        pairs = {"name": "words", "stem": self.stem, "ngrams": 2, "min_n": 2, "min_df": _MIN_DF}
        offered: list[tuple[Any, float]] = [
            (words, self.words),
            (pairs, self.pairs),
            (
                {"name": "chars", "ngrams": longest, "min_n": shortest, "min_df": _MIN_DF},
                self.chars,
            ),
            *((tokenizer, 1.0) for tokenizer in self.tokenizers),
        ]
        blocks = [
            attrs.evolve(template, tokenizer=registry.build("tokenizer", spec), weight=weight)
            for spec, weight in offered
            if weight
        ]
        if self.words:
            for name in self.text_columns:
                blocks.append(attrs.evolve(template, tokenizer=words, column=name, weight=0.7))
        length = self.embedding * math.hypot(*(block.weight for block in blocks)) / template.weight
        return (*blocks, *(attrs.evolve(b, weight=round(b.weight * length, 3)) for b in embeddings))


def is_on_text(kernels: tuple[Any, ...]) -> bool:
    return any(supports(kernel, TextKernel) for kernel in kernels)
