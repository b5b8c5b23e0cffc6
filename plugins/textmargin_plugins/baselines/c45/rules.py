"""Rule post-pruning, after chapter 5 of Quinlan's book.

Each path of the tree is a rule, and loses the conditions that it is better without. For each class,
the subset of rules with the shortest description is kept. The class that makes fewer false claims
goes first, rules that do more harm than good are dropped, and a default takes the rest.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from textmargin.protocols import Context
from textmargin_plugins.baselines.c45 import loops
from textmargin_plugins.baselines.c45.scorer import Condition, Rule
from textmargin_plugins.baselines.c45.tree import Cases, Pessimism, Tree

# Many sets of rules say the same thing, so C4.5 charges half their bits.
_THEORY_WEIGHT = 0.5
_CACHED_CONDITIONS = 1024


class _Candidate(NamedTuple):
    conditions: tuple[Condition, ...]
    verdict: bool
    error_rate: float
    covered: np.ndarray


class _RuleSetTotals(NamedTuple):
    """What a set of rules' description length depends on. For several sets, these are arrays."""

    rule_bits: Any
    n_rules: Any
    covered: Any
    """How many documents the rules cover."""
    right: Any
    """How many of those are in the rules' class."""


def rules_of_leaves(tree: Tree) -> list[Rule]:
    prior = float(tree.positive.mean())
    return [Rule(leaf.path, (leaf.positives + prior) / (leaf.size + 1)) for leaf in tree.leaves()]


def simplified_rules(tree: Tree, pessimism: Pessimism, context: Context) -> list[Rule]:
    positive = tree.positive
    candidates = _generalised(tree, pessimism, context)
    groups = []
    for verdict in (True, False):
        own = [rule for rule in candidates if rule.verdict == verdict]
        groups.append(_shortest_subset(own, positive == verdict, tree.cases, context))
    groups.sort(key=lambda group: _false_claims(group, positive))
    ordered = [rule for group in groups for rule in sorted(group, key=lambda r: r.error_rate)]
    rules = _without_harmful(ordered, positive, context)
    return [
        *(Rule(r.conditions, 1 - r.error_rate if r.verdict else r.error_rate) for r in rules),
        Rule((), _default_probability(rules, positive)),
    ]


def _generalised(tree: Tree, pessimism: Pessimism, context: Context) -> list[_Candidate]:
    @functools.lru_cache(_CACHED_CONDITIONS)
    def failing(condition: Condition) -> np.ndarray:
        passes = tree.cases.above(condition.feature, condition.threshold)
        return np.flatnonzero(passes != condition.above).astype(np.int32)

    found: dict[tuple[frozenset[Condition], bool], _Candidate] = {}
    for leaf in tree.leaves():
        context.check()
        path = leaf.path
        if not (path and leaf.size):
            continue
        verdict = 2 * leaf.positives > leaf.size
        lists = [failing(condition) for condition in path]
        kept = np.ones(len(path), bool)
        gained = np.zeros((len(path), 2), np.int64)
        failures, scratch = np.zeros((2, len(tree.positive)), np.int64)
        starts = np.cumsum([0, *map(len, lists)])
        wrong = tree.positive != verdict
        error_rate = loops.generalise(
            starts, np.concatenate(lists), wrong, *pessimism, kept, failures, scratch, gained
        )
        if error_rate < 0.5:
            conditions = tuple(path[place] for place in np.flatnonzero(kept))
            covered = np.flatnonzero(failures == 0).astype(np.int32)
            rule = _Candidate(conditions, verdict, error_rate, covered)
            found.setdefault((frozenset(conditions), verdict), rule)
    return list(found.values())


def _coverage(rules: list[_Candidate], n: int) -> sparse.csr_array:
    rows = np.concatenate([np.zeros(0, np.int32), *(rule.covered for rule in rules)])
    starts = np.cumsum([0, *(len(rule.covered) for rule in rules)])
    return sparse.csr_array((np.ones(len(rows), np.int32), rows, starts), (len(rules), n))


