"""Opening estimators that the first release pickled. Those pickles name its private classes.

Such a pickle begins by importing `textmargin.sklearn`, which puts stand-ins under the old names.
"""

from collections.abc import Mapping
from typing import Any

from textmargin.components import registry
from textmargin.contracts.config import Block, Config
from textmargin.features.extraction import Extractor
from textmargin.features.views import View
from textmargin.model.calibration import Calibration
from textmargin.model.model import Model
from textmargin.model.old_pickles import Old, add_new_fields, from_old_parts, provide_names
from textmargin.model.scoring import Head
from textmargin.sklearn.targets import Targets


def _with_new_fields(current: type) -> type:
    """Unpickling this makes a `current` with its defaults, and then sets what the pickle has."""
    return type("Old", (), {"__new__": lambda _: add_new_fields(object.__new__(current))})


class _OldCalibration:
    def __setstate__(self, state: Mapping[str, float]) -> None:
        fields = {"best_weight" if key == "rivalry" else key: x for key, x in state.items()}
        self.current = Calibration(**fields)


class _OldModel(Model):
    __slots__ = ()

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        parts = {name.lstrip("_"): value for name, value in state.items()}
        parts["calibration"] = parts["calibration"] and parts["calibration"].current
        object.__setattr__(self, "__class__", Model)
        Model.__init__(self, from_old_parts(parts))


def provide_old_names() -> None:
    def kept(*classes: type) -> dict[str, type]:
        return {each.__name__: _with_new_fields(each) for each in classes}

    modules: dict[str, dict[str, Any]] = {
        "config": kept(Block, Config),
        "features": kept(Extractor, View),
        "labelling": {"LabelCounts": Old, "Calibration": _OldCalibration},
        "model": kept(Head) | {"TrainingFacts": Old, "Model": _OldModel},
        "registry": kept(registry.Entry) | {"_rediscover": registry._rediscover},
        "sklearn_targets": kept(Targets),
    }
    for name, members in modules.items():
        provide_names(f"textmargin.{name}", members)
