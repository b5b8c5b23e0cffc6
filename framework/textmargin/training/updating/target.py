"""Updating one target of a model, step by step."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.contracts.features import GrowingWeigher
from textmargin.data.label_forms import spelling_key
from textmargin.data.layout import Layout
from textmargin.data.shortlist import Shortlist, as_marks, row_counts
from textmargin.errors import DataError, listed, note, setting, warn
from textmargin.features.extraction import check_input
from textmargin.model.answerer import Answerer
from textmargin.model.deciding import fit_rule
from textmargin.model.facts import Estimate, Facts, Update
from textmargin.model.pipeline import Pipeline
from textmargin.model.policy import Policy, Sample, fit_policy
from textmargin.model.scope import Exemplars, Scope, best_scores, mean_and_deviation
from textmargin.model.scoring import Scoring
from textmargin.model.sketch import Sketch
from textmargin.runtime.abilities import supports
from textmargin.training.dataset import Dataset
from textmargin.training.exemplars import rarest_categories, scope_of_raw
from textmargin.training.updating import remembering
from textmargin.training.updating.categories import Change
from textmargin.training.updating.growing import Grown, grow
from textmargin.training.updating.learning import Stage
from textmargin.training.updating.measuring import (
    FEWEST_MEASURED,
    Measured,
    folds_to_hold_out,
    measurable_rows,
)
from textmargin.training.updating.summaries import Witnessed, updated_reference
from textmargin.training.updating.thresholds import blended, moved_rule

# A correction that has not taken effect counts this many times as much in the next round.
_INSISTENCE = 4
_ROUNDS = 3
# Rows were picked as mistakes if they have this many times the usual share of those, or of rights.
_PICKED_ODDS = 5
# An estimate on this many documents replaces any earlier one.
_ENOUGH_FOR_ESTIMATE = 200
_PLAIN_FALL = 4  # standard errors
_NO_ESTIMATE = "its categories have changed since it was measured. Evaluate it on a random sample"


class TargetUpdate:
    def __init__(self, pipeline: Pipeline, change: Change, data: Dataset) -> None:
        self._pipeline = pipeline
        self._change = change
        self._data = data
        self._blocks = _grown_blocks(pipeline, data)
        self._support = change.added_up(pipeline.facts.support) + data.labelled_support
        self._earlier = change.documents_left(pipeline.facts.documents, pipeline.facts.support)
        pipelines = [pipeline] if pipeline.by_terms is None else [pipeline, pipeline.by_terms]
        self._stages = []
        self._answerers = []
        blocks = [self._blocks_of(each) for each in pipelines]
        scopes = [_moved_scope(*pair, change) for pair in zip(pipelines, blocks, strict=True)]
        for each, own, scope in zip(pipelines, blocks, scopes, strict=True):
            exemplars = _exemplars_for(own, blocks, scopes)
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
        estimate = self._estimate(measured)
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
            facts=self._facts(step, estimate, measured, witnessed[0]),
            cascade=cascade,
            name=None,
            access=self._data.access,
        )

    def _joined(self, raw: Sequence[Shortlist], rows: np.ndarray) -> Shortlist:
        """Each row's adjusted scores, by whichever stage would answer it."""
        scores = [x.adjust(own) for x, own in zip(self._answerers, raw, strict=True)]
        if self._pipeline.cascade is None:
            return scores[0]
        in_scope = self._answerers[1].in_scope(scores[1], self._stages[1].features(rows))
        is_kept = self._pipeline.cascade.gate.keeps(scores[1].scores, in_scope, self._change.after)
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
        return Measured.of(rows, scores, self._data, self._support, self._earlier)

    def _are_mistakes(self, measured: Measured) -> bool:
        estimate = self._pipeline.facts.estimate
        usual = 0.5 if estimate is None else min(estimate["accuracy"], 0.99)
        right = float(measured.is_right.mean())
        return right < 0.5 and right / (1 - right) * _PICKED_ODDS < usual / (1 - usual)

    def _estimate(self, measured: Measured | None) -> Estimate | None:
        """The earlier one stays if it says more, and nothing speaks against it."""
        facts = self._pipeline.facts
        earlier = facts.estimate if self._change.only_renames else None
        if earlier is not None and "weak" in earlier:
            names = dict(zip(self._change.before.names, self._change.columns, strict=True))
            earlier = earlier | {
                "weak": [self._change.after.names[names[x]] for x in earlier["weak"]]
            }
        if measured is None:
            return earlier
        documents = self._earlier + self._data.n_labelled
        own = measured.estimate(self._data, self._support, documents, len(facts.updates) + 1)
        if earlier is None or own["documents"] >= min(_ENOUGH_FOR_ESTIMATE, earlier["documents"]):
            return own
        # Of many small updates, some would be unlucky, so it takes a fall far beyond chance.
        usual = earlier["accuracy"]
        error = math.sqrt(max(usual * (1 - usual), 0.05) / own["families"])
        return own if own["accuracy"] < usual - _PLAIN_FALL * error else earlier

    def _adapt_answerers(self, measured: Measured) -> Measured:
        """Move the thresholds, scales and curves toward what the documents show."""
        schema = measured.schema
        weight = measured.weight
        owners = rarest_categories(self._data.labels)[measured.rows]
        for number, (stage, raw) in enumerate(zip(self._stages, self._held_out, strict=True)):
            answerer = self._answerers[number]
            if measured.is_covering and not schema.single:
                fitted = fit_rule(stage.pipeline.method.decision, raw, measured.truth, schema)
                share = len(measured.rows) / (len(measured.rows) + self._earlier)
                answerer = attrs.evolve(answerer, rule=blended(answerer.rule, fitted, share))
            scope = answerer.scope
            likeness = np.zeros(0)
            if (exemplars := scope.exemplars) is not None:
                features = stage.features(measured.rows)
                own = features.blocks[exemplars.block], features.lengths[exemplars.block]
                likeness = exemplars.likeness(*own, owners)
            scope = attrs.evolve(
                scope,
                score=_pooled(scope.score, best_scores(answerer.adjust(raw), schema)[0], weight),
                likeness=_pooled(scope.likeness, likeness[~np.isnan(likeness)], weight),
            )
            self._answerers[number] = attrs.evolve(answerer, scope=scope)
        measured = self._measure(measured.rows)
        whole = self._answerers[0]
        if whole.calibration is not None:
            calibration = whole.calibration.moved_toward(
                measured.scores, measured.truth, schema, weight
            )
            self._answerers[0] = attrs.evolve(whole, calibration=calibration)
        return measured

    def _policy(self, before: Policy, measured: Measured | None) -> Policy:
        change = self._change
        new_names = {
            name: change.after.names[column]
            for name, column in zip(change.before.names, change.columns, strict=True)
            if column >= 0
        }
        recall = {new_names[name]: aim for name, aim in before.recall.items() if name in new_names}
        if change.only_renames and not len(self._data):  # it gives the very same answers
            precisions = {new_names[name]: x for name, x in before.precision_at_recall.items()}
            offsets = None if before.offsets is None else change.added_up(before.offsets)
            return attrs.evolve(
                before, recall=recall, precision_at_recall=precisions, offsets=offsets
            )
        cure = (
            f"add a random sample of labelled documents; or pass {setting('drop_aim', True)}, and "
            "then give the aim to calibrate"
        )
        cause = "the model's aim must be shown again, but "
        calibration = self._answerers[0].calibration
        if len(recall) < len(before.recall):
            raise DataError(
                f"{cause}its category is retired or merged with another aim's", cure=cure
            )
        if measured is None or calibration is None:
            raise DataError(cause + self._why_unmeasured, cure=cure)
        if not measured.is_covering:
            raise DataError(f"{cause}the new documents lack too many of its categories", cure=cure)
        schema = measured.schema
        best, _ = best_scores(measured.scores, schema)
        sample = Sample(
            measured.scores,
            calibration.probabilities(measured.scores, schema),
            measured.truth,
            families=self._data.families[measured.rows],
            in_scope=Scope(mean_and_deviation(best)).in_scope(best, None),
            from_training=True,
        )
        try:
            return fit_policy(schema, sample, before.precision, list(recall.items()))
        except DataError as error:
            raise DataError(cause + error.cause.partition(". ")[0], cure=cure) from None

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
        """If the categories change, move a stage's usual best score as that of old documents."""
        stage = self._stages[number]
        answerer = self._answerers[number]
        if stage.witnesses is None:
            return None
        old_raw, new_raw = stage.witness_scores(scoring)
        old = attrs.evolve(stage.pipeline.answerer, policy=None)
        witnessed = Witnessed(old.adjust(old_raw), answerer.adjust(new_raw))
        if (score := answerer.scope.score) is not None:
            before = best_scores(witnessed.before, old.schema)[0].mean()
            after = best_scores(witnessed.after, answerer.schema)[0].mean()
            scope = attrs.evolve(answerer.scope, score=(score[0] + float(after - before), score[1]))
            self._answerers[number] = attrs.evolve(answerer, scope=scope)
        return witnessed

    def _remembering(self, stage: Stage, answerer: Answerer) -> Answerer:
        """With exemplars of the new documents."""
        scope = answerer.scope
        data = self._data
        blocks = self._blocks_of(stage.pipeline)
        most = stage.pipeline.method.exemplars
        if not (len(data) and most):
            return answerer
        if scope.exemplars is None:
            own = scope_of_raw([(x.extractor.block, x.raw, x.lengths) for x in blocks], data, most)
            return attrs.evolve(answerer, scope=attrs.evolve(own, score=scope.score))
        block = blocks[scope.exemplars.block]
        exemplars = remembering.with_additions(
            scope.exemplars, block, data, stage.old_support, most
        )
        return attrs.evolve(answerer, scope=attrs.evolve(scope, exemplars=exemplars))

    def _facts(
        self,
        step: Update,
        estimate: Estimate | None,
        measured: Measured | None,
        witnessed: Witnessed | None,
    ) -> Facts:
        facts = self._pipeline.facts
        data = self._data
        prints = data.fingerprints[: data.n_labelled]
        sketches: Sequence[Sketch | None] = [None]
        if facts.sketch is not None:
            sketches = facts.sketch.with_more(prints)
        elif len(prints) >= FEWEST_MEASURED:  # one of fewer texts would confirm a guess at them
            sketches = [Sketch.of(prints)]
        reference = facts.reference
        if reference is not None:
            reference = updated_reference(
                reference, self._change, data, facts.documents, measured, witnessed
            )
        no_estimate = None
        if estimate is None:
            no_estimate = facts.no_estimate if facts.estimate is None else _NO_ESTIMATE
        documents = self._earlier + data.n_labelled
        return attrs.evolve(
            facts,
            documents=documents,
            support=np.minimum(self._support, documents),
            descriptions=data.descriptions,
            layout=_with_new_marks(facts.layout, data.documents.layout),
            label_maps=[dict(each.new_names) for each in data.label_maps],
            estimate=estimate,
            no_estimate=no_estimate,
            sketch=sketches[-1],
            earlier_sketches=[*facts.earlier_sketches, *filter(None, sketches[:-1])],
            reference=reference,
            drafts=facts.drafts + int(np.count_nonzero(data.documents.is_draft)),
            updates=[*facts.updates, step],
        )


