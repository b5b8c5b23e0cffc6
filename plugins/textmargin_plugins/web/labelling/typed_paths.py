"""A path that was typed, such as "banking > mortgage", in a tree whose names are no paths."""

from collections.abc import Collection
from typing import NamedTuple

from textmargin.sources import Hierarchy

SEPARATOR = ">"


class Placed(NamedTuple):
    name: str
    """The category that the path leads to."""
    missing: dict[str, str | None]
    """Those on the way that do not exist yet, each with its parent."""


def place(typed: str, hierarchy: Hierarchy, categories: Collection[str]) -> Placed:
    """The path may start at any category. It needs at least one name."""
    taken = {name.casefold(): name for name in categories}
    missing: dict[str, str | None] = {}
    parent: str | None = None
    for part in parts_of(typed):
        children = (x for x in categories if parent is not None and hierarchy.parent(x) == parent)
        own_names = {hierarchy.own_name(name).casefold(): name for name in children}
        name = (taken if parent is None else own_names).get(part.casefold())
        if name is None:
            # As in a table of categories, where two parents have a child of one name.
            name = f"{parent} {SEPARATOR} {part}" if part.casefold() in taken else part
            missing[name] = parent
            taken[name.casefold()] = name
        parent = name
    assert parent is not None
    return Placed(parent, missing)


def parts_of(typed: str) -> list[str]:
    return list(filter(None, (" ".join(part.split()) for part in typed.split(SEPARATOR))))
