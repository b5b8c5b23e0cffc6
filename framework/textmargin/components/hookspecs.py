"""The hooks that a plugin may implement. Each returns names and what they stand for."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from textmargin.contracts.config import Tuner
    from textmargin.contracts.executors import Executor
    from textmargin.contracts.features import Embedder, Selector, Tokenizer, Weighting
    from textmargin.contracts.files import NamedReader, Writer
    from textmargin.contracts.finetuning import Finetuner
    from textmargin.contracts.kernels import Kernel
    from textmargin.contracts.learning import Decision, Evaluator, Learner
    from textmargin.contracts.state import Exporter
    from textmargin.contracts.teaching import Teacher
    from textmargin.contracts.unlabelled import Clusterer, Labeller, Sampler

hookspec = pluggy.HookspecMarker("textmargin")
hookimpl = pluggy.HookimplMarker("textmargin")


@hookspec
def textmargin_readers() -> Mapping[str, type[NamedReader]]:
    """File formats to read."""


@hookspec
def textmargin_writers() -> Mapping[str, type[Writer]]:
    """File formats to write."""


@hookspec
def textmargin_tokenizers() -> Mapping[str, type[Tokenizer]]:
    """Ways to split a text into terms."""


@hookspec
def textmargin_embedders() -> Mapping[str, type[Embedder]]:
    """Ways to turn a text straight into a dense vector."""


@hookspec
def textmargin_finetuners() -> Mapping[str, type[Finetuner]]:
    """Ways to make an embedder learn from the labels."""


@hookspec
def textmargin_selectors() -> Mapping[str, type[Selector]]:
    """Ways to choose which terms to keep."""


@hookspec
def textmargin_weightings() -> Mapping[str, type[Weighting]]:
    """Ways to turn term counts into vectors."""


@hookspec
def textmargin_kernels() -> Mapping[str, type[Kernel]]:
    """Measures of similarity between documents."""


@hookspec
def textmargin_learners() -> Mapping[str, type[Learner | Tuner[Any]]]:
    """Ways to learn scores from labelled vectors."""


@hookspec
def textmargin_decisions() -> Mapping[str, type[Decision]]:
    """Ways to turn scores into labels."""


@hookspec
def textmargin_labellers() -> Mapping[str, type[Labeller]]:
    """Ways to learn from unlabelled documents."""


@hookspec
def textmargin_samplers() -> Mapping[str, type[Sampler]]:
    """Ways to pick the documents to label next."""


@hookspec
def textmargin_clusterers() -> Mapping[str, type[Clusterer]]:
    """Ways to group documents that have no labels."""


@hookspec
def textmargin_teachers() -> Mapping[str, type[Teacher]]:
    """Ways to have a text labelled at a price, as by a language model."""


@hookspec
def textmargin_evaluators() -> Mapping[str, type[Evaluator]]:
    """Measures of quality."""


@hookspec
def textmargin_executors() -> Mapping[str, type[Executor]]:
    """Places to run work."""


@hookspec
def textmargin_exporters() -> Mapping[str, type[Exporter]]:
    """Formats in which a model runs without textmargin, each named as its files end."""


@hookspec
def textmargin_presets() -> Mapping[str, Mapping[str, Any]]:
    """Named settings: the keys of a config file, and a `summary`.

    A preset that works with only some learners has `learners` too. That maps each one's name to
    the `options` that it then gets, and to further settings, which the user's own override.
    """


@hookspec
def textmargin_candidates() -> Mapping[str, Mapping[str, Any]]:
    """What a tuner may try unasked: a `kernel`, `tokenizer` or `weighting`, and a `summary`."""


@hookspec
def textmargin_commands() -> Mapping[str, Callable[..., None]]:
    """Subcommands, each a function annotated for typer."""
