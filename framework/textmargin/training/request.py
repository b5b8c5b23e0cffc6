"""What the user asked for, from all the places that settings come from."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from textmargin.components.building import build_config
from textmargin.components.merging import as_list, fitted_to_preset, merge_settings
from textmargin.components.registry import Registry
from textmargin.components.settings import ReadSettings, RunningSettings, column_name, given
from textmargin.contracts.config import Config, Tuner
from textmargin.data.hierarchy import Hierarchy
from textmargin.data.label_forms import spelling_key
from textmargin.data.label_map import LabelMap
from textmargin.errors import ConfigError, DataError, setting, warn
from textmargin.features.tuned import block_to_tune
from textmargin.io.categories import Category, arranged, read_category_rows
from textmargin.io.label_maps import read_label_map
from textmargin.io.targets import for_target
from textmargin.model.model import Model, load
from textmargin.model.renaming import parents_in
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike

ConfigSource: TypeAlias = PathLike | Mapping[str, Any] | Config | Model | None


@attrs.frozen(eq=False)
class Request:
    """For one target."""

    settings: Mapping[str, Any]
    """The keywords, over the config, over the preset."""
    config: Config
    descriptions: Mapping[str, str]
    """The categories that were given by name."""
    parents: Mapping[str, str]
    orders: Sequence[Sequence[str]]
    """With several targets, some of these and of the config's recalls may be for the others."""
    own_folds: Iterable[Any] | None
    earlier: Model | None
    """The model whose method is repeated."""
    registry: Registry
    target: str | None
    other_targets: Sequence[str]
    label_map: LabelMap | None = None
    earlier_names: Collection[str] = ()
    """The old names in that map that the earlier model had. It now has the new ones."""

    @property
    def reading(self) -> dict[str, Any]:
        trained = None
        if self.earlier is not None and self.earlier.target == self.target:
            trained = self.earlier.layout
        return for_target(given(self.settings, ReadSettings), self.target, trained)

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

    def without_finetuner(self, command: str) -> Request:
        """For a command that trains many models, or must be quick."""
        if self.config.finetuner is None:
            return self
        warn(f"the finetuner has no effect in {command}, which uses the frozen network")
        settings = {name: value for name, value in self.settings.items() if name != "finetuner"}
        return attrs.evolve(
            self, settings=settings, config=attrs.evolve(self.config, finetuner=None)
        )

    def named(self, separator: str | None) -> tuple[Mapping[str, str], Mapping[str, str]]:
        """The descriptions and parents, under the names that the labels have."""
        if separator is None or not self.parents:
            return self.descriptions, self.parents
        names, _, tree = Hierarchy(parents=self.parents).arrange([*self.descriptions])
        paths = {name: separator.join(tree.path(column)) for column, name in enumerate(names)}
        return {paths[name]: text for name, text in self.descriptions.items()}, {}


def requests_for(
    config: ConfigSource, keywords: Mapping[str, Any], registry: Registry | None
) -> list[Request]:
    """One for each target. A mapping of targets gives each its own settings."""
    registry = registry or Registry.discover()
    if isinstance(config, str | os.PathLike) and _is_model_file(config):
        config = load(config, registry)
    keywords = dict(keywords)
    in_keywords = _targets(keywords.pop("targets", None))
    if isinstance(config, Model):
        in_config: dict[str, Mapping[str, Any]] = {name: {} for name in config.targets}
    else:
        config = merge_settings(config, {"preset": keywords.pop("preset", None)}, registry)
        in_config = _targets(config.pop("targets", None))
    names = list(in_keywords or in_config)
    tables: dict[int, list[Category]] = {}  # by their source, read once since it may be a pipe
    maps: dict[int, LabelMap] = {}

    def label_map_of(settings: Mapping[str, Any]) -> LabelMap | None:
        source = settings.get("label_map")
        if source is not None and id(source) not in maps:
            maps[id(source)] = read_label_map(source, registry)
        return maps.get(id(source))

    requests = []
    for name in names or [""]:
        earlier = config.targets.get(name, config) if isinstance(config, Model) else None
        before = earlier
        if earlier is not None and (
            label_map := label_map_of(keywords | dict(in_keywords.get(name, {})))
        ):
            earlier = earlier.renamed(label_map)
        settings: Any = earlier.config if earlier else config
        for layer in (in_config.get(name, {}), keywords, in_keywords.get(name, {})):
            settings = merge_settings(settings, layer, registry)
        settings = fitted_to_preset(settings, registry)
        source = settings.get("categories")
        if source is not None and id(source) not in tables:
            tables[id(source)] = rows = read_category_rows(source, registry)
            _check_targets_of(rows, names, is_shared=len(names) > 1 and "categories" in keywords)
        target = name if names else None
        request = _request(target, settings, tables.get(id(source)), earlier, names, registry)
        label_map = label_map_of(settings)
        matched = label_map.matched(before.categories) if label_map and before else set()
        requests.append(attrs.evolve(request, label_map=label_map, earlier_names=matched))
    return requests


