"""Categories in a hierarchy."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.label_forms import spelling_key
from textmargin.data.shortlist import Shortlist, as_marks

ROOT = -1
LEVEL_SEPARATOR = " > "
"""What joins the cells of level columns into the name of a category."""


@attrs.frozen(slots=False)
class Tree:
    """Every node is a category, in the order of the schema's names."""

    parents: list[int]
    own_names: list[str]
    """Each node's name without those of its ancestors."""
    separator: str | None = None
    """What joins those in a category's name, if the names are paths."""

    def __attrs_post_init__(self) -> None:
        size = len(self.own_names)
        if len(self.parents) != size or not all(ROOT <= x < size for x in self.parents):
            raise ValueError("its hierarchy does not fit its categories")

    @classmethod
    def of_paths(cls, labels: Sequence[str], separator: str) -> tuple[list[str], list[str], Tree]:
        """The names of all the nodes, the node of each label, and the tree."""
        paths = [nodes_on(label, separator) for label in labels]
        nodes: dict[tuple[str, ...], Node] = {}
        # The labels come first, so that a node which is one is spelt as that label.
        for node in itertools.chain([path[-1] for path in paths], *paths):
            nodes.setdefault(node.key, node)
        ordered = sorted(nodes.values())
        column_of = {node.key: column for column, node in enumerate(ordered)}
        parents = [column_of.get(node.key[:-1], ROOT) for node in ordered]
        tree = cls(parents, [node.own_name for node in ordered], separator)
        return [node.name for node in ordered], [nodes[path[-1].key].name for path in paths], tree

    @classmethod
    def of_parents(
        cls, names: Sequence[str], own_names: list[str], parents: Mapping[str, str]
    ) -> Tree:
        """`names` are those of all the nodes."""
        column_of = {name: column for column, name in enumerate(names)}
        columns = [column_of[parents[name]] if name in parents else ROOT for name in names]
        return cls(columns, own_names)

    def extended(self, names: Sequence[str]) -> Tree:
        """For its own names followed by unknown ones, each under its nearest known ancestor."""
        size = len(self.parents)
        separator = self.separator or LEVEL_SEPARATOR
        if len(names) == size:
            return self
        column_of = {tuple(map(spelling_key, self.path(x))): x for x in range(size)}
        parents = []
        for name in names[size:]:
            known = [column_of[x.key] for x in nodes_on(name, separator) if x.key in column_of]
            parents.append(known[-1] if known else ROOT)
        return Tree([*self.parents, *parents], [*self.own_names, *names[size:]], self.separator)

    def lineage(self, column: int) -> list[int]:
        """The columns from the root down to a node."""
        columns = [column]
        while (parent := self.parents[columns[-1]]) != ROOT:
            if len(columns) > len(self.parents):
                raise ValueError("its hierarchy has a cycle")
            columns.append(parent)
        return columns[::-1]

    def path(self, column: int) -> list[str]:
        return [self.own_names[each] for each in self.lineage(column)]

    @functools.cached_property
    def ancestry(self) -> sparse.csr_array:
        """Nodes by nodes: each row marks a node and all its ancestors."""
        lineages = [self.lineage(column) for column in range(len(self.parents))]
        starts = np.cumsum([0, *map(len, lineages)])
        size = len(lineages)
        marks = np.ones(starts[-1], bool), np.concatenate(lineages), starts
        return as_marks(sparse.csr_array(marks, (size, size)))

    @functools.cached_property
    def depths(self) -> np.ndarray:
        """1 for a root."""
        return np.diff(self.ancestry.indptr)

    def with_ancestors(self, marks: sparse.sparray) -> sparse.csr_array:
        """Of boolean documents by nodes, as the next is."""
        return as_marks(marks @ self.ancestry)

    def deepest(self, marks: sparse.sparray) -> sparse.csr_array:
        """Without the nodes that have a marked descendant."""
        above = self.ancestry > sparse.eye_array(len(self.parents), dtype=bool)
        return as_marks(as_marks(marks) > as_marks(marks @ above))

    def raised(self, scores: Shortlist) -> Shortlist:
        """With each node at least as high as its descendants, and listed if one of them is."""
        if scores.is_whole:
            return Shortlist.whole(self.raise_values(scores, scores.scores))
        # Each listed score stands once for its own node, and once for each ancestor.
        rows, places = np.nonzero(scores.columns >= 0)
        lineages = self.ancestry[scores.columns[rows, places]]
        counts = np.diff(lineages.indptr)
        columns = lineages.indices
        values = scores.scores[rows, places].repeat(counts)
        rows = rows.repeat(counts)
        order = np.lexsort((-values, columns, rows))
        is_highest = np.diff(rows[order] * len(self.parents) + columns[order], prepend=-1) != 0
        kept = order[is_highest]
        places = np.arange(len(kept)) - np.searchsorted(rows[kept], rows[kept])
        listed = np.full((len(scores), places.max(initial=0) + 1), -1)
        highest = np.zeros(listed.shape, np.float32)
        listed[rows[kept], places] = columns[kept]
        highest[rows[kept], places] = values[kept]
        return Shortlist.of(listed, highest, len(self.parents))

    def raise_values(self, scores: Shortlist, values: np.ndarray) -> np.ndarray:
        """For each place, the highest value at or below it. All ancestors must be listed."""
        return self._gathered(np.maximum, scores, values)

    def add_up(self, scores: Shortlist, values: np.ndarray) -> np.ndarray:
        """Likewise, the sum of the values at and below it."""
        return self._gathered(np.add, scores, values)

    def _gathered(self, combine: np.ufunc, scores: Shortlist, values: np.ndarray) -> np.ndarray:
        parents = self.parent_places(scores)
        depths = scores.in_places(self.depths)
        parents = np.broadcast_to(parents, values.shape)
        result = values.copy()
        for depth in range(self.depths.max(), 1, -1):
            rows, places = np.nonzero((depths == depth) & (parents != ROOT))
            cells = rows * values.shape[1] + parents[rows, places]
            combine.at(result.reshape(-1), cells, result[rows, places])
        return result

    def parent_places(self, scores: Shortlist) -> np.ndarray:
        """For each place, that of its parent in the same row, or -1; or what broadcasts to that."""
        parents = np.array([*self.parents, ROOT])
        if scores.is_whole:
            return parents[:-1]
        # A key stands for a row and a node in it. An empty place is the node after the last.
        wanted = parents[scores.columns]
        starts = np.arange(len(scores))[:, None] * len(parents)
        keys = (starts + scores.columns % len(parents)).ravel()
        order = np.argsort(keys)
        found = order[np.searchsorted(keys[order], starts + wanted).clip(max=len(keys) - 1)]
        return np.where(wanted == ROOT, ROOT, found % wanted.shape[1])


class Node(NamedTuple):
    name: str
    own_name: str
    key: tuple[str, ...]
    """The same for all its spellings."""


def nodes_on(label: str, separator: str) -> list[Node]:
    """From the root down."""
    parts = label.split(separator)
    nodes = []
    key: tuple[str, ...] = ()
    for count, part in enumerate(parts, 1):
        if part.strip():
            key += (spelling_key(part),)
            nodes.append(Node(separator.join(parts[:count]).strip(), part.strip(), key))
    return nodes or [Node(label, label, (label,))]
