"""Conditions that an evaluation must meet. One that could not be measured has failed.

A condition names a figure by its path in the evaluation's JSON, as in `macro.f1>=0.8`.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import attrs
import numpy as np

from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import Shortlist, column_counts
from textmargin.errors import ConfigError, setting, unknown_name
from textmargin.evaluating.against import describe_lost, rival, why_incomparable
from textmargin.evaluating.measuring import SUMMARY_KEYS, Evaluation, build_evaluators, measure
from textmargin.model.model import Model

_CONDITION = re.compile(r"(.+?)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*(%?)")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_NOT_WORSE = "not-worse"
_AIMS = "aims"
_BEATS_BASELINE = "beats-baseline"
_EVERY = "*"
_TRAINED_ON = "trained_on"
_SHARE = re.compile(
    r"(.*[._])?(accuracy|precision|recall|f1|breakeven|share|auroc|low|high|kappa|trained_on"
    r"|calibration_error|p_value|at\.\d)"
)
# Too few documents can show no fall at all, so one of this size fails even if it may be chance.
_SIGNIFICANT = 0.05
_LARGE_FALL = 0.05
_NEEDS = {
    "answered": f"{setting('min_confidence')}, or a model that abstains",
    "scope": setting("out_of_scope"),
    "by": setting("by"),
    "against": f"{setting('against')} or {setting('against_column')}",
    _NOT_WORSE: f"{setting('against')} or {setting('against_column')}",
    _AIMS: "a model that has a precision or a recall as its aim",
}

Path = tuple[str, ...]


class Requirement(TypedDict):
    """What became of a condition, for one target and one figure."""

    condition: str
    target: str | None
    passed: bool
    value: float | None
    """None if it could not be measured."""
    finding: str


class Comparison(NamedTuple):
    """Such as `accuracy>=0.9`."""

    name: str
    operator: str = ">="
    bound: float = 0.0

    @classmethod
    def read(cls, text: str) -> Comparison | None:
        if (parts := _CONDITION.fullmatch(text)) is None:
            return None
        return cls(parts[1], parts[2], round(float(parts[3]) / (100 if parts[4] else 1), 12))

    def holds(self, value: float) -> bool:
        return bool(_COMPARISONS[self.operator](round(value, 12), self.bound))


@attrs.frozen
class _Condition:
    text: str
    model: Model
    """Of the one target that it is about."""
    path: Path
    comparison: Comparison

    def results(
        self, evaluation: Evaluation | None, overlap: _Condition | None
    ) -> Iterator[Requirement]:
        """`overlap` is the user's own bound on the share of training documents, if any."""
        target = self.model.target
        for passed, value, finding in self._judge(evaluation, overlap):
            yield Requirement(
                condition=self.text, target=target, passed=passed, value=value, finding=finding
            )

    def _judge(
        self, evaluation: Evaluation | None, overlap: _Condition | None
    ) -> Iterator[tuple[bool, float | None, str]]:
        if evaluation is None:
            yield False, None, "the data has no labels for this target"
        elif self.path == (_NOT_WORSE,):
            yield _not_worse(evaluation, overlap)
        elif self.path == (_AIMS,):
            yield from _aims(evaluation, self.model)
        elif self.path == (_BEATS_BASELINE,):
            value = evaluation.micro["f1"]
            baseline = evaluation.baseline["micro_f1"]
            finding = f"micro-F1 is {value:.4g}, and the baseline's is {baseline:.4g}"
            yield evaluation["beats_baseline"], value, finding
        else:
            measured = _measured(evaluation, self.model)
            for path in self._paths(evaluation):
                if (found := measured.get(path)) is None:
                    yield False, None, f"{'.'.join(path)} cannot be measured on these documents"
                else:
                    yield self.comparison.holds(found), found, f"{'.'.join(path)} is {found:.6g}"

    def _paths(self, evaluation: Evaluation) -> list[Path]:
        if self.path[1:2] != (_EVERY,):
            return [self.path]
        names = list(evaluation["by"]) if self.path[0] == "by" else []
        if self.path[0] == "categories":
            is_label = self.model.training.learnt_support > 0
            learnt = [name for name, x in zip(self.model.categories, is_label, strict=True) if x]
            names = list(dict.fromkeys([*learnt, *evaluation["unseen_labels"]]))
        return [(self.path[0], name, *self.path[2:]) for name in names]


