"""Giving a model with a network a scorer of terms too, and setting the margin between them.

The loss from letting the terms answer a document is taken from the whole model's probabilities: how
much likelier its own answer is to be right than theirs. That needs no labels, so it is far steadier
than a count of mistakes, and choosing the margin by it does not flatter the estimate.
"""

from __future__ import annotations

import attrs
import numpy as np

from textmargin.contracts.config import Method
from textmargin.contracts.learning import Rule
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist
from textmargin.model.calibration import Calibration
from textmargin.model.cascade import Cascade, Gate, known_shares, margins, without_network
from textmargin.model.deciding import apply_rule, consistent, fit_rule
from textmargin.model.scope import best_scores
from textmargin.training.cache import FeatureCache
from textmargin.training.cross_validation import CrossValidator, HeldOut
from textmargin.training.dataset import Dataset
from textmargin.training.exemplars import ExemplarSample, fit_scope, held_out_in_scope
from textmargin.training.fitting import fit_scoring

# The terms may add this share to the mistakes that the network would make.
_ADDED_MISTAKES = 0.01
_LEAST_IN_SCOPE = 0.8
# The terms answer only a text of which they know this part of what they do of a training text.
_OF_USUALLY_KNOWN = 0.5
# With fewer labels than these, terms are weak, and the margin would rest on too little.
_LEAST_HELD_OUT = 300
_LEAST_SUPPORT = 20
# A second scorer doubles the model's size, which a smaller saving would not repay.
_MOST_NETWORK_SHARE = 0.8


@attrs.frozen(eq=False)
class Calibrated:
    """A method's held-out scores, and what is learnt from them."""

    held: HeldOut
    rule: Rule
    scores: Shortlist
    """As the rule adjusts them."""
    calibration: Calibration

    @classmethod
    def of(cls, held: HeldOut, method: Method, schema: Schema) -> Calibrated:
        rule = fit_rule(method.decision, held.shortlist, held.true_labels, schema)
        scores = consistent(apply_rule(rule, held.shortlist), schema)
        return cls(held, rule, scores, Calibration.fit(scores, held.true_labels, schema))


@attrs.frozen(eq=False)
class Arrangement:
    """A cascade, and how it does on the held-out documents."""

    cascade: Cascade
    terms_held: HeldOut
    is_kept: np.ndarray
    """For each of them, whether the terms answer it."""
    scores: Shortlist
    """Each one's, by whichever scorer answers it."""


def arrange(
    method: Method, network: Calibrated, validator: CrossValidator, features: FeatureCache
) -> Arrangement | None:
    """None if the network had better answer everything. `features` are those to fit on."""
    data = features.data
    if not _may_help(method, network, data):
        return None
    schema = data.labels.schema
    terms_method = without_network(method)
    terms = Calibrated.of(validator.on_folds_of(method, terms_method), terms_method, schema)
    scale = terms.calibration.slope / network.calibration.slope
    scores = terms.scores.with_scores(terms.scores.scores * np.float32(scale))
    losses, allowed = _losses(network, scores, schema)
    margin_of = margins(scores.scores, schema)
    if _passed_share(margin_of >= _least_margin(margin_of, losses, allowed)) > _MOST_NETWORK_SHARE:
        return None  # which is known before the terms are fitted
    sample = ExemplarSample.draw(features, terms_method)
    featurizer, scoring = fit_scoring(features, terms_method, keep_counts=True)
    scope = fit_scope(sample, featurizer, schema, scores, data.context)
    if sample is None or scope.likeness is None or len(scoring.cited_rows()):
        return None
    best, owners = best_scores(scores, schema)
    rows = terms.held.rows
    documents = data.documents.gather(rows, data.context)
    raw, lengths = featurizer.extractors[sample.block].extract_with_lengths(documents, data.context)
    assert lengths is not None
    counts = raw.tocsr()
    in_scope = held_out_in_scope(sample, featurizer, data, rows, counts, lengths, best, owners)
    known = known_shares(counts, lengths)
    least_known = _OF_USUALLY_KNOWN * float(np.median(known))
    # A document that is passed on as unfamiliar costs nothing, whatever its margin.
    is_familiar = (in_scope >= _LEAST_IN_SCOPE) & (known >= least_known)
    least_margin = _least_margin(margin_of, losses * is_familiar, allowed)
    gate = Gate(least_margin, _LEAST_IN_SCOPE, least_known)
    is_kept = gate.keeps(scores.scores, in_scope, known, schema)
    share = _passed_share(is_kept)
    if share > _MOST_NETWORK_SHARE:
        return None
    joined = np.where(is_kept[:, None], scores.scores, network.scores.scores)
    cascade = Cascade(scoring, terms.rule, scale, scope, gate, share)
    return Arrangement(cascade, terms.held, is_kept, Shortlist.whole(joined))


def _may_help(method: Method, network: Calibrated, data: Dataset) -> bool:
    blocks = method.features
    has_network = any(block.embedder is not None for block in blocks)
    has_terms = any(block.tokenizer is not None and block.column is None for block in blocks)
    # Both scorers must see the same vocabulary, and a second one must store no documents.
    is_plain = not (any(x.reads_labels for x in blocks) or method.labeller or method.kernels)
    mean_support = data.n_labelled / int(np.count_nonzero(data.labelled_support))
    is_enough = len(network.held.rows) >= _LEAST_HELD_OUT and mean_support >= _LEAST_SUPPORT
    can_gate = method.exemplars > 0 and network.scores.is_whole
    return has_network and has_terms and is_plain and is_enough and can_gate


def _losses(network: Calibrated, terms: Shortlist, schema: Schema) -> tuple[np.ndarray, float]:
    """What the terms' answer would cost on each document, and what all may cost together."""
    # Without the tree, a node's probability is that of being the very label.
    flat = attrs.evolve(schema, tree=None) if schema.single else schema
    probabilities = network.calibration.probabilities(network.scores, flat)
    own = schema.choose(network.scores.scores)
    theirs = schema.choose(terms.scores)
    truth = network.held.truth
    if schema.single:
        losses = probabilities[own] - probabilities[theirs]
        return losses, _ADDED_MISTAKES * int(np.count_nonzero(~truth[own]))
    # A label adds to F1 as far as its probability is above half of F1. The unit is one wrong cell.
    wrong = int(np.count_nonzero(own != truth))
    f1 = 1 - wrong / max(int(own.sum() + truth.sum()), 1)
    losses = 2 * (np.abs(probabilities - f1 / 2) * (own != theirs)).sum(axis=1)
    return losses, _ADDED_MISTAKES * wrong


def _least_margin(margin_of: np.ndarray, losses: np.ndarray, allowed: float) -> float:
    """The lowest at which the documents that reach it cost no more than is allowed."""
    order = np.argsort(-margin_of, kind="stable")
    affordable = int(np.searchsorted(np.cumsum(losses[order]), allowed, side="right"))
    if affordable == len(order):
        return float(margin_of.min())
    return float(np.nextafter(margin_of[order[affordable]], np.float32(np.inf)))


def _passed_share(is_kept: np.ndarray) -> float:
    return float(np.mean(~is_kept))
