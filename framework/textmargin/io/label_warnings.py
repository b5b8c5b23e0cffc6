"""Warnings about labels that were read without error, but are probably not what was meant."""

import unicodedata

from textmargin.data.corpus import Corpus, Document
from textmargin.data.labels import BlankLabels, Status
from textmargin.errors import listed, warn


class HollowRows:
    """Rows with neither text nor label, such as a table's units or total. Nobody judged them."""

    def __init__(self) -> None:
        self._count, self._first = 0, ""

    def note(self, document: Document) -> None:
        if document.labels or document.vector is not None or (document.text or "").strip():
            return
        document.labelled = bool(document.labelled)
        self._count, self._first = self._count + 1, self._first or document.id

    def report(self, name: str) -> None:
        if self._count:
            rows = "1 row has" if self._count == 1 else f"{self._count:,} rows have"
            warn(
                f"{name}: {rows} neither text nor a label (the first has the id {self._first}); "
                "delete any that is not a document, such as a total"
            )


def check_strays(corpus: Corpus, name: str, blank_labels: BlankLabels | None) -> None:
    """A few blanks among documents that all have one label make the task a multi-label one."""
    if blank_labels or any(len(labels) > 1 for labels in corpus.labels):
        return
    blanks = (corpus.labelled & (corpus.status == Status.BLANK)).nonzero()[0]
    strays = [corpus.ids[row] for row in blanks if not corpus.labels[row]]
    if are_strays(len(strays), len(corpus)):
        warn_of_strays(strays, len(corpus), name)


def are_strays(blanks: int, documents: int) -> bool:
    return 0 < blanks <= documents // 5


def warn_of_strays(ids: list[str], documents: int, name: str) -> None:
    warn(
        f"{name}: {len(ids):,} of {documents:,} documents have no label, and count as being in "
        f"no category: id {listed(ids)}. If they are not labelled yet, pass "
        "--blank-labels unlabelled"
    )


def warn_of_case(categories: set[str], name: str) -> None:
    spellings: dict[str, list[str]] = {}
    for category in sorted(categories):
        plain = " ".join(unicodedata.normalize("NFKC", category).casefold().rstrip(".").split())
        spellings.setdefault(plain, []).append(category)
    alike = [" and ".join(map(repr, group)) for group in spellings.values() if len(group) > 1]
    if alike:
        examples = "; ".join(alike[:5])
        warn(f"{name}: labels that differ only by case or typing are kept apart: {examples}")