@attrs.frozen
class Gate:
    conditions: Sequence[_Condition]

    @classmethod
    def of(
        cls, require: str | Sequence[str] | None, model: Model, asked: Mapping[str, Any]
    ) -> Gate:
        """Refuses what no data could measure. `asked` has the other keywords of `evaluate`."""
        texts = [require] if isinstance(require, str) else list(require or ())
        if not texts:
            return cls([])
        offered = {own: _offered(own, asked) for own in model.targets.values() or [model]}
        return cls([each for text in texts for each in _parse(str(text).strip(), offered)])

    def judged(self, evaluation: Evaluation) -> Evaluation:
        """With `passed` and `requirements`, if there are any conditions."""
        results: list[Requirement] = []
        for condition in self.conditions:
            target = str(condition.model.target)
            own = evaluation.targets.get(target) if evaluation.targets else evaluation
            results += condition.results(own, self._overlap(condition.model.target))
        if self.conditions:
            evaluation._add_requirements([*self._on_new_documents(evaluation), *results])
        return evaluation

    def _overlap(self, target: str | None) -> _Condition | None:
        own = (each for each in self.conditions if each.model.target == target)
        return next((each for each in own if each.path == (_TRAINED_ON,)), None)

    def _on_new_documents(self, evaluation: Evaluation) -> Iterator[Requirement]:
        """Figures on training documents show nothing, unless the user allows a share of those."""
        asked = {condition.model.target for condition in self.conditions}
        for own in evaluation.targets.values() or [evaluation]:
            if _TRAINED_ON in own and own.target in asked and not self._overlap(own.target):
                share = own[_TRAINED_ON]
                yield Requirement(
                    condition="new documents",
                    target=own.target,
                    passed=False,
                    value=share,
                    finding=f"the model was trained on about {share:.0%} of these, so its figures "
                    "are too high. Measure it on others; or, if real traffic repeats so many "
                    f"texts, also require a bound such as '{_TRAINED_ON}<0.5'",
                )


def describe(result: Requirement) -> str:
    target = f" for {result['target']}" if result["target"] else ""
    return f"{result['condition']}{target}: {result['finding']}"


def _parse(text: str, offered: Mapping[Model, set[Path]]) -> list[_Condition]:
    """For each target that it names or, if it names none, that has such a figure."""
    parts = Comparison.read(text)
    comparison = parts or Comparison(text)
    name, models = for_named_target(comparison.name, list(offered))
    word = name.replace("_", "-")
    is_word = word in (_NOT_WORSE, _AIMS, _BEATS_BASELINE)
    if is_word == bool(parts):
        raise ConfigError(
            f"{setting('require', text)} is not a condition",
            cure="write one such as 'accuracy>=0.9', in quotes, or one of the words "
            f"{_NOT_WORSE}, {_AIMS} and {_BEATS_BASELINE}",
        )
    if _SHARE.fullmatch(name) and comparison.bound > 1:
        raise ConfigError(f"{text!r} is about a fraction of 1", cure="write 0.9, or 90%")
    conditions = []
    refusals = []
    for model in models:
        try:
            path = _path(word if is_word else name, model, offered[model])
            conditions.append(_Condition(text, model, path, comparison))
        except ConfigError as refusal:
            refusals.append(refusal)
    if not conditions:
        raise refusals[0]
    return conditions


def for_named_target(name: str, models: list[Model]) -> tuple[str, list[Model]]:
    """A figure's name without any target in front, and the models that it may be about."""
    if not name.startswith("targets."):
        return name, models
    named = {str(own.target): own for own in models if own.target is not None}
    for target in sorted(named, key=len, reverse=True):
        if name.startswith(start := f"targets.{target}."):
            return name.removeprefix(start), [named[target]]
    raise unknown_name("target", name.split(".")[1], named)


def _path(name: str, model: Model, offered: set[Path]) -> Path:
    """A category or a value may have dots in it."""
    first, _, rest = name.partition(".")
    if first in _NEEDS and not any(path[0] == first for path in offered):
        raise ConfigError(f"requiring {name} needs {_NEEDS[first]}")
    if first not in ("categories", "by"):
        path_of = {".".join(path): path for path in offered if _EVERY not in path}
        path_of |= {"_".join(x): x for x in path_of.values() if x[0] in ("micro", "macro")}
        if name not in path_of:
            forms = [x for x in path_of if not x.startswith(("baseline", "intervals"))]
            raise unknown_name("measure", name, [*forms, "categories.NAME.recall"])
        return path_of[name]
    endings = {".".join(path[2:]): path[2:] for path in offered if path[0] == first}
    for ending in sorted(endings, key=len, reverse=True):
        if rest.endswith(f".{ending}"):
            own = rest.removesuffix(f".{ending}")
            schema = model.schema
            if first == "categories" and own != _EVERY:
                own = schema.names[schema.column(own)]
            return first, own, *endings[ending]
    raise unknown_name("measure", rest.rpartition(".")[2], endings)


