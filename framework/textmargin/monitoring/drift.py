"""Whether documents differ from those that a model was measured on, by more than chance.

The documents are weighted so that each family counts once. Three signs share the allowed rate of
false alarms, by Bonferroni's rule. Each test takes the model's summaries for the sample that they
are, and holds for any number of documents. A change must also be of some size: the summaries come
from the folds' models, which differ a little from the final one, and enough documents would reveal
that.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict

import attrs
import numpy as np
from scipy.special import betaincinv

from textmargin.model.reference import Reference
from textmargin.model.word_counts import WordCounts, hashes_of

FALSE_ALARMS = 0.05
_FOR_DOUBT = 0.6
_FOR_CATEGORIES = 0.2
_FOR_WORDS = 0.2
# In mean doubt, which is 0.375 for held-out documents: what is put down to the folds, and the
# least rise that counts.
_DOUBT_OF_FOLDS = 0.02
_LEAST_DOUBT = 0.07
# A share must grow by a factor, and then by a margin.
_CATEGORY_CHANGE = (1.1, 0.01)
_WORD_CHANGE = (1.5, 0.001)
# A weak model differs more from its folds. Between these separations, the allowance for doubt and
# the factor for categories grow by up to so much.
_WEAK = (0.1, 0.6)
_MORE_DOUBT = 0.12
_MORE_CHANGE = 0.4
# Once the alarm is raised, what passes these lesser tests is named too.
_CATEGORY_HINT = 0.01
_WORD_HINT = 0.001
_NAMED = 10


class Move(TypedDict):
    """A category that the model gives, or a word, whose share of the documents has changed."""

    name: str
    before: float
    now: float
    alarming: bool
    """Whether it raises the alarm alone. If not, it may be chance."""


@attrs.frozen(eq=False)
class Tally:
    """How many documents have each of some things, before and now."""

    names: Sequence[str]
    before: np.ndarray
    """0 where the count is not known."""
    least_before: np.ndarray
    most_before: np.ndarray
    """These two bound the count that is to be expected if nothing has changed."""
    size_before: int
    now: np.ndarray
    size: int

    def rise(self, chance: float, factor: float) -> np.ndarray:
        """A lower bound on each share now, less `factor` times what it was."""
        return _least_gap(self.now, self.size, self.most_before, self.size_before, chance, factor)

    def change(self, chance: float, factor: float = 1.0) -> np.ndarray:
        fall = _least_gap(self.least_before, self.size_before, self.now, self.size, chance, factor)
        return np.maximum(self.rise(chance, factor), fall)

    def alarming(self, chance: float, factor: float, margin: float) -> np.ndarray:
        return self.change(chance / max(2 * len(self.names), 1), factor) > margin

    def moves(self, is_alarming: np.ndarray, hint: float) -> list[Move]:
        """The plainest first."""
        before = self.most_before / self.size_before
        now = self.now / self.size
        strength = np.abs(np.sqrt(now) - np.sqrt(before))
        is_named = (is_alarming | (self.change(hint) > 0)) & np.array(self.names, bool)
        order = np.lexsort((-strength, ~is_alarming))
        return [
            Move(
                name=self.names[place],
                before=float(self.before[place] / self.size_before),
                now=float(now[place]),
                alarming=bool(is_alarming[place]),
            )
            for place in order[is_named[order]][:_NAMED].tolist()
        ]


def category_tally(reference: Reference, names: Sequence[str], now: np.ndarray, size: int) -> Tally:
    """The final model has seen more families than the folds' did, so it is nearer the truth."""
    true = np.rint(reference.support * (reference.independent / reference.documents))
    least = np.minimum(reference.guessed, true)
    most = np.maximum(reference.guessed, true)
    return Tally(names, reference.guessed, least, most, reference.independent, now, size)


