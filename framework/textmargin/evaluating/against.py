"""A model beside an older one, or beside recorded answers, on the same documents."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy import sparse
from scipy.special import bdtr

from textmargin.data.corpus import Corpus
from textmargin.data.label_forms import spelling_key
from textmargin.data.labels import Schema
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import Shortlist, as_marks, column_counts
from textmargin.data.uncertainty import share_interval
from textmargin.errors import listed
from textmargin.evaluating.breakdowns import names_in
from textmargin.evaluating.significance import PairedTest, paired_test

_EXCERPT_LENGTH = 160
_LEAST_FALL = 0.02
_SIGNIFICANT = 0.05
# A category that has gone was renamed if the older model gives it to this share of a label's
# documents. If that model knows the label too, it may only have confused them, so it takes several.
_RENAMED_SHARE = 0.2
_FEWEST_MERGED = 3
# A name has passed to another category if the older model gives it to most documents of that one,
# and to hardly any of those that now have the name. Each must have at least so many.
_FEWEST_SWAPPED = 5


class Change(TypedDict):
    """A document to which two models give different labels."""

    id: str
    text: str
    labels: list[str]
    before: list[str]
    after: list[str]
    change: str
    """One of "better" and "worse", or "neither" if both are wrong."""


class Fall(TypedDict):
    """A category's F1 under the old model, and under the new."""

    before: float
    after: float
    beyond_chance: bool
    """Whether clearly more of its mistakes are new than are mended, for so many categories."""


class Against(PairedTest):
    """`better` and `worse` count the documents that only the new or the old model gets right."""

    column: str | None
    """If recorded answers take the old model's place, their column."""
    accuracy: float
    interval: list[float]
    """These two are the old model's."""
    trained_on: float | None
    """About what share of the documents the old model was trained on, if clearly over a tenth."""
    lost: list[str]
    """The categories that the old model got right here, and that the new one lacks."""
    renamed: dict[str, str]
    """The old model's categories that these documents have under another name, with that name."""
    worse_categories: dict[str, Fall]
    """Those whose F1 has fallen by two points or more, the furthest first."""
    changed: list[Change]


def against_older(
    new: Outcome,
    old: Outcome,
    given: tuple[sparse.csr_array, sparse.csr_array],
    corpus: Corpus,
    families: np.ndarray,
    trained_on: float | None,
    column: str | None = None,
) -> Against:
    """The two outcomes may have different categories.

    `given` are the labels that each gave. In a hierarchy they include the parents at which a model
    stopped, which an outcome leaves out.
    """
    now = new.exactly_right
    before = old.exactly_right
    changed = []
    for row in range(len(corpus)):
        earlier = names_in(given[1], row, old.categories)
        later = names_in(given[0], row, new.categories)
        if set(earlier) != set(later):
            changed.append(
                Change(
                    id=corpus.ids[row],
                    text=corpus.texts[row][:_EXCERPT_LENGTH],
                    labels=corpus.labels[row],
                    before=earlier,
                    after=later,
                    change="better" if now[row] else "worse" if before[row] else "neither",
                )
            )
    learnt = {
        spelling_key(new.categories[x]) for x in np.flatnonzero(new.training_support).tolist()
    }
    is_lacking = np.array([spelling_key(name) not in learnt for name in old.categories])
    hits = column_counts(as_marks(old.given_labels * old.true_labels))
    return {
        **paired_test(now, before, families),
        "column": column,
        "accuracy": float(before.mean()),
        "interval": share_interval(before, families),
        "trained_on": trained_on,
        "lost": list(itertools.compress(old.categories, is_lacking & (hits > 0))),
        "renamed": _renamed(old, is_lacking) | _swapped(old),
        "worse_categories": _worse_categories(new, old),
        "changed": changed,
    }


