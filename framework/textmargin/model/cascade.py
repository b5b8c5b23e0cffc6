"""Answering by terms alone where they are sure, so that the network sees only the other texts."""

from __future__ import annotations

import attrs
import numpy as np

from textmargin.contracts.config import Method
from textmargin.contracts.learning import Rule
from textmargin.contracts.state import State
from textmargin.data.labels import Schema
from textmargin.features.extraction import row_sums
from textmargin.features.featurizer import Features, Featurizer
from textmargin.model.answerer import Answerer
from textmargin.model.restoring import Restorer
from textmargin.model.scope import Scope
from textmargin.model.scoring import Scoring

# A few familiar names can give a text in a related language a high score, and so put it in scope.
_LEAST_KNOWN_SHARE = 0.5


@attrs.frozen
class Gate:
    """When the terms' answer stands. It depends on the one text, and never on its batch."""

    least_margin: float = attrs.field(converter=float, validator=attrs.validators.ge(0))
    least_in_scope: float = attrs.field(converter=float, validator=attrs.validators.ge(0))
    """Terms can be sure of a text in another language or on another subject, by chance."""

    def keeps(self, scores: np.ndarray, in_scope: np.ndarray, schema: Schema) -> np.ndarray:
        return (margins(scores, schema) >= self.least_margin) & (in_scope >= self.least_in_scope)


def margins(scores: np.ndarray, schema: Schema) -> np.ndarray:
    """For each document, how far its scores would have to move for its labels to change."""
    if scores.shape[1] == 1:
        return np.abs(scores[:, 0])
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    if schema.single:
        return best - second
    nearest = np.abs(scores).min(axis=1)
    if schema.may_be_empty:
        return nearest
    return np.where(best > 0, nearest, np.minimum(nearest, best - second))


@attrs.frozen(eq=False)
class Cascade:
    """A second scorer, which sees the model's blocks less its embeddings."""

    scoring: Scoring
    rule: Rule
    scale: float = attrs.field(converter=float, validator=attrs.validators.gt(0))
    """On its scores, so that one curve gives the probabilities of both scorers."""
    scope: Scope
    gate: Gate
    network_share: float = attrs.field(converter=float, validator=attrs.validators.le(1))
    """Of the held-out documents, those that the gate passed on."""

    def keeps(
        self, scores: np.ndarray, in_scope: np.ndarray, features: Features, schema: Schema
    ) -> np.ndarray:
        """For each text, whether the terms' answer stands."""
        return self.gate.keeps(scores, in_scope, schema) & _are_mostly_known(features)

    def answerer(self, whole: Answerer) -> Answerer:
        """The probabilities and any aim are those of the whole model."""
        return attrs.evolve(whole, rule=self.rule, scale=self.scale, scope=self.scope)

    def state(self) -> State:
        return {
            "scoring": self.scoring.state(),
            "rule": self.rule.state(),
            "scale": self.scale,
            "scope": self.scope.state(),
            "gate": attrs.asdict(self.gate),
            "network_share": self.network_share,
        }

    @classmethod
    def restore(cls, method: Method, schema: Schema, state: State, restorer: Restorer) -> Cascade:
        return cls(
            Scoring.restore(without_network(method), schema, state["scoring"], restorer),
            restorer.restore(method.decision, state["rule"]),
            state["scale"],
            Scope.restore(state["scope"]),
            Gate(**state["gate"]),
            state["network_share"],
        )


def _are_mostly_known(features: Features) -> np.ndarray:
    """By the first block of the text's terms, which by default is that of single words."""
    blocks = (each.block for each in features.extractors)
    number = next(n for n, x in enumerate(blocks) if x.tokenizer is not None and x.column is None)
    lengths = features.lengths[number]
    assert lengths is not None
    return np.asarray(row_sums(features.raw[number].tocsr()) >= _LEAST_KNOWN_SHARE * lengths)


def without_network(method: Method) -> Method:
    blocks = tuple(block for block in method.features if block.embedder is None)
    return attrs.evolve(method, features=blocks, finetuner=None)


def terms_of(featurizer: Featurizer) -> Featurizer:
    extractors = [each for each in featurizer.extractors if each.block.embedder is None]
    return attrs.evolve(featurizer, extractors=extractors)
