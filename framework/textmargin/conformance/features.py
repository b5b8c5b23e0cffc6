"""Checks of the components that make vectors."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.conformance.subject import (
    ODD_TEXTS,
    Check,
    Subject,
    blank,
    dense,
    expect,
    expect_finite,
    expect_rows_independent,
    expect_unchanged,
    same,
    sample_corpus,
    sample_counts,
)
from textmargin.contracts.features import CountingTokenizer, PinnableEmbedder
from textmargin.data.counts import TermStatistics
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context


def _texts() -> list[str]:
    return [*sample_corpus().texts[:8], *filter(str.strip, ODD_TEXTS)]


def _tallies(subject: Subject, texts: list[str]) -> list[dict[str, int]]:
    return [dict(collections.Counter(subject.component.tokens(text))) for text in texts]


def _counted(subject: Subject, texts: list[str]) -> list[dict[str, int]]:
    counts = subject.component.count(texts)
    expect(len(set(counts.terms)) == len(counts.terms), "count gave a term twice")
    expect_finite(counts.matrix, (len(texts), len(counts.terms)), "count")
    return [{counts.terms[c]: row[c] for c in np.flatnonzero(row)} for row in dense(counts.matrix)]


def _tokenizer_output(subject: Subject) -> None:
    expect(not isinstance(subject.component.tokens("two words"), str), "tokens gave one string")
    terms = [term for tally in _tallies(subject, _texts()) for term in tally]
    expect(all(isinstance(term, str) for term in terms), "tokens must give strings")


def _tokenizer_repeatable(subject: Subject) -> None:
    first, second = (_tallies(subject, _texts()) for _ in range(2))
    expect(first == second, "the same text gave other terms the second time")


def _tokenizer_rows(subject: Subject) -> None:
    expect_rows_independent(lambda texts: _tallies(subject, texts), _texts())
    if supports(subject.component, CountingTokenizer):
        for texts in (_texts(), _texts()[::-1], _texts()[:1]):
            expect(_counted(subject, texts) == _tallies(subject, texts), "count and tokens differ")


def _tokenizer_empty(subject: Subject) -> None:
    for texts in ([], ["", " \n"]):
        tallies = _tallies(subject, texts)
        if supports(subject.component, CountingTokenizer):
            expect(_counted(subject, texts) == tallies, "count and tokens differ on empty texts")


def _embed(subject: Subject, texts: list[str]) -> np.ndarray:
    return np.asarray(subject.component.embed(texts, Context(jobs=1)))


def _embedder_output(subject: Subject) -> None:
    vectors = _embed(subject, _texts())
    expect_finite(vectors, (len(_texts()), vectors.shape[-1]), "embed")


def _embedder_repeatable(subject: Subject) -> None:
    first, second = (_embed(subject, _texts()) for _ in range(2))
    expect(same(first, second), "the same texts gave other vectors the second time")


def _embedder_rows(subject: Subject) -> None:
    expect_rows_independent(lambda texts: _embed(subject, texts), _texts())


def _embedder_empty(subject: Subject) -> None:
    width = _embed(subject, ["a text"]).shape[1]
    for texts in ([], ["", " \n"]):
        expect_finite(_embed(subject, texts), (len(texts), width), "embed")


def _embedder_saved(subject: Subject) -> None:
    embedder = subject.component
    again = subject.reloaded(
        embedder.pinned() if supports(embedder, PinnableEmbedder) else embedder
    )
    vectors = again.embed(_texts(), Context(jobs=1))
    expect(same(_embed(subject, _texts()), vectors), "it embeds otherwise after save and load")


def _select(subject: Subject, counts: Any, targets: Any, jobs: int = 1) -> list[list[int]]:
    chosen = subject.component.select(counts, sparse.csc_array(targets), Context(jobs=jobs))
    apart = isinstance(chosen, list) and len(chosen) > 0 and np.ndim(chosen[0]) > 0
    expect(not apart or len(chosen) == targets.shape[1], "a list needs one part for each category")
    selections = [np.unique(columns) for columns in (chosen if apart else [chosen])]
    for columns in selections:
        expect(len(columns), "select kept no term")
        valid = columns.dtype.kind in "iu" and columns[0] >= 0 and columns[-1] < counts.shape[1]
        expect(valid, f"select must give column numbers from 0 to {counts.shape[1] - 1}")
    return [columns.tolist() for columns in selections]


def _selector_output(subject: Subject) -> None:
    for multi_label in (False, True):
        _select(subject, *sample_counts(multi_label))


def _selector_input(subject: Subject) -> None:
    expect_unchanged(lambda *data: subject.component.select(*data, Context()), *sample_counts())


def _selector_repeatable(subject: Subject) -> None:
    first, second = (_select(subject, *sample_counts(), jobs) for jobs in (1, 2))
    expect(first == second, "the same data gave another selection the second time")


def _selector_rows(subject: Subject) -> None:
    counts, targets = sample_counts()
    order = np.arange(counts.shape[0])[::-1]
    expect(
        _select(subject, counts, targets) == _select(subject, counts[order], targets[order]),
        "the selection depends on the order of the documents",
    )


def _selector_empty(subject: Subject) -> None:
    counts, targets = sample_counts()
    padded = sparse.csr_array(sparse.vstack([blank(3, counts), counts[3:]]))
    _select(subject, padded, targets)


def _weigher(subject: Subject) -> Any:
    return subject.component.fit(TermStatistics.of(sample_counts()[0]))


def _weighting_output(subject: Subject) -> None:
    counts = sample_counts()[0]
    vectors = _weigher(subject).transform(counts)
    expect(sparse.issparse(vectors), "transform must give a sparse matrix")
    expect_finite(vectors, counts.shape, "transform")


def _weighting_input(subject: Subject) -> None:
    expect_unchanged(_weigher(subject).transform, sample_counts()[0])


def _weighting_repeatable(subject: Subject) -> None:
    first, second = (_weigher(subject).transform(sample_counts()[0]) for _ in range(2))
    expect(same(first, second), "the same counts gave other vectors the second time")


def _weighting_rows(subject: Subject) -> None:
    expect_rows_independent(_weigher(subject).transform, sample_counts()[0])


def _weighting_empty(subject: Subject) -> None:
    for counts in (blank(rows, sample_counts()[0]) for rows in (0, 2)):
        expect_finite(_weigher(subject).transform(counts), counts.shape, "transform")


def _weighting_saved(subject: Subject) -> None:
    fitted = _weigher(subject)
    again = subject.reloaded(subject.component).restore(subject.reloaded(fitted.state()))
    first, second = (each.transform(sample_counts()[0]) for each in (fitted, again))
    expect(same(first, second), "its term weighting differs after save and load")


CHECKS: dict[str, dict[str, Check]] = {
    "tokenizer": {
        "output": _tokenizer_output,
        "repeatable": _tokenizer_repeatable,
        "rows": _tokenizer_rows,
        "empty": _tokenizer_empty,
    },
    "embedder": {
        "output": _embedder_output,
        "repeatable": _embedder_repeatable,
        "rows": _embedder_rows,
        "empty": _embedder_empty,
        "saved": _embedder_saved,
    },
    "selector": {
        "output": _selector_output,
        "input": _selector_input,
        "repeatable": _selector_repeatable,
        "rows": _selector_rows,
        "empty": _selector_empty,
    },
    "weighting": {
        "output": _weighting_output,
        "input": _weighting_input,
        "repeatable": _weighting_repeatable,
        "rows": _weighting_rows,
        "empty": _weighting_empty,
        "saved": _weighting_saved,
    },
}
