"""Who may read the files that some value was made from."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import attrs


class Lock(NamedTuple):
    """The mode of a file or folder, which keeps some users from an input."""

    folder: str | None
    """If it is a folder, the `folder_key` of that."""
    group: int | None
    """The group that it lets in, if any."""


@attrs.frozen
class Access:
    """With no lock, everybody may."""

    locks: frozenset[Lock] = frozenset()

    def allowed_mode(self, output: str | os.PathLike[str], group: int | None = None) -> int:
        """The most permissions that an output of this group may have."""
        parents = set(map(folder_key, Path(os.path.realpath(output)).parents))
        # A folder that holds the output too keeps the same users from it.
        admitted = {lock.group for lock in self.locks if lock.folder not in parents}
        if not admitted:
            return 0o777
        return 0o770 if group is not None and admitted == {group} else 0o700


OPEN = Access()


def folder_key(folder: str | os.PathLike[str]) -> str:
    """A digest in place of the path, since a pickled model carries its access."""
    return hashlib.sha256(os.fsencode(Path(folder))).hexdigest()
