"""Making up rows that stand for the documents which a model learnt from.

Without them, new documents would push the old categories aside. The model's exemplars tell which
words go together in a category, its term weighting tells how many documents had each term, and its
coefficients tell which categories those were in. The rows are drawn to agree with all three. They
need every block, or the learner would tell a new category by what only real documents have.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.features import SubwordTokenizer
from textmargin.data.corpus import Corpus
from textmargin.data.vectors import as_vectors
from textmargin.features.values import unit_rows
from textmargin.model.scope import Exemplars
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context
from textmargin.training.exemplars import TEXTS_PER_EXEMPLAR
from textmargin.training.updating.growing import Grown

_FEWEST_ROWS = 3
# An exemplar of more different words than this has too many pairs of them to tell which were used.
_MOST_WORDS_FOR_PHRASES = 150
# If the weighting does not know how common a term is, so many new documents make half the guess.
_TELLING_DOCUMENTS = 50
# A vector's largest coefficients stand for it.
_KEPT_COEFFICIENTS = 1024
# As a share of their mean square, since the categories' coefficients nearly add up to 0.
_RIDGE = 0.02
# About the share of a squared embedding that all texts have in common, and the categories that it
# takes to tell that part from their own.
_COMMON_SHARE = 0.4
_TELLING_CATEGORIES = 3


@attrs.frozen(eq=False)
class Memory:
    """What a model shows of its documents in one block."""

    grown: Grown
    shares: np.ndarray | None
    """For each column, the share of them that had it, if that is known."""
    exemplars: Exemplars | None
    leanings: np.ndarray | sparse.csr_array
    """Columns by owners: how much each speaks for a category, or for none."""
    biases: np.ndarray


@attrs.frozen(eq=False)
class Rehearsal:
    raw: Sequence[sparse.csr_array]
    owners: np.ndarray
    """Each row's category, ascending; one past the last for none."""
    weights: np.ndarray
    """How many documents each stands for."""

    def __getitem__(self, rows: np.ndarray) -> Rehearsal:
        return Rehearsal([each[rows] for each in self.raw], self.owners[rows], self.weights[rows])


def rehearse(
    memories: Sequence[Memory], sizes: np.ndarray, n_rows: int, n_new: int, context: Context
) -> Rehearsal:
    """`sizes` are each owner's documents. `n_new` is how many categories the new documents have."""
    counts = np.ceil(sizes * (n_rows / sizes.sum())).astype(np.int64)
    counts = np.maximum(counts, _FEWEST_ROWS) * (sizes > 0)
    drawer = _Drawer(counts, np.random.default_rng(context.seed), context)
    of_terms = next((x for x in memories if x.exemplars is not None and _has_terms(x)), None)
    words = None if of_terms is None else drawer.words(of_terms)
    raw = []
    for memory in memories:
        block = memory.grown.extractor.block
        if block.embedder is not None or not (_has_terms(memory) or block.weighting):
            raw.append(drawer.vectors(memory, n_new))
            continue
        if words is None or block.holds_values:
            known = sparse.csr_array((len(drawer.owners), memory.grown.extractor.width))
        elif memory is of_terms:
            known = words.counts
        else:
            known = drawer.made_of(words, memory)
        matched = drawer.matched(known, memory)
        raw.append(unit_rows(matched) if block.holds_values else matched)
    return Rehearsal(raw, drawer.owners, (sizes / np.maximum(counts, 1))[drawer.owners])


def _has_terms(memory: Memory) -> bool:
    block = memory.grown.extractor.block
    return block.tokenizer is not None or block.holds_values


@attrs.frozen(eq=False)
class _Words:
    """The rows' terms in the block that has exemplars."""

    memory: Memory
    exemplars: sparse.csr_array
    """With an empty one at the end, for the owners that have none."""
    drawn: np.ndarray
    """Each row's exemplar."""
    counts: sparse.csr_array


