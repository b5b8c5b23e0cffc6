"""From a method to the whole model: its estimate, thresholds, final fit and facts."""

from __future__ import annotations

import attrs
import numpy as np

from textmargin.contracts.config import Method
from textmargin.contracts.learning import Rule
from textmargin.data.families import Relations
from textmargin.data.labels import Labels, Schema
from textmargin.data.shortlist import Shortlist
from textmargin.errors import DataError, setting, warn
from textmargin.io.sheets import INFLATED
from textmargin.model.answerer import Answerer
from textmargin.model.calibration import Calibration
from textmargin.model.facts import Estimate, Examples, Facts
from textmargin.model.model import Model
from textmargin.model.pipeline import Pipeline
from textmargin.model.policy import Policy, Sample, fit_policy
from textmargin.model.reference import Reference, rows_to_read
from textmargin.model.scope import USUALLY_OUT_OF_SCOPE, Scope, best_scores, mean_and_deviation
from textmargin.model.sketch import Sketch
from textmargin.model.word_counts import WordCounts
from textmargin.training.cache import FeatureCache
from textmargin.training.cascading import Calibrated, arrange
from textmargin.training.cross_validation import CrossValidator, HeldOut
from textmargin.training.dataset import Dataset
from textmargin.training.drafts import NOT_CHECKED, measuring_rows
from textmargin.training.exemplars import ExemplarSample, fit_scope
from textmargin.training.fitting import fit_scoring, pinned
from textmargin.training.guessing import Guesser


@attrs.frozen
class Plan:
    """The three methods are the same, unless there is a finetuner."""

    recorded: Method
    """What the model says of itself, and what training it again repeats."""
    measured: Method
    """What the held-out scores are of."""
    fitted: Method
    """What is fitted to all the documents."""
    tuner: str | None

    @property
    def was_chosen(self) -> bool:
        """Whether it won on the held-out documents, which flatters its estimate."""
        return self.tuner is not None or self.recorded.finetuner is not None


def finish(
    plan: Plan,
    cache: FeatureCache,
    validator: CrossValidator,
    guesser: Guesser,
    learnt: Labels | None,
) -> Model:
    """`learnt` are the labels for the final fit, if they are not those that it is measured by."""
    method = plan.measured
    data = cache.data
    obstacle = validator.obstacle(method) if method.folds or not data.n_labelled else None
    held = None
    checked = None
    if method.folds and obstacle is None:
        held = validator.held_out(method)
        checked = measuring_rows(data, held.rows)
        if checked is None:
            obstacle = NOT_CHECKED
        elif data.documents.reviewed and not data.documents.has_teacher:
            warn(INFLATED)
    if checked is None and (method.precision is not None or method.recall):
        raise DataError(f"a precision or recall cannot be promised: {obstacle}")
    schema = data.labels.schema
    features = cache.for_fitting()
    if learnt is not None:
        features = features.relabelled(np.arange(len(data)), learnt)
    network = _scored(validator, data, method, held)
    arrangement = None
    if network is not None and held is not None:
        arrangement = arrange(method, network, validator, features)
    rule = _rule_without_scores(method, schema) if network is None else network.rule
    calibration = None if network is None else network.calibration
    own_scores = held_scores = None if network is None else network.scores
    if arrangement is not None and held is not None:
        held_scores = arrangement.scores
        calibration = Calibration.fit(held_scores, held.true_labels, schema)
    estimate = None
    policy = None
    reference = _reference(data, held, held_scores, calibration)
    if held is not None and checked is not None and held_scores is not None:
        if arrangement is None:
            answers = validator.answers(method)
        else:
            terms_held = arrangement.terms_held
            answers = validator.answers_of_cascade(method, terms_held, arrangement.is_kept)
        estimate = validator.judged(method, held[checked], answers[checked], plan.was_chosen)
        policy = _policy(method, data, held[checked], held_scores[checked], calibration)
    if reference is not None and data.documents.is_draft.any():
        reference = _beside_draft(reference, estimate)

    if method.labeller is not None:
        features = guesser.extend(plan.fitted, np.arange(len(data)))
        if method.precision is not None:
            warn("the precision is for new texts, not the unlabelled ones that it learns from")
    sample = ExemplarSample.draw(features, plan.fitted)
    featurizer, scoring = fit_scoring(features, plan.fitted)
    scope = fit_scope(sample, featurizer, schema, own_scores, data.context)
    facts = Facts(
        documents=data.n_labelled,
        support=data.labelled_support,
        descriptions=data.descriptions,
        label_maps=[dict(each.new_names) for each in data.label_maps],
        guessed=len(features.data) - len(data),
        tuner=plan.tuner,
        estimate=estimate,
        no_estimate=obstacle,
        examples=_stored_examples(features.data, scoring.cited_rows(), method),
        layout=data.documents.layout,
        sketch=Sketch.of(data.fingerprints[: data.n_labelled]),
        reference=reference,
        has_teacher=data.documents.has_teacher,
        drafts=int(np.count_nonzero(data.documents.is_draft)),
    )
    answerer = Answerer(schema, rule, calibration, scope, policy)
    recorded = attrs.evolve(plan.recorded, features=tuple(map(pinned, plan.recorded.features)))
    cascade = None if arrangement is None else arrangement.cascade
    parts = (recorded, featurizer, scoring, answerer, facts)
    return Model(Pipeline(*parts, cache.registry, access=data.access, cascade=cascade))


