"""Checking that the parts from a model file fit together, before anything trusts them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.components.aims import checked_aims
from textmargin.data.labels import Schema, check_blank_labels
from textmargin.errors import PluginError
from textmargin.features.extraction import Extractor
from textmargin.features.featurizer import Features
from textmargin.model.container import MAX_EMPTY_WIDTH
from textmargin.model.pipeline import Pipeline

_MEASURES = ("accuracy", "micro_f1", "macro_f1")


def check_parts_fit(pipelines: Sequence[Pipeline]) -> None:
    """Raises ValueError, or whichever exception a part of the wrong type causes."""
    targets = [pipeline.target for pipeline in pipelines]
    _require(targets == [None] or _is_list_of(targets, str), "targets")
    _require(0 < len(set(targets)) == len(targets), "targets")
    for pipeline in pipelines:
        _check_schema(pipeline.schema)
        _check_pipeline(pipeline)
        if pipeline.by_terms is not None:
            is_whole = not (
                pipeline.scoring.gives_shortlists or pipeline.by_terms.scoring.gives_shortlists
            )
            _require(is_whole, "scorers")
            _check_pipeline(pipeline.by_terms)


def _check_schema(schema: Schema) -> None:
    _require(_is_list_of(schema.order, str), "ordered categories")
    _require(not schema.order or set(schema.names) <= set(schema.order), "ordered categories")
    if (tree := schema.tree) is not None:
        _require(_is_list_of(tree.own_names, str) and _is_list_of(tree.parents, int), "parents")
        _require(isinstance(tree.separator, str | None) and tree.separator != "", "parents")
        _require(len(tree.depths) == len(schema.names), "parents")


def _check_pipeline(pipeline: Pipeline) -> None:
    names = pipeline.schema.names
    config = pipeline.method
    _require(_is_list_of(names, str) and 0 < len(set(names)) == len(names), "categories")
    _require(_is_count(config.seed) and _is_count(config.folds), "settings")
    _require(all(_are_numbers([b.weight]) and b.weight > 0 for b in config.features), "blocks")
    _require(all(attrs.has(type(component)) for component in config.components()), "components")
    _require((config.finetuner is None) == (pipeline.tuned is None), "tuned networks")
    for extractor in pipeline.featurizer.extractors:
        _check_extractor(extractor)
    for head in pipeline.scoring.heads:
        _require(_are_places(head.categories, len(names)), "scorers")
        for view, extractor in zip(head.views, pipeline.featurizer.extractors, strict=True):
            whole = view.columns is None
            _require(whole or _are_places(view.columns, extractor.width), "selections")
    if pipeline.answerer.calibration is not None:
        _require(_are_numbers(attrs.astuple(pipeline.answerer.calibration)), "probabilities")
    _check_facts(pipeline)
    _check_reference(pipeline)
    _check_scope(pipeline)
    _check_policy(pipeline)
    # Scoring an empty document makes each fitted part check its shape against its neighbours'.
    empty = [
        sparse.csr_array((1, each.width), dtype=np.float32)
        for each in pipeline.featurizer.extractors
    ]
    try:
        _require(
            np.isfinite(
                pipeline.decide(pipeline.scoring.scores(Features(empty, [""]), 1)).scores
            ).all(),
            "scores",
        )
    except PluginError as error:
        raise ValueError(error) from error


def _check_extractor(extractor: Extractor) -> None:
    width = extractor.width
    used = extractor.used_columns
    _require(_is_count(width) and width > 0, "blocks")
    _require(_is_list_of(extractor.terms, str), "terms")
    _require(_is_list_of([*extractor.spellings, *extractor.spellings.values()], str), "spellings")
    knots = extractor.knots
    block = extractor.block
    hidden = extractor.hidden
    _require(_is_count(hidden.salt) and _is_count(hidden.bits) and hidden.bits <= 32, "hashes")
    most_levels = max((33 - hidden.bits) // 2, 1)
    _require(_is_count(hidden.levels) and 0 < hidden.levels <= most_levels, "hashes")
    _require(_are_places(hidden.hashes, 2**32), "hashes")
    _require(isinstance(block.column, str | None), "columns")
    _require(knots.ndim == 1 and np.isfinite(knots).all() and (np.diff(knots) > 0).all(), "knots")
    _require(block.holds_values or not len(knots), "knots")
    if block.tokenizer is not None or block.holds_values:
        _require(len(extractor.terms) + len(hidden) + len(knots) == width, "terms")
    else:
        _require(not extractor.terms and not len(hidden) and width <= MAX_EMPTY_WIDTH, "vectors")
    if used is not None or extractor.given_width is not None:
        given = extractor.given_width
        _require(extractor.block.tokenizer is None and _is_count(given), "vectors")
        _require(
            used is not None and _are_places(used, given) and len(used) + 1 == width, "vectors"
        )


def _check_facts(pipeline: Pipeline) -> None:
    facts = pipeline.facts
    size = len(pipeline.schema.names)
    for counts in (facts, pipeline.scoring):
        support = counts.support
        _require(_is_count(counts.documents) and _is_count(facts.guessed), "category sizes")
        _require(support.shape == (size,) and support.dtype.kind in "iu", "category sizes")
        _require(((support >= 0) & (support <= counts.documents)).all(), "category sizes")
    _require(_is_list_of([pipeline.schema.single, pipeline.schema.may_be_empty], bool), "labels")
    _require(isinstance(facts.tuner, str | None), "settings")
    if (estimate := facts.estimate) is not None:
        shares = estimate["accuracy"], estimate["micro_f1"], estimate["macro_f1"]
        _require(_are_numbers([estimate["documents"], *shares]), "estimates")
        _require(_is_count(estimate.get("update", 0)), "estimates")
        _require(_is_count(estimate.get("categories", 0)), "estimates")
        if estimate.keys() - {"documents", *_MEASURES}:
            baseline = estimate["baseline"]
            ends = [estimate["intervals"][x] for x in _MEASURES]
            figures = [x for low, high in ends for x in (low, high)]
            _require(_are_numbers([*figures, *map(baseline.get, _MEASURES)]), "estimates")
            _require(_is_list_of(baseline["labels"], str), "estimates")
            _require(_is_list_of(estimate["weak"], str), "estimates")
            _require(_is_list_of([estimate["split"]], str), "estimates")
            _require(
                _is_list_of([estimate["beats_baseline"], baseline["accuracy_by_no_label"]], bool),
                "estimates",
            )
    _require(isinstance(facts.no_estimate, str | None), "estimates")
    for step in facts.updates:
        _require(isinstance(step["model"], str | None), "updates")
        _require(_is_count(step["documents"]) and _is_count(step["categories"]), "updates")
    for sketch in filter(None, [*facts.earlier_sketches, facts.sketch]):
        _require(_is_count(sketch.texts) and _are_numbers([sketch.agreement]), "signs")
        _require(_is_count(sketch.n_buckets) and sketch.n_buckets, "signs")
        _require(sketch.signs.dtype == np.uint8, "signs")
        _require(sketch.signs.shape == (math.ceil(sketch.n_buckets / 8),), "signs")
    _require(_is_list_of(list(facts.descriptions.values()), str), "descriptions")
    if (layout := facts.layout) is not None:
        _require(
            _is_list_of(
                layout.text_columns + layout.label_columns + layout.level_columns, str, int
            ),
            "columns",
        )
        _require(isinstance(layout.label_separator, str | None), "columns")
        _require(isinstance(layout.path_separator, str | None), "columns")
        check_blank_labels(layout.blank_labels)
    if (examples := facts.examples) is not None:
        rows = examples["rows"]
        _require(_are_places(rows, pipeline.scoring.documents), "examples")
        for strings in (examples["ids"], examples["excerpts"]):
            _require(_is_list_of(strings, str) and len(strings) == len(rows), "examples")
        _require(examples["labels"].tocsr().shape == (len(rows), size), "examples")
        _require(np.isin(pipeline.scoring.cited_rows(), rows).all(), "examples")


def _check_reference(pipeline: Pipeline) -> None:
    if (own := pipeline.facts.reference) is None:
        return
    counts = own.support, own.guessed
    means = [x for x in (own.usual_scores, own.usual_clarity, own.usual_doubt) if x is not None]
    for values in (*counts, *means, own.usual_surplus, own.factors, own.separation):
        _require(values.shape == (len(pipeline.schema.names),), "summaries")
        _require(np.isfinite(values).all(), "summaries")
    _require(_is_count(own.documents) and own.support.any() and own.factors.min() > 0, "summaries")
    _require(own.cuts.ndim == 1 and own.doubt_counts.shape == (len(own.cuts) + 1,), "summaries")
    _require(all(_are_counts(x, own.documents) for x in (*counts, own.doubt_counts)), "summaries")
    figures = own.accuracy, own.sure_margin, own.sure_share, own.sure_weight, own.out_of_scope
    _require(_is_count(own.independent) and own.independent, "summaries")
    _require(_are_numbers([*figures, *attrs.astuple(own.calibration)]), "summaries")
    if (words := own.words) is not None:
        _require(_is_count(words.texts) and words.texts, "words")
        ceilings = np.atleast_1d(words.ceiling)
        _require(ceilings.ndim == 1 and ceilings.size and _are_counts(ceilings, 2**31), "words")
        _require(_are_places(words.hashes, 2**32), "words")
        _require(words.counts.shape == words.hashes.shape, "words")
        _require(_are_counts(words.counts, words.texts), "words")


def _check_scope(pipeline: Pipeline) -> None:
    scope = pipeline.answerer.scope
    for mean, deviation in (pair for pair in (scope.score, scope.likeness) if pair is not None):
        _require(_are_numbers([mean, deviation]) and deviation > 0, "exemplars")
    if (exemplars := scope.exemplars) is None:
        return
    _require(_is_count(exemplars.block), "exemplars")
    extractor = pipeline.featurizer.extractors[exemplars.block]
    starts = exemplars.starts
    _require(
        starts.dtype.kind == "i" and starts.shape == (len(pipeline.schema.names) + 2,), "exemplars"
    )
    _require(starts[0] == 0 and (np.diff(starts) >= 0).all(), "exemplars")
    _require(exemplars.features.shape == (starts[-1], extractor.width), "exemplars")
    is_terms = extractor.block.tokenizer is not None
    _require(sparse.issparse(exemplars.features) == is_terms, "exemplars")


def _check_policy(pipeline: Pipeline) -> None:
    config = pipeline.method
    policy = pipeline.answerer.policy
    _require(_is_list_of(list(config.roles().values()), str), "columns")
    _require(_is_count(config.exemplars), "settings")
    if policy is None:
        return
    checked_aims(policy.precision, dict(policy.recall))
    shares = [*policy.recall.values(), *map(policy.precision_at_recall.get, policy.recall)]
    figures = [policy.documents, policy.scope_weight, policy.answered, policy.precision or 0]
    _require(_are_numbers([*figures, *shares, policy.least_in_scope]), "thresholds")
    _require(type(policy.threshold) is float and not math.isnan(policy.threshold), "thresholds")
    if policy.offsets is not None:
        _require(policy.offsets.shape == (len(pipeline.schema.names),), "thresholds")


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"its {what} do not fit the rest")


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _is_list_of(values: Any, *kinds: type) -> bool:
    return isinstance(values, list | tuple) and set(map(type, values)) <= set(kinds)


def _are_numbers(values: Iterable[Any]) -> bool:
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def _are_counts(counts: Any, most: int) -> bool:
    return counts.dtype.kind in "iu" and bool(((counts >= 0) & (counts <= most)).all())


def _are_places(places: Any, limit: Any) -> bool:
    """Whole numbers from 0 to below the limit, ascending."""
    if places.dtype.kind not in "iu" or places.ndim != 1:
        return False
    return bool(((places >= 0) & (places < limit)).all() and (places[1:] > places[:-1]).all())
