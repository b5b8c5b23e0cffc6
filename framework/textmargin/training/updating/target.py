"""Updating one target of a model, step by step."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.data.shortlist import Shortlist, as_marks, row_counts
from textmargin.errors import listed, warn
from textmargin.model.answerer import Answerer
from textmargin.model.cascade import known_shares_of
from textmargin.model.facts import Update
from textmargin.model.pipeline import Pipeline
from textmargin.model.policy import Policy
from textmargin.model.scoring import Scoring
from textmargin.training.dataset import Dataset
from textmargin.training.exemplars import rarest_categories
from textmargin.training.updating import adapting, aims, remembering
from textmargin.training.updating.categories import Change
from textmargin.training.updating.facts import FactsUpdate
from textmargin.training.updating.growing import Grown, grown_blocks
from textmargin.training.updating.learning import Stage
from textmargin.training.updating.measuring import (
    FEWEST_MEASURED,
    Measured,
    folds_to_hold_out,
    measurable_rows,
)
from textmargin.training.updating.summaries import Witnessed
from textmargin.training.updating.thresholds import moved_rule

# A correction that has not taken effect counts this many times as much in the next round.
_INSISTENCE = 4
_ROUNDS = 3
# Rows were picked as mistakes if they have this many times the usual share of those, or of rights.
_PICKED_ODDS = 5


class TargetUpdate:
    def __init__(self, pipeline: Pipeline, change: Change, data: Dataset) -> None:
        self._pipeline = pipeline
        self._change = change
        self._data = data
        self._blocks = grown_blocks(pipeline, data)
        self._facts = FactsUpdate(pipeline.facts, change, data)
        pipelines = [pipeline] if pipeline.by_terms is None else [pipeline, pipeline.by_terms]
        self._stages = []
        self._answerers = []
        blocks = [self._blocks_of(each) for each in pipelines]
        scopes = [
            remembering.moved_scope(*pair, change) for pair in zip(pipelines, blocks, strict=True)
        ]
        for each, own, scope in zip(pipelines, blocks, scopes, strict=True):
            exemplars = remembering.exemplars_for(own, blocks, scopes)
            stage = Stage(each, own, exemplars, change, data)
            rule = moved_rule(each.answerer.rule, change, each.scoring.label_support, stage.support)
            self._stages.append(stage)
            self._answerers.append(
                attrs.evolve(
                    each.answerer, schema=change.after, rule=rule, scope=scope, policy=None
                )
            )
        self._why_unmeasured = "there are no new documents"
        self._are_corrections = False
        self._held_out: list[Shortlist] = []

    def _blocks_of(self, pipeline: Pipeline) -> list[Grown]:
        reads_all = pipeline is self._pipeline
        return [x for x in self._blocks if reads_all or x.extractor.block.embedder is None]

    def result(self, step: Update, keeps_aim: bool) -> Pipeline:
        pipeline = self._pipeline
        policy = pipeline.answerer.policy if keeps_aim else None
        measured = self._measured(has_aim=policy is not None)
        estimate = self._facts.estimate(measured)
        if measured is not None:
            measured = self._adapt_answerers(measured)
        if policy is not None:
            policy = self._policy(policy, measured)
        scorings = self._learnt()
        witnessed = [self._witnessed(number, own) for number, own in enumerate(scorings)]
        answerers = [self._remembering(*x) for x in zip(self._stages, self._answerers, strict=True)]
        cascade = pipeline.cascade
        if cascade is not None:
            by_terms = answerers[1]
            cascade = attrs.evolve(
                cascade, scoring=scorings[1], rule=by_terms.rule, scope=by_terms.scope
            )
        extractors = [block.extractor for block in self._blocks]
        return attrs.evolve(
            pipeline,
            featurizer=attrs.evolve(pipeline.featurizer, extractors=extractors),
            scoring=scorings[0],
            answerer=attrs.evolve(answerers[0], policy=policy),
            facts=self._facts.result(step, estimate, measured, witnessed[0]),
            cascade=cascade,
            name=None,
            access=self._data.access,
        )

    def _joined(self, raw: Sequence[Shortlist], rows: np.ndarray) -> Shortlist:
        """Each row's adjusted scores, by whichever stage would answer it."""
        scores = [x.adjust(own) for x, own in zip(self._answerers, raw, strict=True)]
        if self._pipeline.cascade is None:
            return scores[0]
        features = self._stages[1].features(rows)
        in_scope = self._answerers[1].in_scope(scores[1], features)
        known = known_shares_of(features)
        gate = self._pipeline.cascade.gate
        is_kept = gate.keeps(scores[1].scores, in_scope, known, self._change.after)
        return Shortlist.whole(np.where(is_kept[:, None], scores[1].scores, scores[0].scores))

    def _measured(self, has_aim: bool) -> Measured | None:
        """None, with the reason noted, unless the new documents may stand for the traffic."""
        data = self._data
        rows = measurable_rows(data)
        if data.documents.has_teacher:
            self._why_unmeasured = "a teacher's answers are mostly for the hardest texts"
            return None
        if len(rows) < FEWEST_MEASURED:
            self._are_corrections = 0 < len(data) < FEWEST_MEASURED
            self._why_unmeasured = f"fewer than {FEWEST_MEASURED} new documents have checked labels"
            return None
        if (share := self._pipeline.facts.trained_share(data.fingerprints[rows])) > 0:
            self._why_unmeasured = "the model has learnt from some of these documents before"
            warn(
                f"the model has already learnt from about {share:.0%} of these documents. They "
                "count once more, and measure nothing; give each update only the new rows"
            )
            return None
        # The model as it is has seen none of them, so it needs no folds.
        nothing = np.zeros(len(data))
        is_small = self._stages[0].is_small
        if not self._stages[0].adds_categories:
            self._held_out = [x.scores(x.learnt(nothing), rows) for x in self._stages]
            self._are_corrections = self._are_mistakes(self._measure(rows))
        if self._are_corrections or data.documents.picked:
            self._why_unmeasured = (
                "the new documents were picked, as corrections are, not drawn at random"
            )
            return None
        if is_small:
            return self._measure(rows)
        folds = folds_to_hold_out(data, has_aim)
        parts = [rows[is_held[rows]] for is_held in folds]
        if sum(map(len, parts)) < FEWEST_MEASURED:
            self._why_unmeasured = "the new documents are nearly all related to each other"
            return None
        self._held_out = [
            Shortlist.stacked(
                [
                    stage.scores(stage.learnt(stage.usual_weights() * ~is_held), own)
                    for is_held, own in zip(folds, parts, strict=True)
                    if len(own)
                ]
            )
            for stage in self._stages
        ]
        return self._measure(np.concatenate(parts))

    def _measure(self, rows: np.ndarray) -> Measured:
        scores = self._joined(self._held_out, rows)
        return Measured.of(rows, scores, self._data, self._facts.support, self._facts.n_earlier)

    def _are_mistakes(self, measured: Measured) -> bool:
        estimate = self._pipeline.facts.estimate
        usual = 0.5 if estimate is None else min(estimate["accuracy"], 0.99)
        right = float(measured.is_right.mean())
        return right < 0.5 and right / (1 - right) * _PICKED_ODDS < usual / (1 - usual)

    def _adapt_answerers(self, measured: Measured) -> Measured:
        """Move the thresholds, scales and curves toward what the documents show."""
        schema = measured.schema
        weight = measured.weight
        n_earlier = self._facts.n_earlier
        owners = rarest_categories(self._data.labels)[measured.rows]
        for number, (stage, raw) in enumerate(zip(self._stages, self._held_out, strict=True)):
            answerer = self._answerers[number]
            answerer = adapting.with_blended_rule(answerer, stage, raw, measured, n_earlier)
            answerer = adapting.with_pooled_scope(answerer, stage, raw, measured, owners)
            self._answerers[number] = answerer
        measured = self._measure(measured.rows)
        whole = self._answerers[0]
        if whole.calibration is not None:
            calibration = whole.calibration.moved_toward(
                measured.scores, measured.truth, schema, weight
            )
            self._answerers[0] = attrs.evolve(whole, calibration=calibration)
        return measured

    def _policy(self, before: Policy, measured: Measured | None) -> Policy:
        if self._change.only_renames and not len(self._data):
            return aims.renamed_policy(before, self._change)
        aims.check_categories(before, self._change)
        calibration = self._answerers[0].calibration
        if measured is None or calibration is None:
            raise aims.not_shown(self._why_unmeasured)
        return aims.refitted_policy(before, self._change, self._data, measured, calibration)

    def _learnt(self) -> list[Scoring]:
        """Corrections are learnt again, with more weight, until they have taken effect."""
        weights = [stage.usual_weights() for stage in self._stages]
        rows = np.flatnonzero(~self._data.labels.partly_judged)
        scorings = []
        for stage, answerer, own in zip(self._stages, self._answerers, weights, strict=True):
            scoring = stage.learnt(own)
            for _ in range(_ROUNDS if self._are_corrections and len(rows) else 0):
                wrong = self._wrong(answerer.adjust(stage.scores(scoring, rows)), rows)
                if not len(wrong):
                    break
                own = own.copy()
                own[wrong] *= _INSISTENCE
                scoring = stage.learnt(own)
            scorings.append(scoring)
        if self._are_corrections and len(rows):
            raw = [x.scores(own, rows) for x, own in zip(self._stages, scorings, strict=True)]
            if len(wrong := self._wrong(self._joined(raw, rows), rows)):
                ids = self._data.documents.column(None, self._data.context)
                warn(
                    f"{len(wrong):,} of the documents still get other labels, since too much "
                    f"speaks against theirs: {listed([repr(ids[row]) for row in wrong])}"
                )
        return scorings

    def _wrong(self, scores: Shortlist, rows: np.ndarray) -> np.ndarray:
        answers = scores.scatter(self._change.after.choose(scores.scores))
        return rows[row_counts(answers != as_marks(self._data.labels.marks)[rows]) > 0]

    def _witnessed(self, number: int, scoring: Scoring) -> Witnessed | None:
        """If the categories change, how that moves a stage's scores for old documents."""
        stage = self._stages[number]
        answerer = self._answerers[number]
        if stage.witnesses is None:
            return None
        old_raw, new_raw = stage.witness_scores(scoring)
        old = attrs.evolve(stage.pipeline.answerer, policy=None)
        witnessed = Witnessed(old.adjust(old_raw), answerer.adjust(new_raw))
        self._answerers[number] = adapting.with_moved_score(answerer, old, witnessed)
        return witnessed

    def _remembering(self, stage: Stage, answerer: Answerer) -> Answerer:
        blocks = self._blocks_of(stage.pipeline)
        scope = remembering.with_new_exemplars(answerer.scope, stage, blocks, self._data)
        return attrs.evolve(answerer, scope=scope)
