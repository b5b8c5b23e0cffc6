"""The result of `agreement`, and what it shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from textmargin.display.blocks import (
    BRIEF_ROWS,
    Column,
    Facts,
    Section,
    Table,
    brief_limit,
    count_column,
    share_column,
)
from textmargin.display.formats import MISSING
from textmargin.evaluating.measuring import Figures

# Krippendorff's own bounds for drawing conclusions from such labels.
_RELIABLE = 0.8
_TELLING_WIDTH = 0.2
_TENTATIVE = 0.667
_IN_JSON = "--json has"


class Agreement(Figures):
    """What `textmargin agreement --json` prints, and each document's merged labels."""

    def __init__(
        self,
        figures: dict[str, Any],
        ids: Sequence[str],
        texts: Sequence[str],
        labels: list[list[str]],
        confidence: np.ndarray,
    ) -> None:
        super().__init__(figures)
        self.alpha: float | None = figures["alpha"]
        """Krippendorff's: 1 is full agreement, and 0 is chance. None if nothing can be compared."""
        self.interval: list[float] | None = figures["interval"]
        """Its 95 % interval."""
        self.categories: Mapping[str, Mapping[str, Any]] = figures["categories"]
        """Each one's `votes`, `alpha` and `interval`."""
        self.sources: Mapping[str, Mapping[str, Any]] = figures["sources"]
        """Each one's `votes`, and its estimated `accuracy`."""
        self.ids = ids
        self.texts = texts
        self.labels = labels
        """Each document's merged labels, in the order of `ids` and `texts`."""
        self.confidence = confidence
        """The chance that each document's merged labels are right."""

    def __repr__(self) -> str:
        sources = f"{len(self.sources):,} sources on {self['documents']:,} documents"
        return f"<Agreement of {sources}: alpha {_with_interval(self)}>"

    def _sections(self) -> dict[str, Section]:
        sections = {
            "summary": Section("Agreement", [self._summary()]),
            "categories": Section("Categories", [self._category_table()]),
            "sources": Section("Sources", [self._source_table()]),
        }
        if confused := self["confused"]:
            names = Column("confused", [" and ".join(pair["categories"]) for pair in confused])
            sizes = count_column("documents", (pair["documents"] for pair in confused))
            table = Table([names, sizes], terminal_limit=BRIEF_ROWS, whole_in=_IN_JSON)
            sections["confused"] = Section("Categories that are confused", [table])
        return sections

    def _summary(self) -> Facts:
        return Facts(
            {
                "votes": f"{self['votes']:,} from {len(self.sources):,} sources, on "
                f"{self['documents']:,} documents, of which {self['compared']:,} have several",
                "alpha": f"{_with_interval(self)}; {_verdict(self.interval)}",
                "disputes": f"the votes differ on {self['differing']:,} documents, and "
                f"{self['in_dispute']:,} are left in dispute",
            }
        )

    def _category_table(self) -> Table:
        rows = sorted(self.categories.items(), key=lambda item: _lowest_first(item[1]["alpha"]))
        columns = [
            Column("category, the weakest first", [name for name, _ in rows]),
            count_column("votes", (own["votes"] for _, own in rows)),
            Column("alpha", [_number(own["alpha"]) for _, own in rows]),
            Column("95% interval", [_range(own["interval"]) for _, own in rows]),
        ]
        return Table(columns, terminal_limit=brief_limit(len(rows)), whole_in=_IN_JSON)

    def _source_table(self) -> Table:
        rows = sorted(self.sources.items(), key=lambda item: _lowest_first(item[1]["accuracy"]))
        columns = [
            Column("source, the weakest first", [name for name, _ in rows]),
            count_column("votes", (own["votes"] for _, own in rows)),
            share_column("estimated accuracy", (own["accuracy"] for _, own in rows)),
        ]
        return Table(columns, terminal_limit=brief_limit(len(rows)), whole_in=_IN_JSON)


def _lowest_first(value: float | None) -> float:
    return np.inf if value is None else value


def _number(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2f}"


def _range(interval: Sequence[float] | None) -> str:
    return MISSING if interval is None else " to ".join(map(_number, interval))


def _with_interval(found: Agreement) -> str:
    return "none" if found.alpha is None else f"{found.alpha:.2f} ({_range(found.interval)})"


def _verdict(interval: Sequence[float] | None) -> str:
    if interval is None:
        return "it needs documents with two votes, and two different labels"
    low, high = interval
    if low >= _RELIABLE:
        return "these categories can be labelled reliably"
    if high < _TENTATIVE:
        return "the sources disagree too often; define or merge the weakest categories"
    if low >= _TENTATIVE:
        return "that will do, though 0.8 is the usual aim"
    if high - low > _TELLING_WIDTH:
        return "too few documents have several votes to tell whether it reaches the 0.67 needed"
    return "that is on the edge of what will do, which is 0.67"
