"""What a model shows, in a terminal, a notebook or a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, cast

from textmargin.data.uncertainty import Quality, describe_baseline, describe_share
from textmargin.display.blocks import Column, Facts, Section, Table
from textmargin.display.formats import MISSING
from textmargin.display.notebook import notebook_html
from textmargin.errors import listed
from textmargin.model.description import ModelInfo, PolicyInfo
from textmargin.model.facts import Estimate

# That of "chosen by: ", so that every target's facts line up.
_LABEL_WIDTH = 11
_LISTED_ITEMS = 5


def summary_sections(info: ModelInfo) -> list[Section]:
    """One for each target."""
    if targets := info.get("targets"):
        each = [{"target": name, **_summary(own)} for name, own in targets.items()]
    else:
        each = [_summary(info)]
    return [Section("Model", [Facts(lines, _LABEL_WIDTH)]) for lines in each]


def category_section(categories: Mapping[str, Mapping[str, Any]]) -> Section:
    """A column for each fact that the learner gives."""
    columns = [Column("category", list(categories))]
    for key in dict.fromkeys(key for facts in categories.values() for key in facts):
        cells = [describe_fact(facts.get(key)) for facts in categories.values()]
        columns.append(Column(key.replace("_", " "), cells))
    return Section("Categories", [Table(columns)])


def model_html(info: ModelInfo) -> str:
    sections = []
    targets = info.get("targets", {"": info}).values()
    for summary, own in zip(summary_sections(info), targets, strict=True):
        names = largest_first(own["categories"], own["order"])
        sections += [summary, category_section({name: own["categories"][name] for name in names})]
    return notebook_html(sections)


def largest_first(categories: Mapping[str, Mapping[str, Any]], scale: Sequence[str]) -> list[str]:
    """Their names by `support`, unless they have an order of their own."""
    return sorted(categories, key=lambda x: (place_on(scale, x), -categories[x]["support"]))


def place_on(scale: Sequence[str], name: str) -> int:
    """For sorting. The names that are not on the scale come last."""
    return [*scale, name].index(name)


def describe_fact(value: Any) -> str:
    """What a learner says of a category, short enough for a cell."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, list) and any(" " in str(item) for item in value):
        return str(len(value))  # sentences would not fit a cell
    if isinstance(value, list):
        more = f" and {len(value) - _LISTED_ITEMS} more" if len(value) > _LISTED_ITEMS else ""
        return ", ".join(map(str, value[:_LISTED_ITEMS])) + more or MISSING
    return str(value)


def describe_policy(policy: PolicyInfo) -> str:
    kind = "held-out training" if policy["from_training"] else "sample"
    sample = f"{policy['documents']:,} {kind} documents"
    if policy["precision"] is not None:
        return (
            f"precision {100 * policy['precision']:g}%, by answering about "
            f"{policy['answered']:.1%} of texts; set on {sample}"
        )
    aims = (
        f"recall {100 * aim:g}% for {name!r}, at a precision of about "
        f"{policy['precision_at_recall'][name]:.1%}"
        for name, aim in policy["recall"].items()
    )
    return f"{'; '.join(aims)}; set on {sample}"