def _rule_bits(rule: _Candidate, cases: Cases) -> float:
    """The bits that name a feature, a side and a threshold for each condition, in any order."""
    cuts = [len(np.unique(cases.values_of(condition.feature))) for condition in rule.conditions]
    bits = sum(math.log2(cases.vectors.shape[1]) + 1 + math.log2(count) / 2 for count in cuts)
    return max(bits - math.lgamma(len(cuts) + 1) / math.log(2), 0)


def _shortest_subset(
    rules: list[_Candidate], in_class: np.ndarray, cases: Cases, context: Context
) -> list[_Candidate]:
    """Add or drop one rule at a time, from all and from none, while that saves bits."""
    if not rules:
        return []
    n = len(in_class)
    members = int(in_class.sum())
    log_factorial = np.cumsum(np.log2(np.arange(max(n, len(rules)) + 1).clip(1)))
    coverage = _coverage(rules, n)
    bits = np.array([_rule_bits(rule, cases) for rule in rules])

    def log_choose(among: np.ndarray, picked: np.ndarray) -> np.ndarray:
        return log_factorial[among] - log_factorial[picked] - log_factorial[among - picked]

    def length(totals: _RuleSetTotals) -> np.ndarray:
        false_claims = log_choose(totals.covered, totals.right)
        misses = log_choose(n - totals.covered, members - totals.right)
        theory = np.maximum(totals.rule_bits - log_factorial[totals.n_rules], 0)
        return _THEORY_WEIGHT * theory + (false_claims + misses)

    def climb(chosen: np.ndarray) -> tuple[float, np.ndarray]:
        depth = chosen.astype(np.int32) @ coverage
        while True:
            context.check()
            now = _RuleSetTotals(
                rule_bits=bits @ chosen,
                n_rules=chosen.sum(),
                covered=(depth > 0).sum(),
                right=(depth[in_class] > 0).sum(),
            )
            # Adding a rule wins the rows that none covers; dropping it loses those it alone does.
            marks = [depth == 0, (depth == 0) & in_class, depth == 1, (depth == 1) & in_class]
            won, won_right, lost, lost_right = (coverage @ np.column_stack(marks)).T
            step = np.where(chosen, -1, 1)
            after_each_change = _RuleSetTotals(
                rule_bits=now.rule_bits + step * bits,
                n_rules=now.n_rules + step,
                covered=now.covered + np.where(chosen, -lost, won),
                right=now.right + np.where(chosen, -lost_right, won_right),
            )
            lengths = length(after_each_change)
            best = int(lengths.argmin())
            if lengths[best] > length(now) - 1e-6:
                return float(length(now)), chosen
            chosen[best] = not chosen[best]
            depth[rules[best].covered] += step[best]

    ends = [climb(np.full(len(rules), start)) for start in (True, False)]
    _, shortest = min(ends, key=lambda end: end[0])
    return [rules[place] for place in np.flatnonzero(shortest)]


def _covered(rules: list[_Candidate], n: int) -> np.ndarray:
    covered = np.zeros(n, bool)
    for rule in rules:
        covered[rule.covered] = True
    return covered


def _false_claims(group: list[_Candidate], positive: np.ndarray) -> int:
    claimed = positive[_covered(group, len(positive))]
    return int(np.count_nonzero(claimed != group[0].verdict)) if group else 0


def _default_probability(rules: list[_Candidate], positive: np.ndarray) -> float:
    rest = positive[~_covered(rules, len(positive))]
    return float((rest.sum() + positive.mean()) / (len(rest) + 1))


def _without_harmful(
    rules: list[_Candidate], positive: np.ndarray, context: Context
) -> list[_Candidate]:
    """Drop, worst first, each rule without which the list makes fewer training errors."""
    rules = list(rules)
    while rules:
        context.check()
        default = _default_probability(rules, positive) > 0.5
        verdicts = np.array([*(rule.verdict for rule in rules), default])
        first, second = np.full((2, len(positive)), len(rules))
        for number in reversed(range(len(rules))):
            rows = rules[number].covered
            second[rows] = first[rows]
            first[rows] = number
        benefit = (verdicts[first] == positive).astype(int) - (verdicts[second] == positive)
        benefits = np.bincount(first, benefit, len(verdicts))[:-1]
        if benefits.min() >= 0:
            break
        del rules[benefits.argmin()]
    return rules