def _worse_categories(new: Outcome, old: Outcome) -> dict[str, Fall]:
    """Abstaining is no mistake of a category's, so each model's best guesses count."""
    old_column = {spelling_key(name): column for column, name in enumerate(old.categories)}
    support = column_counts(new.true_labels)
    present = np.flatnonzero(support).tolist()
    own = [x for x in present if spelling_key(new.categories[x]) in old_column]
    theirs = [old_column[spelling_key(new.categories[column])] for column in own]
    truth = new.true_labels[:, own]
    now = new.without_abstaining().given_labels[:, own]
    then = old.without_abstaining().given_labels[:, theirs]
    after, before = (
        2 * column_counts(as_marks(truth * x)) / (support[own] + column_counts(x))
        for x in (now, then)
    )
    newly_wrong = column_counts(as_marks((now != truth) > (then != truth)))
    mended = column_counts(as_marks((then != truth) > (now != truth)))
    falls = {}
    for place in np.argsort(after - before, kind="stable").tolist():
        if before[place] - after[place] >= _LEAST_FALL:
            chance = bdtr(mended[place], mended[place] + newly_wrong[place], 0.5)
            falls[new.categories[own[place]]] = Fall(
                before=float(before[place]),
                after=float(after[place]),
                beyond_chance=bool(chance * len(own) <= _SIGNIFICANT),
            )
    return falls


def describe_worse(against: Against) -> str:
    """The categories whose fall is beyond chance."""
    falls = {name: x for name, x in against["worse_categories"].items() if x["beyond_chance"]}
    return listed(
        [f"{name!r} (F1 {x['before']:.0%} to {x['after']:.0%})" for name, x in falls.items()]
    )


def recorded_outcome(
    answers: Corpus, truth: Corpus, schema: Schema, categories: Sequence[str]
) -> Outcome:
    """A blank answer is no label, which is wrong wherever the document has one."""
    names = list(dict.fromkeys([*categories, *answers.categories]))
    true, given = (schema.as_truth(each.targets(names), names) for each in (truth, answers))
    no_scores = Shortlist.of(np.zeros((len(truth), 1), int), np.zeros((len(truth), 1)), len(names))
    # It is taken to know every category, so that one stray answer does not pass for a renaming.
    return Outcome(names, true, given, no_scores, np.ones(len(names), int), 0)


def rival(against: Against) -> str:
    """What the model is compared with."""
    return "the older model" if against["column"] is None else f"the column {against['column']!r}"


def _renamed(old: Outcome, is_lacking: np.ndarray) -> dict[str, str]:
    support = column_counts(old.true_labels)
    gone = np.flatnonzero(is_lacking & (support == 0))
    missed = sparse.csr_array(old.true_labels > old.given_labels, dtype=np.int64)
    together = sparse.coo_array(old.given_labels[:, gone].T.astype(np.int64) @ missed)
    fewest = np.where(old.training_support > 0, _FEWEST_MERGED, 1)
    is_renamed = together.data >= np.maximum(fewest, _RENAMED_SHARE * support)[together.col]
    renamed = {}
    for place in np.argsort(together.data, kind="stable"):  # so that the likeliest name stays
        if is_renamed[place]:
            renamed[old.categories[gone[together.row[place]]]] = old.categories[together.col[place]]
    return renamed


def _swapped(old: Outcome) -> dict[str, str]:
    support = column_counts(old.true_labels)
    hits = column_counts(as_marks(old.given_labels * old.true_labels))
    moved = np.flatnonzero((support >= _FEWEST_SWAPPED) & (hits <= 0.1 * support))
    missed = sparse.csr_array(old.true_labels > old.given_labels, dtype=np.int64)
    together = sparse.coo_array(old.given_labels[:, moved].T.astype(np.int64) @ missed)
    is_most = together.data >= np.maximum(0.7 * support, _FEWEST_SWAPPED)[together.col]
    pairs = zip(moved[together.row[is_most]], together.col[is_most], strict=True)
    return {old.categories[before]: old.categories[now] for before, now in pairs}


def why_incomparable(against: Against) -> str | None:
    """Why the figures say nothing of which model is better."""
    if share := against["trained_on"]:
        return (
            f"the older model was trained on about {share:.0%} of these documents, which flatters "
            "it; compare the two on documents that neither was trained on"
        )
    if renamed := against["renamed"]:
        pairs = [f"{old!r} is now {new!r}" for old, new in sorted(renamed.items())]
        two = "the two models" if against["column"] is None else "the two"
        return (
            f"{two} cannot be compared: it seems that categories were renamed or merged since "
            f"{rival(against)} answered ({listed(pairs)}), so its right answers count as wrong; "
            "a label map would give it the new names"
        )
    return None


def describe_lost(against: Against) -> str:
    names = listed(list(map(repr, against["lost"])))
    other = "the older one" if against["column"] is None else rival(against)
    return f"this model lacks categories that {other} got right: {names}"
