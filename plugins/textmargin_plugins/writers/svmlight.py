"""The sparse vectors of SVMlight, LIBSVM and LIBLINEAR."""

import re
from collections.abc import Iterable
from typing import IO, ClassVar

import attrs
import numpy as np

from textmargin import DataError, Document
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
        targets = _Targets(space, file)
        for document in documents:
            assert document.vector is not None
            columns, values = (np.asarray(side).tolist() for side in document.vector)
            features = " ".join(map("{}:{:.9g}".format, columns, values))
            target = targets.of(document)
            # A blank line would be skipped, so a row with nothing in it gets a zero.
            file.write(encoded(f"{target} {features or ('' if target else '1:0')}".rstrip() + "\n"))


class _Targets:
    """Other tools need numbers. A comment before a number's first use gives its name."""

    def __init__(self, space: LabelSpace | None, file: IO[bytes]) -> None:
        self._file, names = file, list(space.categories) if space else []
        self._is_binary = bool(space and space.single_label and len(names) == 2)
        self._are_numbers = all(re.fullmatch(r"-?\d+", name) for name in names)
        self._numbers = {name: str(number) for number, name in enumerate(names, 1)}
        self._noted: set[str] = set()
        self._single_label = bool(space and space.single_label)
        if self._is_binary:
            self._are_numbers = False
            self._numbers = dict(zip(names, ("-1", "+1"), strict=True))
            self._noted = {name for name, n in self._numbers.items() if n.lstrip("+") == name}

    def of(self, document: Document) -> str:
        is_blank = document.labelled is None and self._single_label
        if not document.labels and (document.labelled is False or is_blank):
            if self._numbers and not self._is_binary:
                raise DataError(
                    f"document {document.id} is not labelled yet, which SVMlight's format can say "
                    "only with two classes; leave such documents out"
                )
            return "0"
        return ",".join(map(self._number, document.labels))

    def _number(self, label: str) -> str:
        if self._are_numbers:
            if re.search(r"[\s,:#]", label):
                raise DataError(f"SVMlight's format cannot hold the label {label!r}; rename it")
            return label
        number = self._numbers.setdefault(label, str(len(self._numbers) + 1))
        if label not in self._noted:
            self._noted.add(label)
            self._file.write(encoded(f"# label {number} is {to_json(label)}\n"))
        return number
