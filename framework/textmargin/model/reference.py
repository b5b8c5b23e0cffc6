"""What a model made of documents that it had not seen, for `monitor` to compare new ones with.

It holds totals only. They are of the scores before any aim, and it has its own copy of the curve
from scores to probabilities, so they stay true when the model is calibrated again.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.state import State
from textmargin.data.labels import Schema
from textmargin.data.shortlist import KEPT, Shortlist, column_counts, row_counts
from textmargin.data.uncertainty import alarm_weights
from textmargin.model.calibration import Calibration
from textmargin.model.restoring import fields_of, from_fields
from textmargin.model.scope import USUALLY_OUT_OF_SCOPE
from textmargin.model.word_counts import READ_CHARACTERS, WordCounts

LEAST_DOCUMENTS = 20
DOUBT_SHARES = (0.025, 0.05, 0.1, 0.2)
"""A text's doubt is how many of these least clear shares of the held-out documents it is in."""
# These keep the summaries to a few hundredths of a second.
_MOST_DOCUMENTS = 20_000
_MOST_TEXTS = 4000
_MOST_CHARACTERS = 300_000
_LIKELIEST = 10
_SCALING_ROUNDS = 10
# The spread of a text's scores says nothing with fewer categories, and more may be on shortlists.
_SPREAD_CATEGORIES = range(8, 4 * KEPT + 1)
# A category with fewer documents has no figures of its own. The others' are drawn toward the
# overall mean as if by this many more documents.
_OWN_FIGURES = 5
_SHRINKAGE = 20
# The least gap in accuracy between sure and unsure answers at which their shares count in full.
_TELLING_GAP = 0.4


@attrs.frozen(eq=False)
class Signs:
    """What monitoring needs of each document's scores."""

    guesses: sparse.csr_array
    best: np.ndarray
    """The category with the highest score."""
    margin: np.ndarray
    """How far the scores are from giving another answer."""
    clarity: np.ndarray
    """How far the best score stands out."""
    likeliest: Shortlist

    @classmethod
    def of(cls, scores: Shortlist, schema: Schema, usual_scores: np.ndarray | None) -> Signs:
        likeliest = scores.best(_LIKELIEST)
        top = likeliest.scores
        best = likeliest.columns[:, 0]
        if schema.single:
            margin = top[:, 0] - top[:, :2].min(axis=1)
        else:
            margin = np.abs(scores.scores).min(axis=1)
        if usual_scores is None:
            clarity = np.abs(top[:, 0]) if schema.may_be_empty else top[:, 0]
        else:  # a fold's model gives smaller scores than the final one, and the ratio cancels that
            centred = scores.scores - usual_scores
            spread = np.maximum(centred.std(axis=1), 1e-6)
            clarity = (top[:, 0] - usual_scores[best] - centred.mean(axis=1)) / spread
            margin = margin / spread
        return cls(scores.scatter(schema.choose(scores.scores)), best, margin, clarity, likeliest)

    @classmethod
    def stacked(cls, parts: Sequence[Signs]) -> Signs:
        return cls(
            sparse.vstack([part.guesses for part in parts], format="csr"),
            np.concatenate([part.best for part in parts]),
            np.concatenate([part.margin for part in parts]),
            np.concatenate([part.clarity for part in parts]),
            Shortlist.stacked([part.likeliest for part in parts]),
        )

    def __getitem__(self, rows: np.ndarray) -> Signs:
        return Signs(*(part[rows] for part in attrs.astuple(self, recurse=False)))

    def __len__(self) -> int:
        return len(self.best)

    def chances(self, calibration: Calibration, schema: Schema) -> sparse.csr_array:
        """Documents by categories: the probabilities of the likeliest, as a document's own."""
        found = calibration.probabilities(self.likeliest, attrs.evolve(schema, tree=None))
        rows, places = np.nonzero(self.likeliest.columns >= 0)
        cells = found[rows, places].clip(1e-9, 1 - 1e-9)
        columns = self.likeliest.columns[rows, places]
        return sparse.csr_array((cells, (rows, columns)), self.guesses.shape)