def _offered(model: Model, asked: Mapping[str, Any]) -> set[Path]:
    """The figures that an evaluation could have. The evaluators' are found by a tiny trial."""
    schema = model.schema
    config = model.config
    marks = np.eye(2, dtype=bool)
    confidence = np.ones(2) if model.calibrated else None
    scores = Shortlist.whole(2 * marks.astype(np.float32) - 1)
    outcome = Outcome([_EVERY, ""], marks, marks, scores, np.ones(2, int), 2, confidence)
    evaluators = build_evaluators(asked["evaluators"], model.registry)
    trial = dict(measure(outcome, evaluators, {}, np.zeros(1, int)))
    trial["categories"].pop("")
    trial |= {"no_known_term": 0, _TRAINED_ON: 0, _BEATS_BASELINE: 0}
    if asked["by"] is not None:
        trial["by"] = {_EVERY: {key: trial[key] for key in SUMMARY_KEYS}}
    if asked["against"] is not None:
        trial["against"] = dict.fromkeys(("better", "worse", "p_value", "accuracy"), 0)
        trial[_NOT_WORSE] = 0
    if asked["out_of_scope"] is not None:
        trial["scope"] = dict.fromkeys(("in_scope_accuracy", "out_of_scope_recall", "auroc"), 0)
    if asked["min_confidence"] is not None:
        trial["answered"] = {"share": 0, "accuracy": 0}
    elif config.precision is not None:
        trial["answered"] = {"share": 0, "accuracy": 0, "precision": 0}
    if config.precision is not None or config.recall:
        trial[_AIMS] = 0
    if schema.tree is not None:
        trial["levels"] = [{"accuracy": 0, "weighted_f1": 0}] * int(schema.tree.depths.max())
        trial["hierarchical_f1"] = 0
    elif schema.order:
        trial["ordinal"] = {"mean_absolute_error": 0, "quadratic_kappa": 0}
    return set(dict(_numbers(trial, ())))


def _numbers(value: Any, path: Path) -> Iterator[tuple[Path, float]]:
    if isinstance(value, Mapping):
        for key, own in value.items():
            yield from _numbers(own, (*path, str(key)))
    elif isinstance(value, list) and path == ("levels",):
        yield from _numbers(dict(enumerate(value, 1)), path)
    elif isinstance(value, list) and path[-2:-1] == ("intervals",):
        yield from _numbers({"low": value[0], "high": value[1]}, path)
    elif type(value) in (int, float, np.float64) and math.isfinite(value):
        yield path, value


def _measured(evaluation: Evaluation, model: Model) -> dict[Path, float]:
    """Less the zeros that stand for a share of no documents."""
    outcome = evaluation.outcome
    found = dict(_numbers(evaluation, ()))
    support = column_counts(outcome.true_labels)
    given = column_counts(outcome.given_labels)
    for column, name in enumerate(outcome.categories):
        for key in evaluation.categories[name]:
            documents = given[column] if key == "precision" else support[column]
            if key != "support" and not documents:
                found.pop(("categories", name, key), None)
    if "against" in evaluation and why_incomparable(evaluation["against"]):
        found = {path: value for path, value in found.items() if path[0] != "against"}
    if model.training.is_recognisable:
        found.setdefault((_TRAINED_ON,), 0.0)
    return found


def _not_worse(
    evaluation: Evaluation, overlap: _Condition | None
) -> tuple[bool, float | None, str]:
    if (against := evaluation.get("against")) is None:
        return False, None, "the older model does not have this target"
    if against["lost"]:
        return False, None, describe_lost(against)
    if overlap is not None and overlap.comparison.holds(against["trained_on"] or 0):
        against = against | {"trained_on": None}
    if reason := why_incomparable(against):
        return False, None, reason
    fall = round((against["worse"] - against["better"]) / evaluation.documents, 12)
    p_value = against["p_value"]
    finding = (
        f"accuracy is {evaluation.accuracy:.4g}, and {rival(against)}'s is "
        f"{against['accuracy']:.4g} (p = {p_value:.2g})"
    )
    is_worse = fall > _LARGE_FALL or (fall > 0 and p_value <= _SIGNIFICANT)
    return not is_worse, evaluation.accuracy, finding


def _aims(evaluation: Evaluation, model: Model) -> Iterator[tuple[bool, float | None, str]]:
    tested = {aim["category"]: aim for aim in evaluation["aims"]}
    config = model.config
    categories: list[str | None] = [name for name, _ in config.recall]
    for category in categories if config.precision is None else [None, *categories]:
        name = "precision" if category is None else f"recall for {category!r}"
        if (aim := tested.get(category)) is None:
            yield False, None, f"{name} cannot be measured on these documents"
        else:
            finding = f"{name} is {aim['value']:.6g}, against an aim of {aim['aim']:g}"
            yield not aim["missed"], aim["value"], finding
