"""Making the exemplars that `in_scope` compares texts with, and setting its scale.

An exemplar is the sum of at least five texts that are alike, each from another family. No text is
in two, or their difference could give it away.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block, Method
from textmargin.data.corpus import Corpus
from textmargin.data.families import first_members
from textmargin.data.labels import Labels, Schema
from textmargin.data.shortlist import Shortlist
from textmargin.features.extraction import row_sums
from textmargin.features.featurizer import Featurizer
from textmargin.features.tuned import Tuned
from textmargin.features.values import unit_rows
from textmargin.model.scope import Exemplars, Scope, best_scores, mean_and_deviation
from textmargin.runtime.context import Context
from textmargin.training.cache import FeatureCache
from textmargin.training.dataset import Dataset

TEXTS_PER_EXEMPLAR = 5
# These keep the exemplars to a few megabytes and a fraction of a second.
_MAX_DOCUMENTS = 20_000
_MAX_CHARACTERS = 2_000_000
# A category's texts are grouped in batches of at most this many, since all pairs are compared.
_MAX_COMPARED = 200
# About this many texts at most are held out to set the scale.
_MAX_TRIED = 1000


@attrs.frozen(eq=False)
class ExemplarSample:
    """The documents to make exemplars of. It is drawn before training frees the embeddings."""

    block: int
    rows: np.ndarray
    documents: Corpus
    owners: np.ndarray
    """Each document's category; one past the last for none."""
    embeddings: sparse.csr_array | None

    @classmethod
    def draw(cls, features: FeatureCache, method: Method) -> ExemplarSample | None:
        data = features.data
        number = _block_for_exemplars(method.features)
        if not method.exemplars or number is None:
            return None
        is_dense = method.features[number].embedder is not None
        rows = _sample_rows(data, method.exemplars, is_dense, method.seed)
        if not len(rows):
            return None
        embeddings = None
        context = features.context
        if is_dense:
            extracted = features.extracted(method.features[number])
            embeddings = extracted.rows(rows, context).matrix(context)
        documents = data.documents.gather(rows, context)
        return cls(number, rows, documents, rarest_categories(data.labels)[rows], embeddings)


def _block_for_exemplars(blocks: Sequence[Block]) -> int | None:
    of_text = [(number, block) for number, block in enumerate(blocks) if block.column is None]
    dense = [number for number, block in of_text if _is_frozen_embedding(block)]
    terms = [number for number, block in of_text if block.tokenizer is not None]
    return next(iter(dense + terms), None)


def _sample_rows(data: Dataset, per_category: int, is_dense: bool, seed: int) -> np.ndarray:
    length = data.documents.characters / len(data)
    limit = _MAX_DOCUMENTS if is_dense else min(_MAX_DOCUMENTS, _MAX_CHARACTERS / (length + 1))
    is_first = first_members(data.relations.sources) == np.arange(len(data))
    distinct = np.flatnonzero(is_first & (data.fingerprints != 0))
    owners = rarest_categories(data.labels)
    return distinct[draw_rows(owners[distinct], per_category, int(limit), seed)]


def _is_frozen_embedding(block: Block) -> bool:
    """A tuned network puts its own documents closer to their category than it does new texts."""
    embedder = block.embedder
    return embedder is not None and not (isinstance(embedder, Tuned) and embedder.documents)


def fit_scope(
    sample: ExemplarSample | None,
    featurizer: Featurizer,
    schema: Schema,
    held_out: Shortlist | None,
    context: Context,
) -> Scope:
    score = None if held_out is None else mean_and_deviation(best_scores(held_out, schema)[0])
    if sample is None:
        return Scope(score)
    maker = _Maker.of(sample, featurizer, schema, context)
    return attrs.evolve(_with_exemplars(maker, context.seed), score=score)


