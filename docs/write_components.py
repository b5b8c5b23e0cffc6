"""Writes components.md from the registry. With --check, fails if the page is out of date."""

import collections
import itertools
import sys
from pathlib import Path
from typing import Any

from textmargin.components.registry import KINDS, SETTINGS_KINDS, Registry
from textmargin.components.specs import format_spec

PAGE = Path(__file__).with_name("components.md")
HEAD = """<!-- Generated: change the components, then run python docs/write_components.py -->

# Components

These come with textmargin; `textmargin components` also lists those of installed
[plugins](plugins.md). Name one as `name` or `name:option=value,option=value`. Each option is shown
with its default.
"""
# The default shows these types, so they go unsaid.
EVIDENT = ("true or false", "a whole number", "a number", "text")


def assignment(name: str, option: dict[str, Any]) -> str:
    value = format_spec("", {name: option["default"]}).partition("=")[2]
    return f"`{name}` (required)" if option["required"] else f"`{name}={value}`"


def described(entry: dict[str, Any], first_with: dict[str, str]) -> list[str]:
    """`first_with` has the option lines written so far for this kind, and whose they are."""
    line = f"- **`{entry['name']}`** — {entry['summary']}".replace("_", "\\_")
    if entry["kind"] in SETTINGS_KINDS:
        return [f"{line} {', '.join(itertools.starmap(assignment, entry['options'].items()))}"]
    own = []
    shared = collections.defaultdict(list)
    for name, option in entry["options"].items():
        is_evident = option["type"].removesuffix(" or none") in EVIDENT
        takes = "" if is_evident and option["default"] is not None else f" ({option['type']})"
        meaning = f"{takes.replace('none or none', 'none')}: {option['help']}"
        first = first_with.setdefault(name + meaning, entry["name"])
        if first == entry["name"]:
            own.append(f"  - {assignment(name, option)}{meaning}")
        else:
            shared[first].append(assignment(name, option))
    return [line, *own, *(f"  - {', '.join(x)}: As for `{first}`." for first, x in shared.items())]


def page() -> str:
    registry = Registry.discover()
    lines = [HEAD]
    for kind in KINDS:
        entries = [e.describe() for e in registry.entries(kind) if e.distribution == "textmargin"]
        first_with: dict[str, str] = {}
        listed = [line for entry in entries for line in described(entry, first_with)]
        lines += [f"## {kind.capitalize()}s", "", *listed, ""]
    if registry.failures:
        sys.exit("\n".join(registry.failures))
    return "\n".join(lines)


if __name__ == "__main__":
    if "--check" not in sys.argv[1:]:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/components.md is out of date; run: python docs/write_components.py")
