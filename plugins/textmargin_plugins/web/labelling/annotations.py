"""What a person can do to the labels. Each action is checked, stored, and then played."""

import collections
from collections.abc import Collection, Mapping, Sequence

import attrs

from textmargin_plugins.web.labelling.standing import Conflict, Labels, Standing
from textmargin_plugins.web.labelling.store import Change
from textmargin_plugins.web.labelling.typed_paths import parts_of, place


class Annotations(Standing):
    def _check(self, *names: str) -> None:
        if objection := self.structure.objection(names):
            raise Conflict(objection)

    def _record(self, *changes: Change) -> None:
        """As one step, which is undone as a whole."""
        for change in self._store.add(*changes):
            self.changes.append(change)
            self._apply(change)
            self.revision += 1

    def annotate(self, row: int, version: int, change: Change, new: Sequence[str] = ()) -> None:
        """Label or skip a row. `new` are the names that the person meant to add."""
        key = self._documents.keys[row]
        if version != self.version(row) and not self._changed_only_by(change.tab, key, version):
            raise Conflict("This document was changed in another tab. Here it is as it now stands.")
        names = []
        adding: list[Change] = []
        for name in change.names:
            if name in new:
                name, needed = self._placed(change.tab, name)
                adding += needed
            else:
                self._require(name)
            names.append(name)
        change = attrs.evolve(change, names=tuple(dict.fromkeys(names)), document=key)
        if change.action == "label":
            self._check(*change.names)
        self._record(*adding, change)

    def label_many(self, tab: str, rows: Sequence[int], typed: str) -> None:
        """Give one label to rows that were not read one by one, so that it is a draft."""
        name, adding = self._placed(tab, typed)
        self._check(name)
        keys = self._documents.keys
        self._record(*adding, *(Change(tab, "label", (name,), keys[x], "draft") for x in rows))

    def draft_rows(self, names: Collection[str]) -> list[int]:
        """Those whose draft has any of these categories."""
        for name in names:
            self._require(name)
        return [row for row, own in self.drafts.items() if not set(own).isdisjoint(names)]

    def redraft(self, tab: str, old: Collection[str], new: Mapping[int, str]) -> None:
        """Take some categories out of the draft, and give some of their rows `new` ones instead."""
        changes = []
        parent = self.hierarchy.parents.get(next(iter(old), ""))
        for name in dict.fromkeys(new.values()):
            changes += _adding(tab, {name: parent})
        rows = self.draft_rows(old)
        if not rows:
            raise Conflict("Each of those documents has been checked, so none is in the draft.")
        for row in rows:
            names = [x for x in self.drafts[row] if x not in old]
            names += [new[row]] if row in new else []
            key = self._documents.keys[row]
            changes.append(Change(tab, "label" if names else "clear", tuple(names), key, "draft"))
        in_draft = collections.Counter(x for row in rows for x in self.drafts[row])
        emptied = [x for x in old if in_draft[x] == self.counts[x] and not self._children(x)]
        self._record(*changes, *(Change(tab, "remove", (name,)) for name in emptied))

    def beside(self, other: str, own_name: str) -> str:
        """The name for a new category that has the same parent as another."""
        if (separator := self.hierarchy.separator) is None:
            return own_name
        parent = self.hierarchy.parent(other)
        own_name = " ".join(own_name.replace(separator, " ").split())
        return own_name if parent is None else f"{parent}{separator}{own_name}"

    def _changed_only_by(self, tab: str, document: str, since: int) -> bool:
        """A tab does not know of its own change if the reply to that was lost."""
        return {x.tab for x in self.changes if x.document == document and x.id > since} == {tab}

    def import_labels(self, labels: Mapping[int, Labels | None]) -> None:
        """Record the labels of an edited file. None makes a row unlabelled again."""
        keys = self._documents.keys
        changes = (
            Change("", "clear" if names is None else "label", names or (), keys[row], "file")
            for row, names in labels.items()
        )
        self._record(*changes)

    def add(self, tab: str, typed: str) -> None:
        name, adding = self._placed(tab, typed)
        if name in self.categories:
            raise Conflict(f"There is already a category “{name}”.")
        self._check(name)
        self._record(*(adding or [Change(tab, "add", (name,))]))

    def rename(self, tab: str, old: str, new: str, merge: bool) -> None:
        self.merge(tab, [old], new, may_exist=merge)

    def merge(self, tab: str, names: Sequence[str], typed: str, may_exist: bool = True) -> None:
        """Give some categories one name. A path also says where they go."""
        for name in names:
            self._require(name)
        moving: list[Change] = []
        if self._is_typed_path(typed):
            new, adding, moving = self._renaming_path(tab, names, typed)
        else:
            adding = []
            new = self._spelt(typed, besides=names)
        if new in self.categories and new not in names and not may_exist:
            raise Conflict(f"There is already a category “{new}”.")
        others = [name for name in names if name != new]
        for old in others:
            if old in self.hierarchy.lineage(new):
                raise Conflict(f"“{new}” is under “{old}”, which cannot move there.")
            moved = [x for x in self.categories if old in self.hierarchy.lineage(x)]
            for name in moved if self.hierarchy.separator else [old]:
                self._check(new + name.removeprefix(old))
        self._record(*adding, *(Change(tab, "rename", (old, new)) for old in others), *moving)

    def _renaming_path(
        self, tab: str, names: Sequence[str], typed: str
    ) -> tuple[str, list[Change], list[Change]]:
        """The new name, and the changes before and after the renaming that give it its parent."""
        new, missing = place(typed, self.hierarchy, self.categories)
        if new not in missing:
            return new, [], []
        parent = missing.pop(new)
        assert parent is not None
        start = next(iter(missing.values()), parent) or parent
        if not set(names).isdisjoint(self.hierarchy.lineage(start)):
            raise Conflict(f"“{parent}” is under “{names[0]}”, which cannot move there.")
        own_name = parts_of(typed)[-1]
        if own_name.casefold() in map(str.casefold, names):  # so it clashes only with itself
            new = own_name
        return new, _adding(tab, missing), [Change(tab, "move", (new, parent))]

    def move(self, tab: str, name: str, parent: str | None) -> None:
        """Put a category, with those under it, under another or at the top."""
        for each in filter(None, (name, parent)):
            self._require(each)
        if parent is not None and name in self.hierarchy.lineage(parent):
            raise Conflict(f"“{parent}” is under “{name}”, which cannot move there.")
        if (separator := self.hierarchy.separator) is None:
            self._record(Change(tab, "move", (name,) if parent is None else (name, parent)))
            return
        path = separator.join(filter(None, (parent, self.hierarchy.own_name(name))))
        self.rename(tab, name, path, merge=False)

    def remove(self, tab: str, name: str) -> None:
        self._require(name)
        if self.counts[name]:
            raise Conflict(f"“{name}” is in use. Merge it into another category.")
        if self._children(name):
            raise Conflict(f"“{name}” has categories under it. Remove or merge those first.")
        self._record(Change(tab, "remove", (name,)))

    def undo(self, tab: str) -> list[Change]:
        """Take back this tab's last step, unless another tab has built on it."""
        last = next((x for x in reversed(self.changes) if x.tab == tab), None)
        if last is None:
            raise Conflict("This tab has nothing to undo. Earlier labels are under Search.")
        step = [x for x in self.changes if x.step == last.step]
        if _build_on([x for x in self.changes if x.id > last.id], step):
            raise Conflict("That cannot be undone, since another tab has made changes after it.")
        self._store.undo(last.step)
        self.changes = [x for x in self.changes if x.step != last.step]
        self._replay()
        self.revision += 1
        return step

    def _is_typed_path(self, typed: str) -> bool:
        has_parents = self._first_structure.hierarchy.parents or self.hierarchy.parents
        return bool(has_parents) and typed not in self.categories and len(parts_of(typed)) > 1

    def _placed(self, tab: str, typed: str) -> tuple[str, list[Change]]:
        """The category that was typed, and the changes that give it its place in a tree."""
        if not self._is_typed_path(typed):
            return self._spelt(typed), []
        name, missing = place(typed, self.hierarchy, self.categories)
        return name, _adding(tab, missing)

    def _require(self, name: str) -> None:
        if name not in self.categories:
            raise Conflict(
                f"There is no longer a category “{name}”; it was changed in another tab."
            )


def _adding(tab: str, parents: Mapping[str, str | None]) -> list[Change]:
    changes = []
    for name, parent in parents.items():
        changes.append(Change(tab, "add", (name,)))
        if parent is not None:
            changes.append(Change(tab, "move", (name, parent)))
    return changes


def _build_on(later: Sequence[Change], step: Sequence[Change]) -> bool:
    documents = {change.document for change in step if change.document is not None}
    names = {name for change in step if change.document is None for name in change.names}
    return any(x.document in documents or not names.isdisjoint(x.names) for x in later)
