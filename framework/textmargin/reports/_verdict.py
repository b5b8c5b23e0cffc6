"""What the top of a report says: whether to ship the model, and why."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from textmargin.data.uncertainty import describe_baseline, describe_share
from textmargin.display.formats import with_interval
from textmargin.errors import listed
from textmargin.evaluating.against import rival, why_incomparable
from textmargin.evaluating.evaluation_display import Finding, alerts, describe_aim
from textmargin.evaluating.gate import describe
from textmargin.evaluating.measuring import Evaluation

HEADLINES = {
    "bad": "Do not ship this model yet.",
    "unsure": "Look into this before you ship.",
    "good": "Nothing here speaks against shipping, if these figures are enough for the job.",
}
_SIGNIFICANT = 0.05


def findings(evaluation: Evaluation, older_name: str) -> list[Finding]:
    """First what a reader must know before any figure; then the gravest."""
    found = [
        Finding("good", f"It meets its aim: {describe_aim(aim, show_interval=True)}.")
        for aim in evaluation.get("aims", ())
        if not aim["missed"]
    ]
    if "against" in evaluation:
        found.append(_of_older_model(evaluation, older_name))
    found += [_of_baseline(evaluation), *_of_slices(evaluation)]
    return [*alerts(evaluation, show_intervals=True), *sorted(found, key=_rank)]


def failed_requirements(evaluation: Evaluation) -> list[Finding]:
    failed = (result for result in evaluation.get("requirements", ()) if not result["passed"])
    return [Finding("bad", f"It fails the requirement {describe(x)}.") for x in failed]


def gravest(found: Sequence[Finding]) -> str:
    return min(found, key=_rank).level


def _rank(finding: Finding) -> int:
    return list(HEADLINES).index(finding.level)


def _of_baseline(evaluation: Evaluation) -> Finding:
    quality = evaluation.quality()
    text = (
        f"It gets {describe_share(quality, 'accuracy')} of the documents exactly right. "
        f"Baseline: {describe_baseline(quality)}."
    )
    return Finding("good" if quality["beats_baseline"] else "bad", text)


def _of_older_model(evaluation: Evaluation, name: str) -> Finding:
    against = evaluation["against"]
    older = f"the older model ({name})" if name else rival(against)
    if reason := why_incomparable(against):
        return Finding("unsure", f"There is no verdict against {older}, since {reason}.")
    better = against["better"]
    worse = against["worse"]
    before = with_interval(against["accuracy"], against["interval"])
    figures = (
        f"accuracy {describe_share(evaluation.quality(), 'accuracy')} against {before}. "
        f"Documents newly right: {better:,}; newly wrong: {worse:,} (p = {against['p_value']:.2g})."
    )
    abstained = 0
    if evaluation.outcome.guesses is not None:
        abstained = sum(row["change"] == "worse" and not row["after"] for row in against["changed"])
    if abstained:
        figures += f" An abstention counts as wrong, and {abstained:,} of those got no label."
    if against["p_value"] > _SIGNIFICANT:
        return Finding("unsure", f"It is not clearly better or worse than {older}: {figures}")
    if better > worse:
        return Finding("good", f"It is better than {older}: {figures}")
    if worse - abstained <= better:
        return Finding("unsure", f"It is behind {older} only where it abstains: {figures}")
    return Finding("bad", f"It is worse than {older}: {figures}")


def _of_slices(evaluation: Evaluation) -> Iterator[Finding]:
    clearly_below = [
        repr(value) if value else "blank"
        for value, own in evaluation.get("by", {}).items()
        if own["intervals"]["accuracy"][1] < own["baseline"]["accuracy"]
    ]
    if clearly_below:
        where = f"{evaluation.by_column} is {listed(clearly_below)}"
        yield Finding("unsure", f"It is below the baseline where {where}.")