def _with_new_marks(before: Layout | None, read: Layout | None) -> Layout | None:
    """Or the next file's column for a new category would be passed over, as if it said no."""
    if before is None or read is None or not (before.are_marks and read.are_marks):
        return before
    known = {spelling_key(str(name)) for name in before.label_columns}
    new = [name for name in read.label_columns if spelling_key(str(name)) not in known]
    return attrs.evolve(before, label_columns=[*before.label_columns, *new])


def _grown_blocks(pipeline: Pipeline, data: Dataset) -> list[Grown]:
    documents = data.documents.gather(np.arange(len(data)), data.context)
    blocks = []
    views = pipeline.scoring.heads[0].views
    if len(data):
        check_input(documents, any(x.tokenizer or x.embedder for x in pipeline.featurizer.blocks))
    documents = pipeline.featurizer.with_text_columns(documents)
    for extractor, view in zip(pipeline.featurizer.extractors, views, strict=True):
        block = extractor.block
        is_fixed = block.selector is not None
        is_fixed |= view.weigher is not None and not supports(view.weigher, GrowingWeigher)
        counting = None
        if is_fixed and len(data):
            note("the model's selector or weighting takes no new terms, so none is learnt")
        elif len(data):
            has_own_text = block.tokenizer is not None and block.column in data.documents.columns
            counting = data.counting(block.column if has_own_text else None, None)
        blocks.append(
            grow(extractor, documents, counting, pipeline.scoring.documents, data.context)
        )
    return blocks