def _reference(
    data: Dataset, held: HeldOut | None, scores: Shortlist | None, calibration: Calibration | None
) -> Reference | None:
    if held is None or scores is None or calibration is None:
        return None
    read = held.rows[rows_to_read(len(held.rows), data.documents.characters / len(data))]
    words = None
    if data.documents.has_text:
        relations = Relations(data.sources, data.relations.private).subset(read)
        words = WordCounts.of(data.documents.gather(read, data.context).texts, relations)
    empty = float(np.mean(data.fingerprints[held.rows] == 0))
    return Reference.of(
        scores,
        held.true_labels,
        calibration,
        data.labels.schema,
        families=data.sources[held.rows],
        words=words,
        out_of_scope=empty + (1 - empty) * USUALLY_OUT_OF_SCOPE,
    )


def _beside_draft(reference: Reference, estimate: Estimate | None) -> Reference:
    """The draft's texts still show what is usual, but only checked labels show what is right."""
    if estimate is None:
        return attrs.evolve(reference, is_of_draft=True)
    return attrs.evolve(reference, accuracy=estimate["accuracy"])


def _scored(
    validator: CrossValidator, data: Dataset, method: Method, held: HeldOut | None
) -> Calibrated | None:
    if method.folds and held is None:
        # If each category is one family, its members can still set the scores' scale.
        lenient = validator.splitting_families()
        held = None if lenient.obstacle(method) else lenient.held_out(method)
    return None if held is None else Calibrated.of(held, method, data.labels.schema)


def _rule_without_scores(method: Method, schema: Schema) -> Rule:
    none = np.zeros((0, len(schema.names)), np.float32)
    return method.decision.fit(none, none.astype(bool), schema.single)


def _policy(
    method: Method,
    data: Dataset,
    held: HeldOut,
    scores: Shortlist,
    calibration: Calibration | None,
) -> Policy | None:
    has_aim = method.precision is not None or bool(method.recall)
    if calibration is None or not has_aim:
        return None
    schema = data.labels.schema
    best, _ = best_scores(scores, schema)
    sample = Sample(
        scores,
        calibration.probabilities(scores, schema),
        held.true_labels,
        families=data.families[held.rows],
        in_scope=Scope(mean_and_deviation(best)).in_scope(best, None),
        from_training=True,
    )
    return fit_policy(schema, sample, method.precision, method.recall)


def _stored_examples(data: Dataset, rows: np.ndarray, method: Method) -> Examples | None:
    if not len(rows):
        if method.keep_excerpts:
            warn(f"{setting('keep_excerpts', True)} has no effect: this model stores no documents")
        return None
    examples = data.documents.examples(rows, data.context)
    if not method.keep_excerpts:
        examples["excerpts"] = [""] * len(rows)
    return examples
