"""What the top of a report says: whether to ship the model, and why."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from textmargin.data.uncertainty import describe_baseline, describe_share
from textmargin.display.formats import with_interval
from textmargin.errors import listed
from textmargin.evaluating.against import Change, describe_worse, rival, why_incomparable
from textmargin.evaluating.evaluation_display import Finding, alerts, describe_aim
from textmargin.evaluating.gate import describe
from textmargin.evaluating.measuring import Evaluation
from textmargin.model.model import Model

HEADLINES = {
    "bad": "Do not ship this model yet.",
    "unsure": "Look into this before you ship.",
    "good": "Nothing here speaks against shipping, if these figures are enough for the job.",
}
_SIGNIFICANT = 0.05
_LISTED_PASSES = 8


def findings(evaluation: Evaluation, older_name: str, model: Model) -> list[Finding]:
    """First what a reader must know before any figure; then the gravest."""
    found = [
        Finding("good", f"It meets its aim: {describe_aim(aim, show_interval=True)}.")
        for aim in evaluation.get("aims", ())
        if not aim["missed"]
    ]
    if "against" in evaluation:
        found.append(_of_older_model(evaluation, older_name, model))
        if worse := describe_worse(evaluation["against"]):
            found.append(Finding("unsure", f"These categories got worse: {worse}."))
    found += [_of_baseline(evaluation), *_of_slices(evaluation)]
    return [*alerts(evaluation, show_intervals=True), *sorted(found, key=_rank)]


def requirement_findings(
    evaluation: Evaluation, target: str, targets: Collection[str]
) -> tuple[list[Finding], list[Finding]]:
    """Those that a target fails and meets. The first also has those of any that has no labels."""
    results = [
        result
        for result in evaluation.get("requirements", ())
        if result["target"] == target
        or (result["target"] not in targets and target == next(iter(targets)))
    ]
    failed = [x for x in results if not x["passed"]]
    passed = [x for x in results if x["passed"]]
    met = [Finding("good", f"It meets the requirement {describe(x)}.") for x in passed]
    if len(met) > _LISTED_PASSES:  # as a condition on every category gives
        conditions = listed(list(dict.fromkeys(x["condition"] for x in passed)), _LISTED_PASSES)
        met = [Finding("good", f"It passes {len(passed):,} checks of {conditions}.")]
    return [Finding("bad", f"It fails the requirement {describe(x)}.") for x in failed], met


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


def _of_older_model(evaluation: Evaluation, name: str, model: Model) -> Finding:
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
    at_parent = 0
    if evaluation.outcome.guesses is not None:
        worse_rows = [row for row in against["changed"] if row["change"] == "worse"]
        abstained = sum(not row["after"] for row in worse_rows)
        at_parent = sum(_is_right_parent(row, model) for row in worse_rows)
    if abstained:
        figures += f" An abstention counts as wrong, and {abstained:,} of those got no label."
    if at_parent:
        figures += f" Another {at_parent:,} of them got a right parent, which is not exactly right."
    if against["p_value"] > _SIGNIFICANT:
        return Finding("unsure", f"It is not clearly better or worse than {older}: {figures}")
    if better > worse:
        return Finding("good", f"It is better than {older}: {figures}")
    if worse - abstained - at_parent <= better:
        return Finding("unsure", f"It is behind {older} only where it abstains: {figures}")
    return Finding("bad", f"It is worse than {older}: {figures}")


def _is_right_parent(row: Change, model: Model) -> bool:
    paths = [model.path(name) for name in row["labels"] if model.schema.has(name)]
    given = [model.path(name) for name in row["after"]]
    return bool(given) and all(any(path[: len(x)] == x for path in paths) for x in given)


def _of_slices(evaluation: Evaluation) -> Iterator[Finding]:
    clearly_below = [
        repr(value) if value else "blank"
        for value, own in evaluation.get("by", {}).items()
        if own["intervals"]["accuracy"][1] < own["baseline"]["accuracy"]
    ]
    if clearly_below:
        where = f"{evaluation.by_column} is {listed(clearly_below)}"
        yield Finding("unsure", f"It is below the baseline where {where}.")
