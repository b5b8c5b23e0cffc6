"""The votes on some documents, as arrays, and the labels that they come to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.judgement import VOTERS, Judgement
from textmargin.data.label_forms import respellings
from textmargin.data.labels import marks_of
from textmargin.data.reliability import MOST_CELLS, NOT_KNOWN, Ballots, class_shares, posteriors

IN_DISPUTE = 2 / 3
"""A merged label is in dispute if it is less likely than this to be right."""
# If more of the votes than this have several labels, each category is a question of its own.
_SHARE_WITH_SEVERAL = 0.05
# A voter has not been asked about a category if it never gives one that it would have so often.
_EXPECTED_YESES = 5
_LEAST_PROBABILITY = 1e-4


class Answer(NamedTuple):
    """A judgement without its annotator, and in one spelling."""

    labels: tuple[str, ...]
    ruled_out: tuple[str, ...] | None


class Merged(NamedTuple):
    """For each document that has votes."""

    judgements: list[Judgement]
    confidence: np.ndarray
    """The chance that its labels are right; with several, that of the least sure category."""
    chances: np.ndarray
    """For each vote, the chance that it is right."""


@attrs.frozen(eq=False)
class Votes:
    """Nothing here depends on the order of the votes."""

    rows: np.ndarray
    """The documents that have any, ascending. Below, a document is a place among these."""
    names: list[str]
    """The categories."""
    voter_names: list[str]
    answers: list[Answer]
    """The distinct ones."""
    documents: np.ndarray
    voters: np.ndarray
    choices: np.ndarray
    """These three have a place for each vote. A choice is a place among the answers."""
    known: np.ndarray
    """For each document, the answer that outranks its votes, if there is one."""

    @classmethod
    def of(
        cls, histories: Mapping[int, Sequence[Judgement]], spelt_as: Collection[str] = ()
    ) -> Votes | None:
        """From each row's judgements. None if no row has a vote that still stands."""
        rows = []
        voter_of: list[str] = []
        written: list[Answer] = []
        sizes = []
        outranking = []
        for row in sorted(histories):
            votes = [each for each in histories[row] if each.is_vote and not each.is_blank]
            firm = Judgement.outranking(histories[row])
            if votes and not (firm is not None and firm.is_blank):
                rows.append(row)
                sizes.append(len(votes))
                voter_of += (each.annotator.name for each in votes)
                written += map(_as_written, votes)
                outranking.append(firm and _as_written(firm))
        if not rows:
            return None
        answer_of = _in_one_spelling(Counter(chain(written, filter(None, outranking))), spelt_as)
        answers = sorted(set(answer_of.values()), key=repr)
        place_of = {answer: place for place, answer in enumerate(answers)}
        choice_of = {own: place_of[answer] for own, answer in answer_of.items()}
        voter_names = sorted(set(voter_of))
        number_of = {name: number for number, name in enumerate(voter_names)}
        documents = np.repeat(np.arange(len(rows)), sizes)
        voters = np.fromiter(map(number_of.__getitem__, voter_of), np.int64)
        choices = np.fromiter(map(choice_of.__getitem__, written), np.int64)
        order = np.lexsort((choices, voters, documents))
        return cls(
            rows=np.array(rows),
            names=sorted({name for answer in answers for name in answer.labels}),
            voter_names=voter_names,
            answers=answers,
            documents=documents,
            voters=voters[order],
            choices=choices[order],
            known=np.array([NOT_KNOWN if x is None else choice_of[x] for x in outranking]),
        )

    @property
    def is_open(self) -> np.ndarray:
        """For each document, whether its votes decide."""
        return np.asarray(self.known == NOT_KNOWN)

    @property
    def is_contested(self) -> np.ndarray:
        """For each document, whether its votes decide and differ."""
        firsts = self.choices[np.searchsorted(self.documents, self.documents)]
        return self.is_open & (np.bincount(self.documents, self.choices != firsts) > 0)

    @property
    def are_choices(self) -> bool:
        """Whether a vote is one choice among the answers, and not a yes or no for each category."""
        given = np.concatenate([self.choices, self.known[~self.is_open]])
        has_several = np.array([len(answer.labels) > 1 for answer in self.answers])
        is_partial = any(answer.ruled_out is not None for answer in self.answers)
        return not is_partial and has_several[given].mean() <= _SHARE_WITH_SEVERAL

    @property
    def yeses(self) -> sparse.csc_array:
        """Boolean, answers by categories."""
        return marks_of([answer.labels for answer in self.answers], self.names)

    def merged(self, by_text: np.ndarray | None = None, single: bool = False) -> Merged:
        """`by_text` is documents by categories: the probabilities that the texts suggest.

        With `single`, those of a document add up to 1.
        """
        if self.are_choices:
            return self._merged_choices(by_text, single)
        return self._merged_categories(by_text)

    def _merged_choices(self, by_text: np.ndarray | None, single: bool) -> Merged:
        width = len(self.answers)
        if len(self.rows) * width > MOST_CELLS:
            cells = np.ones(len(self.choices)), (self.documents, self.choices)
            counts = sparse.csr_array(cells, (len(self.rows), width))
            support = (
                counts[self.documents, self.choices] / np.bincount(self.documents)[self.documents]
            )
        else:
            ballots = Ballots(self.documents, self.voters, self.choices, self.known, width)
            priors = class_shares(self.documents, self.choices, width)
            if by_text is not None:
                priors = _moved(priors, self._of_answers(by_text, single))
            support = posteriors(ballots, priors)[self.documents, self.choices].astype(float)
        # Only an answer that somebody gave can win. Ties favour no answer over another.
        luck = (self.documents * 2_654_435_761 + self.choices * 40_503) % 1021
        order = np.lexsort((luck, -support.round(5), self.documents))
        best = order[np.searchsorted(self.documents, np.arange(len(self.rows)))]
        chosen = np.where(self.is_open, self.choices[best], self.known)
        judgements = [Judgement(x.labels, annotator=VOTERS) for x in self.answers]
        confidence = np.where(self.is_open, support[best], 1)
        known = self.known[self.documents]
        chances = np.where(known == NOT_KNOWN, support, self.choices == known)
        return Merged([judgements[x] for x in chosen], confidence, chances)

    def _of_answers(self, by_text: np.ndarray, single: bool) -> np.ndarray:
        shares = np.clip(by_text, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY, dtype=np.float32)
        if single:
            # It has no word on an answer with no label or several, which so gets an even chance.
            is_single = np.array([len(answer.labels) == 1 for answer in self.answers])
            priors = np.where(is_single, shares @ self.yeses.T, 1 / len(self.answers))
        else:
            log_odds = np.log(shares / (1 - shares)) @ self.yeses.T
            priors = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
        return priors / priors.sum(axis=1, keepdims=True)

    def by_category(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each category in turn: whether each vote says anything of it, and whether yes."""
        yeses = self.yeses
        noes = marks_of([answer.ruled_out or () for answer in self.answers], self.names)
        is_whole = np.array([answer.ruled_out is None for answer in self.answers])
        cast = np.bincount(self.voters)
        cells = np.ones(len(self.choices)), (self.voters, self.choices)
        given = sparse.csc_array(sparse.csr_array(cells, (len(cast), len(self.answers))) @ yeses)
        says_only_one_thing = (np.diff(given.tocsr().indptr) == 1) & (given.sum(axis=1) == cast)
        for column in range(len(self.names)):
            is_yes = yeses[:, [column]].toarray().ravel()[self.choices]
            is_no = noes[:, [column]].toarray().ravel()[self.choices]
            never = given[:, [column]].toarray().ravel() == 0
            is_silent = never & (says_only_one_thing | (cast * is_yes.mean() >= _EXPECTED_YESES))
            yield is_yes | is_no | (is_whole[self.choices] & ~is_silent[self.voters]), is_yes

    def _merged_categories(self, by_text: np.ndarray | None) -> Merged:
        size = len(self.rows)
        labels: list[list[str]] = [[] for _ in range(size)]
        unjudged: dict[int, set[str]] = {}
        confidence = np.ones(size)
        best_chances = np.zeros(size)
        best_names = np.zeros(size, int)
        yeses = self.yeses
        of_votes = np.ones(len(self.choices))
        for column, (is_judged, is_yes) in enumerate(self.by_category()):
            known = np.where(self.is_open, NOT_KNOWN, yeses[:, [column]].toarray()[self.known, 0])
            own_text = None if by_text is None else by_text[:, column]
            chances = self._chances(is_judged, is_yes, known, own_text)
            for document in np.flatnonzero(chances > 0.5).tolist():
                labels[document].append(self.names[column])
            own_chances = chances[self.documents]
            of_votes *= np.where(is_yes, own_chances, 1 - own_chances * is_judged)
            has_word = np.bincount(self.documents, is_judged) > 0
            for document in np.flatnonzero(~has_word).tolist():
                unjudged.setdefault(document, set()).add(self.names[column])
            confidence = np.minimum(confidence, np.maximum(chances, 1 - chances))
            best_names[chances > best_chances] = column
            best_chances = np.maximum(best_chances, chances)
        # Where every voter gave some label, so does the merger.
        is_empty = np.array([not answer.labels for answer in self.answers])
        needs_label = np.bincount(self.documents, is_empty[self.choices]) == 0
        judgements = []
        for document, own in enumerate(labels):
            if needs_label[document] and not own:
                own.append(self.names[best_names[document]])
                confidence[document] = min(confidence[document], best_chances[document])
            ruled_out = None
            if document in unjudged:
                ruled_out = sorted(set(self.names) - unjudged[document] - set(own))
            if self.known[document] != NOT_KNOWN:
                own_answer = self.answers[self.known[document]]
                judgements.append(Judgement(own_answer.labels, True, own_answer.ruled_out, VOTERS))
            else:
                judgements.append(Judgement(own, True, ruled_out, VOTERS))
        return Merged(judgements, np.where(self.is_open, confidence, 1), of_votes)

    def _chances(
        self,
        is_judged: np.ndarray,
        is_yes: np.ndarray,
        known: np.ndarray,
        by_text: np.ndarray | None,
    ) -> np.ndarray:
        """For each document, that of one category. It is 0 unless somebody says yes."""
        has_yes = (np.bincount(self.documents, is_yes) > 0) | (known == 1)
        is_used = is_judged & has_yes[self.documents]
        chances = np.zeros(len(self.rows))
        if not is_used.any():
            return chances
        ballots = Ballots(
            documents=(np.cumsum(has_yes) - 1)[self.documents[is_used]],
            voters=self.voters[is_used],
            classes=is_yes[is_used].astype(np.int64),
            known=known[has_yes],
            n_classes=2,
            further_noes=np.bincount(self.voters, is_judged & ~is_used),
        )
        priors = class_shares(self.documents[is_judged], is_yes[is_judged].astype(np.int64), 2)
        if by_text is not None:
            priors = _moved(priors, np.column_stack([1 - by_text, by_text]))[has_yes]
        chances[has_yes] = posteriors(ballots, priors)[:, 1]
        # Votes that nobody contradicts stand, however rare their category is.
        is_denied = np.bincount(self.documents, is_judged & ~is_yes) > 0
        stands = has_yes & ~is_denied & (known == NOT_KNOWN)
        return np.where(stands, np.maximum(chances, IN_DISPUTE), chances)


def _moved(shares: np.ndarray, by_text: np.ndarray) -> np.ndarray:
    """Each document's prior. Only how its text differs from the others counts.

    The texts' probabilities were learnt from merged labels, which favour the common classes.
    """
    by_text = np.maximum(by_text, _LEAST_PROBABILITY)
    priors = by_text * (shares / by_text.mean(axis=0, dtype=float)).astype(np.float32)
    return priors / priors.sum(axis=1, keepdims=True)


def _as_written(judgement: Judgement) -> Answer:
    ruled_out = judgement.ruled_out
    return Answer(tuple(judgement.labels), None if ruled_out is None else tuple(ruled_out))


def _in_one_spelling(written: Counter[Answer], spelt_as: Collection[str]) -> dict[Answer, Answer]:
    uses: Counter[str] = Counter()
    for answer, count in written.items():
        uses.update(dict.fromkeys([*answer.labels, *(answer.ruled_out or ())], count))
    changes = respellings(uses, spelt_as)

    def respelt(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted({changes.get(name, name) for name in names}))

    return {
        answer: Answer(respelt(answer.labels), answer.ruled_out and respelt(answer.ruled_out))
        for answer in written
    }
