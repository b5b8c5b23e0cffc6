"""A model's description in words, for `train`, `info` and notebooks."""

from __future__ import annotations

from typing import cast

from textmargin.data.uncertainty import Quality, describe_baseline, describe_share
from textmargin.errors import listed
from textmargin.model.description import ModelInfo, PolicyInfo
from textmargin.model.notebook import category_table, html_section, html_table


def summary_lines(info: ModelInfo) -> list[str]:
    if targets := info.get("targets"):
        blocks = ([f"{'target:':<11}{name}", *summary_lines(x), ""] for name, x in targets.items())
        return [line for block in blocks for line in block][:-1]
    return [f"{title + ':':<11}{line}" for title, line in _summary(info).items()]


def model_html(info: ModelInfo, title: str = "Model") -> str:
    if targets := info.get("targets"):
        return "".join(model_html(own, f"Target {name}") for name, own in targets.items())
    facts = html_table([], _summary(info).items(), "left")
    return html_section(title, facts, category_table(info["categories"], scale=info["order"]))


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
    if info["chosen_by"]:
        lines["chosen by"] = info["chosen_by"]
    lines |= info["method"] | _estimate(info)
    if (tuned_on := info["finetuned"]) is not None:
        outcome = (
            f"tuned on {tuned_on:,} texts" if tuned_on else "no gain, so the network is frozen"
        )
        lines["finetuner"] += f"; {outcome}"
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


def _estimate(info: ModelInfo) -> dict[str, str]:
    if (estimate := info["estimate"]) is None:
        return {"estimate": f"none is possible: {why}"} if (why := info["no_estimate"]) else {}
    single = info["single_label"]
    quality = cast(Quality, estimate)
    title, name = ("accuracy", "accuracy") if single else ("micro-F1", "micro_f1")
    basis = f"on {estimate['documents']:,} held-out training documents"
    if "baseline" not in estimate:  # model format 1
        first = estimate["accuracy"] if single else estimate["micro_f1"]
        return {"estimate": f"{title} {first:.1%}, macro-F1 {estimate['macro_f1']:.1%}, {basis}"}
    if (families := estimate.get("families", estimate["documents"])) < estimate["documents"]:
        basis += f" in {families:,} families"
    basis += f", {estimate['split']}" if estimate["split"] else ""
    return {
        "estimate": f"{title} {describe_share(quality, name)}, "
        f"macro-F1 {describe_share(quality, 'macro_f1')}, {basis}; the intervals are 95%",
        "baseline": describe_baseline(quality),
    }
