"""What the votes show of the categories, and of those who gave them."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from textmargin.data import alpha
from textmargin.data.labels import marks_of
from textmargin.data.votes import Votes
from textmargin.training.dataset import Dataset
from textmargin.training.settling import Settlement

_MOST_PAIRS = 20


def agreement_figures(settlement: Settlement, data: Dataset) -> dict[str, Any]:
    votes = settlement.votes
    sizes = np.bincount(votes.documents)
    cells = np.ones(len(votes.choices)), (votes.documents, votes.choices)
    counts = sparse.csr_array(cells, (len(votes.rows), len(votes.answers)))
    resampling = alpha.Resampling(data.families[votes.rows], data.context.seed)
    categories = {}
    each = []
    for name, (is_judged, is_yes) in zip(votes.names, votes.by_category(), strict=True):
        n_judged = sizes if votes.are_choices else np.bincount(votes.documents, is_judged)
        each.append(alpha.of_yes_or_no(np.bincount(votes.documents, is_yes), n_judged, resampling))
        categories[name] = {"votes": int(is_yes.sum()), **_alpha(each[-1])}
    order = data.labels.schema.order
    if order and votes.are_choices:
        kind = "ordinal"
        ranks = marks_of([answer.labels[:1] for answer in votes.answers], order)
        overall = alpha.of_ranks(sparse.csr_array(counts @ ranks), resampling)
    elif votes.are_choices:
        kind = "nominal"
        overall = alpha.of_names(counts, resampling)
    else:
        kind = "by category"
        overall = alpha.Disagreement(*np.sum(each, axis=0))
    return {
        "documents": len(votes.rows),
        "votes": len(votes.choices),
        "compared": int(np.count_nonzero(sizes > 1)),
        "differing": int(np.count_nonzero(np.diff(counts.indptr) > 1)),
        "in_dispute": int(np.count_nonzero(settlement.in_dispute)),
        **_alpha(overall),
        "alpha_kind": kind,
        "sources": _sources(settlement),
        "confused": _confused(votes, counts),
        "categories": categories,
    }


def _alpha(disagreement: alpha.Disagreement) -> dict[str, Any]:
    value, interval = disagreement.alpha()
    return {"alpha": value, "interval": interval}


def _sources(settlement: Settlement) -> dict[str, dict[str, Any]]:
    """A vote counts only where another vote or a label can confirm or contradict it."""
    votes = settlement.votes
    is_checked = ((np.bincount(votes.documents) > 1) | ~votes.is_open)[votes.documents]
    chances = settlement.merged.chances
    n_votes = np.bincount(votes.voters)
    n_checked = np.bincount(votes.voters, is_checked)
    n_right = np.bincount(votes.voters, chances * is_checked)
    return {
        name: {"votes": int(cast), "accuracy": float(right / checked) if checked else None}
        for name, cast, checked, right in zip(
            votes.voter_names, n_votes, n_checked, n_right, strict=True
        )
    }


def _confused(votes: Votes, counts: sparse.csr_array) -> list[dict[str, Any]]:
    """The documents where one source gave each of two categories without the other."""
    yeses = sparse.csr_array(votes.yeses, dtype=np.int64)
    is_given = (counts @ yeses).astype(bool).astype(np.int64)
    together = sparse.coo_array(sparse.triu(is_given.T @ is_given, 1))
    by_answer = sparse.csc_array(counts)
    by_name = sparse.csc_array(yeses)
    pairs: list[tuple[int, list[str]]] = []
    # No pair is confused more often than both are given, so the others need no look.
    for place in np.argsort(-together.data, kind="stable").tolist():
        if len(pairs) >= _MOST_PAIRS and together.data[place] <= pairs[_MOST_PAIRS - 1][0]:
            break
        columns = [together.row[place], together.col[place]]
        first, second = by_name[:, columns].toarray().T
        has_each = (by_answer @ (first > second) > 0) & (by_answer @ (second > first) > 0)
        pairs.append((int(has_each.sum()), [votes.names[column] for column in columns]))
        pairs.sort(key=lambda pair: -pair[0])
    return [{"categories": names, "documents": n} for n, names in pairs[:_MOST_PAIRS] if n]