def scope_of_raw(
    blocks: Sequence[tuple[Block, sparse.csr_array, np.ndarray | None]], data: Dataset, most: int
) -> Scope:
    """With no `score`, from each block's raw columns and lengths for all the documents."""
    number = _block_for_exemplars([block for block, _, _ in blocks])
    if number is None:
        return Scope()
    _, raw, lengths = blocks[number]
    rows = _sample_rows(data, most, lengths is None, data.context.seed)
    if not len(rows):
        return Scope()
    owners = rarest_categories(data.labels)[rows]
    own_lengths = None if lengths is None else lengths[rows]
    maker = _Maker(number, raw[rows], own_lengths, owners, len(data.labels.names) + 1)
    return _with_exemplars(maker, data.context.seed)


def summed(
    block: int, raw: sparse.csr_array, owners: np.ndarray, n_owners: int, is_dense: bool
) -> Exemplars:
    """Of unrelated documents, of which each owner has at least a group."""
    lengths = None if is_dense else row_sums(raw)
    return _Maker(block, raw, lengths, owners, n_owners).exemplars(np.arange(len(owners)))


def _with_exemplars(maker: _Maker, seed: int) -> Scope:
    raw = maker.raw
    lengths = maker.lengths
    owners = maker.owners
    # To set the scale, some texts are tried against exemplars that were made without them.
    share = min(0.1, _MAX_TRIED / len(owners))
    tried = np.random.default_rng(seed).random(len(owners)) < share
    if tried.all():
        return Scope()
    own_lengths = None if lengths is None else lengths[tried]
    found = maker.exemplars(np.flatnonzero(~tried)).likeness(raw[tried], own_lengths, owners[tried])
    likeness = mean_and_deviation(found[~np.isnan(found)])
    if likeness is None:
        return Scope()
    return Scope(None, likeness, maker.exemplars(np.arange(len(owners))))


def held_out_in_scope(
    sample: ExemplarSample,
    featurizer: Featurizer,
    data: Dataset,
    rows: np.ndarray,
    raw: sparse.csr_array,
    lengths: np.ndarray,
    best_scores: np.ndarray,
    best_categories: np.ndarray,
) -> np.ndarray:
    """The `in_scope` of held-out rows, each against exemplars of terms that lack its family.

    `raw` and `lengths` are the rows' in the sample's block.
    """
    maker = _Maker.of(sample, featurizer, data.labels.schema, data.context)
    sources = data.relations.sources
    is_first_half = np.random.default_rng(data.context.seed).random(sources.max() + 1) < 0.5
    likeness = np.full(len(rows), np.nan)
    for is_tried in (is_first_half[sources[rows]], ~is_first_half[sources[rows]]):
        others = np.flatnonzero(~np.isin(sources[sample.rows], sources[rows[is_tried]]))
        if len(others) and is_tried.any():
            likeness[is_tried] = maker.exemplars(others).likeness(
                raw[is_tried], lengths[is_tried], best_categories[is_tried]
            )
    # With fewer exemplars all are less alike, so they get a scale of their own.
    scope = Scope(
        mean_and_deviation(best_scores), mean_and_deviation(likeness[~np.isnan(likeness)])
    )
    return scope.in_scope(best_scores, likeness) * (data.fingerprints[rows] != 0)


class _Maker:
    """Makes exemplars of any part of a sample. Only terms have `lengths`."""

    def __init__(
        self,
        block: int,
        raw: sparse.csr_array,
        lengths: np.ndarray | None,
        owners: np.ndarray,
        n_owners: int,
    ) -> None:
        self.raw = raw
        self.lengths = lengths
        self.owners = owners
        self._block = block
        self._n_owners = n_owners
        self._directions = unit_rows(raw if lengths is None else _by_idf(raw))

    @classmethod
    def of(
        cls, sample: ExemplarSample, featurizer: Featurizer, schema: Schema, context: Context
    ) -> _Maker:
        n_owners = len(schema.names) + 1
        if sample.embeddings is not None:
            return cls(sample.block, sample.embeddings, None, sample.owners, n_owners)
        extractor = featurizer.extractors[sample.block]
        counts, lengths = extractor.extract_with_lengths(sample.documents, context)
        return cls(sample.block, counts.tocsr(), lengths, sample.owners, n_owners)

    def exemplars(self, rows: np.ndarray) -> Exemplars:
        is_dense = self.lengths is None
        members, owners = _groups(self._directions, self.owners, rows)
        sums = sparse.csr_array(members @ (self._directions if is_dense else self.raw))
        return Exemplars.of(self._block, sums.sorted_indices(), owners, self._n_owners, is_dense)


