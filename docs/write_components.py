"""Writes components.md from the registry. With --check, fails if the page is out of date."""

import sys
from pathlib import Path
from typing import Any

from textmargin.components.registry import KINDS, Registry
from textmargin.components.specs import format_spec

PAGE = Path(__file__).with_name("components.md")
HEAD = """<!-- Generated: change the components, then run python docs/write_components.py -->

# Components

These come with textmargin; `textmargin components` also lists those of installed
[plugins](plugins.md). Name one as `name` or `name:option=value,option=value`.
"""


def cell(text: str) -> str:
    return text.replace("|", "\\|")


def section(entry: dict[str, Any]) -> list[str]:
    lines = [f"### `{entry['name']}`", "", entry["summary"].replace("_", "\\_"), ""]
    is_preset = entry["kind"] == "preset"
    rows = []
    for name, option in entry["options"].items():
        value = format_spec("", {name: option["default"]}).partition("=")[2]
        default = "required" if option["required"] else f"`{value}`" if value else "empty"
        about = [] if is_preset else [option["type"], option["help"]]
        rows.append([f"`{name}`", default, *about])
    if rows:
        header = ["setting", "value"] if is_preset else ["option", "default", "takes", "meaning"]
        table = [header, ["---"] * len(header), *rows]
        lines += [*(f"| {' | '.join(map(cell, row))} |" for row in table), ""]
    return lines


def page() -> str:
    registry = Registry.discover()
    index, body = ["| kind | names |", "| --- | --- |"], []
    for kind in KINDS:
        entries = [e.describe() for e in registry.entries(kind) if e.distribution == "textmargin"]
        names = ", ".join(f"`{entry['name']}`" for entry in entries)
        index.append(f"| [{kind}](#{kind}s) | {names} |")
        body += [f"## {kind.capitalize()}s", "", *(x for e in entries for x in section(e))]
    if registry.failures:
        sys.exit("\n".join(registry.failures))
    return "\n".join([HEAD, *index, "", *body])


if __name__ == "__main__":
    if "--check" not in sys.argv[1:]:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/components.md is out of date; run: python docs/write_components.py")
