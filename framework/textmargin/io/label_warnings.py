"""Noticing rows that are not documents."""

from textmargin.data.corpus import Document
from textmargin.errors import warn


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
