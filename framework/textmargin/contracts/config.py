"""The method: the components that a model is trained with."""

from __future__ import annotations

from typing import Any, Protocol, TypeVar, runtime_checkable

import attrs

from textmargin.contracts.features import Embedder, Selector, Tokenizer, Weighting
from textmargin.contracts.kernels import Kernel
from textmargin.contracts.learning import Decision, Learner

BLOCK_KINDS = ("tokenizer", "embedder", "selector", "weighting")
TrainerT = TypeVar("TrainerT", contravariant=True)


class Naming(Protocol):
    """What a config needs of a `Registry`, to write itself down."""

    def spec(self, component: object, /) -> str: ...

    def table(self, component: object, /) -> dict[str, Any]: ...


@attrs.frozen
class Block:
    """One kind of feature: terms, an embedding, or, with neither, vectors as they were given."""

    tokenizer: Tokenizer | None = None
    embedder: Embedder | None = None
    selector: Selector | None = None
    weighting: Weighting | None = None
    weight: float = 1.0
    """The block's length beside the others; together they keep unit length."""

    def components(self) -> dict[str, Any]:
        """The components that it has, by kind."""
        return {kind: part for kind in BLOCK_KINDS if (part := getattr(self, kind)) is not None}


@attrs.frozen
class Config:
    """Everything that decides which model the training data gives."""

    features: tuple[Block, ...]
    learner: Learner | Tuner[Any]
    kernels: tuple[Kernel, ...] = ()
    decision: Decision | None = None
    """None only before a tuner has chosen."""
    folds: int | None = None
    """For out-of-fold scores: 0 makes none, 1 holds out one part. None leaves it to a tuner."""
    seed: int = 0

    def components(self) -> list[Any]:
        """Every component in it."""
        in_blocks = [part for block in self.features for part in block.components().values()]
        deciding = [] if self.decision is None else [self.decision]
        return [*in_blocks, self.learner, *self.kernels, *deciding]

    def to_toml(self, registry: Naming) -> str:
        """The config file that gives this config, with every option written out."""
        import tomli_w

        table = registry.table
        settings = {
            "seed": self.seed,
            "folds": self.folds,
            "learner": table(self.learner),
            "kernel": [table(kernel) for kernel in self.kernels],
            "decision": self.decision and table(self.decision),
            "features": [
                {"weight": block.weight} | {k: table(v) for k, v in block.components().items()}
                for block in self.features
            ],
        }
        return tomli_w.dumps({key: x for key, x in settings.items() if x not in (None, [])})

    def describe(self, registry: Naming) -> dict[str, str]:
        """A line of specs for each part."""
        blocks = [
            " > ".join(map(registry.spec, block.components().values())) or "vectors as given"
            for block in self.features
        ]
        if len(blocks) > 1:
            blocks = [f"{b.weight:g} x {s}" for b, s in zip(self.features, blocks, strict=True)]
        lines = {
            "features": "; ".join(blocks),
            "learner": registry.spec(self.learner),
            "kernel": "; ".join(map(registry.spec, self.kernels)),
            "decision": "" if self.decision is None else registry.spec(self.decision),
        }
        return {part: line for part, line in lines.items() if line}


@runtime_checkable
class Tuner(Protocol[TrainerT]):
    """Named as a learner, it chooses the other components by trying them on a `Trainer`."""

    def plan(self, trainer: TrainerT, config: Config, /) -> Config:
        """`config` with an ordinary learner, and whatever else the user left open, filled in."""
