"""What the top of a report says: whether to ship the model, and why."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from textmargin.data.uncertainty import describe_baseline, describe_share
from textmargin.errors import listed
from textmargin.evaluating.against import describe_lost, why_incomparable
from textmargin.evaluating.gate import describe
from textmargin.evaluating.measuring import Evaluation

HEADLINES = {
    "bad": "Do not ship this model yet.",
    "unsure": "Look into this before you ship.",
    "good": "Nothing here speaks against shipping, if these figures are enough for the job.",
}
_SIGNIFICANT = 0.05


class Finding(NamedTuple):
    level: Literal["bad", "unsure", "good"]
    text: str


def findings(evaluation: Evaluation, older_name: str) -> list[Finding]:
    """First that the figures are too high, or that an aim is missed; then the gravest."""
    aims = evaluation.get("aims", ())
    first = [*_of_data(evaluation), *(_of_aim(aim) for aim in aims if aim["missed"])]
    found = [_of_aim(aim) for aim in aims if not aim["missed"]]
    if "against" in evaluation:
        found.append(_of_older_model(evaluation, older_name))
        if evaluation["against"]["lost"]:
            found.append(Finding("bad", f"Beware: {describe_lost(evaluation['against'])}."))
    found += [_of_baseline(evaluation), *_of_slices(evaluation)]
    return first + sorted(found, key=_rank)


def failed_requirements(evaluation: Evaluation) -> list[Finding]:
    failed = (result for result in evaluation.get("requirements", ()) if not result["passed"])
    return [Finding("bad", f"It fails the requirement {describe(x)}.") for x in failed]


def gravest(found: Sequence[Finding]) -> str:
    return min(found, key=_rank).level


def _rank(finding: Finding) -> int:
    return list(HEADLINES).index(finding.level)


def _of_data(evaluation: Evaluation) -> Iterator[Finding]:
    if share := evaluation.get("trained_on"):
        text = (
            f"It was trained on about {share:.0%} of these documents, so the figures are too high."
        )
        yield Finding("unsure", f"{text} Measure it on others.")


def _of_baseline(evaluation: Evaluation) -> Finding:
    quality = evaluation.quality()
    text = (
        f"It gets {describe_share(quality, 'accuracy')} of the documents exactly right. "
        f"Baseline: {describe_baseline(quality)}."
    )
    return Finding("good" if quality["beats_baseline"] else "bad", text)


def _of_aim(result: Mapping[str, Any]) -> Finding:
    category = f" for {result['category']!r}" if result["category"] else ""
    figures = (
        f"{result['measure']}{category} is {_with_interval(result['value'], result['interval'])}, "
        f"against an aim of {100 * result['aim']:g}%."
    )
    if not result["missed"]:
        return Finding("good", f"It meets its aim: {figures}")
    if result["interval"][1] >= result["aim"]:
        return Finding("unsure", f"It misses its aim, though that may be chance: {figures}")
    return Finding("bad", f"It misses its aim: {figures}")


def _of_older_model(evaluation: Evaluation, name: str) -> Finding:
    against = evaluation["against"]
    older = f"the older model ({name})" if name else "the older model"
    if reason := why_incomparable(against):
        return Finding("unsure", f"There is no verdict against {older}, since {reason}.")
    better = against["better"]
    worse = against["worse"]
    before = _with_interval(against["accuracy"], against["interval"])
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


def _with_interval(share: float, interval: list[float]) -> str:
    return f"{share:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"
