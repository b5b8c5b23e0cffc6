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


MIGRATIONS: dict[int, Callable[[Manifest], Manifest]] = {1: _from_version_1}
"""Each turns a manifest of the version that is its key into one of the next version."""
FORMAT_VERSION = max(MIGRATIONS) + 1
