"""The method: which components to train with, from a preset, a TOML file and keywords."""

from __future__ import annotations

import math
import numbers
import os
import tomllib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from textmargin.components.options import options_of
from textmargin.components.registry import Registry
from textmargin.components.specs import expand_candidates
from textmargin.errors import ConfigError, unknown_name

if TYPE_CHECKING:
    from textmargin import protocols

# Only names: the components come from plugins.
DEFAULTS = {
    "tokenizer": "words",
    "weighting": "tfidf",
    "learner": "auto",
    "learner_with_kernel": "svm",
    "decision": "threshold",
    "executor": "threads",
}
DEFAULT_FOLDS = 5
RUNNING_KEYS = ("executor", "jobs", "memory")
_BLOCK_KINDS = ("tokenizer", "embedder", "selector", "weighting")
_KEYS = ("preset", "features", *_BLOCK_KINDS, "learner", "kernel", "decision", "folds", "seed")


@attrs.frozen
class Block:
    """One kind of feature: terms, an embedding, or, with neither, vectors as they were given."""

    tokenizer: protocols.Tokenizer | None = None
    embedder: protocols.Embedder | None = None
    selector: protocols.Selector | None = None
    weighting: protocols.Weighting | None = None
    weight: float = 1.0
    """The block's length beside the others; together they keep unit length."""

    def components(self) -> dict[str, Any]:
        """The components that it has, by kind."""
        return {kind: part for kind in _BLOCK_KINDS if (part := getattr(self, kind)) is not None}


@attrs.frozen
class Config:
    """Everything that decides which model the training data gives."""

    features: tuple[Block, ...]
    learner: Any
    kernels: tuple[protocols.Kernel, ...] = ()
    decision: protocols.Decision | None = None
    """None only before a tuner has chosen."""
    folds: int | None = None
    """For out-of-fold scores: 0 makes none, 1 holds out one part. None leaves it to a tuner."""
    seed: int = 0

    def components(self) -> list[Any]:
        """Every component in it."""
        in_blocks = [part for block in self.features for part in block.components().values()]
        deciding = [] if self.decision is None else [self.decision]
        return [*in_blocks, self.learner, *self.kernels, *deciding]

    def to_toml(self, registry: Registry) -> str:
        """The config file that gives this config, with every option written out."""
        import tomli_w

        def table(component: object) -> dict[str, Any]:
            options = options_of(component).items()
            name = registry.spec(component).partition(":")[0]
            return {"name": name} | {key: "none" if x is None else x for key, x in options}

        settings = {
            "seed": self.seed,
            "folds": self.folds,
            "learner": table(self.learner),
            "kernel": [table(kernel) for kernel in self.kernels],
            "decision": self.decision and table(self.decision),
            "features": [
                {"weight": block.weight} | {k: table(v) for k, v in block.components().items()}
                for block in self.features
            ],
        }
        return tomli_w.dumps({key: x for key, x in settings.items() if x not in (None, [])})

    def describe(self, registry: Registry) -> dict[str, str]:
        """A line of specs for each part."""
        blocks = [
            " > ".join(map(registry.spec, block.components().values())) or "vectors as given"
            for block in self.features
        ]
        if len(blocks) > 1:
            blocks = [f"{b.weight:g} x {s}" for b, s in zip(self.features, blocks, strict=True)]
        lines = {
            "features": "; ".join(blocks),
            "learner": registry.spec(self.learner),
            "kernel": "; ".join(map(registry.spec, self.kernels)),
            "decision": "" if self.decision is None else registry.spec(self.decision),
        }
        return {part: line for part, line in lines.items() if line}


def merge_settings(config: Any, keywords: Mapping[str, Any], registry: Registry) -> dict[str, Any]:
    """One table of settings: keywords override the config file, which overrides the preset."""
    upper = [_checked(*_config_layer(config)), _checked(keywords, "")]
    preset = upper[1].get("preset") or upper[0].get("preset")
    settings = dict(registry.entry("preset", preset).value) if preset else {}
    settings.pop("summary", None)
    for layer in upper:
        if "features" in layer:
            for kind in _BLOCK_KINDS:
                settings.pop(kind, None)
        elif "tokenizer" in layer:
            settings.pop("features", None)
        if "learner" in layer and not takes_kernel(registry.build("learner", layer["learner"])):
            settings.pop("kernel", None)
        settings |= layer
    return settings


