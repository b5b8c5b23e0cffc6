"""Learn to sort text into categories. The public names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textmargin.auditing import audit as audit
    from textmargin.comparison import Comparison as Comparison
    from textmargin.comparison import compare as compare
    from textmargin.config import Block as Block
    from textmargin.config import Config as Config
    from textmargin.corpus import Corpus as Corpus
    from textmargin.corpus import Document as Document
    from textmargin.errors import ConfigError as ConfigError
    from textmargin.errors import ConvergenceWarning as ConvergenceWarning
    from textmargin.errors import DataError as DataError
    from textmargin.errors import ModelFileError as ModelFileError
    from textmargin.errors import PluginError as PluginError
    from textmargin.errors import TextmarginError as TextmarginError
    from textmargin.errors import TextmarginWarning as TextmarginWarning
    from textmargin.errors import require as require
    from textmargin.evaluation import Evaluation as Evaluation
    from textmargin.evaluation import evaluate as evaluate
    from textmargin.evaluation import sign_test as sign_test
    from textmargin.explanation import explain as explain
    from textmargin.explanation import top_terms as top_terms
    from textmargin.files import atomic_write as atomic_write
    from textmargin.hookspecs import hookimpl as hookimpl
    from textmargin.model import Model as Model
    from textmargin.model import load as load
    from textmargin.options import option as option
    from textmargin.reading import read as read
    from textmargin.reading import stream as stream
    from textmargin.registry import Registry as Registry
    from textmargin.training import Trainer as Trainer
    from textmargin.training import train as train

_NAMES_BY_MODULE = {
    "auditing": ("audit",),
    "comparison": ("Comparison", "compare"),
    "config": ("Block", "Config"),
    "corpus": ("Corpus", "Document"),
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
    "evaluation": ("Evaluation", "evaluate", "sign_test"),
    "explanation": ("explain", "top_terms"),
    "files": ("atomic_write",),
    "hookspecs": ("hookimpl",),
    "model": ("Model", "load"),
    "options": ("option",),
    "reading": ("read", "stream"),
    "registry": ("Registry",),
    "training": ("Trainer", "train"),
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
