import shutil
import textwrap
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, printable
from textmargin.components.specs import format_spec


def command(
    kind: Annotated[
        str | None, typer.Argument(metavar="[KIND]", help="Only this kind, such as kernel.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """List the installed components, with their options and defaults."""
    from textmargin.components.registry import KINDS, Registry

    registry = Registry.discover()
    if kind is not None and kind.removesuffix("s") in KINDS:
        kind = kind.removesuffix("s")
    by_kind = {
        each: [entry.describe() for entry in registry.entries(each)]
        for each in (KINDS if kind is None else [kind])
    }
    if as_json:
        print_json([entry for entries in by_kind.values() for entry in entries])
        return
    sections = [
        [f"{each}s", *(line for entry in entries for line in _entry_lines(entry, entries))]
        for each, entries in by_kind.items()
    ]
    if registry.failures:
        sections.append(["failed to load", *(f"  {failure}" for failure in registry.failures)])
    print("\n\n".join("\n".join(map(printable, lines)) for lines in sections))


def _entry_lines(entry: Mapping[str, Any], siblings: list[dict[str, Any]]) -> Iterator[str]:
    origin = f"{entry['distribution']} {entry['version']}".strip()
    clashes = sum(other["name"] == entry["name"] for other in siblings) > 1
    yield f"  {entry['name']}  ({origin}){'  CLASH: offered more than once' if clashes else ''}"
    yield from _wrapped(entry["summary"], " " * 6)
    settings = {name: _setting(name, option) for name, option in entry["options"].items()}
    width = min(max(map(len, settings.values()), default=0), 24)
    for name, option in entry["options"].items():
        about = option["help"] or ("" if option["type"] == "setting" else option["type"])
        start = f"      {settings[name]:<{width}}  "
        yield from _wrapped(about, start, " " * (width + 8)) or [start.rstrip()]


def _setting(name: str, option: Mapping[str, Any]) -> str:
    if option["required"]:
        return f"{name} (required)"
    return format_spec("", {name: option["default"]}).removeprefix(":")


def _wrapped(text: str, start: str, indent: str | None = None) -> list[str]:
    width = max(min(shutil.get_terminal_size((100, 0)).columns, 120), 60)
    return textwrap.wrap(
        text, width, initial_indent=start, subsequent_indent=indent or start, break_long_words=False
    )
