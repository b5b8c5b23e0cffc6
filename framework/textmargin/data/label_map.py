"""Renaming, merging and retiring categories."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping

import attrs

from textmargin.data.judgement import Judgement
from textmargin.data.label_forms import spelling_key
from textmargin.data.tree import nodes_on

RETIRED = ""


@attrs.frozen(slots=False)
class LabelMap:
    """Each name is changed at most once. In a hierarchy of paths, children follow their parent."""

    new_names: Mapping[str, str]
    separator: str | None = attrs.field(default=None, eq=False)
    """That of the paths, if the labels are such."""

    @functools.cached_property
    def _old_by_key(self) -> dict[tuple[str, ...], str]:
        return {self._key(old): old for old in self.new_names}

    def _key(self, name: str) -> tuple[str, ...]:
        return nodes_on(name, self.separator)[-1].key if self.separator else (spelling_key(name),)

    def for_paths(self, separator: str | None) -> LabelMap:
        return attrs.evolve(self, separator=separator)

    def matching(self, name: str) -> str | None:
        """The old name in the map that this one is, or lies under."""
        key = self._key(name)
        starts = (key[:size] for size in range(len(key), 0, -1))
        return next((self._old_by_key[x] for x in starts if x in self._old_by_key), None)

    def matched(self, names: Iterable[str]) -> set[str]:
        """The old names in the map that any of these are, or lie under."""
        keys = {key[:size] for key in map(self._key, names) for size in range(1, len(key) + 1)}
        return {old for key, old in self._old_by_key.items() if key in keys}

    def new_name(self, name: str) -> str:
        old = self.matching(name)
        if old is None:
            return name
        new = self.new_names[old]
        if new == RETIRED or self.separator is None:
            return new
        below = nodes_on(name, self.separator)[len(self._key(old)) :]
        return self.separator.join([new, *(node.own_name for node in below)])

    def changes(self, names: Iterable[str]) -> dict[str, str]:
        """For those of these that it renames or retires."""
        return {name: new for name in names if (new := self.new_name(name)) != name}

    def is_older(self, names: Collection[str]) -> bool:
        """Whether these names are from before the change. A name may be both an old and a new one.

        If every old name is also a new one, as in a swap, nothing can show that they are not.
        """
        new_keys = set(map(self._key, self.new_names.values()))
        gone = {old for key, old in self._old_by_key.items() if key not in new_keys}
        return not gone or not gone.isdisjoint(self.matched(names))


def renamed(judgement: Judgement, changes: Mapping[str, str]) -> Judgement:
    """One whose labels were all retired says nothing of the categories that are left."""
    if not judgement.labels and judgement.ruled_out is None:
        return judgement
    new_names = dict.fromkeys(changes.get(name, name) for name in judgement.labels)
    labels = [name for name in new_names if name != RETIRED]
    ruled_out = judgement.ruled_out
    if ruled_out is not None:
        # A merged category is ruled out only if all that went into it were.
        still_open = {new for old, new in changes.items() if old not in ruled_out}
        new_names = dict.fromkeys(changes.get(name, name) for name in ruled_out)
        ruled_out = [x for x in new_names if x not in (*still_open, *labels, RETIRED)]
    if judgement.labels and not labels:
        return judgement._replace(labels=[], labelled=False, ruled_out=None)
    return judgement._replace(labels=labels, ruled_out=ruled_out)