def reweighted(chances: sparse.csr_array, factors: np.ndarray, single: bool) -> sparse.csr_array:
    """With each category's odds multiplied by its factor."""
    weights = chances.data * factors[chances.indices]
    if single:
        rows = np.repeat(np.arange(chances.shape[0]), row_counts(chances))
        totals = np.bincount(rows, weights)[rows]
    else:
        totals = weights + 1 - chances.data
    return sparse.csr_array((weights / totals, chances.indices, chances.indptr), chances.shape)


@attrs.frozen(eq=False)
class Reference:
    """Each array has an entry for every category, unless it says otherwise."""

    documents: int
    support: np.ndarray
    guessed: np.ndarray
    """Like `doubt_counts`, it is of documents that are weighted as for the alarm."""

    accuracy: float
    sure_margin: float
    """As many documents had a margin above this as were right (Garg et al. 2022)."""
    sure_share: float
    sure_weight: float
    """How much of a change in that share is taken for a change in accuracy."""
    usual_surplus: np.ndarray
    """How much more often a category's documents are right than their being sure would say."""

    usual_scores: np.ndarray | None
    """The means, if margin and clarity are measured against the spread of a text's scores."""
    usual_clarity: np.ndarray
    """Of the documents whose best category it is."""
    cuts: np.ndarray
    """For each of `DOUBT_SHARES`, how far from the usual clarity it begins."""
    doubt_counts: np.ndarray
    """For each degree of doubt, its documents."""
    usual_doubt: np.ndarray
    """Of the documents that are truly in the category."""

    calibration: Calibration
    factors: np.ndarray
    """On the odds, so that a category's probabilities add up to its support."""
    separation: np.ndarray
    """From 0 to 1, how well those probabilities tell the category from the rest."""

    words: WordCounts | None
    independent: int = attrs.field()
    """The sum of the documents' weights for the alarm."""
    out_of_scope: float = USUALLY_OUT_OF_SCOPE
    """The share of such documents that is taken to be out of scope."""
    is_of_draft: bool = False
    """Whether the labels were a draft, so that `accuracy` is only agreement with that."""

    @independent.default
    def _independent_in_format_3(self) -> int:
        return self.documents

    @classmethod
    def of(
        cls,
        scores: Shortlist,
        truth: sparse.csr_array,
        calibration: Calibration,
        schema: Schema,
        families: np.ndarray,
        words: WordCounts | None,
        out_of_scope: float,
    ) -> Reference | None:
        """From scores with no aim. None if there are too few documents."""
        if len(scores) < LEAST_DOCUMENTS or not truth.nnz:
            return None
        if len(scores) > _MOST_DOCUMENTS:
            rows = _some_rows(len(scores), _MOST_DOCUMENTS)
            scores = scores[rows]
            truth = truth[rows]
            families = families[rows]
        weights = alarm_weights(families)
        usual_scores = None
        if schema.single and scores.is_whole and scores.n_categories in _SPREAD_CATEGORIES:
            usual_scores = _coarse(scores.scores.mean(axis=0, dtype=np.float64))
        signs = Signs.of(scores, schema, usual_scores)
        size = len(scores)
        support = column_counts(truth)
        is_right = row_counts(signs.guesses != truth) == 0
        sure_margin = round(float(np.quantile(signs.margin, 1 - is_right.mean())), 3)
        is_sure = signs.margin >= sure_margin
        gap = _mean(is_right[is_sure], 1.0) - _mean(is_right[~is_sure], 0.0)
        sure_weight = float(np.clip(gap / _TELLING_GAP, 0, 1))
        surplus = is_right - sure_weight * is_sure

        usual_clarity = _means(signs.clarity, np.arange(size), signs.best, len(support))
        lead = _leads(signs, usual_clarity)
        cuts = np.quantile(lead, DOUBT_SHARES).round(3)
        doubt = _doubt(lead, cuts)
        rows, columns = truth.nonzero()

        chances = signs.chances(calibration, schema)
        wanted = support * (size / support.sum() if schema.single else 1)
        factors = _matching_factors(chances, wanted, schema.single)
        separation = separation_of(reweighted(chances, factors, schema.single))
        return cls(
            documents=size,
            support=support.astype(np.int32),
            guessed=np.rint(weights @ signs.guesses).astype(np.int32),
            accuracy=float(is_right.mean()),
            sure_margin=sure_margin,
            sure_share=float(is_sure.mean()),
            sure_weight=sure_weight,
            usual_surplus=_means(surplus - surplus.mean(), rows, columns, len(support)),
            usual_scores=usual_scores,
            usual_clarity=usual_clarity,
            cuts=cuts,
            doubt_counts=doubt_counts(doubt, weights),
            usual_doubt=_means(doubt, rows, columns, len(support)),
            calibration=calibration,
            factors=factors,
            separation=_coarse(np.where(support >= _OWN_FIGURES, separation, 0)),
            words=words,
            independent=round(weights.sum()),
            out_of_scope=out_of_scope,
        )

    def state(self) -> State:
        nested = {"calibration": fields_of(self.calibration), "words": fields_of(self.words)}
        return attrs.asdict(self, recurse=False) | nested

    @classmethod
    def restore(cls, state: State) -> Reference:
        words = from_fields(WordCounts, state["words"])
        return cls(**{**state, "calibration": Calibration(**state["calibration"]), "words": words})

    def doubt(self, signs: Signs) -> np.ndarray:
        """For each document, from 0 to 4."""
        return _doubt(signs.clarity - self.usual_clarity[signs.best], self.cuts)

    def chances(self, signs: Signs, schema: Schema) -> sparse.csr_array:
        """Documents by categories: probabilities, if the shares are still those of `support`."""
        return reweighted(signs.chances(self.calibration, schema), self.factors, schema.single)


