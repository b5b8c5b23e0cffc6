"""Learn to sort text into categories. `__init__.pyi` has the public names, which load on use."""

from importlib import import_module
from typing import Any

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("textmargin")
    return _load(name)
