"""The fitted stages for one target, in order. `Model` is their public face."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block, Config, Method
from textmargin.contracts.state import State
from textmargin.data.corpus import Corpus
from textmargin.data.labels import Schema
from textmargin.data.tree import Tree
from textmargin.features.extraction import Shared
from textmargin.features.featurizer import Features, Featurizer
from textmargin.features.tuned import Tuned
from textmargin.features.views import FeatureNames
from textmargin.model.answerer import Answerer
from textmargin.model.facts import Facts
from textmargin.model.predictions import Predictions
from textmargin.model.restoring import Restorer, fields_of, from_fields
from textmargin.model.scoring import Head, Scoring
from textmargin.model.text_pass import Counted, text_pass_of


@attrs.frozen(eq=False, slots=False)
class Pipeline:
    method: Method
    featurizer: Featurizer
    scoring: Scoring
    answerer: Answerer
    facts: Facts
    registry: Registry
    name: str | None = None
    """The file that it was loaded from."""
    target: str | None = None
    """What it predicts, where a model has several things to."""

    def state(self) -> State:
        method = attrs.asdict(self.method, recurse=False)
        del method["precision"], method["recall"]  # the policy has the aims that hold
        return {
            "name": self.target,
            "schema": attrs.asdict(self.schema),
            "method": method | {"features": list(map(fields_of, self.method.features))},
            "blocks": self.featurizer.state(),
            "scoring": self.scoring.state(),
            "answerer": self.answerer.state(),
            "facts": self.facts.state(),
        }

    @classmethod
    def restore(cls, state: State, restorer: Restorer, registry: Registry) -> Pipeline:
        saved = state["method"]
        facts = Facts.restore(state["facts"])
        blocks = tuple(Block(**block) for block in saved["features"])
        method = Method(**saved | {"features": blocks, "kernels": tuple(saved["kernels"])})
        joined = facts.layout.text_columns if facts.layout else ()
        schema = Schema(
            **state["schema"] | {"tree": from_fields(Tree, state["schema"].get("tree"))}
        )
        return cls(
            method,
            Featurizer.restore(blocks, state["blocks"], joined),
            Scoring.restore(method, schema, state["scoring"], restorer),
            Answerer.restore(schema, method.decision, state["answerer"], restorer),
            facts,
            registry,
            target=state["name"],
        )

    @property
    def tuned(self) -> Tuned | None:
        embedders = (block.embedder for block in self.featurizer.blocks)
        return next((each for each in embedders if isinstance(each, Tuned)), None)

    def with_tuned(self, tuned: Tuned) -> Pipeline:
        extractors = [
            attrs.evolve(x, block=tuned.put_in(x.block)) for x in self.featurizer.extractors
        ]
        return attrs.evolve(self, featurizer=attrs.evolve(self.featurizer, extractors=extractors))

    @property
    def schema(self) -> Schema:
        return self.answerer.schema

    @property
    def config(self) -> Config:
        """The method, with the aims that hold now, which `calibrate` may have changed."""
        policy = self.answerer.policy
        precision, recall = (policy.precision, policy.recall) if policy else (None, {})
        config = self.method.as_config()
        return attrs.evolve(config, precision=precision, recall=tuple(recall.items()))

    @functools.cached_property
    def text_pass(self) -> Any:
        return text_pass_of(self.featurizer, self.scoring)

    def features(self, corpus: Corpus, jobs: int, shared: Shared | None = None) -> Features:
        """With their scores already, if the scorer's pass takes these texts."""
        quick = self.text_pass
        texts = corpus.texts[:]
        if quick is None or corpus.vectors is not None or (scores := quick.scores(texts)) is None:
            return self.featurizer.extract(corpus, jobs, shared)
        extractors = self.featurizer.extractors
        made = [None] * len(extractors)
        raw = Counted(quick, texts, made, 0)
        lengths = Counted(quick, texts, made, 1)
        return Features(raw, texts, lengths, extractors, scores)

    def best_labels(self, texts: list[Any]) -> list[list[str]] | None:
        """A shortcut to the labels of `classify`, whose steps take longer than scoring a text.

        It is only for strings that the pass takes, and a model whose best score always wins.
        """
        if not (self._best_wins and self.text_pass.is_running and set(map(type, texts)) == {str}):
            return None
        if (scores := self.text_pass.scores(texts)) is None:
            return None
        names = self.answerer.schema.names
        adjusted = self.answerer.rule.adjust(scores)
        return [[names[x]] for x in np.asarray(adjusted, np.float32).argmax(axis=1).tolist()]

    @functools.cached_property
    def _best_wins(self) -> bool:
        scoring = self.scoring
        is_plain = self.schema.single and self.answerer.policy is None and scoring.coding is None
        is_plain = is_plain and self.text_pass is not None
        return is_plain and len(scoring.heads[0].categories) == len(scoring.support)

    def classify(self, features: Features, ids: Sequence[str] | None, jobs: int) -> Predictions:
        """Every answer comes from here."""
        scores = self.answerer.adjust(self.scoring.scores(features, jobs))
        return Predictions(self.answerer, scores, ids, features)

    def category_scores(self, features: Features, columns: Sequence[int], jobs: int) -> np.ndarray:
        """Documents by these categories, whether or not they would be on a shortlist."""
        scores = self.answerer.adjust(self.scoring.scores_of(features, columns, jobs))
        return np.column_stack([scores.score_of(column) for column in columns])

    def feature_names(self, head: Head) -> FeatureNames:
        return FeatureNames(self.featurizer.extractors, head.views)
