"""Opening estimators that the first release pickled. Those pickles name its private classes.

Such a pickle begins by importing `textmargin.sklearn`, which puts stand-ins under the old names.
"""

import sys
import types
from collections.abc import Mapping
from typing import Any

import attrs

from textmargin.components import registry
from textmargin.components.options import saved_defaults
from textmargin.contracts.config import Block, Config
from textmargin.data.labels import Schema
from textmargin.features.extraction import Extractor
from textmargin.features.views import View
from textmargin.model.calibration import Calibration
from textmargin.model.model import Model
from textmargin.model.pipeline import Head, Pipeline, TrainingFacts
from textmargin.sklearn.targets import Targets


def _add_new_fields(instance: Any) -> Any:
    """Give their defaults to the fields that its class has gained since."""
    for field in attrs.fields(type(instance)) if attrs.has(type(instance)) else ():
        default: Any = saved_defaults(type(instance)).get(field.name, field.default)
        is_missing = getattr(instance, field.name, attrs.NOTHING) is attrs.NOTHING
        if is_missing and default is not attrs.NOTHING:
            if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
                default = default.factory(instance) if default.takes_self else default.factory()
            object.__setattr__(instance, field.name, default)
    return instance


def update_components(value: Any) -> None:
    """Add new options to the components in a value, however they are nested."""
    if isinstance(value, Mapping):
        value = list(value.values())
    elif attrs.has(type(value)):
        value = attrs.astuple(_add_new_fields(value), recurse=False)
    for item in value if isinstance(value, list | tuple) else ():
        update_components(item)


def _with_new_fields(current: type) -> type:
    """Unpickling this makes a `current` with its defaults, and then sets what the pickle has."""
    return type("Old", (), {"__new__": lambda _: _add_new_fields(object.__new__(current))})


class _OldCalibration:
    def __setstate__(self, state: Mapping[str, float]) -> None:
        fields = {"best_weight" if key == "rivalry" else key: x for key, x in state.items()}
        self.current = Calibration(**fields)


class _OldModel(Model):
    __slots__ = ()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        parts = {name.lstrip("_"): value for name, value in state.items()}
        parts["calibration"] = parts["calibration"] and parts["calibration"].current
        update_components(parts["config"])
        object.__setattr__(self, "pipeline", Pipeline(**parts))
        object.__setattr__(self, "__class__", Model)


def provide_old_names() -> None:
    def kept(*classes: type) -> dict[str, type]:
        return {each.__name__: _with_new_fields(each) for each in classes}

    modules: dict[str, dict[str, Any]] = {
        "config": kept(Block, Config),
        "features": kept(Extractor, View),
        "labelling": {"LabelCounts": _with_new_fields(Schema), "Calibration": _OldCalibration},
        "model": kept(Head, TrainingFacts) | {"Model": _OldModel},
        "registry": kept(registry.Entry) | {"_rediscover": registry._rediscover},
        "sklearn_targets": kept(Targets),
    }
    for name, members in modules.items():
        path = f"textmargin.{name}"
        vars(sys.modules.setdefault(path, types.ModuleType(path))).update(members)
