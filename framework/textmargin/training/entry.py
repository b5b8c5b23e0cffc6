"""The ways in: `train`, and `open_trainer` for those who want more than a model."""

from __future__ import annotations

import contextlib
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Never, TypeAlias, Unpack

import attrs

from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.components.settings import DEFAULTS, RUNNING_KEYS, build_config, merge_settings
from textmargin.contracts.config import Block, Config, Tuner
from textmargin.contracts.executors import Executor
from textmargin.contracts.features import Embedder, Selector, Tokenizer, Weighting
from textmargin.contracts.kernels import Kernel
from textmargin.contracts.learning import Decision, Learner
from textmargin.contracts.unlabelled import Labeller
from textmargin.data.corpus import Corpus, Document, as_corpus
from textmargin.data.labels import BlankLabels
from textmargin.errors import ConfigError, DataError, warn
from textmargin.io.categories import Categories, read_categories
from textmargin.io.paths import Data, are_texts, is_readable
from textmargin.io.reading import Columns, Reading, ReadSettings, split_settings, warn_of_reading
from textmargin.model.model import Model, load
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike
from textmargin.training.assembling import assemble
from textmargin.training.cache import FeatureCache
from textmargin.training.dataset import Dataset
from textmargin.training.partitions import Partitions
from textmargin.training.trainer import Trainer

Spec: TypeAlias = str | Mapping[str, Any]
"""A component's name and options, as in "svm:C=10" or {"name": "svm", "C": 10}."""
ConfigSource: TypeAlias = PathLike | Mapping[str, Any] | Config | Model | None
Folds: TypeAlias = int | Iterable[int] | Iterable[tuple[Any, Any]] | None
"""How many; or each document's fold, -1 if it is never held out; or training and test rows."""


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
    feature_columns: Columns
    group_column: str | int | None
    time_column: str | int | None
    weight_column: str | int | None
    executor: Spec | Executor | object | None
    jobs: int | None
    memory: int | str | None


class Settings(SharedSettings, total=False):
    """The keywords of `train`, for the functions that pass them on."""

    learner: Spec | Learner | Tuner[Trainer] | None
    folds: Folds
    unlabelled: Corpus | Data | None
    categories: Categories | None
    labeller: Spec | Labeller | None
    precision: float | None
    recall: Mapping[str, float] | None
    exemplars: int | None


