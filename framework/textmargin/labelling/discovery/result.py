"""What `discover` finds."""

from __future__ import annotations

from typing import TypedDict

import numpy as np

from textmargin.display.blocks import Section
from textmargin.evaluating.measuring import Figures
from textmargin.labelling.discovery.display import discovery_sections

EXAMPLES = 5
EXAMPLE_CHARACTERS = 300
_SHOWN = 10


class Group(TypedDict):
    """Documents that are alike, and may be a category."""

    name: str
    size: int
    terms: list[str]
    """The words and phrases that set it apart, the best first."""
    mixed: bool
    """Whether most of its texts lack those terms, so that it may have no one topic."""
    examples: list[str]
    """The starts of its most typical texts, without their forms and signatures."""
    ids: list[str]


class Discovery(Figures):
    """What `textmargin discover --json` prints."""

    def __init__(
        self,
        groups: list[Group],
        left_over: list[str],
        labels: list[str | None],
        likeness: np.ndarray,
    ) -> None:
        covered = len(labels) - len(left_over) - sum(group["size"] for group in groups)
        counts = {"documents": len(labels), "covered": covered}
        super().__init__({**counts, "groups": groups, "left_over": left_over})
        self.documents: int = len(labels)
        self.covered: int = covered
        """How many documents were not grouped, since the model covers them."""
        self.groups: list[Group] = groups
        """The largest first."""
        self.left_over: list[str] = left_over
        """The ids of the documents that fit no group."""
        self.labels: list[str | None] = labels
        """For each document, its group's name, or None."""
        self.likeness: np.ndarray = likeness
        """Groups by groups: the cosine of their means."""
        self.name: str | None = None
        """The paths that the documents were read from."""

    def summary(self) -> str:
        """The counts, in a sentence."""
        grouped = self.documents - self.covered - len(self.left_over)
        groups = "1 group" if len(self.groups) == 1 else f"{len(self.groups):,} groups"
        line = f"{groups} with {grouped:,} of {self.documents:,} documents"
        if self.covered:
            line += f"; the model covers {self.covered:,}"
        if self.left_over:
            line += f"; {len(self.left_over):,} left over"
        return line

    def _sections(self) -> dict[str, Section]:
        return discovery_sections(self.groups, self.summary())

    def __repr__(self) -> str:
        lines = [f"{group['size']:8,}  {group['name']}" for group in self.groups[:_SHOWN]]
        more = ["     ..."] if len(self.groups) > _SHOWN else []
        return "\n".join([self.summary(), *lines, *more])
