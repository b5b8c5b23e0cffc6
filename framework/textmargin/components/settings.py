"""From settings to a `Config`: a preset, a TOML file and keywords, and then the defaults."""

from __future__ import annotations

import math
import numbers
import os
import tomllib
from collections.abc import Mapping
from typing import Any

import attrs

from textmargin.components.registry import Registry
from textmargin.components.specs import expand_candidates
from textmargin.contracts.config import BLOCK_KINDS, ROLES, Block, Config, Tuner
from textmargin.contracts.kernels import TextKernel
from textmargin.contracts.learning import (
    LearnerWithDefaults,
    LearningDecision,
    TextLearner,
    WeighingLearner,
)
from textmargin.errors import ConfigError, unknown_name, warn
from textmargin.runtime.abilities import supports

# Only names: the components come from plugins.
DEFAULTS = {
    "tokenizer": "words",
    "weighting": "tfidf",
    "learner": "auto",
    "learner_with_kernel": "svm",
    "decision": "threshold",
    "labeller": "neighbours",
    "sampler": "margin",
    "executor": "threads",
}
DEFAULT_FOLDS = 5
RUNNING_KEYS = ("executor", "jobs", "memory")
_SHARED_KINDS = ("selector", "weighting")
_KEYS = (
    *("preset", "features", *BLOCK_KINDS, "learner", "kernel", "decision", "labeller"),
    *("folds", "seed", "exemplars", "precision", "recall", "feature_columns", *ROLES),
)
FEATURE_COLUMN_WEIGHT = 0.5


