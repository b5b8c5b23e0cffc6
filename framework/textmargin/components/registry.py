"""Finding components by name, among installed plugins and those added by hand."""

import functools
import inspect
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from importlib import metadata
from typing import Any, NamedTuple

import attrs
import pluggy

from textmargin.components import hookspecs
from textmargin.components.options import describe_options, instantiate, options_of
from textmargin.components.specs import format_spec, parse_spec
from textmargin.errors import ConfigError, PluginError, TextmarginWarning, unknown_name

# For each kind of component, the methods of which it must have one.
ENTRY_METHODS = {
    "reader": ("read",),
    "writer": ("write_table", "write_records", "write_documents", "add_rows"),
    "tokenizer": ("tokens",),
    "embedder": ("embed",),
    "finetuner": ("fit",),
    "selector": ("select",),
    "weighting": ("fit",),
    "kernel": ("from_dots", "block", "text_block"),
    "learner": ("fit", "plan"),
    "decision": ("fit",),
    "labeller": ("label",),
    "sampler": ("pick",),
    "clusterer": ("cluster",),
    "teacher": ("ask",),
    "evaluator": ("measure",),
    "executor": ("start",),
    "exporter": ("export",),
}
SETTINGS_KINDS = ("preset", "candidate")
KINDS = (*ENTRY_METHODS, *SETTINGS_KINDS, "command")
LOCAL = "(local)"


@attrs.frozen
class Entry:
    """One name that a plugin offers."""

    kind: str
    name: str
    value: Any
    distribution: str
    version: str

    def describe(self) -> dict[str, Any]:
        """The entry as `components --json` shows it."""
        if self.kind in SETTINGS_KINDS:
            settings = dict(self.value)
            summary = settings.pop("summary", "")
            options = {
                key: {"type": "setting", "default": value, "required": False, "help": ""}
                for key, value in settings.items()
            }
        else:
            summary = " ".join((inspect.getdoc(self.value) or "").split("\n\n")[0].split())
            options = describe_options(self.value) if inspect.isclass(self.value) else {}
        return {
            "kind": self.kind,
            "name": self.name,
            "distribution": self.distribution,
            "version": self.version,
            "summary": summary,
            "options": options,
        }


class _Origin(NamedTuple):
    """The package that a plugin came from."""

    distribution: str
    version: str


