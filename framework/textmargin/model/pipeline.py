"""The fitted stages for one target, in order. `Model` is their public face."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.components.registry import Registry
from textmargin.contracts.config import Config, Method
from textmargin.contracts.state import State
from textmargin.contracts.text_pass import TextPass
from textmargin.data.access import OPEN, Access
from textmargin.data.corpus import Corpus, as_corpus
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist
from textmargin.data.tree import Tree
from textmargin.errors import ConfigError
from textmargin.features.featurizer import Features, Featurizer
from textmargin.features.sharing import Shared
from textmargin.features.tuned import Tuned
from textmargin.features.views import FeatureNames
from textmargin.model.answerer import Answerer
from textmargin.model.cascade import Cascade, known_shares_of, terms_of, without_network
from textmargin.model.deciding import consistent
from textmargin.model.facts import Facts
from textmargin.model.predictions import Evidence, ModelPredictions, Scored, Settled
from textmargin.model.restoring import Restorer, block_state, from_fields, restored_block
from textmargin.model.scoring import Head, Scoring
from textmargin.model.text_pass import PassedTexts, Passing
from textmargin.runtime.machine import resolve_jobs


@attrs.frozen(eq=False)
class Renaming:
    """The pipeline that does the work of one whose categories have been renamed."""

    source: Pipeline
    columns: np.ndarray
    """For each of its categories, the new one's place; -1 if it is retired."""

    def scores(self, before: np.ndarray, width: int) -> np.ndarray:
        scores = np.empty((len(before), width), np.float32)
        scores[:] = np.minimum(before.min(axis=1, keepdims=True), -1)
        for old, new in enumerate(self.columns.tolist()):
            if new >= 0:
                np.maximum(scores[:, new], before[:, old], out=scores[:, new])
        return scores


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
    access: Access = OPEN
    """Who may read all that it was made from."""
    cascade: Cascade | None = None
    renaming: Renaming | None = None

    def state(self) -> State:
        if self.renaming is not None:
            raise ConfigError("a renamed model is only for measuring; train again with the map")
        method = attrs.asdict(self.method, recurse=False)
        del method["precision"], method["recall"]  # the policy has the aims that hold
        return {
            "name": self.target,
            "schema": attrs.asdict(self.schema),
            "method": method | {"features": list(map(block_state, self.method.features))},
            "blocks": self.featurizer.state(),
            "scoring": self.scoring.state(),
            "answerer": self.answerer.state(),
            "facts": self.facts.state(),
            "cascade": None if self.cascade is None else self.cascade.state(),
        }

    def state_to_export(self) -> State:
        """As `Exporter.export` describes it."""
        sums = None if self.scoring.coding is None else self.scoring.coding.terms
        return {**self.state(), "sums": sums, "formulas": self.answerer.formulas()}

    @classmethod
    def restore(cls, state: State, restorer: Restorer, registry: Registry) -> Pipeline:
        saved = state["method"]
        facts = Facts.restore(state["facts"])
        blocks = tuple(map(restored_block, saved["features"]))
        method = Method(**saved | {"features": blocks, "kernels": tuple(saved["kernels"])})
        joined = facts.layout.text_columns if facts.layout else ()
        schema = Schema(
            **state["schema"] | {"tree": from_fields(Tree, state["schema"].get("tree"))}
        )
        cascade = None
        if state.get("cascade") is not None:
            cascade = Cascade.restore(method, schema, state["cascade"], restorer)
        return cls(
            method,
            Featurizer.restore(blocks, state["blocks"], joined),
            Scoring.restore(method, schema, state["scoring"], restorer),
            Answerer.restore(schema, method.decision, state["answerer"], restorer),
            facts,
            registry,
            target=state["name"],
            cascade=cascade,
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
    def _passing(self) -> Passing | None:
        return Passing.of(self.featurizer, self.scoring, self.answerer)

    @property
    def text_pass(self) -> TextPass | None:
        return None if self._passing is None else self._passing.text_pass

    @functools.cached_property
    def by_terms(self) -> Pipeline | None:
        """The first stage of its cascade, if it has one."""
        if self.cascade is None:
            return None
        return attrs.evolve(
            self,
            method=without_network(self.method),
            featurizer=terms_of(self.featurizer),
            scoring=self.cascade.scoring,
            answerer=self.cascade.answerer(self.answerer),
            cascade=None,
        )

    def answering(self, document: Corpus) -> Pipeline:
        """The stage whose scores one document gets."""
        if self.by_terms is not None and self._stand(self.by_terms.classify(document, 1))[0]:
            return self.by_terms
        return self

    def _stand(self, by_terms: ModelPredictions) -> np.ndarray:
        """Whether each of the terms' answers does."""
        assert self.cascade is not None
        scores = self.answerer.without_aim(by_terms.shortlist).scores
        assert by_terms.features is not None
        known = known_shares_of(by_terms.features)
        return self.cascade.gate.keeps(scores, by_terms.in_scope, known, self.schema)

    def classify(
        self, documents: Corpus | list[str], jobs: int | None, shared: Shared | None = None
    ) -> ModelPredictions:
        """Every answer comes from here. `shared` holds what other targets made of the documents."""
        if jobs is not None:
            jobs = resolve_jobs(jobs)  # a wrong value is refused whichever way the texts go
        if self.renaming is not None:
            return self._under_new_names(self.renaming.source.classify(documents, jobs, shared))
        if self.by_terms is not None:
            first = self.by_terms.classify(documents, jobs, shared)
            return self._passing_on(first, as_corpus(documents), jobs, shared)
        texts: list[str] | None
        if isinstance(documents, list):
            texts = documents.copy()
            ids = None
        else:
            texts = documents.texts.copy() if documents.vectors is None else None
            ids = documents.ids
        evidence: Evidence
        passing = self._passing
        if passing and texts and (scores := passing.text_pass.scores(texts)) is not None:
            evidence = PassedTexts(passing, texts, scores)
        else:
            evidence = self._scored(as_corpus(documents), jobs, shared)
        answerer = self.answerer
        return ModelPredictions(answerer.schema, answerer, evidence, self.name, ids=ids)

    def _under_new_names(self, before: ModelPredictions) -> ModelPredictions:
        assert self.renaming is not None
        scores = Shortlist.whole(self.renaming.scores(before.scores, len(self.schema.names)))
        evidence = Settled(consistent(scores, self.schema), before.known, before.in_scope)
        return ModelPredictions(self.schema, self.answerer, evidence, self.name, ids=before.ids)

    def _scored(self, corpus: Corpus, jobs: int | None, shared: Shared | None) -> Scored:
        jobs = resolve_jobs(jobs)
        features = self.featurizer.extract(corpus, jobs, shared)
        return Scored(self.scoring.scores(features, jobs), features)

    def _passing_on(
        self, first: ModelPredictions, corpus: Corpus, jobs: int | None, shared: Shared | None
    ) -> ModelPredictions:
        """The terms' answers, with the network's in place of those that do not stand."""
        rows = np.flatnonzero(~self._stand(first))
        if not len(rows):
            return first
        scored = self._scored(corpus.subset(rows.tolist()), jobs, shared and shared.for_some())
        second = self.decide(scored.raw, scored.features)

        def joined(own: np.ndarray, replacing: np.ndarray) -> np.ndarray:
            values = own.copy()
            values[rows] = replacing
            return values

        evidence = Settled(
            Shortlist.whole(joined(first.scores, second.scores)),
            joined(first.known, second.known),
            joined(first.in_scope, second.in_scope),
        )
        return ModelPredictions(self.schema, self.answerer, evidence, self.name, ids=first.ids)

    def decide(self, raw: Shortlist, features: Features | None = None) -> ModelPredictions:
        return ModelPredictions(self.schema, self.answerer, Scored(raw, features), self.name)

    def category_scores(self, features: Features, columns: Sequence[int], jobs: int) -> np.ndarray:
        """Documents by these categories, whether or not they would be on a shortlist."""
        scores = self.answerer.adjust(self.scoring.scores_of(features, columns, jobs))
        return np.column_stack([scores.score_of(column) for column in columns])

    def feature_names(self, head: Head) -> FeatureNames:
        return FeatureNames(self.featurizer.extractors, head.views)
