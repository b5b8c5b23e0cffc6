"""What `teach` gives."""

from __future__ import annotations

from typing import Any

import attrs

from textmargin.display.blocks import Section
from textmargin.display.notebook import notebook_html
from textmargin.teaching.asking import Usage
from textmargin.teaching.sampling import CONFIDENCE

TEACHER = "teacher"
STUDENT = "student"


@attrs.frozen(eq=False, repr=False)
class Teaching:
    """Every figure is of agreement with the teacher, and not of truth."""

    labels: list[list[str]]
    """For each text."""
    labelled_by: list[str | None]
    """For each text, "teacher" or "student"; None for an empty one, which has no label."""
    agreement: float
    """The aim: the share of the texts on which the labels are to be the teacher's."""
    reached: bool
    """Whether the aim was shown to hold, with 90 % confidence."""
    stopped_by: str | None
    """Why not."""
    estimate: float
    """About what the agreement is. Unlike the aim, this is no promise."""
    asked: int
    """How many different texts the teacher has replied to, in this run or an earlier one."""
    usage: Usage
    """This run's `calls`, `input_tokens`, `output_tokens`, `reused` replies and `no_answer`."""

    def to_dict(self) -> dict[str, Any]:
        """What `textmargin teach --json` prints."""
        figures = attrs.asdict(self, filter=lambda field, _: not field.name.startswith("label"))
        usage = figures.pop("usage") | {"no_answer": dict(self.usage.no_answer)}
        counts = {f"by_{who}": self.labelled_by.count(who) for who in (TEACHER, STUDENT)}
        return {"documents": len(self.labels), **counts, **figures, **usage}

    def _all_sections(self) -> list[Section]:
        size = len(self.labels)
        by_teacher = self.labelled_by.count(TEACHER)
        aim = f"{100 * self.agreement:g}%"
        verdict = (
            f"With {CONFIDENCE:.0%} confidence, the labels agree with the teacher's on at least "
            f"{aim} of the rows that it has an answer for."
        )
        if self.reached and STUDENT not in self.labelled_by:
            verdict = "Every label is the teacher's own, so the agreement is 100%."
        elif self.reached and self.agreement == 1:
            verdict = "Every label is the teacher's own, except where it gave no answer."
        if not self.reached:
            verdict = (
                f"An agreement of {aim} with the teacher was not shown, since {self.stopped_by}. "
                f"So far it is about {self.estimate:.0%}, which is only an estimate."
            )
        lines = [
            verdict,
            "That is agreement with the teacher, and not truth: the labels have its mistakes too.",
            f"The teacher labelled {by_teacher:,} of {size:,} rows ({by_teacher / size:.1%}), and "
            f"the student {self.labelled_by.count(STUDENT):,}.",
            f"This run took {self.usage.describe()}.",
        ]
        return [Section("", lines)]

    def _repr_html_(self) -> str:
        return notebook_html(self._all_sections())

    def __repr__(self) -> str:
        outcome = "shown" if self.reached else "not shown"
        return (
            f"<Teaching: {len(self.labels):,} texts, {self.usage.calls:,} calls; "
            f"{100 * self.agreement:g}% agreement with the teacher {outcome}>"
        )