def _config_layer(config: Any) -> tuple[Mapping[str, Any], str]:
    if config is None or isinstance(config, Mapping):
        return config or {}, "config: "
    if isinstance(config, Config):
        settings = attrs.asdict(config, recurse=False)
        settings["kernel"] = settings.pop("kernels") or None
        return settings, "config: "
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


def takes_kernel(learner: object) -> bool:
    return "kernel" in getattr(learner, "defaults", {}) or hasattr(learner, "plan")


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
    for key in ("folds", "seed"):
        value = settings.get(key, 0)
        if not isinstance(value, numbers.Integral) or value < 0:
            raise ConfigError(f"{key} must be a whole number, 0 or more, not {value!r}")
    folds, seed = settings.get("folds"), int(settings.get("seed", 0))
    folds = None if folds is None else int(folds)
    blocks = _build_blocks(settings, registry, tuned=hasattr(learner, "plan"))
    return Config(blocks, learner, kernels, decision, folds, seed)


def _build_blocks(
    settings: Mapping[str, Any], registry: Registry, tuned: bool
) -> tuple[Block, ...]:
    if "features" in settings and "tokenizer" in settings:
        raise ConfigError("give either 'features' or 'tokenizer', not both")
    tables = [
        attrs.asdict(table, recurse=False) if isinstance(table, Block) else table
        for table in _as_list(settings.get("features", []))
    ]
    tables += [{"tokenizer": spec} for spec in _as_list(settings.get("tokenizer", []))]
    shared = {kind: settings[kind] for kind in ("selector", "weighting") if kind in settings}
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
    return tuple(blocks)


def _build_block(table: Mapping[str, Any], shared: Mapping[str, Any], registry: Registry) -> Block:
    specs = {key: value for key, value in table.items() if value is not None}
    weight = specs.pop("weight", 1.0)
    if not isinstance(weight, int | float) or not 0 < weight < math.inf:
        raise ConfigError(f"weight must be a number above 0, not {weight!r}")
    for key in specs:
        if key not in _BLOCK_KINDS:
            raise unknown_name("setting", key, (*_BLOCK_KINDS, "weight"))
    if "embedder" not in specs:
        specs |= shared
    elif len(specs) > 1:
        raise ConfigError("a block with an embedder takes no tokenizer, selector or weighting")
    built = {kind: registry.build(kind, spec) for kind, spec in specs.items()}
    return Block(**built, weight=float(weight))


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def fill_defaults(config: Config, registry: Registry, has_text: bool) -> Config:
    """A config that an ordinary learner can train with."""
    defaults = DEFAULTS | dict(getattr(config.learner, "defaults", {}))
    blocks = []
    for block in config.features or (Block(),):
        if not has_text and (block.tokenizer is not None or block.embedder is not None):
            raise ConfigError("the data is vectors already, so it takes no tokenizer or embedder")
        if has_text and block.embedder is None:
            missing = [kind for kind in ("tokenizer", "weighting") if getattr(block, kind) is None]
            block = attrs.evolve(block, **{k: registry.build(k, defaults[k]) for k in missing})
        blocks.append(block)
    kernels = config.kernels
    if not kernels and "kernel" in defaults:
        kernels = (registry.build("kernel", defaults["kernel"]),)
    decision = config.decision or registry.build("decision", defaults["decision"])
    folds = config.folds
    if getattr(decision, "needs_scores", False):
        if folds == 0:
            name = registry.spec(decision)
            raise ConfigError(f"decision '{name}' learns from out-of-fold scores; raise folds")
        folds = folds or DEFAULT_FOLDS
    return Config(tuple(blocks), config.learner, kernels, decision, folds or 0, config.seed)