def _summary(info: ModelInfo) -> dict[str, str]:
    kind = "one label each" if info["single_label"] else "any number of labels each"
    if any(own.get("parent") for own in info["categories"].values()):
        kind = "one path each" if info["single_label"] else "any number of paths each"
    features = f"{info['terms']:,} features" if info["terms"] else "raw text"
    data = f"{info['documents']:,} documents, {kind}"
    data += f", and {info['unlabelled']:,} unlabelled" if info["unlabelled"] else ""
    lines = {"data": f"{data}; {len(info['categories']):,} categories; {features}"}
    if columns := info["columns"]:
        text, labels = (" + ".join(map(repr, x[:6])) for x in (columns["text"], columns["labels"]))
        lines["columns"] = f"text {text}" + (f", labels {labels}" if labels else "")
    if info["order"]:
        lines["order"] = " < ".join(info["order"])
    if old_names := [name for each in info["label_maps"] for name in each]:
        lines["renamed"] = f"it remembers what became of {listed(old_names)}"
    if info["has_teacher"]:
        lines["teacher"] = (
            "its figures are agreement with a teacher, and not truth. They rest on the texts that "
            "the teacher was asked about, which are the hardest"
        )
    if info["updates"]:
        lines["updates"] = _updates(info)
    if info["chosen_by"]:
        lines["chosen by"] = info["chosen_by"]
    lines |= info["method"] | _estimate(info)
    if (tuned_on := info["finetuned"]) is not None:
        outcome = (
            f"tuned on {tuned_on:,} texts" if tuned_on else "no gain, so the network is frozen"
        )
        lines["finetuner"] += f"; {outcome}"
    if info["network_share"] == 1:
        lines["network"] = "answers every text"
    elif (share := info["network_share"]) is not None:
        lines["network"] = f"answers about {share:.0%} of texts, and terms alone answer the rest"
    if info["own_words"]:
        lines["network"] += "; it reads only a text's own words, without forms or signatures"
    if weak := info["weak_categories"]:
        lines["weak"] = (
            f"{len(weak):,} of the categories cannot be relied on until they have more labelled "
            f"documents: {listed(weak, 8)}"
        )
    if policy := info["policy"]:
        lines["aim"] = describe_policy(policy)
    if stored := info["stores"]:
        lines["stores"] = stored
    return lines


def _updates(info: ModelInfo) -> str:
    steps = info["updates"]
    added = sum(step["documents"] for step in steps)
    last = steps[-1]
    return (
        f"{len(steps):,} since training, with {added:,} of those documents; the last added "
        f"{last['documents']:,} to the model {last['model'] or 'before it'}"
    )


def update_sections(info: ModelInfo) -> list[Section]:
    """The models that it came from."""
    if not (steps := info["updates"]):
        return []
    columns = [
        Column("update", [str(number) for number in range(1, len(steps) + 1)]),
        Column("from model", [step["model"] or MISSING for step in steps]),
        Column("documents added", [f"{step['documents']:,}" for step in steps]),
        Column("categories added", [f"{step['categories']:,}" for step in steps]),
    ]
    return [Section("Updates", [Table(columns)])]


def _basis(estimate: Estimate, info: ModelInfo) -> str:
    size = estimate["documents"]
    update = estimate.get("update", 0)
    basis = f"on {size:,} held-out training documents"
    if update:
        basis = f"on {size:,} held-out documents of update {update}"
        leaves = sum(own["support"] > 0 for own in info["categories"].values())
        if estimate["categories"] < leaves:
            basis += f" (with only {estimate['categories']:,} of the categories)"
    if since := len(info["updates"]) - update:
        last = "update" if since == 1 else f"{since:,} updates"
        basis = f"as measured before the last {last}, {basis}"
    return basis


def _estimate(info: ModelInfo) -> dict[str, str]:
    if (estimate := info["estimate"]) is None:
        return {"estimate": f"none is possible: {why}"} if (why := info["no_estimate"]) else {}
    single = info["single_label"]
    quality = cast(Quality, estimate)
    title, name = ("accuracy", "accuracy") if single else ("micro-F1", "micro_f1")
    basis = _basis(estimate, info)
    if "baseline" not in estimate:  # model format 1
        first = estimate["accuracy"] if single else estimate["micro_f1"]
        return {"estimate": f"{title} {first:.1%}, macro-F1 {estimate['macro_f1']:.1%}, {basis}"}
    if info["drafts"]:
        basis += f" (not on the {info['drafts']:,} whose labels are a draft)"
    if (families := estimate.get("families", estimate["documents"])) < estimate["documents"]:
        basis += f" in {families:,} families"
    basis += f", {estimate['split']}" if estimate["split"] else ""
    return {
        "estimate": f"{title} {describe_share(quality, name)}, "
        f"macro-F1 {describe_share(quality, 'macro_f1')}, {basis}; the intervals are 95%",
        "baseline": describe_baseline(quality),
    }
