"""Conditions that traffic must meet. Any of them also requires that there is no alarm."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from textmargin.errors import ConfigError, setting, unknown_name
from textmargin.evaluating.gate import Comparison, Requirement, for_named_target
from textmargin.model.model import Model
from textmargin.monitoring.result import Monitoring

NO_ALARM = "no-alarm"
_SHARES = ("estimated_accuracy", "doubtful", "out_of_scope", "abstained")
_LABELLED = ("labelled.accuracy", "labelled.low", "labelled.high")
_COUNTS = ("documents", "labelled.documents")
_OF_CATEGORY = ("share", "low", "high", "counted")


class Condition(NamedTuple):
    text: str
    target: str | None
    path: Sequence[str]
    comparison: Comparison


def conditions_for(require: str | Sequence[str] | None, model: Model) -> list[Condition] | None:
    """None if nothing is required. It refuses what no data could measure."""
    texts = [require] if isinstance(require, str) else list(require or ())
    if not texts:
        return None
    conditions = []
    for text in (str(each).strip() for each in texts):
        if text.replace("_", "-") == NO_ALARM:
            continue
        if (comparison := Comparison.read(text)) is None:
            raise ConfigError(
                f"{setting('require', text)} is not a condition",
                cure=f"write one such as 'estimated_accuracy>=0.9', in quotes, or {NO_ALARM}",
            )
        name, models = for_named_target(comparison.name, list(model.by_target.values()))
        if name not in _COUNTS and comparison.bound > 1:
            raise ConfigError(f"{text!r} is about a fraction of 1", cure="write 0.9, or 90%")
        if name.startswith("shares."):
            category = name.removeprefix("shares.").rpartition(".")[0]
            models = [own for own in models if own.schema.has(category)] or models
        conditions += [Condition(text, own.target, _path(name, own), comparison) for own in models]
    return conditions


def _path(name: str, model: Model) -> list[str]:
    first, _, rest = name.partition(".")
    category, _, figure = rest.rpartition(".")
    if first == "shares" and figure in _OF_CATEGORY:
        return [first, model.categories[model.schema.column(category)], figure]
    known = [*_SHARES, *_LABELLED, *_COUNTS]
    if name not in known:
        raise unknown_name("measure", name, [*known, "shares.NAME.share"])
    return name.split(".")


def judged(found: Monitoring, conditions: Sequence[Condition]) -> Iterator[Requirement]:
    yield Requirement(
        condition=NO_ALARM,
        target=None,
        passed=found.drifted is False,
        value=None,
        finding=next((x for x in found.targets.values() if x.drifted), found).verdict(),
    )
    for text, target, path, comparison in conditions:
        value = _at(found.targets.get(str(target), found), path)
        name = ".".join(path)
        yield Requirement(
            condition=text,
            target=target,
            passed=value is not None and comparison.holds(value),
            value=value,
            finding=f"{name} cannot be measured" if value is None else f"{name} is {value:.6g}",
        )


def _at(figures: Mapping[str, Any], path: Sequence[str]) -> float | None:
    value: Any = figures
    for key in path:
        value = None if value is None else value[key]
    return value
