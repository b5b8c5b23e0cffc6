"""Learning a block's columns from the training documents, part by part."""

from __future__ import annotations

import collections
import copy
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block
from textmargin.contracts.features import DiagnosingTokenizer, SubwordTokenizer
from textmargin.data.corpus import Corpus
from textmargin.data.counts import (
    MIN_FAMILIES,
    SharedTexts,
    Spellings,
    TermStatistics,
    merge_spellings,
)
from textmargin.data.vectors import as_vectors
from textmargin.errors import DataError, setting
from textmargin.features.extraction import (
    Extractor,
    compact,
    embed,
    move_columns,
    spellings_in,
    texts_of,
    with_width,
)
from textmargin.features.terms import ChosenTerms, HiddenTerms, choose_terms
from textmargin.features.values import learn_values
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, Held, Stored
from textmargin.training.counting import Counting, PartCounts, Witnesses, count_part
from textmargin.training.partitions import Partitions, split_rows

# Vectors wider than this, and than four times their entries, keep only the columns in use.
_MAX_UNCOMPACTED_WIDTH = 2**16
# The work that tokenizers share takes up to ten bytes a character.
_SHARED_CHARACTERS = 30_000_000


@attrs.frozen(eq=False)
class Extracted:
    """A block's raw columns for the training documents."""

    extractor: Extractor
    parts: Sequence[Stored[sparse.csr_array]]
    _statistics: Callable[[], TermStatistics]
    starts: np.ndarray
    """Where each part's rows begin."""

    @property
    def statistics(self) -> TermStatistics:
        """Ready vectors often have no use for these, so theirs are added up only when asked for."""
        return self._statistics()

    def rows(self, rows: np.ndarray, context: Context) -> Extracted:
        """The same block for some ascending rows. The totals are still those of all the rows."""
        if len(rows) == self.starts[-1]:
            return self
        tasks = split_rows(self.parts, self.starts, rows)
        starts = np.cumsum([0, *(len(own) for _, own in tasks)])
        return Extracted(self.extractor, context.keep(_take, None, tasks), self._statistics, starts)

    def matrix(self, context: Context) -> sparse.csr_array:
        """All the parts as one matrix, in this process."""
        return as_vectors(sparse.vstack(list(context.map(_fetch, None, self.parts)), format="csr"))


def for_counting(data: Partitions, context: Context) -> Partitions:
    """The same documents, in which one block's tokenizer can leave its work for the next."""
    if context.is_remote or data.characters > _SHARED_CHARACTERS:
        return data
    corpora = [copy.copy(part.get()) for part in data.parts]
    for corpus in corpora:
        corpus.texts = SharedTexts(corpus.texts)
    return attrs.evolve(data, parts=list(map(Held, corpora)))


def extract_block(
    block: Block, data: Partitions, counting: Counting, context: Context, title: str
) -> Extracted:
    """`title` names the block's tokenizer in errors."""
    if block.tokenizer is not None:
        return _extract_terms(block, data, counting, context, title)
    extractor, parts = _extract_vectors(block, data, counting, context)

    @functools.cache
    def statistics() -> TermStatistics:
        tasks = list(zip(parts, counting.by_part(data.starts), strict=True))
        totals = list(context.map(_statistics, None, tasks))
        return _add_up(totals, [np.arange(extractor.width)] * len(totals), extractor.width)

    return Extracted(extractor, parts, statistics, data.starts)


def _extract_vectors(
    block: Block, data: Partitions, counting: Counting, context: Context
) -> tuple[Extractor, list[Stored[sparse.csr_array]]]:
    if block.holds_values:
        assert counting.relations is not None
        cells = data.column(block.column, context)
        values = learn_values(cells, counting.relations.families)
        width = len(values.readable) + len(values.hidden) + len(values.knots)
        extractor = Extractor(
            block, width, values.readable, knots=values.knots, hidden=values.hidden
        )
        return extractor, context.keep(_extract, extractor, data.parts)
    # An embedder has its own threads and progress bar, so one process takes its parts in turn.
    embedding = context if context.is_remote else attrs.evolve(context, pool=None)
    parts = embedding.keep(_embed, block, data.parts)
    widths, entries = zip(*context.map(_size, None, parts), strict=True)
    extractor = Extractor(block, max(widths))
    if extractor.width > max(_MAX_UNCOMPACTED_WIDTH, 4 * sum(entries)):
        used = np.unique(np.concatenate(list(context.map(_used_columns, None, parts))))
        extractor = Extractor(block, len(used) + 1, used_columns=used, given_width=max(widths))
    return extractor, context.keep(_renumber, extractor, parts)


class _TermTotals(NamedTuple):
    terms: Sequence[str]
    statistics: TermStatistics
    witnesses: Witnesses
    spellings: Spellings


