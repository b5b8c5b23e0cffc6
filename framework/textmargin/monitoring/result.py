"""What `monitor` finds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from textmargin.display.blocks import Section
from textmargin.display.formats import with_interval
from textmargin.errors import listed, setting, worded
from textmargin.evaluating.measuring import Figures
from textmargin.labelling.discovery.result import Group
from textmargin.monitoring.display import (
    move_sections,
    period_section,
    share_section,
    topic_sections,
)

_NAMED_TOPICS = 5
_SIGNS = {
    "doubt": "more texts fit no category clearly",
    "categories": "the mix of categories has moved",
    "words": "the words have moved",
}


class Share(TypedDict):
    """Of the documents that are in a category, with a 95 % interval."""

    share: float
    low: float
    high: float
    counted: float
    """The share that the model puts there."""
    before: float | None
    """The true share among the documents that the model's summaries were made from."""


class Topic(Group):
    """Texts that are alike, and fit no category well."""

    periods: dict[str, int]
    """How many of them each period has, if it has any."""


class Monitoring(Figures):
    """What `textmargin monitor --json` prints. What the model cannot tell is None."""

    model_name: str | None = None
    data_name: str | None = None
    """These two are the files, if any."""

    def __init__(self, figures: dict[str, Any]) -> None:
        super().__init__(figures)
        self.documents: int = figures["documents"]
        self.drifted: bool | None = figures["drifted"]
        """Whether the whole, or any period, raises the alarm; for several targets, any of them."""
        self.estimated_accuracy: float | None = figures["estimated_accuracy"]
        """Had the model answered every document."""
        self.shares: Mapping[str, Share] = figures["shares"]
        self.new_topics: list[Topic] = figures["new_topics"]
        """Those that have grown, the plainest first. They are looked for only after an alarm."""
        self.hard_cases: list[Topic] = figures["hard_cases"]
        """Groups that the model is as unsure of, but that are not shown to have grown."""
        self.periods: list[dict[str, Any]] = figures["periods"]
        """Each has its name under `period`, and the same figures, less the topics."""
        self.notes: list[str] = figures["notes"]
        """What these figures cannot tell."""

    def verdict(self) -> str:
        """Whether the documents have changed, in a sentence."""
        if self.drifted is None:
            return "This model cannot tell whether the documents have changed."
        if not self.drifted:
            return "There is no sign of change."
        parts = [self, *self.periods]
        signs = [line for sign, line in _SIGNS.items() if any(sign in x["signs"] for x in parts)]
        periods = [period["period"] for period in self.periods if period["drifted"]]
        when = f" in {', '.join(periods)}" if 0 < len(periods) < len(self.periods) else ""
        return f"The documents have changed{when}" + (f": {'; '.join(signs)}." if signs else ".")

    def accuracy_line(self) -> str:
        """How accurate the model is now, in a sentence or two. After a change, that is since."""
        period, figures = self.moves()
        if figures["estimated_accuracy"] is None:
            period = None
            figures = self
        if figures["estimated_accuracy"] is None:
            return "Its accuracy cannot be estimated."
        when = "Its accuracy" if period is None else f"In {period} its accuracy"
        line = f"{when} is about {figures['estimated_accuracy']:.1%}"
        if (before := self["accuracy_before"]) is not None:
            line += f", against {before:.1%} on held-out documents"
        if period is not None and self.estimated_accuracy is not None:
            line += f" and {self.estimated_accuracy:.1%} over all periods"
        if (own := figures["labelled"]) is None:
            return f"{line}."
        measured = with_interval(own["accuracy"], [own["low"], own["high"]])
        rows = "the" if period is None else "that period's"
        return f"{line}. On {rows} {own['documents']:,} labelled rows it is {measured}."

    def _advice(self) -> list[str]:
        """After an alarm, what is new and what to do."""
        if not self.drifted:
            return []
        if not self.new_topics:
            return [
                "Next, label 100 or so recent rows that you pick at random, and monitor those. If "
                "the accuracy has fallen, add recent labelled rows to the model."
            ]
        names = listed([f"“{topic['name']}”" for topic in self.new_topics], _NAMED_TOPICS)
        return [
            f"New topics: {names}.",
            f"Next, write their rows to a file with {worded(setting('output'))}, give each topic "
            "a category there or with textmargin label, and add that file to the model.",
        ]

    def most_changed(self) -> list[str]:
        """The categories, by how far their shares have moved, or else the largest first."""
        change = {name: abs(x["share"] - (x["before"] or 0)) for name, x in self.shares.items()}
        return sorted(change, key=change.__getitem__, reverse=True)

    def moves(self) -> tuple[str | None, Mapping[str, Any]]:
        """The figures that best show what moved: the latest alarming period's, or the whole's."""
        alarming = [period for period in self.periods if period["drifted"]]
        if not alarming or (self["signs"] and len(alarming) == len(self.periods)):
            return None, self
        return alarming[-1]["period"], alarming[-1]

    def _sections(self) -> dict[str, Section]:
        lines = [self.verdict(), self.accuracy_line(), *self._advice(), *self.notes]
        sections = {"verdict": Section("", lines)}
        if self.periods:
            sections["periods"] = period_section(self.periods)
        sections |= move_sections(*self.moves())
        sections["shares"] = share_section(self.shares, self.most_changed())
        return sections

    def _all_sections(self) -> list[Section]:
        # The new topics are the same for every target.
        return [*super()._all_sections(), *self._topic_sections().values()]

    def _topic_sections(self) -> dict[str, Section]:
        if self.drifted is False:  # none were looked for
            return {}
        return topic_sections(self.new_topics, self.hard_cases)

    def __repr__(self) -> str:
        if self.targets:
            return "\n".join(f"{name}: {own!r}" for name, own in self.targets.items())
        return (
            f"<Monitoring: {self.documents:,} documents. {self.verdict()} {self.accuracy_line()}>"
        )
