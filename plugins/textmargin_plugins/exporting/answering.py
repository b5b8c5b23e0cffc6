"""From a target's raw scores to its answers, as `Predictions` gives them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import State
from textmargin_plugins.exporting.graph import Tensor
from textmargin_plugins.exporting.scoring import gathered, product, unit
from textmargin_plugins.exporting.terms import Counts


@attrs.frozen
class _Tree:
    """Every pair of a node and one of its ancestors. Flat categories have none."""

    nodes: list[int]
    ancestors: list[int]

    @classmethod
    def of(cls, state: State | None) -> _Tree:
        parents = state["parents"] if state else []
        nodes = []
        ancestors = []
        for node, ancestor in enumerate(parents):
            while ancestor >= 0:
                nodes.append(node)
                ancestors.append(ancestor)
                ancestor = parents[ancestor]
        return cls(nodes, ancestors)

    def combined(self, values: Tensor, reduction: str) -> Tensor:
        """Each node's value with those of its descendants."""
        if not self.nodes:
            return values
        return values.scatter(self.ancestors, values[self.nodes], reduction)

    def marks_below(self, marks: Tensor) -> Tensor:
        numbers = marks.astype(np.float32)
        return self.combined(numbers, "add") > numbers


def answers(target: State, raw: Tensor, counted: Sequence[Counts]) -> dict[str, Tensor]:
    schema = target["schema"]
    answerer = target["answerer"]
    policy = answerer["policy"]
    formulas = target["formulas"]
    tree = _Tree.of(schema["tree"])
    rule = answerer["rule"]
    scores = raw - (rule["values"] if "values" in rule else target["method"]["decision"].value)
    offsets = 0 if policy is None or policy["offsets"] is None else policy["offsets"]
    scores = scores + offsets
    if not schema["single"]:
        scores = tree.combined(scores, "max")
    unmoved = scores - offsets

    curve = formulas["curve"]
    if schema["single"]:
        shares = (unmoved.astype(np.float64) * curve["slope"]).op("Softmax") * curve["listed"]
        probabilities = tree.combined(shares, "add").op("Min", 1)
    else:
        probabilities = tree.combined(_sigmoids(unmoved.astype(np.float64), curve), "max")

    chosen = _guesses(scores, schema)
    known = functools.reduce(operator.or_, (own.recognised() for own in counted))
    if policy is not None and policy["precision"] is not None:
        in_scope = _in_scope(unmoved, schema, answerer["scope"], formulas["scope"], counted)
        least = formulas["least_share"]
        scope_odds = _log_odds(in_scope, least) * policy["scope_weight"]
        sureness = _log_odds(probabilities, least) + scope_odds
        is_sure = (sureness >= policy["threshold"]) & (in_scope >= policy["least_in_scope"]) & known
        if schema["single"]:  # unsure of a category, it may still be sure of an ancestor
            chosen = (chosen | tree.marks_below(chosen)) & is_sure
            chosen = chosen & ~tree.marks_below(chosen)
        else:
            chosen = chosen & is_sure
    return {
        "scores": scores,
        "probabilities": probabilities.astype(np.float32),
        "chosen": chosen,
        "known": known.reshape(1),
    }


def _guesses(scores: Tensor, schema: State) -> Tensor:
    is_first_best = scores.graph.arange(len(schema["names"])).equals(scores.argmax())
    if schema["single"]:
        return is_first_best
    if schema["may_be_empty"]:
        return scores > 0
    return (scores > 0) | (is_first_best if schema["tree"] is None else scores >= scores.max())


def _sigmoids(scores: Tensor, curve: State) -> Tensor:
    best = scores.max()
    of_best = best * curve["best_slope"] + curve["best_offset"]
    of_others = scores * curve["slope"] + best * curve["best_weight"] + curve["offset"]
    below_best = of_others.op("Min", of_best - (best - scores) * curve["min_slope"])
    return _logistic(below_best.where(scores < best, of_best))


def _logistic(values: Tensor) -> Tensor:
    """Runtimes approximate the operator Sigmoid, too roughly for odds near certainty."""
    return values.graph.tensor(1, values.dtype) / ((-values).op("Exp") + 1)


def _log_odds(shares: Tensor, least: float) -> Tensor:
    shares = shares.op("Max", least).op("Min", 1 - least)
    return (shares / (-shares + 1)).op("Log")


def _in_scope(
    scores: Tensor, schema: State, scope: State, formula: State, counted: Sequence[Counts]
) -> Tensor:
    best = scores.max().astype(np.float64)
    owner = scores.argmax()
    if schema["may_be_empty"]:
        owner = owner.where(best > 0, len(schema["names"]))
        best = best.op("Abs")
    by_score = None if scope["score"] is None else (best - scope["score"][0]) / scope["score"][1]
    evidence = best if by_score is None else by_score - formula["midpoint"]
    if (exemplars := scope["exemplars"]) is not None and scope["likeness"] is not None:
        likeness, has_exemplars = _likeness(
            formula["exemplars"], counted[exemplars["block"]], owner
        )
        total = (likeness.astype(np.float64) - scope["likeness"][0]) / scope["likeness"][1]
        if by_score is not None:
            total = (total + by_score) / formula["sum_deviation"]
        evidence = (total - formula["midpoint"]).where(has_exemplars, evidence)
    return _logistic(evidence * formula["steepness"])


def _likeness(exemplars: State, text: Counts, owner: Tensor) -> tuple[Tensor, Tensor]:
    """To the nearest exemplars of one category, and whether that has any."""
    graph = owner.graph
    factors = gathered(exemplars["idf"], text.columns)
    vector = unit((text.counts + 1).op("Log") * factors)
    cosines = product(text.columns, vector, sparse.csr_array(exemplars["vectors"].T))
    own = cosines[graph.packed(exemplars["owners"]).equals(owner)]
    nearest = exemplars["nearest"]
    filled = own.op("Concat", [0] * nearest, axis=0)
    highest, _ = graph.nodes("TopK", [filled, graph.tensor([nearest])], [np.float32, np.int64])
    mean = highest.sum() / own.size().astype(np.float32).op("Min", nearest).op("Max", 1)
    known_share = text.counts.where(factors > 0, 0).sum() / (text.counts.sum() - 1).op("Max", 1)
    return known_share * mean, own.size() > 0
