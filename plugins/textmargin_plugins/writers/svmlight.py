"""The sparse vectors of SVMlight, LIBSVM and LIBLINEAR."""

import re
import warnings
from collections.abc import Iterable
from typing import IO, ClassVar

import attrs
import numpy as np

from textmargin import DataError, Document, TextmarginWarning, setting
from textmargin.protocols import LabelSpace
from textmargin_plugins.writers.text import encoded, to_json


@attrs.frozen
class SVMlight:
    """A line for each vector. Two classes are written as -1 and +1, and 0 is not labelled yet."""

    suffixes: ClassVar = (".svm", ".svmlight", ".libsvm", ".dat")
    holds_vectors: ClassVar = True

    def write_documents(
        self, documents: Iterable[Document], file: IO[bytes], space: LabelSpace | None
    ) -> None:
        targets = _LabelNumbers(space, file)
        for document in documents:
            assert document.vector is not None
            columns, values = (np.asarray(side).tolist() for side in document.vector)
            features = " ".join(map("{}:{:.9g}".format, columns, values))
            target = targets.of(document)
            if not features and not target:
                features = "1:0"  # a blank line would be skipped
            file.write(encoded(f"{target} {features}".rstrip() + "\n"))
        targets.warn_of_unlabelled()


class _LabelNumbers:
    """Other tools need numbers. A comment before a number's first use gives its name."""

    def __init__(self, space: LabelSpace | None, file: IO[bytes]) -> None:
        self._file = file
        names = list(space.categories) if space else []
        self._is_binary = bool(space and space.single_label) and len(names) == 2
        self._are_numbers = all(re.fullmatch(r"-?\d+", name) for name in names)
        self._numbers = {name: str(number) for number, name in enumerate(names, 1)}
        self._noted: set[str] = set()
        self._zero_is_class = False
        self._unlabelled = 0
        if sorted(names) == ["-1", "0", "1"]:  # beside these, 0 would pass for unlabelled
            file.write(b'# label 0 is "0"\n')
        if self._is_binary:
            self._are_numbers = False
            self._numbers = dict(zip(sorted(names, key=_negative_first), ("-1", "+1"), strict=True))
            self._noted = {name for name, n in self._numbers.items() if n.lstrip("+") == name}

    def of(self, document: Document) -> str:
        if not (document.labels or document.labelled):
            if not self._unlabelled:
                self._file.write(b"# label 0 is null\n")
            self._unlabelled += 1
            target = "0"
        else:
            numbers = list(map(self._number, document.labels))
            self._zero_is_class = self._zero_is_class or "0" in numbers
            target = ",".join(numbers)
        if self._unlabelled and self._zero_is_class:
            raise DataError(
                "SVMlight's format cannot hold both a category called 0 and documents that are "
                "not labelled yet",
                cure=f"rename it, or pass {setting('blank_labels', 'none')}",
            )
        return target

    def warn_of_unlabelled(self) -> None:
        if self._unlabelled and self._numbers and not self._is_binary:
            warnings.warn(
                f"{self._unlabelled:,} documents are not labelled yet, and have the target 0, "
                "which other tools take for a class unless there are only two",
                TextmarginWarning,
                stacklevel=2,
            )

    def _number(self, label: str) -> str:
        if self._are_numbers:
            if re.search(r"[\s,:#]", label):
                raise DataError(
                    f"SVMlight's format cannot hold the label {label!r}", cure="rename it"
                )
            return label
        number = self._numbers.setdefault(label, str(len(self._numbers) + 1))
        if label not in self._noted:
            self._noted.add(label)
            self._file.write(encoded(f"# label {number} is {to_json(label)}\n"))
        return number


def _negative_first(name: str) -> tuple[int, str]:
    """A category called -1 or 1 keeps its number, whatever the other is called."""
    return {"-1": -1, "1": 1}.get(name, 0), name