def _extract_terms(
    block: Block, data: Partitions, counting: Counting, context: Context, title: str
) -> Extracted:
    tokenizer = block.tokenizer
    by_part = counting.by_part(data.starts)
    to_count = list(zip(data.parts, by_part, strict=True))
    counted = context.keep(_count, block, to_count, "counting terms")
    to_add = [(part, own.weights) for part, own in zip(counted, by_part, strict=True)]
    totals, places = _merge(context.map(_totals, None, to_add), len(counted))
    terms = totals.terms
    n_documents = totals.statistics.document_frequency
    min_df = getattr(tokenizer, "min_df", None) or 1
    wanted = n_documents >= min_df
    if counting.relations is None:
        kept = np.array(sorted(np.flatnonzero(wanted).tolist(), key=terms.__getitem__), np.int64)
        chosen = ChosenTerms(kept, [terms[place] for place in kept], HiddenTerms())
    else:
        is_of_runs = supports(tokenizer, SubwordTokenizer)
        chosen = choose_terms(
            terms, n_documents, totals.witnesses.counts, min_df, "runs" if is_of_runs else "words"
        )
        kept = chosen.places
    if not len(kept):
        if not n_documents.any():
            cause = next(context.map(_why_empty, tokenizer, data.parts[:1]))
        elif wanted.any():
            cause = (
                f"no term is in {MIN_FAMILIES} unrelated texts, and rarer ones must stay private"
            )
        else:
            cause = (
                f"min_df={min_df} removed all {np.count_nonzero(n_documents):,} terms, as none is "
                f"in that many of the {len(data):,} documents; set min_df=1"
            )
        raise DataError(f"the vocabulary is empty: in tokenizer '{title}', {cause}")
    final_column = np.full(len(terms), -1, np.int32)
    final_column[kept] = np.arange(len(kept))
    tasks = [(part, final_column[place]) for part, place in zip(counted, places, strict=True)]
    spellings = spellings_in(chosen.readable, totals.spellings)
    extractor = Extractor(block, len(kept), chosen.readable, spellings, hidden=chosen.hidden)
    of_kept = totals.statistics.take(kept)
    return Extracted(
        extractor, context.keep(_align, len(kept), tasks), lambda: of_kept, data.starts
    )


def _merge(each: Iterable[_TermTotals], n_parts: int) -> tuple[_TermTotals, list[np.ndarray]]:
    """The totals of all the parts, and where each part's terms are among theirs."""
    if n_parts == 1:
        (only,) = each
        return only, [np.arange(len(only.terms))]
    column_of: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    places: list[np.ndarray] = []
    spellings = []
    total = TermStatistics(0, np.zeros(0, np.int64), np.zeros(0))
    witnesses = Witnesses(np.zeros((MIN_FAMILIES, 0), np.int32))
    for part in each:
        places.append(np.fromiter(map(column_of.__getitem__, part.terms), np.int32))
        so_far = np.arange(len(total.document_frequency))
        total = _add_up([total, part.statistics], [so_far, places[-1]], len(column_of))
        witnesses = witnesses.merged(part.witnesses, places[-1], len(column_of))
        spellings.append(part.spellings)
    return _TermTotals(list(column_of), total, witnesses, merge_spellings(spellings)), places


def _add_up(totals: list[TermStatistics], places: list[np.ndarray], width: int) -> TermStatistics:
    whole_or_weighted = np.result_type(*(total.document_frequency for total in totals))
    document_frequency = np.zeros(width, whole_or_weighted)
    total_frequency = np.zeros(width)
    for total, place in zip(totals, places, strict=True):
        document_frequency[place] += total.document_frequency
        total_frequency[place] += total.total_frequency
    documents = sum(total.documents for total in totals)
    return TermStatistics(documents, document_frequency, total_frequency)


def _count(block: Block, task: tuple[Stored[Corpus], Counting], _: Context) -> PartCounts:
    assert block.tokenizer is not None
    part, counting = task
    return count_part(block.tokenizer, texts_of(block, part.get()), counting)


def _totals(
    _: None, task: tuple[Stored[PartCounts], np.ndarray | None], __: Context
) -> _TermTotals:
    part, weights = task
    counted = part.get()
    statistics = TermStatistics.of(counted.matrix, weights)
    return _TermTotals(counted.terms, statistics, counted.witnesses, counted.spellings)


def _extract(extractor: Extractor, part: Stored[Corpus], context: Context) -> sparse.csr_array:
    return extractor.extract(part.get(), context)


def _take(_: None, task: tuple[Stored[Any], np.ndarray], __: Context) -> sparse.csr_array:
    part, rows = task
    return part.get()[rows]


def _fetch(_: None, part: Stored[Any], __: Context) -> sparse.csr_array:
    return part.get()


def _align(width: int, task: tuple[Stored[PartCounts], np.ndarray], _: Context) -> sparse.csr_array:
    part, final_columns = task
    return move_columns(part.get().matrix, final_columns, width)


def _why_empty(tokenizer: object, part: Stored[Corpus], _: Context) -> str:
    texts = part.get().texts
    if not any(map(str.strip, texts)):
        return "there was nothing to split, as every text is empty; check " + setting("text_column")
    if supports(tokenizer, DiagnosingTokenizer):
        return tokenizer.why_empty(texts)
    return "no text gave a term"


def _embed(block: Block, part: Stored[Corpus], context: Context) -> sparse.csr_array:
    return embed(block, part.get(), context)


def _statistics(_: None, task: tuple[Stored[Any], Counting], __: Context) -> TermStatistics:
    part, counting = task
    return TermStatistics.of(part.get(), counting.weights)


def _size(_: None, part: Stored[sparse.csr_array], __: Context) -> tuple[int, int]:
    return part.get().shape[1], part.get().nnz


def _used_columns(_: None, part: Stored[sparse.csr_array], __: Context) -> np.ndarray:
    return np.unique(part.get().indices)


def _renumber(extractor: Extractor, part: Stored[sparse.csr_array], _: Context) -> sparse.csr_array:
    used = extractor.used_columns
    return with_width(part.get(), extractor.width) if used is None else compact(part.get(), used)
