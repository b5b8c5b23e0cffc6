"""The ways in: `train`, and `open_trainer` for those who want more than a model."""

from __future__ import annotations

import contextlib
import copy
import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Never, Unpack

import attrs

from textmargin.components.defaults import DEFAULTS
from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.components.settings import SETTINGS, Settings
from textmargin.contracts.config import Config, Tuner
from textmargin.data.corpus import Corpus, Document, as_corpus
from textmargin.errors import ConfigError, DataError, listed, setting, warn
from textmargin.io.paths import Data, are_texts, is_readable
from textmargin.io.reading import Reading, warn_of_reading
from textmargin.model.model import Model
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context
from textmargin.training.assembling import assemble
from textmargin.training.cache import FeatureCache
from textmargin.training.dataset import Dataset
from textmargin.training.partitions import Partitions
from textmargin.training.request import ConfigSource, Request
from textmargin.training.trainer import Trainer


def train(
    data: Corpus | Data | None = None,
    *misplaced: Never,
    config: ConfigSource = None,
    registry: Registry | None = None,
    **settings: Unpack[Settings],
) -> Model:
    """Learn a model from a `Corpus`, a data frame, or one or more paths or globs.

    The keywords are the command's flags. They override `config`: a TOML file, a mapping, a
    `Config`, or a model or its file, whose method is repeated. `unlabelled` may also be a list of
    texts. Any other keyword is an error that names the nearest.
    """
    refuse_misplaced(misplaced)
    with open_trainer(data, config=config, registry=registry, **settings) as (trainer, asked):
        return trainer.fit(asked)


def _list_settings(function: Any) -> None:
    """So that `help` and a notebook's completion show each keyword."""
    signature, kind = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    *own, rest = signature.parameters.values()
    keywords = [inspect.Parameter(name, kind, default=None) for name in SETTINGS]
    function.__signature__ = signature.replace(parameters=[*own, *keywords, rest])


_list_settings(train)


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
    request = Request.of(config, settings, registry)
    with open_dataset(data, request, keep_fields) as dataset:
        if request.earlier is not None:
            _refuse_to_forget(request.earlier, dataset)
        if request.config.folds == 0 and dataset.splitting.description:
            warn("the group or time column has no effect, since there are no folds")
        yield Trainer(FeatureCache(dataset, request.registry)), _with_labeller(request, dataset)


@contextlib.contextmanager
def open_dataset(data: Any, request: Request, keep_fields: bool = False) -> Iterator[Dataset]:
    config, earlier = request.config, request.earlier
    components = config.components()
    with running(
        request.registry, seed=config.seed, components=components, **request.running
    ) as context:
        context = attrs.evolve(context, training=True)
        parts = _partitions(data, request, keep_fields, context)
        known = [*request.descriptions, *(data.spelt_as if isinstance(data, Corpus) else ())]
        if earlier is not None and not known:
            known = earlier.categories
        parts = attrs.evolve(parts, labels=parts.labels.respelt(known))
        pool = _unlabelled(request, parts)
        yield assemble(parts, config, context, request.descriptions, pool, request.own_folds)


def refuse_misplaced(arguments: Sequence[object]) -> None:
    if arguments:
        raise ConfigError(
            "give texts and their labels together, as textmargin.Corpus(texts, labels)"
        )


def _partitions(data: Any, request: Request, keep_fields: bool, context: Context) -> Partitions:
    reading, remembered = request.reading, request.earlier.layout if request.earlier else None
    if data is None and not request.descriptions:
        cure = f"give data, or name the categories with {setting('categories')}"
        raise ConfigError("there is nothing to train on", cure=cure)
    if data is None or isinstance(data, Corpus):
        corpus = Corpus([]) if data is None else copy.copy(data)
        corpus.blank_labels = reading.pop("blank_labels", corpus.blank_labels)
        if corpus.blank_labels is None and remembered is not None:
            corpus.blank_labels = remembered.blank_labels
        if are_texts(request.settings.get("unlabelled")):
            warn_of_reading(reading)
        return Partitions.of_corpus(corpus, context)
    if not is_readable(data):
        raise DataError(
            "give a path, a data frame, or textmargin.Corpus(texts, labels), to train on"
        )
    reading |= {
        "columns": [*request.feature_columns, *request.config.roles().values()],
        "remembered": remembered,
        "registry": request.registry,
        "labelled": True,
        "may_lack_labels": bool(request.descriptions),
        "keep_fields": keep_fields,
    }
    return Partitions.of_files(data, reading, context)


def _unlabelled(request: Request, labelled: Partitions) -> Iterable[Document] | None:
    data, reading = request.settings.get("unlabelled"), request.reading
    if data is None:
        return None
    if are_texts(data):
        return as_corpus(data).documents()
    # It may be another kind of file than the labelled ones, so their columns are only a hint.
    return Reading(
        data,
        labelled=False,
        wanted=request.feature_columns,
        remembered=labelled.layout or (request.earlier.layout if request.earlier else None),
        registry=request.registry,
        encoding=reading.get("encoding"),
        text_column=None if labelled.layout else reading.get("text_column"),
        format=None if len(labelled) else reading.get("format"),
    ).documents()


def _refuse_to_forget(earlier: Model, data: Dataset) -> None:
    """A model holds no documents, so a sheet of corrections cannot be added to it."""
    facts = earlier.pipeline.facts
    before = {name for name, count in zip(earlier.categories, facts.support, strict=True) if count}
    now = {name for name, n in zip(data.labels.names, data.labelled_support, strict=True) if n}
    lost, is_same_task = sorted(before - now), bool(before & now)
    if lost and is_same_task and 2 * data.n_labelled < facts.documents:
        raise DataError(
            f"the earlier model learnt from {facts.documents:,} documents, and this one would "
            f"have only these {data.n_labelled:,} and lose {listed(lost)}",
            cure=f"{setting('config')} repeats a model's method, not its data, so give the earlier "
            "data too. To use the method alone, save it with: textmargin info MODEL --config",
        )


def _with_labeller(request: Request, data: Dataset) -> Config:
    """A tuner decides whether unlabelled documents help; another learner does as it is told."""
    config = request.config
    if request.earlier is not None and config.labeller and not len(data.unlabelled):
        warn(
            "the earlier model also learnt from unlabelled texts; give them with "
            f"{setting('unlabelled')}"
        )
        return attrs.evolve(config, labeller=None)
    if not data.unlabelled_was_named or config.labeller or supports(config.learner, Tuner):
        return config
    return attrs.evolve(config, labeller=request.registry.build("labeller", DEFAULTS["labeller"]))
