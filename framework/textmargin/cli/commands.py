"""The commands, by the user's job."""

from collections.abc import Iterable

OTHER_PLUGINS = "From your plugins"
# The order of the help. A name that no module or plugin offers is left out of it.
GROUPS = {
    "Start": ("demo", "inspect", "convert"),
    "Label": ("discover", "suggest", "label", "teach", "agreement", "audit"),
    "Train and measure": ("train", "update", "evaluate", "calibrate", "explain", "info"),
    "Use a model": ("predict", "serve", "monitor", "compress", "export"),
    OTHER_PLUGINS: (),
    "For researchers and plugin authors": ("compare", "reproduce", "components", "new-plugin"),
}
_FROM_PLUGINS = ("demo", "label", "serve", "export", "reproduce", "new-plugin")


def core_commands() -> list[str]:
    """The commands of textmargin's core, whose names no plugin can take."""
    return [name for names in GROUPS.values() for name in names if name not in _FROM_PLUGINS]


def group_of(command: str) -> str:
    return next((group for group, names in GROUPS.items() if command in names), OTHER_PLUGINS)


def in_order(commands: Iterable[str]) -> list[str]:
    given = list(commands)
    others = [name for name in given if group_of(name) == OTHER_PLUGINS]
    return [name for names in GROUPS.values() for name in names or others if name in given]
