"""The hooks that a plugin may implement. Each returns names and what they stand for."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from textmargin import protocols

hookspec = pluggy.HookspecMarker("textmargin")
hookimpl = pluggy.HookimplMarker("textmargin")


@hookspec
def textmargin_readers() -> Mapping[str, type[protocols.Reader]]:
    """File formats."""


@hookspec
def textmargin_tokenizers() -> Mapping[str, type[protocols.Tokenizer]]:
    """Ways to split a text into terms."""


@hookspec
def textmargin_embedders() -> Mapping[str, type[protocols.Embedder]]:
    """Ways to turn a text straight into a dense vector."""


@hookspec
def textmargin_selectors() -> Mapping[str, type[protocols.Selector]]:
    """Ways to choose which terms to keep."""


@hookspec
def textmargin_weightings() -> Mapping[str, type[protocols.Weighting]]:
    """Ways to turn term counts into vectors."""


@hookspec
def textmargin_kernels() -> Mapping[str, type[protocols.Kernel]]:
    """Measures of similarity between vectors."""


@hookspec
def textmargin_learners() -> Mapping[str, type[protocols.Learner | protocols.Tuner]]:
    """Ways to learn scores from labelled vectors."""


@hookspec
def textmargin_decisions() -> Mapping[str, type[protocols.Decision]]:
    """Ways to turn scores into labels."""


@hookspec
def textmargin_evaluators() -> Mapping[str, type[protocols.Evaluator]]:
    """Measures of quality."""


@hookspec
def textmargin_executors() -> Mapping[str, type[protocols.Executor]]:
    """Places to run work."""


@hookspec
def textmargin_presets() -> Mapping[str, Mapping[str, Any]]:
    """Named settings: the keys of a config file, and a `summary`."""


@hookspec
def textmargin_commands() -> Mapping[str, Callable[..., None]]:
    """Subcommands, each a function annotated for typer."""
