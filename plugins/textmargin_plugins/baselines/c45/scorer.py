"""Scoring by ordered rules. A tree is stored the same way, as a rule for each leaf."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import State
from textmargin_plugins.baselines.arrays import check_matrix, check_vector, check_width

_CELLS_PER_BLOCK = 2_000_000


class Condition(NamedTuple):
    feature: int
    threshold: float
    above: bool


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    probability: float
    """The chance that a document which this rule decides is in the category."""


@attrs.frozen(eq=False)
class RuleLists:
    """For each category, the first of its rules that holds decides. The last is the default."""

    width: int
    features: np.ndarray
    thresholds: np.ndarray
    """Each distinct test is: feature > threshold."""
    demands: sparse.csr_array
    """Tests by rules: 1 where the test must pass, -1 where it must fail."""
    probabilities: np.ndarray
    starts: np.ndarray
    """Where each category's rules begin, and where the last one's end."""

    @classmethod
    def of(cls, lists: Sequence[Sequence[Rule]], width: int) -> "RuleLists":
        rules = [rule for rules in lists for rule in rules]
        tests = sorted(
            {
                (condition.feature, condition.threshold)
                for rule in rules
                for condition in rule.conditions
            }
        )
        number_of = {test: number for number, test in enumerate(tests)}
        entries = [
            (
                number_of[condition.feature, condition.threshold],
                column,
                1 if condition.above else -1,
            )
            for column, rule in enumerate(rules)
            for condition in rule.conditions
        ]
        rows, columns, signs = np.array(entries, np.int32).reshape(-1, 3).T
        return cls(
            width,
            np.array([feature for feature, _ in tests], np.int64),
            np.array([threshold for _, threshold in tests], np.float32),
            sparse.csr_array((signs, (rows, columns)), (len(tests), len(rules))),
            np.array([rule.probability for rule in rules], np.float64),
            np.cumsum([0, *map(len, lists)]),
        )

    def __attrs_post_init__(self) -> None:
        tests, rules = check_matrix("demands", self.demands)
        check_vector("features", self.features, tests, "i")
        check_vector("thresholds", self.thresholds, tests)
        check_vector("probabilities", self.probabilities, rules)
        check_vector("starts", self.starts, max(np.size(self.starts), 2), "i")
        if ((self.features < 0) | (self.features >= self.width)).any():
            raise ValueError("a rule tests a feature that does not exist")
        if self.starts[0] != 0 or self.starts[-1] != rules or (np.diff(self.starts) < 1).any():
            raise ValueError("the rules do not fit the categories")

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        check_width(vectors, self.width)
        n_rules = len(self.probabilities)
        # Only how a document differs from an empty one is worked out, which keeps it sparse.
        when_absent = (self.thresholds < 0).astype(np.int32)
        needed = (self.demands > 0).sum(axis=0) - when_absent @ self.demands
        deciding = np.empty((vectors.shape[0], len(self.starts) - 1), np.int64)
        step = max(_CELLS_PER_BLOCK // n_rules, 1)
        for start in range(0, vectors.shape[0], step):
            tested = vectors[start : start + step][:, self.features]
            tests = tested.indices
            tested.data = (tested.data > self.thresholds[tests]) - when_absent[tests]
            holding = (tested @ self.demands).toarray() == needed
            holding[:, self.starts[1:] - 1] = True
            numbers = np.where(holding, np.arange(n_rules), n_rules)
            deciding[start : start + step] = np.minimum.reduceat(numbers, self.starts[:-1], axis=1)
        return 2 * self.probabilities[deciding] - 1

    def details(self, terms: Sequence[str]) -> list[dict[str, list[str]]]:
        tests = [
            (terms[feature], f"{threshold:.3g}")
            for feature, threshold in zip(self.features.tolist(), self.thresholds, strict=True)
        ]
        by_rule = self.demands.tocsc()

        def readable(rule: int) -> str:
            span = slice(*by_rule.indptr[rule : rule + 2])
            demands = sorted(zip(by_rule.data[span] < 0, by_rule.indices[span], strict=True))
            parts = [(" <= " if fails else " > ").join(tests[test]) for fails, test in demands]
            chance = self.probabilities[rule]
            verdict = f"yes ({chance:.1%})" if chance > 0.5 else f"no ({1 - chance:.1%})"
            return f"if {' and '.join(parts)} then {verdict}" if parts else f"otherwise {verdict}"

        spans = map(range, self.starts[:-1], self.starts[1:])
        return [{"rules": [readable(rule) for rule in span]} for span in spans]

    def state(self) -> State:
        return attrs.asdict(self, recurse=False)