class Registry:
    """The components that names can refer to. `Registry.discover()` holds the installed ones."""

    def __init__(self) -> None:
        self.failures: list[str] = []
        self._origins: dict[str, _Origin] = {}
        self._offered: dict[str, list[Entry]] = {}
        self._added: dict[tuple[str, str], Entry] = {}
        self._installed: set[str] = set()
        self._hidden: set[tuple[str, str]] = set()  # in a copy, what a wrapper hook took away

    @functools.cached_property
    def _manager(self) -> pluggy.PluginManager:
        return _manager_of([])

    @classmethod
    def discover(cls) -> "Registry":
        """A registry of every installed plugin. One that fails to load is a warning."""
        found = _discovered(tuple(map(_folder_stamp, sys.path)))
        registry = cls()
        registry._manager = found._manager
        registry._origins = dict(found._origins)
        registry._installed = set(found._origins)
        registry.failures = list(found.failures)
        if found.failures:
            _discovered.cache_clear()  # so that the next call tries, and warns, again
        return registry

    def register(self, plugin: object, distribution: str = LOCAL, version: str = "") -> None:
        """Add a module or object that implements hooks."""
        if self._manager.is_registered(plugin):
            return
        if self._installed:  # discovered registries share their manager
            self._manager = _manager_of(self._manager.list_name_plugin())
        name = f"{distribution} {len(self._origins)}"
        self._origins[name] = _Origin(distribution, version)
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            self._manager.unregister(plugin)
            raise PluginError(str(error)) from error
        self._offered.clear()

    def add(self, kind: str, name: str, component: Any) -> None:
        """Name one component without packaging it. Adding a name again replaces it."""
        _check_offer(kind, name, component)
        self._added[kind, name] = Entry(kind, name, component, LOCAL, "")

    def entries(self, kind: str) -> list[Entry]:
        """Everything of one kind, by name. Names that clash appear once for each plugin."""
        _check_kind(kind)
        if kind not in self._offered:
            self._offered[kind] = self._collect(kind)
        added = [entry for entry in self._added.values() if entry.kind == kind]
        return sorted(self._offered[kind] + added, key=lambda entry: entry.name)

    def entry(self, kind: str, name: str) -> Entry:
        """The one entry with this name."""
        entries = self.entries(kind)
        matches = [entry for entry in entries if entry.name == name]
        if not matches:
            raise unknown_name(kind, name, (entry.name for entry in entries))
        if len(matches) > 1:
            owners = " and ".join(entry.distribution for entry in matches)
            raise PluginError(f"{kind} '{name}' is offered by both {owners}; uninstall one of them")
        return matches[0]

    def entry_for(self, component: object) -> Entry:
        """The entry whose class a component is an instance of."""
        for kind in ENTRY_METHODS:
            if _is_of_kind(component, kind):
                for entry in self.entries(kind):
                    if entry.value is type(component):
                        return entry
        name = type(component).__name__
        raise PluginError(
            f"{name} has no registered name, so a model file cannot refer to it. Install it as a "
            f"plugin, or call registry.add(KIND, NAME, {name}) and pass registry=registry"
        )

    def build(self, kind: str, spec: Any) -> Any:
        """The component that a spec describes. An instance is checked and returned."""
        if isinstance(spec, str | Mapping):
            name, options = parse_spec(spec, kind)
            return instantiate(self.entry(kind, name).value, options, f"{kind} '{name}'")
        methods = ENTRY_METHODS[kind]
        if inspect.isclass(spec) or not _is_of_kind(spec, kind):
            raise ConfigError(
                f"{kind} must be a name, a table or an instance with "
                f"{' or '.join(methods)}(), not {spec!r}"
            )
        return spec

    def spec(self, component: object) -> str:
        """The shortest spec that builds this component again."""
        try:
            name = self.entry_for(component).name
        except PluginError:
            name = type(component).__name__
        declared = describe_options(type(component))
        options = options_of(component).items()
        return format_spec(name, {k: v for k, v in options if v != declared[k]["default"]})

    def table(self, component: object) -> dict[str, Any]:
        """The TOML table that builds this component again, with every option written out."""
        options = options_of(component).items()
        name = self.spec(component).partition(":")[0]
        return {"name": name} | {key: "none" if x is None else x for key, x in options}

    def __reduce__(self) -> tuple[Any, ...]:
        """Modules cannot be copied, so a copy is the installed plugins and how this differs."""
        local = list(self._added.values())
        hidden = list(self._hidden)
        kinds = [kind for kind in (*ENTRY_METHODS, *SETTINGS_KINDS) if self._has_local(kind)]
        if kinds:
            installed = Registry.discover()
            for kind in kinds:
                own = self.entries(kind)
                usual = installed.entries(kind)
                local += [entry for entry in own if entry not in usual]
                hidden += [(kind, entry.name) for entry in usual if entry not in own]
        return _rediscover, (local, hidden)

    def _hooks(self, kind: str) -> list[pluggy.HookImpl]:
        return getattr(self._manager.hook, f"textmargin_{kind}s").get_hookimpls()

    def _has_local(self, kind: str) -> bool:
        return any(hook.plugin_name not in self._installed for hook in self._hooks(kind))

    def _collect(self, kind: str) -> list[Entry]:
        offers: list[list[Entry]] = []
        # Each implementation is called alone, so that a broken one spares the rest. pluggy lists
        # wrappers last, the innermost first.
        for hook in self._hooks(kind):
            origin = self._origins[hook.plugin_name]
            try:
                if hook.wrapper or hook.hookwrapper:
                    offers = _wrapped(kind, offers, hook, origin)
                else:
                    offers.append(_entries(kind, hook.function(), origin))
            except (Exception, SystemExit) as error:
                self._report_failure(f"{origin.distribution} ({kind}s)", error)
        return [x for entries in offers for x in entries if (kind, x.name) not in self._hidden]

    def _report_failure(self, plugin: str, error: BaseException) -> None:
        message = f"plugin {plugin} failed to load: {type(error).__name__}: {error}"
        if message not in self.failures:
            self.failures.append(message)
            warnings.warn(message, TextmarginWarning, stacklevel=2)


