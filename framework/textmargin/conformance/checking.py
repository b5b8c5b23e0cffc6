"""Running a component's checks, and reporting all that fail."""

from __future__ import annotations

import copy
import inspect
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from textmargin.components.registry import ENTRY_METHODS, KINDS, Registry
from textmargin.conformance import (
    abilities,
    features,
    files,
    finetuning,
    kernels,
    learning,
    services,
    unlabelled,
)
from textmargin.conformance.subject import Check, Fault, Subject, options
from textmargin.contracts.config import Tuner
from textmargin.errors import ConfigError, PluginError, unknown_name
from textmargin.runtime.abilities import supports
from textmargin.runtime.files import PathLike

CHECKS: dict[str, dict[str, Check]] = {
    kind: checks | abilities.CHECKS.get(kind, {})
    for module in (files, features, finetuning, kernels, learning, services, unlabelled)
    for kind, checks in module.CHECKS.items()
}


def check_component(
    kind: str,
    component: Any,
    *,
    example: PathLike | None = None,
    skip: Collection[str] = (),
    registry: Registry | None = None,
) -> None:
    """Raise AssertionError, naming each check that fails, unless a component keeps its protocol.

    `component` is a spec, an instance, or a class to try with its defaults. A reader needs an
    `example` file in its format, and a finetuner may name an embedder there. `skip` names checks
    that do not apply. A kernel that is not positive semi-definite gets a `TextmarginWarning`.
    """
    __tracebackhide__ = True
    if kind not in KINDS:
        raise unknown_name("kind of component", kind, KINDS)
    if kind == "reader" and example is None:
        raise ConfigError("to check a reader, give example=, the path of a file in its format")
    registry = Registry.discover() if registry is None else registry
    built = _built(kind, component, registry)
    checks = CHECKS[kind]
    if kind in ENTRY_METHODS:
        checks = {"options": options} | (learning.TUNER if supports(built, Tuner) else checks)
    for name in skip:
        if name not in checks:
            raise unknown_name("check", name, checks)
    failures: dict[str, Exception] = {}
    with tempfile.TemporaryDirectory() as folder:
        subject = Subject(kind, built, _knowing(registry, kind, built), Path(folder), example)
        for name in (name for name in checks if name not in skip):
            try:
                checks[name](subject)
            except Exception as error:
                failures[name] = error
    if failures:
        title = component if isinstance(component, str) else getattr(built, "__name__", repr(built))
        lines = [f"  {name}: {_cause(error)}" for name, error in failures.items()]
        first = next(iter(failures.values()))
        raise AssertionError("\n".join([f"{kind} {title} fails these checks:", *lines])) from first


def _built(kind: str, component: Any, registry: Registry) -> Any:
    if kind not in ENTRY_METHODS:
        return registry.entry(kind, component).value if isinstance(component, str) else component
    if isinstance(component, str | Mapping):
        return registry.build(kind, component)
    return registry.build(kind, component() if inspect.isclass(component) else component)


def _knowing(registry: Registry, kind: str, component: Any) -> Registry:
    """A registry in which the component has a name, which a model file needs."""
    if kind in ENTRY_METHODS:
        try:
            registry.entry_for(component)
        except PluginError:
            registry = copy.copy(registry)  # the caller's must stay as it was
            registry.add(kind, "under-test", type(component))
    return registry


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, Fault) else f"{type(error).__name__}: {error}"
