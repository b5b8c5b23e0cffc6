"""Bringing the manifest of an older model file up to date."""

from collections.abc import Callable
from typing import Any, TypeAlias

Manifest: TypeAlias = dict[str, Any]


def _from_version_1(manifest: Manifest) -> Manifest:
    manifest["training"] |= {"layout": None, "supervision": None}
    manifest["config"]["recall"] = []
    manifest |= {"state_versions": [], "scope": {"exemplars": None}, "policy": None}
    for block in manifest["blocks"]:
        block |= {"used_columns": None, "given_width": None, "knots": []}
    if calibration := manifest["calibration"]:
        calibration["best_weight"] = calibration.pop("rivalry")
    return manifest


def _from_version_2(manifest: Manifest) -> Manifest:
    for block in manifest["blocks"]:
        block["hidden"] = {}
    if "categories" not in manifest:  # a pickled vectorizer has only features
        return manifest
    training = manifest["training"]
    method = manifest["config"]
    method.pop("precision", None)
    del method["recall"]
    counts = {key: training.pop(key) for key in ("documents", "support")}
    target = {
        "name": None,
        "schema": {"names": manifest["categories"], **training.pop("label_counts")},
        "method": method,
        "blocks": manifest["blocks"],
        "scoring": counts | {"heads": manifest["heads"], "coding": None},
        "answerer": {key: manifest[key] for key in ("rule", "calibration", "scope", "policy")},
        "facts": (training.pop("supervision") or counts) | training | {"sketch": None},
    }
    return {"state_versions": manifest["state_versions"], "targets": [target]}


def _from_version_3(manifest: Manifest) -> Manifest:
    """The new fields of the sketch and the summaries have defaults, which old pickles need too."""
    for target in manifest.get("targets", ()):
        if layout := target["facts"]["layout"]:
            columns = layout["label_columns"]
            n_categories = sum(name in target["schema"]["names"] for name in columns)
            layout["are_marks"] = len(columns) > 1 and 2 * n_categories > len(columns)
    return manifest


MIGRATIONS: dict[int, Callable[[Manifest], Manifest]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
}
"""Each turns a manifest of the version that is its key into one of the next version."""
FORMAT_VERSION = max(MIGRATIONS) + 1
