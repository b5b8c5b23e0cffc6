"""What the user asked for, from all the places that settings come from."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import attrs

from textmargin.components.building import build_config
from textmargin.components.merging import merge_settings
from textmargin.components.registry import Registry
from textmargin.components.settings import ReadSettings, RunningSettings, given
from textmargin.contracts.config import Config, Tuner
from textmargin.io.categories import read_categories
from textmargin.model.model import Model, load
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike

ConfigSource: TypeAlias = PathLike | Mapping[str, Any] | Config | Model | None


@attrs.frozen(eq=False)
class Request:
    settings: Mapping[str, Any]
    """The keywords, over the config, over the preset."""
    config: Config
    descriptions: Mapping[str, str]
    """The categories that were given by name."""
    own_folds: Iterable[Any] | None
    earlier: Model | None
    """The model whose method is repeated."""
    registry: Registry

    @classmethod
    def of(
        cls, config: ConfigSource, keywords: Mapping[str, Any], registry: Registry | None
    ) -> Request:
        registry = registry or Registry.discover()
        if isinstance(config, str | os.PathLike) and _is_model_file(config):
            config = load(config, registry)
        earlier = config if isinstance(config, Model) else None
        settings = merge_settings(earlier.config if earlier else config, keywords, registry)
        own_folds = settings.pop("folds") if are_own_folds(settings.get("folds")) else None
        if "categories" in settings:
            descriptions: Mapping[str, str] = read_categories(settings["categories"], registry)
        else:
            descriptions = earlier.pipeline.facts.descriptions if earlier else {}
        asked = build_config(settings, registry)
        return cls(settings, asked, descriptions, own_folds, earlier, registry)

    @property
    def reading(self) -> dict[str, Any]:
        return given(self.settings, ReadSettings)

    @property
    def running(self) -> dict[str, Any]:
        return given(self.settings, RunningSettings)

    @property
    def feature_columns(self) -> list[str]:
        """Those that a model may read beside the text."""
        columns = [block.column for block in self.config.features if block.column is not None]
        texts = self.settings.get("text_column")
        is_joined = isinstance(texts, list | tuple) and len(texts) > 1
        if is_joined and supports(self.config.learner, Tuner):
            columns += map(str, self.settings["text_column"])
        return columns


def are_own_folds(folds: object) -> bool:
    return isinstance(folds, Iterable) and not isinstance(folds, str)


def _is_model_file(path: PathLike) -> bool:
    return os.path.isfile(path) and zipfile.is_zipfile(path)  # a pipe can be read only once
