"""A block's columns, grown by the terms of new documents.

Nothing shows whether a new text is related to an old one. So a term becomes readable only if three
families of one update have it, and until then it is hidden or dropped, as in training.
"""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.features import GrowingWeigher, SubwordTokenizer
from textmargin.data.corpus import Corpus
from textmargin.errors import note
from textmargin.features.extraction import (
    Extractor,
    cells_of,
    check_input,
    move_columns,
    row_sums,
    spellings_in,
    texts_of,
)
from textmargin.features.terms import HiddenTerms, shown_and_hidden
from textmargin.features.values import values_of
from textmargin.model.pipeline import Pipeline
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context
from textmargin.training.counting import Counting, count_part
from textmargin.training.dataset import Dataset


@attrs.frozen(eq=False)
class Grown:
    extractor: Extractor
    columns: np.ndarray
    """For each old column, its place now."""
    raw: sparse.csr_array
    """The new documents' columns."""
    lengths: np.ndarray | None = None
    """For a block of terms, how many each document has, unknown ones included."""


def grown_blocks(pipeline: Pipeline, data: Dataset) -> list[Grown]:
    documents = data.documents.gather(np.arange(len(data)), data.context)
    blocks = []
    views = pipeline.scoring.heads[0].views
    if len(data):
        check_input(documents, any(x.tokenizer or x.embedder for x in pipeline.featurizer.blocks))
    documents = pipeline.featurizer.with_text_columns(documents)
    for extractor, view in zip(pipeline.featurizer.extractors, views, strict=True):
        block = extractor.block
        is_fixed = block.selector is not None
        is_fixed |= view.weigher is not None and not supports(view.weigher, GrowingWeigher)
        counting = None
        if is_fixed and len(data):
            note("the model's selector or weighting takes no new terms, so none is learnt")
        elif len(data):
            has_own_text = block.tokenizer is not None and block.column in data.documents.columns
            counting = data.counting(block.column if has_own_text else None, None)
        blocks.append(
            _grow(extractor, documents, counting, pipeline.scoring.documents, data.context)
        )
    return blocks


def _grow(
    extractor: Extractor,
    documents: Corpus,
    counting: Counting | None,
    n_earlier: int,
    context: Context,
) -> Grown:
    """The model has learnt from `n_earlier` documents. With no `counting`, it does not grow."""
    block = extractor.block
    if counting is not None:
        if block.tokenizer is not None:
            return _with_terms(extractor, documents, counting, n_earlier)
        if block.holds_values:
            return _with_values(extractor, documents, counting, n_earlier, context)
    same = np.arange(extractor.width)
    if not len(documents):
        empty = sparse.csr_array((0, extractor.width), dtype=np.float32)
        return Grown(extractor, same, empty, None if block.tokenizer is None else np.zeros(0))
    raw, lengths = extractor.extract_with_lengths(documents, context)
    return Grown(extractor, same, raw.tocsr(), lengths)


def _with_terms(
    extractor: Extractor, documents: Corpus, counting: Counting, n_earlier: int
) -> Grown:
    tokenizer = extractor.block.tokenizer
    assert tokenizer is not None
    counted = count_part(tokenizer, texts_of(extractor.block, documents), counting)
    terms = counted.terms
    n_documents = np.bincount(counted.matrix.indices, minlength=len(terms))
    min_df = getattr(tokenizer, "min_df", None) or 1
    kind: Literal["words", "runs"] = "runs" if supports(tokenizer, SubwordTokenizer) else "words"
    n_families = counted.witnesses.counts
    shown, secret = shown_and_hidden(terms, n_documents, n_families, min_df, kind, n_earlier)
    grown, columns, of_terms = _added(extractor, terms, shown, secret)
    spellings = spellings_in([terms[place] for place in shown], counted.spellings)
    grown = attrs.evolve(grown, spellings=spellings | dict(extractor.spellings))
    raw = move_columns(counted.matrix, of_terms, grown.width)
    return Grown(grown, columns, raw, row_sums(counted.matrix))


def _with_values(
    extractor: Extractor, documents: Corpus, counting: Counting, n_earlier: int, context: Context
) -> Grown:
    """A column of numbers keeps its quantiles, and takes no further values."""
    assert counting.relations is not None
    cells = [] if len(extractor.knots) else cells_of(extractor.block, documents)
    families = counting.relations.families.tolist()
    pairs = [
        (x, family) for cell, family in zip(cells, families, strict=False) for x in values_of(cell)
    ]
    counts = Counter(value for value, _ in pairs)
    in_families = Counter(value for value, _ in set(pairs))
    values = list(counts)
    n_documents = np.array([counts[value] for value in values], int)
    n_families = np.array([in_families[value] for value in values], int)
    shown, secret = shown_and_hidden(values, n_documents, n_families, 1, "values", n_earlier)
    grown, columns, _ = _added(extractor, values, shown, secret)
    return Grown(grown, columns, grown.extract(documents, context))


def _added(
    extractor: Extractor, terms: Sequence[str], shown: list[int], secret: list[int]
) -> tuple[Extractor, np.ndarray, np.ndarray]:
    """The grown extractor, the place of each old column, and the column of each term or -1."""
    n_readable = len(extractor.terms)
    before = np.array(extractor.index.columns(terms), np.int64)
    new_shown = np.array([x for x in shown if not 0 <= before[x] < n_readable], np.int64)
    new_secret = [place for place in secret if before[place] < 0]

    # The readable terms stay sorted.
    words = [terms[place] for place in new_shown.tolist()]
    gaps = np.array([bisect.bisect_left(extractor.terms, word) for word in words], np.int64)
    readable = np.insert(np.array(extractor.terms, object), gaps, np.array(words, object)).tolist()
    of_shown = gaps + np.arange(len(gaps))
    columns = np.arange(extractor.width)
    columns[:n_readable] += np.searchsorted(gaps, columns[:n_readable], side="right")

    # A hidden term that is now common takes its column with it.
    promoted, first = np.unique(before[new_shown], return_index=True)
    first = first[promoted >= 0]
    promoted = promoted[promoted >= 0]
    hidden = _with_room(extractor, len(new_secret))
    new_hashes = np.array([hidden.hash(terms[place]) for place in new_secret], np.uint32)
    hashes = np.union1d(np.delete(hidden.hashes, promoted - n_readable), new_hashes)
    end = n_readable + len(hidden)
    columns[n_readable:end] = len(readable) + np.searchsorted(hashes, hidden.hashes)
    columns[promoted] = of_shown[first]
    columns[end:] += len(readable) + len(hashes) - end

    of_terms = np.where(before >= 0, columns[before], -1)
    of_terms[np.isin(before, promoted)] = -1  # one that only shared such a term's hash
    of_terms[new_shown] = of_shown
    of_terms[new_secret] = len(readable) + np.searchsorted(hashes, new_hashes)
    width = len(readable) + len(hashes) + len(extractor.knots)
    hidden = attrs.evolve(hidden, hashes=hashes)
    return attrs.evolve(extractor, width=width, terms=readable, hidden=hidden), columns, of_terms


def _with_room(extractor: Extractor, count: int) -> HiddenTerms:
    if len(extractor.hidden) or not count:
        return extractor.hidden.with_room_for(count)
    return HiddenTerms.for_terms(count, f"{count} {' '.join(extractor.terms)}")
