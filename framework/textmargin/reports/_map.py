"""A map of groups: a circle for each, as large as the group and near those most like it."""

from __future__ import annotations

import textwrap
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from textmargin.labelling.discovery.naming import JOINER
from textmargin.labelling.discovery.result import Discovery

_MOST_DRAWN = 200
_LEAST_SURPLUS = 0.01
_MEAN_RADIUS = 50.0
_LEAST_RADIUS = 22.0
_GAP = 3.0
_ROUNDS = 300
_LAST_ROUNDS = 150
_PULL = 0.08
_PULLED_BY = 3
_WIDTH_TO_HEIGHT = 1.5
_LEAST_WIDTH = 800
_LINE_LETTERS = 13
_LINES = 4
_LARGEST_FONT = 17.0
_READABLE_PIXELS = 12
_LETTER_WIDTH = 0.58


class Circle(NamedTuple):
    x: float
    y: float
    radius: float
    lines: list[str]
    font_size: float


class GroupMap(NamedTuple):
    circles: list[Circle]
    """For the largest groups, in their order."""
    view_box: str
    least_width: int
    """In pixels. On a narrower screen its usual name could not be read, so the map scrolls."""


def nearest_groups(found: Discovery) -> list[int | None]:
    """For each group, any other that is more like it than the two are like the rest.

    A mixed group has a little of everything, so it would be the nearest to most others.
    """
    size = len(found.groups)
    is_other = ~np.eye(size, dtype=bool)
    usual = (found.likeness * is_other).sum(axis=1) / max(size - 1, 1)
    surplus = found.likeness - np.maximum(usual[:, None], usual)
    is_plain = np.array([not group["mixed"] for group in found.groups])
    surplus = np.where(is_other & is_plain & is_plain[:, None], surplus, 0)
    return [int(row.argmax()) if row.max() > _LEAST_SURPLUS else None for row in surplus]


def _nearest(likeness: np.ndarray, count: int) -> np.ndarray:
    others = likeness - 3 * np.eye(len(likeness))
    return np.argsort(-others, axis=1, kind="stable")[:, : min(count, len(likeness) - 1)]


def group_map(found: Discovery) -> GroupMap | None:
    groups = found.groups[:_MOST_DRAWN]
    if len(groups) < 2:
        return None
    sizes = np.array([group["size"] for group in groups])
    radii = np.maximum(_MEAN_RADIUS * np.sqrt(sizes / sizes.mean()), _LEAST_RADIUS)
    centres = _layout(found.likeness[: len(groups), : len(groups)], radii)
    low, high = (centres - radii[:, None]).min(axis=0), (centres + radii[:, None]).max(axis=0)
    width, height = max(high[0] - low[0], _LEAST_WIDTH) + 30, high[1] - low[1] + 30
    left, top = (low + high) / 2 - (width / 2, height / 2)
    circles = [
        _circle(x, y, radius, group["name"])
        for (x, y), radius, group in zip(centres.tolist(), radii.tolist(), groups, strict=True)
    ]
    usual_font = float(np.median([circle.font_size for circle in circles]))
    least_width = round(width * _READABLE_PIXELS / usual_font)
    return GroupMap(circles, f"{left:.0f} {top:.0f} {width:.0f} {height:.0f}", least_width)


def _layout(likeness: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Classical scaling to start; then circles move toward their like, and out of one another."""
    centring = np.eye(len(radii)) - 1 / len(radii)
    centres = np.linalg.eigh(centring @ likeness @ centring).eigenvectors[:, :-3:-1]
    centres = centres + np.random.default_rng(0).normal(0, 1e-3, centres.shape)
    centres *= _MEAN_RADIUS * len(radii) * np.array([_WIDTH_TO_HEIGHT, 1]) * 0.7
    nearest = _nearest(likeness, _PULLED_BY)
    apart = radii[:, None] + radii + _GAP
    np.fill_diagonal(apart, 0)
    for turn in range(_ROUNDS + _LAST_ROUNDS):
        if turn < _ROUNDS:
            centres += _PULL * (centres[nearest].mean(axis=1) - centres)
            centres *= 0.998, 0.993  # toward the middle, and wider than high
        offsets = centres[:, None] - centres
        distances = np.maximum(np.linalg.norm(offsets, axis=2), 1e-6)
        overlaps = np.maximum(apart - distances, 0) / distances
        centres += (offsets * overlaps[:, :, None]).sum(axis=1) / 2
    return centres


def _circle(x: float, y: float, radius: float, name: str) -> Circle:
    parts = (textwrap.wrap(x, _LINE_LETTERS, break_long_words=False) for x in name.split(JOINER))
    lines = [line for part in parts for line in part][:_LINES]
    letters = max(sum(1 + (east_asian_width(x) == "W") for x in line) for line in lines)
    diagonal = float(np.hypot(_LETTER_WIDTH * letters, len(lines)))
    return Circle(x, y, radius, lines, min(1.95 * radius / diagonal, _LARGEST_FONT))
