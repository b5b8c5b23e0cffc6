"""Where a category stands in a hierarchy, by its name. A `Tree` is this for a fixed set."""

from __future__ import annotations

import collections
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import attrs

from textmargin.data.tree import LEVEL_SEPARATOR, Tree, nodes_on


class Arranged(NamedTuple):
    """Some labels as the nodes of a tree."""

    names: list[str]
    """Those of all the nodes, in the tree's order."""
    of_labels: list[str]
    """The node that each label stands for."""
    tree: Tree


@attrs.frozen
class Hierarchy:
    """How names find their parents. With neither field, every category is a root."""

    separator: str | None = None
    """If there is one, each name is a path, and says its own parent."""
    parents: Mapping[str, str] = attrs.field(factory=dict)
    """Otherwise each category's parent. They have no cycle."""

    def lineage(self, name: str) -> list[str]:
        """The categories from the root down to this one."""
        if self.separator is not None:
            ancestors = nodes_on(name, self.separator)[:-1]
            return [*(node.name for node in ancestors), name]
        names = [name]
        while names[-1] in self.parents:
            names.append(self.parents[names[-1]])
        return names[::-1]

    def parent(self, name: str) -> str | None:
        lineage = self.lineage(name)
        return lineage[-2] if len(lineage) > 1 else None

    def own_name(self, name: str) -> str:
        """Without those of its ancestors."""
        if self.separator is not None:
            return nodes_on(name, self.separator)[-1].own_name
        # Where two parents have a child of one name, that name begins with the parent's.
        parent = self.parents.get(name)
        return name if parent is None else name.removeprefix(f"{parent}{LEVEL_SEPARATOR}")

    def arrange(self, labels: Sequence[str]) -> Arranged:
        """The tree of these labels and their ancestors, and of any category that has a parent."""
        if self.separator is not None:
            return Arranged(*Tree.of_paths(labels, self.separator))
        names = sorted({*labels, *self.parents, *self.parents.values()})
        own_names = list(map(self.own_name, names))
        return Arranged(names, list(labels), Tree.of_parents(names, own_names, self.parents))

    def in_order(self, names: Collection[str]) -> list[str]:
        """With their ancestors, and each followed by its descendants."""
        children = collections.defaultdict(list)
        for name in dict.fromkeys(each for last in names for each in self.lineage(last)):
            children[self.parent(name)].append(name)
        ordered = []
        waiting = children[None][::-1]
        while waiting:
            ordered.append(waiting.pop())
            waiting += reversed(children[ordered[-1]])
        return ordered

    def leaves(self, names: Collection[str]) -> list[str]:
        """Those that are the parent of none of the others."""
        inner = set(map(self.parent, names))
        return [name for name in names if name not in inner]

    def tidied(self, typed: str) -> str:
        """A typed path, whatever the spaces around its separators."""
        if self.separator is None:
            return typed
        parts = typed.split(self.separator.strip() or self.separator)
        return self.separator.join(filter(None, map(str.strip, parts)))

    def moved(self, name: str, parent: str | None) -> Hierarchy:
        """With a category under another, or at the top. Its name must be no path."""
        parents = {child: x for child, x in self.parents.items() if child != name}
        return attrs.evolve(self, parents=parents if parent is None else parents | {name: parent})

    def renamed(self, old: str, new: str, is_merged: bool) -> Hierarchy:
        """Its children follow a category. One that is merged takes the other's place."""
        parents = {name: new if x == old else x for name, x in self.parents.items()}
        parent = parents.pop(old, None)
        if parent is not None and not is_merged:
            parents[new] = parent
        return attrs.evolve(self, parents=parents)