def doubt_counts(doubt: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each degree, its documents' weights. They are whole, and add up to the rounded total."""
    totals = np.bincount(doubt, weights, len(DOUBT_SHARES) + 1).cumsum()
    return np.diff(np.rint(totals), prepend=0).astype(np.int64)


def rows_to_read(documents: int, mean_length: float) -> np.ndarray:
    """Ascending: those of some documents whose words to count."""
    enough = _MOST_CHARACTERS / min(mean_length + 1, READ_CHARACTERS)
    return _some_rows(documents, min(int(enough), _MOST_TEXTS))


def separation_of(chances: sparse.csr_array) -> np.ndarray:
    """For each category, the variance of its probabilities over that of perfect ones."""
    size = chances.shape[0]
    mean = chances.sum(axis=0) / size
    mean_square = chances.power(2).sum(axis=0) / size
    return np.clip((mean_square - mean**2) / np.maximum(mean * (1 - mean), 1e-12), 0, 1)


def _some_rows(documents: int, size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(documents)[:size])


def _leads(signs: Signs, usual_clarity: np.ndarray) -> np.ndarray:
    """Each document's clarity less the usual, as if it had had no part in that, like a new one."""
    counts = np.bincount(signs.best + 1)[signs.best + 1]
    own_part = (counts >= _OWN_FIGURES) / (counts + _SHRINKAGE)
    return np.asarray((signs.clarity - usual_clarity[signs.best]) / (1 - own_part))


def _doubt(lead: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return len(cuts) - np.searchsorted(cuts, lead, side="right")


def _mean(values: np.ndarray, if_empty: float) -> float:
    return float(values.mean()) if len(values) else if_empty


def _means(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """For each category, of the values in the rows that are paired with it."""
    rows = rows[columns >= 0]
    columns = columns[columns >= 0]
    overall = values.mean()
    counts = np.bincount(columns, minlength=width)
    excess = np.bincount(columns, values[rows] - overall, width) * (counts >= _OWN_FIGURES)
    return _coarse(overall + excess / (counts + _SHRINKAGE))


def _matching_factors(chances: sparse.csr_array, wanted: np.ndarray, single: bool) -> np.ndarray:
    """By iterative scaling. One imagined document keeps a rare category's factor near 1."""
    factors = np.ones(len(wanted))
    is_own = wanted >= _OWN_FIGURES
    for _ in range(_SCALING_ROUNDS):
        found = reweighted(chances, factors, single).sum(axis=0)
        factors *= np.where(is_own, (wanted + 1) / (found + factors), 1)
    return _coarse(np.maximum(factors, 0.01))


def _coarse(values: np.ndarray) -> np.ndarray:
    return values.round(3).astype(np.float32)
