"""How the categories relate to each other: in a tree, or on a scale."""

import collections
from collections.abc import Collection, Mapping, Sequence

import attrs


@attrs.frozen
class Structure:
    parents: Mapping[str, str] = attrs.Factory(dict)
    separator: str | None = None
    """If there is one, each name is a path, and says its own parent."""
    levels: int = 0
    """How many columns a path is written in, if not in one cell."""
    order: Sequence[str] = ()
    one_path: bool = False
    """Whether the output has no way to write several paths for a document."""

    def parent(self, name: str) -> str | None:
        if self.separator is None:
            return self.parents.get(name)
        above, _, own = name.rpartition(self.separator)
        return (above.strip() or None) if own.strip() else None

    def lineage(self, name: str) -> list[str]:
        """The categories from the root down to this one."""
        parent = self.parent(name)
        return [*self.lineage(parent), name] if parent else [name]

    def own_name(self, name: str) -> str:
        if (parent := self.parent(name)) is None:
            return name
        if self.separator is None:
            return name.removeprefix(f"{parent} > ")  # where two parents have a child of one name
        return name.rpartition(self.separator)[2].strip()

    def in_tree_order(self, names: Collection[str]) -> list[str]:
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
        inner = set(map(self.parent, names))
        return [name for name in names if name not in inner]

    def tidied(self, typed: str) -> str:
        """A typed path, whatever the spaces around its separators."""
        if self.separator is None:
            return typed
        parts = typed.split(self.separator.strip() or self.separator)
        return self.separator.join(filter(None, map(str.strip, parts)))

    def renamed(self, old: str, new: str, is_merged: bool) -> "Structure":
        """Its children follow a category. One that is merged takes the other's place."""
        parents = {name: new if x == old else x for name, x in self.parents.items()}
        if (parent := parents.pop(old, None)) and not is_merged:
            parents[new] = parent
        return attrs.evolve(self, parents=parents)

    def objection(self, names: Sequence[str]) -> str | None:
        """Why a document cannot have these labels, if it cannot."""
        if self.order and not (len(names) == 1 and names[0] in self.order):
            return f"Each document takes one step of the scale {' < '.join(self.order)}."
        if self.one_path and len(names) > 1:
            cure = "" if self.levels else " For several, start again with --label-separator."
            return f"The output holds one path for each document.{cure}"
        if self.levels and any(len(self.lineage(name)) > self.levels for name in names):
            return f"A path can have {self.levels} levels, one for each --level-column."
        return None
