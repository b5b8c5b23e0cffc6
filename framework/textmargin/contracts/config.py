"""The components that a model is trained with: as asked for, and as decided."""

from __future__ import annotations

from typing import Any, Protocol, TypeVar, runtime_checkable

import attrs

from textmargin.contracts.features import Embedder, Selector, Tokenizer, Weighting
from textmargin.contracts.finetuning import Finetuner
from textmargin.contracts.kernels import Kernel
from textmargin.contracts.learning import Decision, Learner
from textmargin.contracts.unlabelled import Labeller
from textmargin.data.boilerplate.removing import Boilerplate

BLOCK_KINDS = ("tokenizer", "embedder", "selector", "weighting")
OPTIONAL_KINDS = ("decision", "labeller", "finetuner")
ROLES = ("group_column", "time_column", "weight_column")
TrainerT = TypeVar("TrainerT", contravariant=True)


class Naming(Protocol):
    """What a config needs of a `Registry`, to write itself down."""

    def spec(self, component: object, /) -> str: ...

    def table(self, component: object, /) -> dict[str, Any]: ...


@attrs.frozen
class Block:
    """One kind of feature: terms, an embedding, a column's values, or vectors as given."""

    tokenizer: Tokenizer | None = None
    embedder: Embedder | None = None
    selector: Selector | None = None
    weighting: Weighting | None = None
    weight: float = 1.0
    """The block's length beside the others; together they keep unit length."""
    column: str | None = None
    """A table's column to read in place of the text. With no tokenizer, it holds values."""
    boilerplate: Boilerplate | None = None
    """What its embedder is not given, such as forms and signatures. Training decides this."""

    @property
    def holds_values(self) -> bool:
        """Whether it is a column of categories or numbers."""
        return self.column is not None and self.tokenizer is None and self.embedder is None

    @property
    def source(self) -> Block:
        """Only what decides its raw columns."""
        return Block(
            self.tokenizer, self.embedder, column=self.column, boilerplate=self.boilerplate
        )

    @property
    def reads_labels(self) -> bool:
        """If so, it is fitted again inside each fold."""
        return self.selector is not None

    def components(self) -> dict[str, Any]:
        """The components that it has, by kind."""
        return {kind: part for kind in BLOCK_KINDS if (part := getattr(self, kind)) is not None}


@attrs.frozen
class Config:
    """Everything that decides which model the training data gives; some may be left open."""

    features: tuple[Block, ...]
    learner: Learner | Tuner[Any]
    kernels: tuple[Kernel, ...] = ()
    decision: Decision | None = None
    """None only before a tuner has chosen."""
    folds: int | None = None
    """For out-of-fold scores: 0 makes none, 1 holds out one part. None leaves it to a tuner."""
    seed: int = 0
    labeller: Labeller | None = None
    """How unlabelled documents are learnt from; with None they are not."""
    precision: float | None = None
    """The share of given labels that should be right; the model abstains to reach it."""
    recall: tuple[tuple[str, float], ...] = ()
    """Categories, each with the share of its documents that should be found."""
    group_column: str | None = None
    time_column: str | None = None
    weight_column: str | None = None
    exemplars: int = 100
    """The most training documents of a category that `in_scope` rests on, as means of five."""
    keep_excerpts: bool = False
    """Whether a model that stores documents also keeps the start of each one's text."""
    finetuner: Finetuner | None = None
    """How the embedder learns from the labels; with None it stays frozen."""

    def components(self) -> list[Any]:
        """Every component in it."""
        in_blocks = [part for block in self.features for part in block.components().values()]
        optional = [part for kind in OPTIONAL_KINDS if (part := getattr(self, kind)) is not None]
        return [*in_blocks, self.learner, *self.kernels, *optional]

    def roles(self) -> dict[str, str]:
        """The group, time and weight columns that it names."""
        return {role: name for role in ROLES if (name := getattr(self, role)) is not None}

    def to_toml(self, registry: Naming) -> str:
        """The config file that gives this config, with every option written out."""
        import tomli_w

        table = registry.table
        fields = attrs.asdict(self, recurse=False).items()
        settings = {name: x for name, x in fields if isinstance(x, int | float | str)} | {
            "recall": dict(self.recall) or None,
            "learner": table(self.learner),
            "kernel": [table(kernel) for kernel in self.kernels],
            "decision": self.decision and table(self.decision),
            "labeller": self.labeller and table(self.labeller),
            "finetuner": self.finetuner and table(self.finetuner),
            "features": [
                ({} if block.column is None else {"column": block.column})
                | {"weight": block.weight}
                | {kind: table(part) for kind, part in block.components().items()}
                for block in self.features
            ],
        }
        return tomli_w.dumps({key: x for key, x in settings.items() if x not in (None, [])})

    def describe(self, registry: Naming) -> dict[str, str]:
        """A line of specs for each part."""
        blocks = []
        for block in self.features:
            steps = [] if block.column is None else [f"column {block.column!r}"]
            steps += map(registry.spec, block.components().values())
            blocks.append(" > ".join(steps) or "vectors as given")
        if len(blocks) > 1:
            blocks = [f"{b.weight:g} x {s}" for b, s in zip(self.features, blocks, strict=True)]
        lines = {
            "features": "; ".join(blocks),
            "finetuner": "" if self.finetuner is None else registry.spec(self.finetuner),
            "learner": registry.spec(self.learner),
            "kernel": "; ".join(map(registry.spec, self.kernels)),
            "decision": "" if self.decision is None else registry.spec(self.decision),
            "labeller": "" if self.labeller is None else registry.spec(self.labeller),
        }
        return {part: line for part, line in lines.items() if line}


@attrs.frozen(kw_only=True)
class Method(Config):
    """A config with nothing left open. Only these are fitted."""

    learner: Learner
    decision: Decision
    folds: int

    @property
    def reads_labels(self) -> bool:
        """Whether a stage before the learner does, and so is fitted again inside each fold."""
        stages = self.labeller, self.finetuner
        in_blocks = any(block.reads_labels for block in self.features)
        return in_blocks or any(stage is not None for stage in stages)

    def as_config(self) -> Config:
        """For users and tuners, who may open a choice again."""
        return Config(**attrs.asdict(self, recurse=False))


@runtime_checkable
class Tuner(Protocol[TrainerT]):
    """Named as a learner, it chooses the other components by trying them on a `Trainer`.

    It chooses with the frozen network. A fine-tuned one is then tried at lower weights too, unless
    the tuner's attribute `fixes_weights` is true.
    """

    def plan(self, trainer: TrainerT, config: Config, /) -> Config:
        """`config` with an ordinary learner, and whatever else the user left open, filled in."""
