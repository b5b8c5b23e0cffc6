"""From an outcome to its figures, by the evaluators."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NotRequired, Self, TypedDict

import numpy as np

from textmargin.components.registry import Registry
from textmargin.contracts.learning import Evaluator
from textmargin.data.access import OPEN, Access
from textmargin.data.corpus import Corpus
from textmargin.data.label_map import LabelMap
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import column_counts
from textmargin.data.uncertainty import Baseline, Quality, judge
from textmargin.display.blocks import Section, by_target
from textmargin.display.notebook import notebook_html
from textmargin.errors import PluginError
from textmargin.evaluating.evaluation_display import evaluation_sections

# Only names: the components come from plugins.
DEFAULT_EVALUATORS = ("accuracy", "f1", "breakeven", "confidence", "precision-at")
SUMMARY_KEYS = (
    "documents",
    "families",
    "accuracy",
    "micro",
    "macro",
    "baseline",
    "intervals",
    "beats_baseline",
)


class Measures(TypedDict):
    """Of one category, or averaged. Other evaluators may add keys."""

    precision: float
    recall: float
    f1: float
    breakeven: float | None
    support: NotRequired[int]


class Figures(Mapping[str, Any]):
    """A result with the keys of its command's JSON."""

    access: Access = OPEN
    """Who may read the files that it came from."""

    def __init__(self, figures: dict[str, Any]) -> None:
        self._figures = figures
        self.targets: Mapping[str, Self] = {}
        """Each target's, if there are several. The rest then repeats the first."""

    @classmethod
    def _of_targets(cls, targets: Mapping[str, Self]) -> Self:
        whole = copy.copy(next(iter(targets.values())))
        whole.targets = targets
        whole._figures = {**whole, "targets": {name: dict(own) for name, own in targets.items()}}
        return whole

    def __getitem__(self, key: str) -> Any:
        return self._figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    @property
    def passed(self) -> bool | None:
        """Whether it met every condition of `require`; None if there was none."""
        return self.get("passed")

    def _add_requirements(self, results: Sequence[Mapping[str, Any]]) -> None:
        passed = all(result["passed"] for result in results)
        self._figures = {"passed": passed, "requirements": results, **self._figures}

    def to_dict(self) -> dict[str, Any]:
        """A copy made of JSON values."""
        return copy.deepcopy(self._figures)

    def _sections(self) -> dict[str, Section]:
        """What one target shows, under the names by which a report places it."""
        raise NotImplementedError

    def _all_sections(self) -> list[Section]:
        """What a terminal and a notebook show."""
        each: Mapping[str, Figures] = self.targets or {"": self}
        return by_target({name: own._sections().values() for name, own in each.items()})

    def _repr_html_(self) -> str:
        return notebook_html(self._all_sections())


class Evaluation(Figures):
    """What `textmargin evaluate --json` prints, and the `outcome` that it was measured on."""

    target: str | None = None
    """The one that was measured, if the model was trained with `targets`."""
    corpus: Corpus | None = None
    """The documents that `evaluate` measured."""
    by_column: str | None = None
    """The column whose values `by` is about."""
    label_map: LabelMap | None = None
    """The one under whose names it was measured."""
    older_name: str | None = None
    """The file of the model that `against` is about."""

    def __init__(self, figures: dict[str, Any], outcome: Outcome) -> None:
        super().__init__(figures)
        self.outcome = outcome
        self.documents: int = figures["documents"]
        self.accuracy: float = figures["accuracy"]
        """The share of documents that got exactly their labels."""
        self.micro: Measures = figures["micro"]
        self.macro: Measures = figures["macro"]
        self.categories: Mapping[str, Measures] = figures["categories"]
        self.baseline: Baseline = figures["baseline"]
        self.intervals: Mapping[str, list[float]] = figures["intervals"]
        """The 95 % intervals of `accuracy`, `micro_f1` and `macro_f1`."""

    def quality(self) -> Quality:
        """The three main figures, with their intervals and the baseline."""
        return {
            "documents": self.documents,
            "families": self["families"],
            "accuracy": self.accuracy,
            "micro_f1": self.micro["f1"],
            "macro_f1": self.macro["f1"],
            "baseline": self.baseline,
            "intervals": dict(self.intervals),
            "beats_baseline": self["beats_baseline"],
        }

    def __repr__(self) -> str:
        if self.targets:
            return "\n".join(f"{name}: {own!r}" for name, own in self.targets.items())
        return (
            f"<Evaluation: {self['documents']:,} documents, accuracy {self['accuracy']:.1%}, "
            f"micro-F1 {self['micro']['f1']:.1%}, macro-F1 {self['macro']['f1']:.1%}"
            f"{'' if self['beats_baseline'] else '; not shown to beat the baseline'}>"
        )

    def _sections(self) -> dict[str, Section]:
        return evaluation_sections(self, self.quality(), self.outcome, self.by_column)


def build_evaluators(specs: Any, registry: Registry) -> list[Evaluator]:
    if not isinstance(specs, list | tuple):
        specs = [] if specs is None else [specs]
    asked = [registry.build("evaluator", spec) for spec in specs]
    usual = [registry.build("evaluator", name) for name in DEFAULT_EVALUATORS]
    by_class = {type(evaluator): evaluator for evaluator in asked}
    first = [by_class.get(type(evaluator), evaluator) for evaluator in usual]
    return first + [one for one in asked if not any(one is other for other in first)]


def measure(
    outcome: Outcome,
    evaluators: Sequence[Evaluator],
    extras: Mapping[str, Any],
    usual: np.ndarray,
    families: np.ndarray | None = None,
) -> Evaluation:
    """`usual` has the columns of the baseline's labels."""
    figures: dict[str, Any] = {"documents": len(outcome.shortlist)}
    for evaluator in evaluators:
        part = evaluator.measure(outcome)
        if not isinstance(part, Mapping):
            raise PluginError(f"{type(evaluator).__name__}.measure must give a mapping")
        _merge(figures, part)
    never_seen = np.flatnonzero(outcome.training_support == 0).tolist()
    counts = column_counts(outcome.true_labels)[never_seen].tolist()
    unseen = {outcome.categories[c]: n for c, n in zip(never_seen, counts, strict=True) if n}
    answers = outcome.true_labels, outcome.given_labels, outcome.categories
    quality: Any = judge(*answers, usual, families, every_category=not outcome.one_label_each)
    figures |= {
        key: quality[key] for key in ("families", "baseline", "intervals", "beats_baseline")
    }
    figures |= {"unseen_labels": unseen, **extras}
    figures["categories"] = figures.pop("categories", {})  # the long part goes last
    return Evaluation(figures, outcome)


def _merge(figures: dict[str, Any], part: Mapping[str, Any]) -> None:
    for key, value in part.items():
        if isinstance(value, Mapping):
            if not isinstance(figures.get(key), dict):
                figures[key] = {}
            _merge(figures[key], value)
        else:
            figures[key] = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