def one_request(requests: Sequence[Request], purpose: str) -> Request:
    if len(requests) > 1:
        raise ConfigError(
            f"{purpose} is for one target at a time", cure=f"give {setting('targets')} only one"
        )
    return requests[0]


def _request(
    target: str | None,
    settings: Any,
    rows: list[Category] | None,
    earlier: Model | None,
    targets: Sequence[str],
    registry: Registry,
) -> Request:
    descriptions = {}
    parents = {}
    orders = _orders(settings.get("order"))
    if earlier is not None:
        schema = earlier.schema
        descriptions = dict(earlier.training.descriptions)
        orders = orders or ([list(schema.order)] if schema.order else [])
        parents = parents_in(schema)
    if rows is not None:
        column = target or settings.get("label_column")
        own = [row for row in rows if not row.target or _is_for(row, column)]
        if target is None and not own:
            raise DataError(
                f"the categories are for the targets {sorted({row.target for row in rows})}",
                cure=f"say which with {setting('targets')}",
            )
        descriptions, parents = arranged(own)
    own_folds = settings.pop("folds") if are_own_folds(settings.get("folds")) else None
    config = build_config(settings, registry)
    if config.finetuner is not None:
        block_to_tune(config.features)
    others = [name for name in targets if name != target]
    return Request(
        settings,
        config,
        descriptions,
        parents,
        orders,
        own_folds,
        earlier,
        registry,
        target,
        others,
    )


def _targets(targets: Any) -> dict[str, Mapping[str, Any]]:
    if isinstance(targets, Mapping):
        if not all(isinstance(settings, Mapping) for settings in targets.values()):
            raise ConfigError("a table of targets needs a table of settings for each")
        return dict(targets)
    names = [column_name(name, "targets") for name in as_list(targets or [])]
    if len(set(map(spelling_key, names))) < len(names):
        raise ConfigError(f"{setting('targets')} names a column twice")
    return {name: {} for name in names}


def _is_for(row: Category, target: Any) -> bool:
    return spelling_key(row.target) in (spelling_key(str(name)) for name in as_list(target))


def _check_targets_of(rows: Sequence[Category], targets: Sequence[str], is_shared: bool) -> None:
    if is_shared and (row := next((row for row in rows if not row.target), None)):
        raise DataError(
            f"{row.place}: {row.name!r} has no target",
            cure="with several targets, give the categories a column 'target'",
        )
    named = {row.target for row in rows if row.target}
    if targets and named and not any(_is_for(row, targets) for row in rows):
        raise DataError(
            f"the categories are for the targets {sorted(named)}, and for none of these"
        )


def _orders(orders: Any) -> list[list[str]]:
    """From "a<b", several of those, or a list of names."""
    texts = [] if orders is None else list(map(str, as_list(orders)))
    if len(texts) > 1 and not any("<" in text for text in texts):
        return [texts]
    scales = [[name.strip() for name in text.split("<")] for text in texts]
    if not all(len(scale) > 1 and all(scale) for scale in scales):
        raise ConfigError(f"an order needs its scale, as in {setting('order', 'low<medium<high')}")
    return scales


def are_own_folds(folds: object) -> bool:
    return isinstance(folds, Iterable) and not isinstance(folds, str)


def _is_model_file(path: PathLike) -> bool:
    return os.path.isfile(path) and zipfile.is_zipfile(path)  # a pipe can be read only once