def _folder_stamp(folder: str) -> tuple[str, int | None]:
    """A value that changes when a distribution is installed there, or removed."""
    try:
        return os.path.abspath(folder), os.stat(folder or ".").st_mtime_ns
    except OSError:
        return folder, None


def _manager_of(plugins: Iterable[tuple[str, object]]) -> pluggy.PluginManager:
    manager = pluggy.PluginManager("textmargin")
    manager.add_hookspecs(hookspecs)
    for name, plugin in plugins:
        manager.register(plugin, name)
    return manager


@functools.lru_cache(1)
def _discovered(_stamps: object) -> Registry:
    """The installed plugins. It is cached, since finding them can take longer than a small fit."""
    registry = Registry()
    for point, origin in _entry_points():
        try:
            registry.register(point.load(), origin.distribution, origin.version)
        except (Exception, SystemExit) as error:
            registry._report_failure(f"'{point.name}' from {origin.distribution}", error)
    return registry


def _entry_points() -> list[tuple[metadata.EntryPoint, _Origin]]:
    points = metadata.entry_points(group="textmargin")
    # A distribution parses its metadata each time that it is asked, so each is asked once.
    owners = {id(point.dist): point.dist for point in points}
    origins = {}
    for key, owner in owners.items():
        about: Any = owner.metadata if owner else {}
        origins[key] = _Origin(about.get("Name", LOCAL), about.get("Version", ""))
    return [(point, origins[id(point.dist)]) for point in points]


def _entries(kind: str, offered: Any, origin: _Origin) -> list[Entry]:
    offered = {} if offered is None else dict(offered)
    for name, value in offered.items():
        _check_offer(kind, name, value)
    return [Entry(kind, name, value, *origin) for name, value in offered.items()]


def _wrapped(
    kind: str, offers: list[list[Entry]], wrapper: pluggy.HookImpl, origin: _Origin
) -> list[list[Entry]]:
    """The offers after a wrapper hook has seen them. What it adds or replaces is its own."""
    name = f"textmargin_{kind}s"
    manager = pluggy.PluginManager("textmargin")

    def register(function: Any) -> None:
        manager.register(type("Plugin", (), {name: staticmethod(function)}), str(id(function)))

    def offering(entries: list[Entry]) -> Any:
        return hookspecs.hookimpl(lambda: {entry.name: entry.value for entry in entries})

    for function in [*map(offering, offers), wrapper.function]:
        register(function)
    before = {(entry.name, id(entry.value)): entry for entries in offers for entry in entries}
    results = getattr(manager.hook, name)()
    if results is None:
        raise PluginError("a wrapper hook must return the list that its yield gave it")
    return [
        [before.get((new.name, id(new.value)), new) for new in _entries(kind, offered, origin)]
        for offered in ([results] if isinstance(results, Mapping) else results)
    ]


def _rediscover(local: list[Entry], hidden: Iterable[tuple[str, str]] = ()) -> Registry:
    """Users' pickles name this function and `Entry`, so both must keep their names and module."""
    registry = Registry.discover()
    registry._added = {(entry.kind, entry.name): entry for entry in local}
    registry._hidden = set(hidden)
    return registry


def _is_of_kind(component: object, kind: str) -> bool:
    return any(callable(getattr(component, name, None)) for name in ENTRY_METHODS[kind])


def _check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise unknown_name("kind of component", kind, KINDS)


def _check_offer(kind: str, name: str, value: Any) -> None:
    _check_kind(kind)
    if kind not in ENTRY_METHODS:
        return
    if not (inspect.isclass(value) and attrs.has(value)):
        raise PluginError(f"{kind} '{name}' must be an attrs class, not {value!r}")
    if not _is_of_kind(value, kind):
        raise PluginError(f"{kind} '{name}' needs a method {' or '.join(ENTRY_METHODS[kind])}")
