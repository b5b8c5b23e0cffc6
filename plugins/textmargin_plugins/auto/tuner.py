"""The `auto` learner."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

from textmargin import ConfigError, option

if TYPE_CHECKING:
    from textmargin import Config, Trainer


@attrs.frozen
class Auto:
    """Chooses features, learner, C and thresholds by cross-validation on the training data."""

    seconds: float = option(
        40.0,
        "The most time, as work that two laptop cores would do; the search gets an eighth or so.",
        above=0,
    )
    kernels: bool | None = option(
        None, "Try kernel SVMs too, which store training documents. By default only a named one."
    )
    candidates: bool = option(
        False, "Also try the candidates that installed plugins offer, beyond the budget."
    )

    embedding: float | None = option(
        None, "An embedding's weight beside 1 for all the terms; by default it is chosen.", above=0
    )
    portable: bool = option(False, "Choose only among the methods that can be exported.")

    @property
    def fixes_weights(self) -> bool:
        return self.embedding is not None

    def plan(self, trainer: Trainer, config: Config) -> Config:
        from textmargin_plugins.auto.costs import Costs
        from textmargin_plugins.auto.search import Search
        from textmargin_plugins.auto.tree_search import TreeSearch, needs_tree

        if config.kernels and self.kernels is False:
            raise ConfigError("a kernel is named, but auto has kernels=false; leave out one")
        if self.embedding and all(block.embedder is None for block in config.features):
            raise ConfigError("auto has a weight for an embedding, but no embedder is named")
        costs = Costs(trainer)
        if self.portable:
            self._check_portable(config)
            search = Search(
                trainer, costs, config, self.seconds, kernels=False, embedding=None, portable=True
            )
            return search.run(candidates=False)
        kind = TreeSearch if needs_tree(trainer, costs, config, self.seconds) else Search
        search = kind(trainer, costs, config, self.seconds, bool(self.kernels), self.embedding)
        return search.run(self.candidates)

    def _check_portable(self, config: Config) -> None:
        blocks = config.features
        named = [block.tokenizer for block in blocks if block.tokenizer is not None]
        obstacles = {
            "a kernel": self.kernels or config.kernels,
            "plugins' candidates": self.candidates,
            "an embedder": any(block.embedder is not None for block in blocks),
            "a column beside the text": any(block.column is not None for block in blocks),
            "a tokenizer other than chars and words:stem=none": any(
                getattr(tokenizer, "rules", None) is None for tokenizer in named
            ),
        }
        for name, is_asked_for in obstacles.items():
            if is_asked_for:
                raise ConfigError(
                    f"a portable model cannot have {name}; leave out one or the other"
                )