def word_tally(stored: WordCounts, counts: Counter[str], size: int, terms: Iterable[str]) -> Tally:
    """A word that has vanished can be named only if it is among the model's readable `terms`."""
    words = sorted(counts, key=lambda word: (-counts[word], word)) + list(terms)
    hashes, first = np.unique(hashes_of(words), return_index=True)
    is_used = (first < len(counts)) | np.isin(hashes, stored.hashes)
    name_of = dict.fromkeys(stored.hashes.tolist(), "")
    name_of |= zip(hashes[is_used].tolist(), (words[x] for x in first[is_used]), strict=True)
    names = list(name_of.values())
    others = (0, len(name_of) - len(stored.hashes))
    before = np.pad(stored.counts, others)
    new_hashes = np.array(list(name_of)[len(stored.hashes) :], np.uint32)
    most_before = np.append(stored.counts, stored.ceilings_of(new_hashes))
    now = np.array([counts[name] for name in names], np.int64)
    return Tally(names, before, before, most_before, stored.texts, now, size)


@attrs.frozen
class Drift:
    signs: list[str]
    """Those of "doubt", "categories" and "words" that raise the alarm."""
    categories: list[Move]
    words: list[Move]


def find_drift(
    reference: Reference, doubt: np.ndarray, categories: Tally, words: Tally | None, chance: float
) -> Drift:
    """With no change, it finds a sign with at most this `chance`. `doubt` is by degree."""
    counts = reference.doubt_counts.copy()
    counts[-1] += 1  # the degrees were cut to fit these very documents, which flatters them by one
    separation = np.average(reference.separation, weights=reference.support)
    weakness = float(np.interp(separation, _WEAK, (1, 0)))
    has_doubt = doubt_rose(counts, doubt, chance * _FOR_DOUBT, weakness * _MORE_DOUBT)
    signs = ["doubt"] if has_doubt else []
    factor, margin = _CATEGORY_CHANGE
    factor += weakness * _MORE_CHANGE
    odd_categories = categories.alarming(chance * _FOR_CATEGORIES, factor, margin)
    odd_words = words.alarming(chance * _FOR_WORDS, *_WORD_CHANGE) if words else np.zeros(0, bool)
    if odd_categories.any():
        signs.append("categories")
    if odd_words.any():
        signs.append("words")
    if not signs:
        return Drift([], [], [])
    moved_words = words.moves(odd_words, _WORD_HINT) if words else []
    return Drift(signs, categories.moves(odd_categories, _CATEGORY_HINT), moved_words)


def doubt_rose(before: np.ndarray, now: np.ndarray, chance: float, slack: float = 0.0) -> bool:
    """A permutation test: would as many documents, drawn from both samples, be this doubtful?

    Each array has the documents for every degree of doubt.
    """
    degrees = np.arange(len(before))
    size = int(now.sum())
    size_before = int(before.sum())
    if now @ degrees / size - before @ degrees / size_before < _LEAST_DOUBT + slack:
        return False
    pooled = before + now
    draws = max(int(50 / chance), 10_000)
    totals = np.random.default_rng(0).multivariate_hypergeometric(pooled, size, draws) @ degrees
    allowance = (_DOUBT_OF_FOLDS + slack) * size * size_before / (size + size_before)
    return bool(np.mean(totals >= now @ degrees - allowance) <= chance)


def exact_bounds(counts: np.ndarray, size: float, chance: float) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's, each wrong with at most this chance."""
    distinct, places = np.unique(counts, return_inverse=True)  # the function is slow
    low = betaincinv(np.maximum(distinct, 1e-3), np.maximum(size - distinct, 0) + 1, chance)
    high = betaincinv(distinct + 1, np.maximum(size - distinct, 1e-3), 1 - chance)
    return np.where(distinct > 0, low, 0)[places], np.where(distinct < size, high, 1)[places]


def _least_gap(
    first: np.ndarray, size: int, second: np.ndarray, second_size: int, chance: float, factor: float
) -> np.ndarray:
    """A lower bound on one share less `factor` times another, by Newcombe's method."""
    share = first / size
    other = second / second_size
    below = share - exact_bounds(first, size, chance)[0]
    above = exact_bounds(second, second_size, chance)[1] - other
    return share - factor * other - np.hypot(below, factor * above)
