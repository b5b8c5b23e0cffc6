"""Starting an executor."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from textmargin.components.defaults import DEFAULTS
from textmargin.components.registry import LOCAL, Registry
from textmargin.contracts.executors import AdoptingExecutor
from textmargin.errors import PluginError
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context
from textmargin.runtime.machine import default_memory, parse_size, resolve_jobs


@contextlib.contextmanager
def running(
    registry: Registry,
    *,
    executor: Any = None,
    jobs: int | None = None,
    memory: int | str | None = None,
    seed: int = 0,
    components: Iterable[object] = (),
) -> Iterator[Context]:
    """A context whose tasks run on the executor, which must have the `components`' plugins."""
    budget = default_memory() if memory is None else parse_size(memory)
    context = Context(resolve_jobs(jobs), budget, seed)
    plugins = {}
    for component in components:
        with contextlib.suppress(PluginError):  # an unregistered class travels by value
            entry = registry.entry_for(component)
            if entry.distribution != LOCAL:
                plugins[entry.distribution] = entry.version
    with _build_executor(executor, registry).start(context, plugins) as pool:
        try:
            yield attrs.evolve(context, pool=pool)
        finally:
            context.stop.set()


def _build_executor(spec: Any, registry: Registry) -> Any:
    if spec is not None and not isinstance(spec, str | dict):
        for entry in registry.entries("executor"):
            if not supports(entry.value, AdoptingExecutor):
                continue
            adopted = entry.value.adopt(spec)
            if adopted:
                return adopted
    return registry.build("executor", DEFAULTS["executor"] if spec is None else spec)
