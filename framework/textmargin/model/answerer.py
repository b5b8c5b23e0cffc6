"""A model's last stage: from raw scores to labels, probabilities and `in_scope`."""

from __future__ import annotations

import attrs
import numpy as np

from textmargin.contracts.learning import Decision, Rule
from textmargin.contracts.state import State
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist
from textmargin.errors import setting, warn
from textmargin.features.featurizer import Features
from textmargin.model.calibration import Calibration
from textmargin.model.deciding import apply_rule, consistent
from textmargin.model.policy import LEAST_SHARE, Policy
from textmargin.model.restoring import Restorer, fields_of, from_fields
from textmargin.model.scope import Scope, best_scores


@attrs.frozen(eq=False)
class Answerer:
    schema: Schema
    rule: Rule
    calibration: Calibration | None
    scope: Scope
    policy: Policy | None
    scale: float = 1.0
    """A factor on the scores that the rule gives; see `Cascade.scale`."""

    def state(self) -> State:
        return {
            "rule": self.rule.state(),
            "calibration": fields_of(self.calibration),
            "scope": self.scope.state(),
            "policy": fields_of(self.policy),
        }

    def formulas(self) -> State:
        """The numbers that its answers rest on and that a model file leaves to the code."""
        return {
            "curve": (self.calibration or Calibration()).formula(),
            "scope": self.scope.formula(),
            "least_share": LEAST_SHARE,
        }

    @classmethod
    def restore(
        cls, schema: Schema, decision: Decision, state: State, restorer: Restorer
    ) -> Answerer:
        return cls(
            schema,
            restorer.restore(decision, state["rule"]),
            from_fields(Calibration, state["calibration"]),
            Scope.restore(state["scope"]),
            from_fields(Policy, state["policy"]),
        )

    def adjust(self, raw: Shortlist) -> Shortlist:
        """Less the decision's thresholds, and moved for any aim of recall."""
        scores = apply_rule(self.rule, raw)
        if self.scale != 1:
            scores = scores.with_scores(scores.scores * np.float32(self.scale))
        return consistent(self._moved(scores, 1), self.schema)

    def probabilities(self, scores: Shortlist) -> np.ndarray:
        """For each place of adjusted scores."""
        if self.calibration is None:
            warn(
                "this model was trained without cross-validation, so its probabilities are only "
                f"rescaled scores; train with {setting('folds', 5)} to calibrate them"
            )
        curve = self.calibration or Calibration()
        return curve.probabilities(self._moved(scores, -1), self.schema)

    def in_scope(self, scores: Shortlist, features: Features | None) -> np.ndarray:
        best, owners = best_scores(self._moved(scores, -1), self.schema)
        exemplars = self.scope.exemplars
        likeness = None
        if exemplars is not None and features is not None:
            raw = features.raw[exemplars.block].tocsr()
            lengths = features.lengths[exemplars.block]
            likeness = exemplars.likeness(raw, lengths, owners)
        return self.scope.in_scope(best, likeness)

    def without_aim(self, scores: Shortlist) -> Shortlist:
        """Adjusted scores, as they would be with no aim of recall."""
        return self._moved(scores, -1)

    def _moved(self, scores: Shortlist, direction: int) -> Shortlist:
        if self.policy is None or self.policy.offsets is None:
            return scores
        return scores.with_scores(scores.scores + direction * scores.in_places(self.policy.offsets))