def rarest_categories(labels: Labels) -> np.ndarray:
    rows, columns = labels.marks.nonzero()
    order = np.lexsort((columns, labels.support[columns], rows))
    labelled, first = np.unique(rows[order], return_index=True)
    owners = np.full(len(labels), len(labels.names))
    owners[labelled] = columns[order][first]
    return owners


def draw_rows(owners: np.ndarray, per_category: int, limit: int, seed: int) -> np.ndarray:
    """Ascending places in `owners`: for each category none, or at least a group."""
    sizes = np.bincount(owners)
    largest = np.argsort(-sizes, kind="stable")[: limit // TEXTS_PER_EXEMPLAR + 1]
    places = np.flatnonzero(np.isin(owners, largest[sizes[largest] >= TEXTS_PER_EXEMPLAR]))
    places = places[np.lexsort((np.random.default_rng(seed).random(len(places)), owners[places]))]
    rank = np.arange(len(places)) - np.searchsorted(owners[places], owners[places])
    fitting = np.searchsorted(np.cumsum(np.bincount(rank)), limit, side="right")
    return np.sort(places[rank < max(min(per_category, int(fitting)), TEXTS_PER_EXEMPLAR)])


def _by_idf(counts: sparse.csr_array) -> sparse.csr_array:
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    values = np.log1p(counts.data) * np.log((1 + counts.shape[0]) / frequency[counts.indices])
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def _groups(
    directions: sparse.csr_array, owners: np.ndarray, rows: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """Group these rows. Gives a matrix of groups by documents, and each group's category."""
    rows = rows[np.argsort(owners[rows], kind="stable")]
    groups: list[np.ndarray] = []
    group_owners: list[int] = []
    for own in np.split(rows, np.flatnonzero(np.diff(owners[rows])) + 1):
        for some in np.array_split(own, len(own) // _MAX_COMPARED + 1):
            numbers = np.zeros(len(some), np.int64)
            if len(some) >= 2 * TEXTS_PER_EXEMPLAR:
                numbers = _group_neighbours(_products(directions[some]))
            groups.append(len(group_owners) + numbers)
            group_owners += [owners[own[0]]] * (numbers.max() + 1)
    cells = np.ones(len(rows), np.float32), (np.concatenate(groups), rows)
    return sparse.csr_array(cells, (len(group_owners), len(owners))), np.array(group_owners)


def _products(vectors: sparse.csr_array) -> np.ndarray:
    if 2 * vectors.nnz < vectors.shape[0] * vectors.shape[1]:
        return (vectors @ vectors.T).toarray()
    return vectors @ vectors.T.toarray()  # for embeddings, several times as quick


def _group_neighbours(similarity: np.ndarray) -> np.ndarray:
    """A group for each document. The oddest choose first, while their neighbours are still free."""
    group_of = np.full(len(similarity), -1)
    free = np.argsort(similarity.sum(1), kind="stable")
    for group in range(len(similarity) // TEXTS_PER_EXEMPLAR):
        nearest = (
            1 + np.argsort(-similarity[free[0], free[1:]], kind="stable")[: TEXTS_PER_EXEMPLAR - 1]
        )
        group_of[free[[0, *nearest]]] = group
        free = free[group_of[free] < 0]
    placed = np.flatnonzero(group_of >= 0)
    group_of[free] = group_of[placed[similarity[np.ix_(free, placed)].argmax(axis=1)]]
    return group_of
