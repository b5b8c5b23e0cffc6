"""From a table of settings to a `Config`, with the components that they name."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from textmargin.components.aims import checked_aims
from textmargin.components.defaults import DEFAULTS, takes_kernel
from textmargin.components.merging import SHARED_KINDS, as_list, block_tables, holds_values
from textmargin.components.registry import Registry
from textmargin.components.settings import SETTINGS, column_name
from textmargin.components.specs import expand_candidates
from textmargin.contracts.config import BLOCK_KINDS, OPTIONAL_KINDS, Block, Config, Tuner
from textmargin.errors import ConfigError, unknown_name, warn
from textmargin.runtime.abilities import supports

_FEATURE_COLUMN_WEIGHT = 0.5


def build_config(settings: Mapping[str, Any], registry: Registry) -> Config:
    """The config that the settings ask for. What they leave out is not filled in yet."""
    kernel_specs = expand_candidates(settings.get("kernel", []), "kernel")
    kernels = tuple(registry.build("kernel", spec) for spec in kernel_specs)
    default = DEFAULTS["learner_with_kernel" if kernels else "learner"]
    learner = registry.build("learner", settings.get("learner", default))
    if kernels and not takes_kernel(learner):
        raise ConfigError(
            f"learner '{registry.spec(learner)}' takes no kernel; "
            f"leave the kernel out, or use learner '{default}'"
        )
    fields = {}
    for name, value in settings.items():
        if name in OPTIONAL_KINDS:
            fields[name] = registry.build(name, value)
        elif check := SETTINGS[name].check:
            fields[name] = check(value, name)
    if "group_column" in fields and "time_column" in fields:
        raise ConfigError("give either a group column or a time column, not both")
    blocks = _build_blocks(settings, registry, tuned=supports(learner, Tuner))
    blocks += _column_blocks(settings, blocks)
    precision, recall = checked_aims(settings.get("precision"), settings.get("recall"))
    return Config(blocks, learner, kernels, precision=precision, recall=recall, **fields)


def _column_blocks(settings: Mapping[str, Any], blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    names = [
        column_name(x, "feature_columns") for x in as_list(settings.get("feature_columns", []))
    ]
    present = {block.column for block in blocks if block.holds_values}
    fresh = [name for name in dict.fromkeys(names) if name not in present]
    return tuple(Block(weight=_FEATURE_COLUMN_WEIGHT, column=name) for name in fresh)


def _build_blocks(
    settings: Mapping[str, Any], registry: Registry, tuned: bool
) -> tuple[Block, ...]:
    if "features" in settings and "tokenizer" in settings:
        raise ConfigError("give either 'features' or 'tokenizer', not both")
    tables = block_tables(settings)
    tables += [{"tokenizer": spec} for spec in as_list(settings.get("tokenizer", []))]
    shared = {kind: settings[kind] for kind in SHARED_KINDS if kind in settings}
    # An embedder goes beside terms: a tuner's choice of them, or else the default.
    if not tables and (shared or ("embedder" in settings and not tuned)):
        tables = [{}]
    if "embedder" in settings:
        tables.append({"embedder": settings["embedder"]})
    blocks = []
    for number, table in enumerate(tables):
        try:
            blocks.append(_build_block(table, shared, registry))
        except ConfigError as error:
            place = f"features[{number}]: " if "features" in settings else ""
            raise ConfigError(f"{place}{error}") from None
    for kind in shared:
        if all(t.get(kind) or t.get("embedder") or holds_values(t) for t in tables):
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
    if holds_values(table):
        if specs:
            raise ConfigError("a column of values takes no selector or weighting; add a tokenizer")
    elif "embedder" not in specs:
        specs = {**shared, **specs}
    elif len(specs) > 1:
        raise ConfigError("a block with an embedder takes no tokenizer, selector or weighting")
    built = {kind: registry.build(kind, spec) for kind, spec in specs.items()}
    return Block(**built, weight=float(weight), column=column)