def train(
    data: Corpus | Data | None = None,
    *misplaced: Never,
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
    folds: Folds = None,
    seed: int | None = None,
    unlabelled: Corpus | Data | None = None,
    categories: Categories | None = None,
    labeller: Spec | Labeller | None = None,
    feature_columns: Columns = None,
    group_column: str | int | None = None,
    time_column: str | int | None = None,
    weight_column: str | int | None = None,
    precision: float | None = None,
    recall: Mapping[str, float] | None = None,
    exemplars: int | None = None,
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
    """Learn a model from a `Corpus`, a data frame, or one or more paths or globs.

    The keywords are the command's flags. They override `config`: a TOML file, a mapping, a
    `Config`, or a model or its file, whose method is repeated. `unlabelled` may also be a list of
    texts. Those from `format` on are as for `read`. Any other is an error that names the nearest.
    """
    settings: Any = dict(locals())
    settings |= settings.pop("misspelt")
    refuse_misplaced(settings.pop("misplaced"))
    with open_trainer(**settings) as (trainer, asked):
        return trainer.fit(asked)


@contextlib.contextmanager
def open_trainer(
    data: Corpus | Data | None = None,
    *,
    config: ConfigSource = None,
    registry: Registry | None = None,
    keep_fields: bool = False,
    **settings: Unpack[Settings],
) -> Iterator[tuple[Trainer, Config]]:
    """A `Trainer` on a running executor, and the config that the settings ask for.

    The arguments are those of `train`. `keep_fields` keeps the user's rows in `Trainer.documents`.
    """
    registry = registry or Registry.discover()
    reading, method = split_settings(settings)
    unlabelled, categories = method.pop("unlabelled", None), method.pop("categories", None)
    own_folds = method.pop("folds") if is_own_folds(method.get("folds")) else None
    config, earlier = resolve_config(config, registry)
    merged = merge_settings(config, method, registry)
    asked = build_config(merged, registry)
    descriptions = {} if earlier is None else earlier.pipeline.facts.labelled.descriptions
    descriptions = descriptions if categories is None else read_categories(categories, registry)
    how = reading | reading_for_training(asked, reading, earlier) | {"registry": registry}
    resources = {key: merged[key] for key in RUNNING_KEYS if key in merged}
    with running(registry, seed=asked.seed, components=asked.components(), **resources) as context:
        context = attrs.evolve(context, training=True)
        if isinstance(data, Corpus) or (data is None and descriptions):
            warn_of_reading(reading if are_texts(unlabelled) else {})
            parts = Partitions.of_corpus(Corpus([]) if data is None else data, context)
        elif is_readable(data):
            labels = {"labelled": True, "may_lack_labels": bool(descriptions)}
            parts = Partitions.of_files(data, how | labels | {"keep_fields": keep_fields}, context)
        else:
            raise DataError(
                "give a path, a data frame, or textmargin.Corpus(texts, labels), to train on; "
                "or name the categories with --categories"
            )
        known = [*descriptions, *(data.spelt_as if isinstance(data, Corpus) else ())]
        known = known or (earlier.categories if earlier else [])
        parts = attrs.evolve(parts, labels=parts.labels.respelt(known))
        pool = None if unlabelled is None else _unlabelled(unlabelled, how, parts, asked)
        dataset = assemble(parts, asked, context, descriptions, pool, own_folds)
        if earlier is not None and asked.labeller and not len(dataset.unlabelled):
            warn("the earlier model also learnt from unlabelled texts; give them with --unlabelled")
            asked = attrs.evolve(asked, labeller=None)
        yield Trainer(FeatureCache(dataset, registry)), _with_labeller(asked, dataset, registry)


def refuse_misplaced(arguments: Sequence[object]) -> None:
    if arguments:
        raise ConfigError(
            "give texts and their labels together, as textmargin.Corpus(texts, labels)"
        )


def is_own_folds(folds: object) -> bool:
    return isinstance(folds, Iterable) and not isinstance(folds, str)


def resolve_config(config: ConfigSource, registry: Registry) -> tuple[Any, Model | None]:
    """What `merge_settings` takes, and the model that it came from, if it did."""
    is_file = isinstance(config, str | os.PathLike) and os.path.isfile(config)
    if is_file and zipfile.is_zipfile(config):  # type: ignore[arg-type]
        config = load(config, registry)  # type: ignore[arg-type]
    if not isinstance(config, Model):
        return config, None
    if (policy := config.pipeline.policy) is not None and not policy.from_training:
        warn("the earlier model was calibrated on a sample; calibrate the new one too")
    return config.config, config


def reading_for_training(
    config: Config, reading: Mapping[str, Any], earlier: Model | None
) -> dict[str, Any]:
    """The further keywords of `Reading`: the columns that the method needs."""
    columns = [block.column for block in config.features if block.column is not None]
    texts = reading.get("text_column")
    if supports(config.learner, Tuner) and isinstance(texts, list | tuple) and texts[1:]:
        columns += map(str, texts)
    remembered = None if earlier is None else earlier.layout
    return {"columns": [*columns, *config.roles().values()], "remembered": remembered}


def _unlabelled(
    data: Any, how: Mapping[str, Any], labelled: Partitions, config: Config
) -> Iterable[Document]:
    if are_texts(data):
        return as_corpus(data).documents()
    # It may be another kind of file than the labelled ones, so their columns are only a hint.
    kept = ("registry", "encoding", *(() if labelled.layout else ("text_column",)))
    settings = {
        key: how[key] for key in (*kept, *(() if len(labelled) else ("format",))) if key in how
    }
    wanted = [name for name in how["columns"] if name not in config.roles().values()]
    remembered = labelled.layout or how["remembered"]
    return Reading(
        data, labelled=False, wanted=wanted, remembered=remembered, **settings
    ).documents()


def _with_labeller(config: Config, data: Dataset, registry: Registry) -> Config:
    """A tuner decides whether unlabelled documents help; another learner does as it is told."""
    if not data.unlabelled_was_named or config.labeller or supports(config.learner, Tuner):
        return config
    return attrs.evolve(config, labeller=registry.build("labeller", DEFAULTS["labeller"]))
