"""Answering by terms alone where they are sure, so that the network sees only the other texts."""

from __future__ import annotations

import attrs
import numpy as np
from scipy import sparse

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


@attrs.frozen
class Gate:
    """When the terms' answer stands. It depends on the one text, and never on its batch."""

    least_margin: float = attrs.field(converter=float, validator=attrs.validators.ge(0))
    least_in_scope: float = attrs.field(converter=float, validator=attrs.validators.ge(0))
    """Terms can be sure of a text in another language or on another subject, by chance."""
    least_known: float = attrs.field(converter=float, validator=attrs.validators.le(1))
    """Of a text's terms. A few familiar names can put a text in a related language in scope."""

    def keeps(
        self, scores: np.ndarray, in_scope: np.ndarray, known: np.ndarray, schema: Schema
    ) -> np.ndarray:
        """`known` is as `known_shares` gives it."""
        is_familiar = (in_scope >= self.least_in_scope) & (known >= self.least_known)
        return (margins(scores, schema) >= self.least_margin) & is_familiar


def known_shares(raw: sparse.csr_array, lengths: np.ndarray | None) -> np.ndarray:
    """For each text, the share of its terms in one block that the model knows."""
    assert lengths is not None
    return np.asarray(row_sums(raw) / np.maximum(lengths, 1))


def known_shares_of(features: Features) -> np.ndarray:
    """In the first block of the text's terms, which is also that of the exemplars."""
    blocks = (each.block for each in features.extractors)
    number = next(n for n, x in enumerate(blocks) if x.tokenizer is not None and x.column is None)
    return known_shares(features.raw[number].tocsr(), features.lengths[number])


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


def without_network(method: Method) -> Method:
    blocks = tuple(block for block in method.features if block.embedder is None)
    return attrs.evolve(method, features=blocks, finetuner=None)


def terms_of(featurizer: Featurizer) -> Featurizer:
    extractors = [each for each in featurizer.extractors if each.block.embedder is None]
    return attrs.evolve(featurizer, extractors=extractors)
