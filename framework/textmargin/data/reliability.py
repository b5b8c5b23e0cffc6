"""Weighing votes by how reliable each voter proves to be: the model of Dawid and Skene (1979).

Each document has one true class. Voter s, given a document of class k, votes for l with the
probability confusion[s][k, l]. Expectation maximisation alternates between the documents' classes
and those probabilities. Three things keep it steady where votes are few:

- The classes' prior is held fixed. If it is free, it can collapse to one class.
- Each voter's confusion is drawn toward that of all voters together, moved by its own accuracy.
  That is also how votes for neighbours on a scale or in a hierarchy come to support each other.
- A voter that never gives some class, as a keyword rule, has only an accuracy. Its own confusion
  would say that it always votes the same, and so that its votes mean nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

NOT_KNOWN = -1

_ROUNDS = 40
# The rounds end once the mean document's probabilities move by less than this.
_TOLERANCE = 2e-4
# As so many imagined votes: all voters' accuracy in each one's, and that in its confusion.
_ACCURACY_VOTES = 30.0
_CONFUSION_VOTES = 2.5  # for each class
# Two voters who disagree cannot show which is right, so a vote is first taken to be this good.
_FIRST_ACCURACY = 0.75
_LEAST_PROBABILITY = 1e-4
_LEAST_LOG = -50.0  # far smaller numbers are slow to compute with
# With more numbers than this in a matrix of documents by classes, all votes count alike.
MOST_CELLS = 50_000_000


class Ballots(NamedTuple):
    """One choice among some classes, for some documents. The first three have a place per vote."""

    documents: np.ndarray
    voters: np.ndarray
    classes: np.ndarray
    known: np.ndarray
    """For each document, its class if somebody's label outranks the votes."""
    n_classes: int
    further_noes: np.ndarray | None = None
    """With two classes: each voter's votes for class 0 on documents that nobody disputes."""


def class_shares(documents: np.ndarray, classes: np.ndarray, n_classes: int) -> np.ndarray:
    """The prior. Mistakes make the votes' shares too even, and the winners' may be too uneven."""
    counts = sparse.csr_array((np.ones(len(classes)), (documents, classes)))
    is_winner = counts[documents, classes] == counts.max(axis=1).toarray().ravel()[documents]
    wins = is_winner / np.bincount(documents, is_winner)[documents]
    of_votes, of_winners = (np.bincount(classes, x, n_classes) + 1.0 for x in (None, wins))
    return (of_votes / of_votes.sum() + of_winners / of_winners.sum()) / 2


def posteriors(ballots: Ballots, priors: np.ndarray) -> np.ndarray:
    """Documents by classes. `priors` has a row for each document, or is one for all."""
    n_documents = len(ballots.known)
    width = ballots.n_classes
    pairs, pair_of = np.unique(ballots.voters * width + ballots.classes, return_inverse=True)
    cells = np.ones(len(pair_of), np.float32), (ballots.documents, pair_of)
    votes = sparse.csr_array(cells, (n_documents, len(pairs)))
    model = _Voters(pairs // width, pairs % width, ballots)
    log_priors = np.log(np.maximum(priors, _LEAST_PROBABILITY), dtype=np.float32)
    known = np.flatnonzero(ballots.known != NOT_KNOWN)

    def expected(confusions: np.ndarray) -> np.ndarray:
        found = votes @ np.log(confusions, dtype=np.float32)
        found += log_priors
        found -= found.max(axis=1, keepdims=True)
        np.exp(np.maximum(found, _LEAST_LOG, out=found), out=found)
        found[known] = 0
        found[known, ballots.known[known]] = 1
        found /= found.sum(axis=1, keepdims=True)
        return found

    found = expected(model.first_confusions())
    for _ in range(_ROUNDS):
        before = found
        found = expected(model.confusions((votes.T @ found).astype(np.float64)))
        before -= found
        if np.abs(before, out=before).sum() < _TOLERANCE * n_documents:
            break
    return found


class _Voters:
    """Its matrices have a row for each pair of a voter and a class that it gives, and a column for
    each true class."""

    def __init__(self, voters: np.ndarray, classes: np.ndarray, ballots: Ballots) -> None:
        self._voters = voters
        self._classes = classes
        self._width = ballots.n_classes
        self._places = np.arange(len(voters))
        self._further = np.zeros(len(voters))
        if ballots.further_noes is not None:
            self._further = ballots.further_noes[voters] * (classes == 0)
        n_given = np.bincount(voters)[voters]
        self._gives_all = n_given == self._width
        self._gives_several = n_given > 1

    def first_confusions(self) -> np.ndarray:
        even = np.full((self._width, self._width), 1 / max(self._width - 1, 1))
        return self._of_accuracies(np.full((len(self._voters), 1), _FIRST_ACCURACY), even)

    def confusions(self, counts: np.ndarray) -> np.ndarray:
        """From how many of each pair's votes fell on documents of each class."""
        counts[:, 0] += self._further
        right = np.bincount(self._voters, counts[self._places, self._classes])
        total = np.bincount(self._voters, counts.sum(axis=1))
        overall = (right.sum() + _ACCURACY_VOTES * _FIRST_ACCURACY) / (
            total.sum() + _ACCURACY_VOTES
        )
        accuracies = (right + _ACCURACY_VOTES * overall) / (total + _ACCURACY_VOTES)
        pooled = _added_up(self._classes, counts * self._gives_several[:, None], self._width)
        by_class = (pooled.diagonal() + _ACCURACY_VOTES * overall) / (
            pooled.sum(axis=0) + _ACCURACY_VOTES
        )
        mistakes = pooled + 1
        np.fill_diagonal(mistakes, 0)
        mistakes /= np.maximum(mistakes.sum(axis=0), _LEAST_PROBABILITY)
        odds = (_odds(accuracies) / _odds(overall))[self._voters, None] * _odds(by_class)
        usual = self._of_accuracies(odds / (1 + odds), mistakes)
        totals = _added_up(self._voters, counts, len(total))[self._voters]
        imagined = _CONFUSION_VOTES * self._width
        own = (counts + imagined * usual) / (totals + imagined)
        return np.maximum(np.where(self._gives_all[:, None], own, usual), _LEAST_PROBABILITY)

    def _of_accuracies(self, accuracies: np.ndarray, mistakes: np.ndarray) -> np.ndarray:
        """`mistakes[l, k]` is the share of the mistakes on class k that go to class l."""
        is_right = self._classes[:, None] == np.arange(self._width)
        return np.where(is_right, accuracies, (1 - accuracies) * mistakes[self._classes])


def _odds(shares: np.ndarray) -> np.ndarray:
    return shares / (1 - shares)


def _added_up(groups: np.ndarray, rows: np.ndarray, n_groups: int) -> np.ndarray:
    members = np.ones(len(groups)), (groups, np.arange(len(groups)))
    return sparse.csr_array(members, (n_groups, len(groups))) @ rows
