"""One table of settings from a preset, a config and keywords."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from typing import Any

import attrs

from textmargin.components.aims import recall_table
from textmargin.components.defaults import takes_kernel
from textmargin.components.registry import Registry
from textmargin.components.settings import SETTINGS
from textmargin.contracts.config import BLOCK_KINDS, Block, Config
from textmargin.errors import ConfigError, unknown_name

SHARED_KINDS = ("selector", "weighting")
"""Named outside a block, these go to every block that has none of its own."""
_FOLD_COLUMNS = ("group_column", "time_column")


def merge_settings(config: Any, keywords: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """Keywords override the config, which overrides the preset. Aims add up, so none is lost."""
    from_config = _checked(*_config_layer(config))
    from_keywords = _checked(keywords, "")
    preset = from_keywords.get("preset") or from_config.get("preset")
    settings = dict(registry.entry("preset", preset).value) if preset else {}
    settings.pop("summary", None)
    depends_on_learner = settings.pop("learners", None) is not None
    for layer in (from_config, from_keywords):
        _clear_blocks(settings, layer)
        if "learner" in layer and not takes_kernel(registry.build("learner", layer["learner"])):
            settings.pop("kernel", None)
        if any(key in layer for key in _FOLD_COLUMNS):
            settings = {key: x for key, x in settings.items() if key not in _FOLD_COLUMNS}
        if "recall" in layer:
            layer["recall"] = recall_table(settings.get("recall")) | recall_table(layer["recall"])
        settings |= layer
    settings.pop("preset", None)
    if depends_on_learner:  # which a later layer may still change; see `fitted_to_preset`
        settings["preset"] = preset
    return settings


def fitted_to_preset(settings: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """The settings, with what the preset's `learners` has for the learner that they name.

    Call it after the last merge, since any layer may change the learner.
    """
    fitted = dict(settings)
    preset = fitted.pop("preset", None)
    if preset is None:
        return fitted
    learners = registry.entry("preset", preset).value["learners"]
    learner = registry.build("learner", fitted["learner"])
    name = registry.spec(learner).partition(":")[0]
    if name not in learners:
        raise ConfigError(
            f"the preset {preset!r} cannot go with the learner {name!r}",
            cure=f"leave out one of them, or name {' or '.join(learners)}",
        )
    further = dict(learners[name])
    fitted["learner"] = registry.table(learner) | further.pop("options", {})
    if "features" in fitted:
        further.pop("tokenizer", None)
    return further | fitted


def _clear_blocks(settings: dict[str, Any], layer: Mapping[str, Any]) -> None:
    """Remove what a higher layer replaces of the blocks."""
    if "features" in layer:
        for kind in BLOCK_KINDS:
            settings.pop(kind, None)
    elif "tokenizer" in layer:  # which replaces the text's blocks only
        columns = [table["column"] for table in block_tables(settings) if holds_values(table)]
        if columns:
            settings["feature_columns"] = columns
        settings.pop("features", None)
    elif "features" in settings:
        replaced = [kind for kind in SHARED_KINDS if kind in layer]
        settings["features"] = [
            {key: x for key, x in table.items() if key not in replaced}
            for table in block_tables(settings)
        ]


def block_tables(settings: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    tables = []
    for number, table in enumerate(as_list(settings.get("features", []))):
        if not isinstance(table, Block | Mapping):
            raise ConfigError(f"features[{number}]: expected a table, not {table!r}")
        tables.append(attrs.asdict(table, recurse=False) if isinstance(table, Block) else table)
    return tables


def holds_values(table: Mapping[str, Any]) -> bool:
    return table.get("column") is not None and not (table.get("tokenizer") or table.get("embedder"))


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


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
        if key not in SETTINGS:
            raise ConfigError(f"{origin}{unknown_name('setting', key, SETTINGS)}")
    return {key: value for key, value in layer.items() if value is not None}
