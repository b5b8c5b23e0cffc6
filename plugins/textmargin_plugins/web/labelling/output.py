"""The files that labelling writes, none of which replaces one that somebody else wrote."""

import contextlib
import hashlib
import itertools
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

import attrs

from textmargin import Corpus, TextmarginError, atomic_write
from textmargin_plugins.web.labelling.store import Store


@attrs.frozen
class Files:
    output: Path
    store: Path

    @classmethod
    def beside(cls, output: Path) -> "Files":
        return cls(output, output.with_name(f"{output.name or 'labels'}.sqlite"))

    def check(self) -> None:
        if self.output.exists() and not self.store.exists():
            raise TextmarginError(
                f"{self.output} exists already, and there is no {self.store.name} to resume from. "
                "Choose another -o; to go on from the labels in it, give it as DATA"
            )

    def models(self) -> Iterator[Path]:
        """Names for the model, in order of preference."""
        return _numbered(self.output.with_name(f"{_split(self.output)[0]}.tm"), "")


class OwnFiles:
    """Knows our own files by the digests that the store has of them."""

    def __init__(self, store: Store, lock: "threading.RLock", corpus: Corpus) -> None:
        self._store = store
        self._lock = lock
        self._corpus = corpus

    def is_free(self, path: Path, kind: str) -> bool:
        """Whether there is nothing there but what we wrote."""
        with self._lock:
            ours = self._store.fact(kind, [])
        return not path.exists() or _digest(path) in ours

    def copy_if_edited(self, path: Path, kind: str) -> Path | None:
        """If somebody has changed the file, a copy of it as they left it."""
        if self.is_free(path, kind):
            return None
        copy = next(name for name in _numbered(path, "-edited") if not name.exists())
        shutil.copy2(path, copy)
        return copy

    def accept(self, copy: Path, kind: str) -> None:
        """Allow the version that was copied to be replaced."""
        with self._lock:
            self._store.set_fact(kind, [_digest(copy)])

    @contextlib.contextmanager
    def replacing(self, path: Path, kind: str) -> Iterator[Path]:
        """A draft to write, which then takes the file's place.

        Its digest is noted first, so that after a crash at any point the file is known as ours.
        """
        target = path.resolve()
        draft = target.with_name(f".draft.{path.name}")
        try:
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            # The worker that fills the draft keeps the permissions that this gives it.
            with atomic_write(draft, [self._corpus]):
                pass
            yield draft
            digests = [_digest(draft)]
            if target.exists():
                digests.append(_digest(target))
            with self._lock:
                self._store.set_fact(kind, digests)
            try:
                os.replace(draft, target)
            except PermissionError as error:  # on Windows, as while a spreadsheet shows it
                raise TextmarginError(
                    f"cannot replace {path.name}, which may be open in another program"
                ) from error
        finally:
            draft.unlink(missing_ok=True)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _split(path: Path) -> tuple[str, str]:
    """The stem and the ending, which may be like .csv.gz."""
    ending = "".join(path.suffixes[-2 if path.suffix in (".gz", ".bz2", ".xz") else -1 :])
    return path.name.removesuffix(ending), ending


def _numbered(path: Path, tag: str) -> Iterator[Path]:
    stem, ending = _split(path)
    for number in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
        yield path.with_name(f"{stem}{tag}{number}{ending}")
