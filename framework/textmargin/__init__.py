"""Learn to sort text into categories. The public names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textmargin.analysis.auditing import audit as audit
    from textmargin.analysis.comparison import Comparison as Comparison
    from textmargin.analysis.comparison import compare as compare
    from textmargin.analysis.evaluation import Evaluation as Evaluation
    from textmargin.analysis.evaluation import evaluate as evaluate
    from textmargin.analysis.evaluation import sign_test as sign_test
    from textmargin.analysis.explanation import explain as explain
    from textmargin.analysis.explanation import top_terms as top_terms
    from textmargin.components.config import Block as Block
    from textmargin.components.config import Config as Config
    from textmargin.components.hookspecs import hookimpl as hookimpl
    from textmargin.components.options import option as option
    from textmargin.components.registry import Registry as Registry
    from textmargin.data.corpus import Corpus as Corpus
    from textmargin.data.corpus import Document as Document
    from textmargin.errors import ConfigError as ConfigError
    from textmargin.errors import ConvergenceWarning as ConvergenceWarning
    from textmargin.errors import DataError as DataError
    from textmargin.errors import ModelFileError as ModelFileError
    from textmargin.errors import PluginError as PluginError
    from textmargin.errors import TextmarginError as TextmarginError
    from textmargin.errors import TextmarginWarning as TextmarginWarning
    from textmargin.errors import require as require
    from textmargin.io.reading import read as read
    from textmargin.io.reading import stream as stream
    from textmargin.model.model import Model as Model
    from textmargin.model.model import load as load
    from textmargin.runtime.files import atomic_write as atomic_write
    from textmargin.training.trainer import Trainer as Trainer
    from textmargin.training.trainer import train as train

_NAMES_BY_MODULE = {
    "analysis.auditing": ("audit",),
    "analysis.comparison": ("Comparison", "compare"),
    "components.config": ("Block", "Config"),
    "data.corpus": ("Corpus", "Document"),
    "errors": (
        "ConfigError",
        "ConvergenceWarning",
        "DataError",
        "ModelFileError",
        "PluginError",
        "TextmarginError",
        "TextmarginWarning",
        "require",
    ),
    "analysis.evaluation": ("Evaluation", "evaluate", "sign_test"),
    "analysis.explanation": ("explain", "top_terms"),
    "runtime.files": ("atomic_write",),
    "components.hookspecs": ("hookimpl",),
    "model.model": ("Model", "load"),
    "components.options": ("option",),
    "io.reading": ("read", "stream"),
    "components.registry": ("Registry",),
    "training.trainer": ("Trainer", "train"),
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

__all__ = sorted(_MODULE_OF)

if not TYPE_CHECKING:  # hidden, so that a type checker still catches a misspelt name

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("textmargin")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'textmargin' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"textmargin.{_MODULE_OF[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
