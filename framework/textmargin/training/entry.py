"""The ways in: `train`, and `open_trainer` for those who want more than a model."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any, Never, Unpack

import attrs

from textmargin.components.defaults import DEFAULTS
from textmargin.components.registry import Registry
from textmargin.components.settings import SETTINGS, Settings
from textmargin.contracts.config import Config, Tuner
from textmargin.data.corpus import Corpus
from textmargin.data.labels import check_category
from textmargin.errors import ConfigError, DataError, listed, note, setting, warn
from textmargin.io.paths import Data
from textmargin.model.model import Model
from textmargin.runtime.abilities import supports
from textmargin.training.cache import shared_caches
from textmargin.training.dataset import Dataset
from textmargin.training.finetuning import shared_finetunings, shows_gain
from textmargin.training.loading import naming_target, open_datasets
from textmargin.training.own_words import with_own_words
from textmargin.training.request import ConfigSource, Request, one_request, requests_for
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
    requests = requests_for(config, settings, registry)
    with open_trainers(data, requests) as trainers:
        models = {}
        keep_tuned = None
        if len(trainers) > 1 and all(x.finetuner and x.folds != 0 for _, x in trainers):
            # One verdict for all, so that the model holds and runs one network.
            keep_tuned = shows_gain([own.finetuning_trial(asked) for own, asked in trainers])
        for request in requests:
            trainer, asked = trainers.pop(0)  # which frees the vectors of the one before
            if len(requests) > 1:
                note(f"training the target {request.target!r}")
            with naming_target(request):
                if described := trainer.describe_labels():
                    note(f"labels: {described}")
                models[request.target] = trainer.fit(asked, keep_tuned)
        return Model.of_targets(models)


def _list_settings(function: Any) -> None:
    """So that `help` and a notebook's completion show each keyword."""
    signature = inspect.signature(function)
    kind = inspect.Parameter.KEYWORD_ONLY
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
    request = one_request(requests_for(config, settings, registry), "a Trainer")
    with open_trainers(data, [request], keep_fields) as trainers:
        yield trainers[0]


@contextlib.contextmanager
def open_trainers(
    data: Any, requests: Sequence[Request], keep_fields: bool = False
) -> Iterator[list[tuple[Trainer, Config]]]:
    with open_datasets(data, requests, keep_fields) as datasets:
        configs = _configs(requests, datasets)
        caches = shared_caches(datasets, requests[0].registry)
        configs = with_own_words(caches, configs)
        trainers = map(Trainer, caches, shared_finetunings(datasets, configs))
        yield list(zip(trainers, configs, strict=True))


def _configs(requests: Sequence[Request], datasets: Sequence[Dataset]) -> list[Config]:
    """A recall goes to the targets that have its category; a misspelt one fails here."""
    configs = []
    schemas = [data.labels.schema for data in datasets]
    for request, data in zip(requests, datasets, strict=True):
        config = _with_labeller(request, data)
        if request.earlier is not None:
            with naming_target(request):
                _refuse_to_forget(request.earlier, data)
        if config.folds == 0 and data.splitting.description:
            warn("the group or time column has no effect, since there are no folds")
        for name, _ in config.recall:
            check_category(name, schemas)
        recall = tuple(aim for aim in config.recall if data.labels.schema.has(aim[0]))
        configs.append(attrs.evolve(config, recall=recall))
    return configs


def refuse_misplaced(arguments: Sequence[object]) -> None:
    if arguments:
        raise ConfigError(
            "give texts and their labels together, as textmargin.Corpus(texts, labels)"
        )


def _refuse_to_forget(earlier: Model, data: Dataset) -> None:
    """A model holds no documents, so a sheet of corrections cannot be added to it."""
    training = earlier.training
    before = {
        name for name, count in zip(earlier.categories, training.support, strict=True) if count
    }
    now = {name for name, n in zip(data.labels.names, data.labelled_support, strict=True) if n}
    lost = sorted(before - now)
    is_same_task = bool(before & now)
    if lost and is_same_task and 2 * data.n_labelled < training.documents:
        raise DataError(
            f"the earlier model learnt from {training.documents:,} documents, and this one would "
            f"have only these {data.n_labelled:,} and lose {listed(lost)}",
            cure=f"{setting('config')} repeats a model's method, not its data, so give the earlier "
            "data too. To use the method alone, save it with: textmargin info MODEL --config",
        )
    if lost and is_same_task:
        warn(
            f"no document here is labelled {listed(lost)}, so unlike the earlier model, this one "
            "will not learn that"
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
