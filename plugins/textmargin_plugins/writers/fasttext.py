"""fastText's training format."""

import re
import warnings
from collections.abc import Iterable
from typing import IO, ClassVar

import attrs

from textmargin import DataError, Document, TextmarginWarning, setting
from textmargin.protocols import LabelSpace
from textmargin_plugins.writers.text import encoded

_PREFIX = "__label__"


@attrs.frozen
class FastText:
    """A line for each document: its labels, each after __label__, and then its text."""

    suffixes: ClassVar = (".txt", ".ft", ".fasttext")
    holds_vectors: ClassVar = False

    def write_documents(
        self, documents: Iterable[Document], file: IO[bytes], space: LabelSpace | None
    ) -> None:
        originals: dict[str, str] = {}
        in_none = 0
        several = False
        for document in documents:
            words = []
            if document.labels and not originals:
                _warn_of_comma(document.labels[-1])
            if document.labelled and not document.labels:
                in_none += 1
            several = several or len(document.labels) > 1
            for label in document.labels:
                word = "_".join(label.split())
                if originals.setdefault(word, label) != label:
                    raise DataError(
                        f"the labels {originals[word]!r} and {label!r} would be one in fastText's "
                        "format, which allows no spaces",
                        cure="rename one",
                    )
                words.append(_PREFIX + word)
            text = re.sub(r"\r\n?|\n", " ", document.text).strip()
            if re.search(rf"(?<!\S){_PREFIX}\S", text) or not (text or words):
                flaw = f"has {_PREFIX} in its text" if text else "has neither text nor labels"
                raise DataError(
                    f"document {document.id} {flaw}, which fastText's format cannot hold",
                    cure="mend it, or convert to JSON Lines",
                )
            file.write(encoded(" ".join([*words, text]) + "\n"))
        changed = [label for word, label in originals.items() if word != label]
        if changed:
            warnings.warn(
                f"spaces became underscores in {len(changed)} labels, such as {changed[0]!r}",
                TextmarginWarning,
                stacklevel=2,
            )
        if in_none and not several and len(originals) > 1:
            warnings.warn(
                f"{in_none:,} documents are in no category, which fastText's format cannot tell "
                f"from not labelled yet; read it with {setting('blank_labels', 'none')}",
                TextmarginWarning,
                stacklevel=2,
            )


def _warn_of_comma(first_label: str) -> None:
    """A reader may take the commas for separators, but only if every line has one."""
    if re.search(r".,(?![_\s])", first_label):
        warnings.warn(
            f"the comma in a label such as {first_label!r} can pass for the end of the label; "
            f"read the file with {setting('format', 'fasttext:comma=false')}",
            TextmarginWarning,
            stacklevel=2,
        )