class _Drawer:
    def __init__(self, counts: np.ndarray, rng: np.random.Generator, context: Context) -> None:
        self.owners = np.repeat(np.arange(len(counts)), counts)
        self._counts = counts
        self._starts = np.cumsum(counts) - counts
        self._rng = rng
        self._context = context

    def _exemplars_for_rows(self, exemplars: Exemplars) -> np.ndarray:
        """Each owner's in turn; one past the last where it has none."""
        sizes = np.diff(exemplars.starts)[self.owners]
        first = self._rng.integers(2**30, size=len(self._counts))[self.owners]
        turns = (first + np.arange(len(self.owners))) % np.maximum(sizes, 1)
        return np.where(sizes > 0, exemplars.starts[self.owners] + turns, exemplars.starts[-1])

    def words(self, memory: Memory) -> _Words:
        """Each row gets a random fifth of an exemplar's terms."""
        assert memory.exemplars is not None
        sums = sparse.csr_array(memory.exemplars.features)
        padded = sparse.vstack([sums, sparse.csr_array((1, sums.shape[1]))], "csr")
        drawn = self._exemplars_for_rows(memory.exemplars)
        counts = padded[drawn]
        counts.data = self._rng.binomial(counts.data.astype(np.int64), 1 / TEXTS_PER_EXEMPLAR)
        counts.eliminate_zeros()
        return _Words(memory, padded, drawn, as_vectors(counts))

    def made_of(self, words: _Words, memory: Memory) -> sparse.csr_array:
        """Another block's terms, as far as the words show them."""
        if supports(memory.grown.extractor.block.tokenizer, SubwordTokenizer):
            source = words.memory.grown.extractor
            used = np.flatnonzero(np.bincount(words.counts.indices)[: len(source.terms)])
            if not len(used):
                return sparse.csr_array((len(self.owners), memory.grown.extractor.width))
            spelt = Corpus([source.name(column) for column in used.tolist()])
            spelt.columns = {str(memory.grown.extractor.block.column): spelt.texts}
            return words.counts[:, used] @ memory.grown.extractor.extract(spelt, self._context)
        if words.exemplars.nnz > _MOST_WORDS_FOR_PHRASES * words.exemplars.shape[0]:
            return sparse.csr_array((len(self.owners), memory.grown.extractor.width))
        return self._phrases(words, memory)

    def _phrases(self, words: _Words, memory: Memory) -> sparse.csr_array:
        """A term's documents are shared among the exemplars that have its first and last word."""
        extractor = memory.grown.extractor
        wanted = self._expected(memory)
        # A term that no row is to have need not be looked up.
        chance = np.minimum(wanted, 1)
        terms = np.flatnonzero(self._rng.random(len(wanted)) < chance)
        terms = terms[terms < len(extractor.terms)]
        index = words.memory.grown.extractor.index
        spelt = [extractor.terms[column] for column in terms.tolist()]
        firsts = np.array(index.columns([x.partition(" ")[0] for x in spelt]), np.int64)
        lasts = np.array(index.columns([x.rpartition(" ")[2] for x in spelt]), np.int64)
        is_known = (firsts >= 0) & (lasts >= 0)
        terms = terms[is_known]
        uses = np.bincount(words.drawn, minlength=words.exemplars.shape[0])
        used = np.flatnonzero(uses)
        by_word = words.exemplars[used].tocsc()
        both = by_word[:, firsts[is_known]].minimum(by_word[:, lasts[is_known]]).tocoo()
        totals = np.bincount(both.col, both.data * uses[used][both.row], len(terms))
        rates = both.data * (np.maximum(wanted[terms], 1) / np.maximum(totals, 1))[both.col]
        rates = np.minimum(rates, both.data / TEXTS_PER_EXEMPLAR)
        cells = used[both.row], terms[both.col]
        counts = sparse.csr_array((rates, cells), (len(uses), extractor.width))[words.drawn]
        counts.data = self._rng.random(counts.nnz) < counts.data
        counts.eliminate_zeros()
        return as_vectors(counts)

    def _expected(self, memory: Memory) -> np.ndarray:
        """For each term, how many of the rows should have it."""
        if memory.shares is not None:
            return memory.shares * len(self.owners)
        raw = memory.grown.raw
        size = max(raw.shape[0], 1)
        in_new = np.bincount(raw.indices, minlength=raw.shape[1]) / size
        # A common term tends to have larger coefficients.
        guessed = np.ravel(abs(memory.leanings).sum(axis=1)) ** 2
        guessed = np.minimum(guessed * (max(in_new.sum(), 1) / (guessed.sum() or 1)), 1)
        trust = size / (size + _TELLING_DOCUMENTS)
        return (trust * in_new * (guessed > 0) + (1 - trust) * guessed) * len(self.owners)

    def matched(self, known: sparse.csr_array, memory: Memory) -> sparse.csr_array:
        """With each term in as many rows as it should be. The coefficients say which get more."""
        wanted = self._expected(memory)
        known = as_vectors(known).copy()
        is_empty = np.bincount(self.owners, np.diff(known.indptr), len(self._counts)) == 0
        if memory.shares is not None:
            found = np.bincount(known.indices, minlength=len(wanted))
            known.data *= self._rng.random(known.nnz) * found[known.indices] < wanted[known.indices]
            known.eliminate_zeros()
        lacking = np.maximum(wanted - np.bincount(known.indices, minlength=len(wanted)), 0)
        for amounts, may_get in ((lacking, ~is_empty), (wanted, is_empty)):
            if self._counts[may_get].any():
                known = known + self._dealt(amounts, memory, may_get)
        return as_vectors(known)

    def _dealt(self, amounts: np.ndarray, memory: Memory, may_get: np.ndarray) -> sparse.csr_array:
        """So many of each term, each in a row of an owner that it speaks for.

        Those that fall to an owner which may not get any are dropped.
        """
        whole = np.floor(amounts + self._rng.random(len(amounts))).astype(np.int64)
        terms = np.flatnonzero(whole)
        leanings = sparse.csr_array(memory.leanings[terms])
        leanings.data = np.maximum(leanings.data, 0) * (self._counts > 0)[leanings.indices]
        leanings.eliminate_zeros()
        totals = np.append(0, np.cumsum(leanings.data, dtype=np.float64))
        each = np.repeat(np.arange(len(terms)), whole[terms] * (np.diff(leanings.indptr) > 0))
        first = leanings.indptr[each]
        end = leanings.indptr[each + 1]
        points = totals[first] + self._rng.random(len(each)) * (totals[end] - totals[first])
        owners = leanings.indices[(np.searchsorted(totals, points) - 1).clip(first, end - 1)]
        each = each[may_get[owners]]
        owners = owners[may_get[owners]]
        rows = self._starts[owners] + self._rng.integers(self._counts[owners])
        cells = np.ones(len(rows), np.float32), (rows, terms[each])
        return sparse.csr_array(cells, (len(self.owners), len(amounts)))

    def vectors(self, memory: Memory, n_new: int) -> sparse.csr_array:
        """Embeddings or given vectors: an exemplar, or else what the coefficients show of one."""
        raw = memory.grown.raw
        directions = _typical_vectors(memory, self._counts > 0)
        if memory.grown.extractor.block.embedder is None:
            return as_vectors(directions[self.owners])
        directions = unit_rows(directions)
        if raw.shape[0]:
            common = unit_rows(sparse.csr_array(raw.mean(axis=0)[None]))
            share = _COMMON_SHARE * n_new / (n_new + _TELLING_CATEGORIES)
            repeated = common[np.zeros(directions.shape[0], int)]
            directions = unit_rows(directions * (1 - share) ** 0.5 + repeated * share**0.5)
        drawn = self.owners
        if memory.exemplars is not None:
            means = unit_rows(sparse.csr_array(np.asarray(memory.exemplars.features, np.float32)))
            drawn = self._exemplars_for_rows(memory.exemplars)
            drawn = np.where(drawn < means.shape[0], drawn, means.shape[0] + self.owners)
            directions = sparse.vstack([means, directions], "csr")
        length = np.sqrt(raw.multiply(raw).sum() / raw.shape[0]) if raw.nnz else 1.0
        return as_vectors(directions[drawn] * np.float32(length))


def _typical_vectors(memory: Memory, is_wanted: np.ndarray) -> sparse.csr_array:
    """For each owner, the shortest vector that scores 1 for it and −1 for the others.

    That is about its documents' mean, as far as the coefficients can see it.
    """
    weights = memory.leanings
    products = weights.T @ weights
    products = np.asarray(products.toarray() if sparse.issparse(products) else products, float)
    size = len(products)
    ridge = _RIDGE * (np.trace(products) / size or 1) * np.eye(size)
    factors = np.linalg.solve(products + ridge, 2 * np.eye(size) - 1 - memory.biases[:, None])
    rows = []
    for owner in range(size):
        vector = weights @ factors[:, owner].astype(np.float32) * is_wanted[owner]
        vector[np.argsort(-np.abs(vector), kind="stable")[_KEPT_COEFFICIENTS:]] = 0
        rows.append(sparse.csr_array(vector[None]))
    return sparse.vstack(rows, "csr")