def _moved_scope(pipeline: Pipeline, blocks: Sequence[Grown], change: Change) -> Scope:
    scope = pipeline.answerer.scope
    if scope.exemplars is None:
        return scope
    exemplars = remembering.moved(scope.exemplars, blocks[scope.exemplars.block], change)
    return Scope(scope.score) if exemplars is None else attrs.evolve(scope, exemplars=exemplars)


def _exemplars_for(
    own: Sequence[Grown], blocks: Sequence[Sequence[Grown]], scopes: Sequence[Scope]
) -> list[Exemplars]:
    """Those of either stage that are of one of these blocks, numbered for them."""
    found = []
    for theirs, scope in zip(blocks, scopes, strict=True):
        if scope.exemplars is not None and (block := theirs[scope.exemplars.block]) in own:
            found.append(attrs.evolve(scope.exemplars, block=own.index(block)))
    return found


def _pooled(
    before: tuple[float, float] | None, values: np.ndarray, weight: float
) -> tuple[float, float] | None:
    """A mean and a standard deviation, moved toward those of the values."""
    if before is None or (own := mean_and_deviation(values)) is None:
        return before
    mean = (1 - weight) * before[0] + weight * own[0]
    variance = (1 - weight) * before[1] ** 2 + weight * own[1] ** 2
    return mean, (variance + weight * (1 - weight) * (own[0] - before[0]) ** 2) ** 0.5
