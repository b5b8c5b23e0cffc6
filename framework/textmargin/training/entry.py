"""The ways in: `train`, and `open_trainer` for those who want more than a model."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Never, TypeAlias, Unpack

import attrs

from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.components.settings import RUNNING_KEYS, build_config, merge_settings
from textmargin.contracts.config import Block, Config, Tuner
from textmargin.contracts.executors import Executor
from textmargin.contracts.features import Embedder, Selector, Tokenizer, Weighting
from textmargin.contracts.kernels import Kernel
from textmargin.contracts.learning import Decision, Learner
from textmargin.data.corpus import Corpus
from textmargin.data.labels import BlankLabels
from textmargin.errors import DataError
from textmargin.io.reading import (
    Columns,
    Paths,
    ReadSettings,
    are_paths,
    split_settings,
    warn_of_reading,
)
from textmargin.model.model import Model
from textmargin.runtime.files import PathLike
from textmargin.training.cache import FeatureCache
from textmargin.training.dataset import Dataset
from textmargin.training.partitions import Partitions
from textmargin.training.trainer import Trainer

Spec: TypeAlias = str | Mapping[str, Any]
"""A component's name and options, as in "svm:C=10" or {"name": "svm", "C": 10}."""
ConfigSource: TypeAlias = PathLike | Mapping[str, Any] | Config | None


class SharedSettings(ReadSettings, total=False):
    """The keywords of `train` that several learners can share."""

    preset: str | None
    tokenizer: Spec | Tokenizer | Sequence[Spec | Tokenizer] | None
    embedder: Spec | Embedder | None
    selector: Spec | Selector | None
    weighting: Spec | Weighting | None
    features: Sequence[Block | Mapping[str, Any]] | None
    kernel: Spec | Kernel | Sequence[Spec | Kernel] | None
    decision: Spec | Decision | None
    seed: int | None
    executor: Spec | Executor | object | None
    jobs: int | None
    memory: int | str | None


class Settings(SharedSettings, total=False):
    """The keywords of `train`, for the functions that pass them on."""

    learner: Spec | Learner | Tuner[Trainer] | None
    folds: int | None


def train(
    data: Corpus | Paths,
    *,
    config: ConfigSource = None,
    registry: Registry | None = None,
    preset: str | None = None,
    tokenizer: Spec | Tokenizer | Sequence[Spec | Tokenizer] | None = None,
    embedder: Spec | Embedder | None = None,
    selector: Spec | Selector | None = None,
    weighting: Spec | Weighting | None = None,
    features: Sequence[Block | Mapping[str, Any]] | None = None,
    learner: Spec | Learner | Tuner[Trainer] | None = None,
    kernel: Spec | Kernel | Sequence[Spec | Kernel] | None = None,
    decision: Spec | Decision | None = None,
    folds: int | None = None,
    seed: int | None = None,
    executor: Spec | Executor | object | None = None,
    jobs: int | None = None,
    memory: int | str | None = None,
    format: Any = None,
    encoding: str | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_separator: str | None = None,
    blank_labels: BlankLabels | None = None,
    **misspelt: Never,
) -> Model:
    """Learn a model from a `Corpus`, or from one or more paths or globs.

    The keywords are the command's flags. They override `config`: a TOML file, a mapping or a
    `Config`. Those from `format` on are as for `read`. Any other is an error that names the
    nearest.
    """
    settings: Any = dict(locals())
    settings |= settings.pop("misspelt")
    with open_trainer(**settings) as (trainer, asked):
        return trainer.fit(asked)


@contextlib.contextmanager
def open_trainer(
    data: Corpus | Paths,
    *,
    config: ConfigSource = None,
    registry: Registry | None = None,
    **settings: Unpack[Settings],
) -> Iterator[tuple[Trainer, Config]]:
    """A `Trainer` on a running executor, and the config that the settings ask for.

    The arguments are those of `train`.
    """
    registry = registry or Registry.discover()
    reading, method = split_settings(settings)
    merged = merge_settings(config, method, registry)
    asked = build_config(merged, registry)
    resources = {key: merged[key] for key in RUNNING_KEYS if key in merged}
    with running(registry, seed=asked.seed, components=asked.components(), **resources) as context:
        context = attrs.evolve(context, training=True)
        if isinstance(data, Corpus):
            warn_of_reading(reading)
            parts = Partitions.of_corpus(data, context)
        elif are_paths(data):
            reading |= {"registry": registry, "labelled": True}
            parts = Partitions.of_files(data, reading, context)
        else:
            raise DataError("give a path, or textmargin.Corpus(texts, labels), to train on")
        yield Trainer(FeatureCache(Dataset.of(parts, context), context, registry)), asked
