"""From what was asked for, a `Config`, to a `Method` in which everything is decided."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block, Config, Method, Tuner
from textmargin.contracts.kernels import TextKernel
from textmargin.contracts.learning import (
    Decision,
)
from textmargin.errors import ConfigError
from textmargin.runtime.abilities import has_flag, supports

# Only names: the components come from plugins.
DEFAULTS = {
    "tokenizer": "words",
    "weighting": "tfidf",
    "learner": "auto",
    "learner_with_kernel": "svm",
    "quick_learner": "linear-svm:C=0.3,tol=1",
    "decision": "threshold",
    "labeller": "neighbours",
    "sampler": "margin",
    "clusterer": "spectral",
    "executor": "threads",
}
DEFAULT_FOLDS = 5


def learner_defaults(learner: object) -> Mapping[str, str]:
    defaults = getattr(learner, "defaults", None)
    return defaults if isinstance(defaults, Mapping) else {}


def takes_kernel(learner: object) -> bool:
    return "kernel" in learner_defaults(learner) or supports(learner, Tuner)


def needs_scores(decision: object) -> bool:
    return has_flag(decision, "needs_scores")


def takes_weights(learner: object) -> bool:
    return has_flag(learner, "takes_weights")


def fill_defaults(config: Config, registry: Registry, has_text: bool) -> Method:
    """Make every choice that a config leaves open. Its learner must not be a tuner."""
    defaults = DEFAULTS | dict(learner_defaults(config.learner))
    if not config.kernels and "kernel" in defaults:
        config = attrs.evolve(config, kernels=(registry.build("kernel", defaults["kernel"]),))
    if config.weight_column is not None and not takes_weights(config.learner):
        name = registry.spec(config.learner)
        raise ConfigError(f"learner '{name}' takes no weights; use an SVM, or leave them out")
    if any(supports(kernel, TextKernel) for kernel in config.kernels):
        _check_text_kernels(config, registry, has_text)
        blocks: tuple[Block, ...] = ()
    else:
        blocks = _filled_blocks(config.features, defaults, registry, has_text)
    decision = config.decision or registry.build("decision", defaults["decision"])
    folds = _folds(config, decision, registry)
    decided = attrs.evolve(config, features=blocks, decision=decision, folds=folds)
    return Method(**attrs.asdict(decided, recurse=False))


def _filled_blocks(
    asked: tuple[Block, ...], defaults: Mapping[str, str], registry: Registry, has_text: bool
) -> tuple[Block, ...]:
    if all(block.holds_values for block in asked):
        asked = (Block(), *asked)  # columns go beside the text
    blocks = []
    for block in asked:
        if not has_text and (block.tokenizer is not None or block.embedder is not None):
            raise ConfigError("the data is vectors already, so it takes no tokenizer or embedder")
        if has_text and block.embedder is None and not block.holds_values:
            missing = [kind for kind in ("tokenizer", "weighting") if getattr(block, kind) is None]
            block = attrs.evolve(block, **{k: registry.build(k, defaults[k]) for k in missing})
        blocks.append(block)
    return tuple(blocks)


def _folds(config: Config, decision: Decision, registry: Registry) -> int:
    has_aim = config.precision is not None or bool(config.recall)
    if config.folds is None:
        splits = config.group_column is not None or config.time_column is not None
        return DEFAULT_FOLDS if needs_scores(decision) or has_aim or splits else 0
    if config.folds == 0 and needs_scores(decision):
        name = registry.spec(decision)
        raise ConfigError(f"decision '{name}' learns from out-of-fold scores; raise folds")
    if config.folds == 0 and has_aim:
        raise ConfigError("a precision or recall is set from out-of-fold scores; raise folds")
    return config.folds


def _check_text_kernels(config: Config, registry: Registry, has_text: bool) -> None:
    on_text = [supports(kernel, TextKernel) for kernel in config.kernels]
    title = f"kernel '{registry.spec(config.kernels[on_text.index(True)])}' works on raw text"
    if not all(on_text):
        raise ConfigError(f"{title}, so it cannot be a candidate beside kernels on vectors")
    if not has_text:
        raise ConfigError(f"{title}, but the data is vectors")
    if config.features:
        raise ConfigError(
            f"{title}, so it takes no tokenizer, embedder, selector, weighting or column"
        )
    if not has_flag(config.learner, "takes_text_kernels"):
        raise ConfigError(f"{title}, which learner '{registry.spec(config.learner)}' does not")
    if config.labeller is not None:
        raise ConfigError("a labeller needs vectors, which a kernel on raw text does not have")
