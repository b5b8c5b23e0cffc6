"""A model's own predictions, which are worked out from its scores as they are asked for."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Protocol

import attrs
import numpy as np

from textmargin.data.predictions import Predictions
from textmargin.data.shortlist import Shortlist
from textmargin.features.featurizer import Features
from textmargin.model.answerer import Answerer


class Evidence(Protocol):
    """What a model has found out about some documents."""

    @property
    def features(self) -> Features | None: ...

    def scores(self, answerer: Answerer, /) -> Shortlist:
        """As the answerer adjusts them."""

    def every_score(self) -> np.ndarray | None:
        """A matrix in the order of those scores, if that is at hand and no aim applies."""

    def known(self) -> np.ndarray: ...

    def in_scope(self, answerer: Answerer, scores: Shortlist, /) -> np.ndarray: ...


@attrs.frozen(eq=False)
class Scored:
    """A learner's raw scores, and the features that they came from, if those are known."""

    raw: Shortlist
    features: Features | None

    def scores(self, answerer: Answerer) -> Shortlist:
        return answerer.adjust(self.raw)

    def every_score(self) -> None:
        return None

    def known(self) -> np.ndarray:
        return np.ones(len(self.raw), bool) if self.features is None else self.features.known()

    def in_scope(self, answerer: Answerer, scores: Shortlist) -> np.ndarray:
        return answerer.in_scope(scores, self.features)


@attrs.frozen(eq=False)
class Settled:
    """Without the features, which take far more memory than the answers."""

    _scores: Shortlist
    _known: np.ndarray
    _in_scope: np.ndarray

    @property
    def features(self) -> None:
        return None

    def scores(self, answerer: Answerer) -> Shortlist:
        return self._scores

    def every_score(self) -> None:
        return None

    def known(self) -> np.ndarray:
        return self._known

    def in_scope(self, answerer: Answerer, scores: Shortlist) -> np.ndarray:
        return self._in_scope


@attrs.define(eq=False, slots=False, repr=False, on_setattr=attrs.setters.NO_OP)
class ModelPredictions(Predictions):
    _answerer: Answerer
    _evidence: Evidence
    _model_name: str | None

    @functools.cached_property
    def shortlist(self) -> Shortlist:
        return self._evidence.scores(self._answerer)

    @functools.cached_property
    def listed_guesses(self) -> np.ndarray:
        return self.schema.choose(self.shortlist.scores)

    @functools.cached_property
    def listed_probabilities(self) -> np.ndarray:
        return self._answerer.probabilities(self.shortlist)

    @functools.cached_property
    def known(self) -> np.ndarray:
        return self._evidence.known()

    @functools.cached_property
    def in_scope(self) -> np.ndarray:
        return self._evidence.in_scope(self._answerer, self.shortlist) * self.known

    @property
    def features(self) -> Features | None:
        return self._evidence.features

    @property
    def answered_by(self) -> Sequence[str | None]:
        return [self._model_name] * len(self)

    @property
    def calibrated(self) -> bool:
        return self._answerer.calibration is not None

    @property
    def _declines(self) -> bool:
        policy = self._answerer.policy
        return policy is not None and policy.precision is not None

    def _are_sure(self, rows: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        assert self._answerer.policy is not None
        return self._answerer.policy.is_sure(probabilities, self.in_scope[rows]) & self.known[rows]

    def _labels(self) -> list[list[str]]:
        """Where the best score wins, the general way would take longer than scoring a text does."""
        if not self.schema.single or self._min_confidence is not None:
            return super()._labels()
        scores = self._evidence.every_score()
        if scores is None:
            if self._declines or not self.shortlist.is_whole:
                return super()._labels()
            scores = self.shortlist.scores
        names = self.schema.names
        if len(scores) == 1:
            return [[names[scores.argmax()]]]
        return np.array(names, object)[scores.argmax(axis=1), None].tolist()

    def settled(self, scores: Shortlist | None = None) -> ModelPredictions:
        """The same in less memory; with `scores`, only those are kept."""
        targets = {name: own.settled() for name, own in self.targets.items()}
        first = next(iter(targets.values()), self)
        kept = first.shortlist if scores is None else scores
        evidence = Settled(kept, first.known, first.in_scope)
        return attrs.evolve(self, evidence=evidence, targets=targets)


def join_predictions(batches: Iterable[ModelPredictions], ids: Sequence[str]) -> ModelPredictions:
    """Of one or more consecutive batches."""
    parts = [batch.settled() for batch in batches]
    evidence = Settled(
        Shortlist.stacked([part.shortlist for part in parts]),
        np.concatenate([part.known for part in parts]),
        np.concatenate([part.in_scope for part in parts]),
    )
    targets = {
        name: join_predictions((part.targets[name] for part in parts), ids)
        for name in parts[0].targets
    }
    return attrs.evolve(parts[0], evidence=evidence, ids=ids, targets=targets)