def merge_settings(config: Any, keywords: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """One table of settings: keywords override the config file, which overrides the preset."""
    upper = [_checked(*_config_layer(config)), _checked(keywords, "")]
    preset = upper[1].get("preset") or upper[0].get("preset")
    settings = dict(registry.entry("preset", preset).value) if preset else {}
    settings.pop("summary", None)
    for layer in upper:
        if "features" in layer:
            for kind in BLOCK_KINDS:
                settings.pop(kind, None)
        elif "tokenizer" in layer:
            columns = [table for table in _tables(settings) if _holds_values(table)]
            settings.pop("features", None)
            if columns:  # naming a tokenizer replaces the text's blocks only
                settings["feature_columns"] = [table["column"] for table in columns]
        elif "features" in settings:
            settings["features"] = [_without(table, layer) for table in _tables(settings)]
        if "learner" in layer and not takes_kernel(registry.build("learner", layer["learner"])):
            settings.pop("kernel", None)
        for rivals in (("precision", "recall"), ("group_column", "time_column")):
            if any(key in layer for key in rivals):
                settings = {key: x for key, x in settings.items() if key not in rivals}
        settings |= layer
    return settings


def _tables(settings: Mapping[str, Any]) -> list[Any]:
    return [
        attrs.asdict(table, recurse=False) if isinstance(table, Block) else table
        for table in _as_list(settings.get("features", []))
    ]


def _holds_values(table: Any) -> bool:
    if not isinstance(table, Mapping) or table.get("column") is None:
        return False
    return not (table.get("tokenizer") or table.get("embedder"))


def _without(table: Any, layer: Mapping[str, Any]) -> Any:
    """A block from a lower layer, less the parts that this layer names for all blocks."""
    if not isinstance(table, Mapping):
        return table
    return {key: x for key, x in table.items() if key not in _SHARED_KINDS or key not in layer}


def _config_layer(config: Any) -> tuple[Mapping[str, Any], str]:
    if config is None or isinstance(config, Mapping):
        return config or {}, "config: "
    if isinstance(config, Config):
        settings = attrs.asdict(config, recurse=False)
        settings["kernel"] = settings.pop("kernels") or None
        settings["recall"] = dict(config.recall) or None
        settings["features"] = config.features or None
        return settings, "config: "
    if not isinstance(config, str | os.PathLike):
        raise ConfigError(
            f"config must be a path, a dictionary, a Config or a Model, not {type(config).__name__}"
        )
    try:
        with open(os.fspath(config), encoding="utf-8-sig") as file:
            return tomllib.loads(file.read()), f"{config}: "
    except OSError as error:
        raise ConfigError(f"cannot read {config}: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{config} is not valid TOML: {error}") from error


def _checked(layer: Mapping[str, Any], origin: str) -> dict[str, Any]:
    for key in layer:
        if key not in (*_KEYS, *RUNNING_KEYS):
            raise ConfigError(f"{origin}{unknown_name('setting', key, (*_KEYS, *RUNNING_KEYS))}")
    return {key: value for key, value in layer.items() if value is not None}


def learner_defaults(learner: object) -> Mapping[str, str]:
    if supports(learner, LearnerWithDefaults) and isinstance(learner.defaults, Mapping):
        return learner.defaults
    return {}


def takes_kernel(learner: object) -> bool:
    return "kernel" in learner_defaults(learner) or supports(learner, Tuner)


def needs_scores(decision: object) -> bool:
    return supports(decision, LearningDecision) and decision.needs_scores


def build_config(settings: Mapping[str, Any], registry: Registry) -> Config:
    """The components that the settings name. What they leave out is not yet filled in."""
    kernel_specs = expand_candidates(settings.get("kernel", []), "kernel")
    kernels = tuple(registry.build("kernel", spec) for spec in kernel_specs)
    default = DEFAULTS["learner_with_kernel" if kernels else "learner"]
    learner = registry.build("learner", settings.get("learner", default))
    if kernels and not takes_kernel(learner):
        raise ConfigError(
            f"learner '{registry.spec(learner)}' takes no kernel; "
            f"leave the kernel out, or use learner '{default}'"
        )
    decision = registry.build("decision", settings["decision"]) if "decision" in settings else None
    for key in ("folds", "seed", "exemplars"):
        value = settings.get(key, 0)
        if not isinstance(value, numbers.Integral) or value < 0:
            raise ConfigError(f"{key} must be a whole number, 0 or more, not {value!r}")
    folds, seed = settings.get("folds"), int(settings.get("seed", 0))
    folds = None if folds is None else int(folds)
    blocks = _build_blocks(settings, registry, tuned=supports(learner, Tuner))
    blocks += _column_blocks(settings, blocks)
    labeller = registry.build("labeller", settings["labeller"]) if "labeller" in settings else None
    roles = {role: column_name(settings[role], role) for role in ROLES if role in settings}
    if {"group_column", "time_column"} <= roles.keys():
        raise ConfigError("give either a group column or a time column, not both")
    precision, recall = checked_aims(settings.get("precision"), settings.get("recall"))
    method = blocks, learner, kernels, decision, folds, seed, labeller
    kept = {"exemplars": int(settings["exemplars"])} if "exemplars" in settings else {}
    return Config(*method, precision, recall, **roles | kept)  # type: ignore[arg-type]


def checked_aims(precision: Any, recall: Any) -> tuple[float | None, tuple[tuple[str, float], ...]]:
    """`recall` is a mapping from categories to shares, or texts such as "spam=0.99"."""

    def share(value: Any, name: str) -> float:
        try:
            if 0 < float(value) < 1:
                return float(value)
        except (TypeError, ValueError):
            pass
        raise ConfigError(f"{name} must be above 0 and below 1, such as 0.95, not {value!r}")

    if not isinstance(recall, Mapping):
        pairs = [str(aim).rpartition("=") for aim in _as_list(recall or [])]
        if not all(name for name, _, _ in pairs):
            raise ConfigError("a recall needs its category, as in --recall spam=0.99")
        recall = {name.strip(): value for name, _, value in pairs}
    if precision is not None and recall:
        raise ConfigError("give either a precision or a recall: abstaining would lower the recall")
    aims = tuple((str(name), share(value, "a recall")) for name, value in recall.items())
    return None if precision is None else share(precision, "precision"), aims


def column_name(column: Any, setting: str) -> str:
    if not isinstance(column, str | int):
        raise ConfigError(f"{setting} takes a column's name or number, not {type(column).__name__}")
    return str(column)


def _column_blocks(settings: Mapping[str, Any], blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    names = [
        column_name(x, "feature_columns") for x in _as_list(settings.get("feature_columns", []))
    ]
    present = {block.column for block in blocks if block.holds_values}
    fresh = [name for name in dict.fromkeys(names) if name not in present]
    return tuple(Block(weight=FEATURE_COLUMN_WEIGHT, column=name) for name in fresh)


def _build_blocks(
    settings: Mapping[str, Any], registry: Registry, tuned: bool
) -> tuple[Block, ...]:
    if "features" in settings and "tokenizer" in settings:
        raise ConfigError("give either 'features' or 'tokenizer', not both")
    tables = _tables(settings)
    tables += [{"tokenizer": spec} for spec in _as_list(settings.get("tokenizer", []))]
    shared = {kind: settings[kind] for kind in _SHARED_KINDS if kind in settings}
    # An embedder goes beside terms: a tuner's choice of them, or else the default.
    if not tables and (shared or ("embedder" in settings and not tuned)):
        tables = [{}]
    if "embedder" in settings:
        tables.append({"embedder": settings["embedder"]})
    blocks = []
    for number, table in enumerate(tables):
        try:
            if not isinstance(table, Mapping):
                raise ConfigError(f"expected a table, not {table!r}")
            blocks.append(_build_block(table, shared, registry))
        except ConfigError as error:
            place = f"features[{number}]: " if "features" in settings else ""
            raise ConfigError(f"{place}{error}") from None
    for kind in shared:
        if all(t.get(kind) or t.get("embedder") or _holds_values(t) for t in tables):
            warn(f"the {kind} has no effect: every block is an embedding, or names its own")
    return tuple(blocks)


def _build_block(table: Mapping[str, Any], shared: Mapping[str, Any], registry: Registry) -> Block:
    specs = {key: value for key, value in table.items() if value is not None}
    weight = specs.pop("weight", 1.0)
    if not isinstance(weight, int | float) or not 0 < weight < math.inf:
        raise ConfigError(f"weight must be a number above 0, not {weight!r}")
    column = column_name(specs.pop("column"), "column") if "column" in specs else None
    for key in specs:
        if key not in BLOCK_KINDS:
            raise unknown_name("setting", key, (*BLOCK_KINDS, "weight", "column"))
    if _holds_values(table):
        if specs:
            raise ConfigError("a column of values takes no selector or weighting; add a tokenizer")
    elif "embedder" not in specs:
        specs = {**shared, **specs}
    elif len(specs) > 1:
        raise ConfigError("a block with an embedder takes no tokenizer, selector or weighting")
    built = {kind: registry.build(kind, spec) for kind, spec in specs.items()}
    return Block(**built, weight=float(weight), column=column)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def fill_defaults(config: Config, registry: Registry, has_text: bool) -> Config:
    """A config that an ordinary learner can train with."""
    defaults = DEFAULTS | dict(learner_defaults(config.learner))
    kernels = config.kernels
    if not kernels and "kernel" in defaults:
        kernels = (registry.build("kernel", defaults["kernel"]),)
    on_text = any(supports(kernel, TextKernel) for kernel in kernels)
    if on_text:
        _check_text_kernels(attrs.evolve(config, kernels=kernels), registry, has_text)
    blocks = []
    asked = config.features
    if all(block.holds_values for block in asked):
        asked = (Block(), *asked)  # columns go beside the text
    for block in () if on_text else asked:
        if not has_text and (block.tokenizer is not None or block.embedder is not None):
            raise ConfigError("the data is vectors already, so it takes no tokenizer or embedder")
        if has_text and block.embedder is None and not block.holds_values:
            missing = [kind for kind in ("tokenizer", "weighting") if getattr(block, kind) is None]
            block = attrs.evolve(block, **{k: registry.build(k, defaults[k]) for k in missing})
        blocks.append(block)
    decision = config.decision or registry.build("decision", defaults["decision"])
    folds = config.folds
    if needs_scores(decision):
        if folds == 0:
            name = registry.spec(decision)
            raise ConfigError(f"decision '{name}' learns from out-of-fold scores; raise folds")
        folds = folds or DEFAULT_FOLDS
    if config.precision is not None or config.recall:
        if folds == 0:
            raise ConfigError("a precision or recall is set from out-of-fold scores; raise folds")
        folds = folds or DEFAULT_FOLDS
    if folds is None and (config.group_column or config.time_column):
        folds = DEFAULT_FOLDS
    if config.weight_column is not None and not takes_weights(config.learner):
        name = registry.spec(config.learner)
        raise ConfigError(f"learner '{name}' takes no weights; use an SVM, or leave them out")
    if config.labeller is not None and on_text:
        raise ConfigError("a labeller needs vectors, which a kernel on raw text does not have")
    return attrs.evolve(
        config, features=tuple(blocks), kernels=kernels, decision=decision, folds=folds or 0
    )


def takes_weights(learner: object) -> bool:
    return supports(learner, WeighingLearner) and learner.takes_weights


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
    if not (supports(config.learner, TextLearner) and config.learner.takes_text_kernels):
        raise ConfigError(f"{title}, which learner '{registry.spec(config.learner)}' does not")
