"""Choosing the training documents that `in_scope` compares texts with, and setting its scale."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from textmargin.contracts.config import Config
from textmargin.data.copies import fingerprints, first_copies
from textmargin.data.corpus import Corpus
from textmargin.data.shortlist import Shortlist
from textmargin.model.pipeline import Pipeline
from textmargin.model.scope import Exemplars, Scope, best_scores, mean_and_deviation
from textmargin.training.cache import FeatureCache

# These keep the exemplars to a few megabytes and a fraction of a second.
_MAX_DOCUMENTS, _MAX_CHARACTERS = 20_000, 2_000_000
_MAX_TRIED = 1000


class ExemplarSample:
    """It is drawn before training, which frees the embeddings."""

    def __init__(self, features: FeatureCache, config: Config) -> None:
        data, blocks = features.data, list(enumerate(config.features))
        dense = [n for n, block in blocks if block.embedder is not None and block.column is None]
        terms = [n for n, block in blocks if block.tokenizer is not None and block.column is None]
        self._block = next(iter(dense + terms), None) if config.exemplars else None
        self._context, self._seed = features.context, config.seed
        self._embeddings: sparse.csr_array | None = None
        if self._block is None:
            return
        length = data.documents.characters / len(data)
        limit = (
            _MAX_DOCUMENTS if dense else min(_MAX_DOCUMENTS, int(_MAX_CHARACTERS / (length + 1)))
        )
        rows, self._owners = _draw(data.labels.marks, config.exemplars, limit + 1, config.seed)
        distinct, self._places = np.unique(rows, return_inverse=True)
        self._documents: Corpus = data.documents.gather(distinct, self._context)
        if dense:
            extracted = features.extracted(config.features[self._block])
            self._embeddings = extracted.rows(distinct, self._context).matrix(self._context)

    def scope(self, pipeline: Pipeline, held_out_scores: Shortlist | None) -> Scope:
        score, may_be_empty = None, pipeline.facts.label_counts.may_be_empty
        if held_out_scores is not None:
            score = mean_and_deviation(best_scores(held_out_scores, may_be_empty)[0])
        if (block := self._block) is None:
            return Scope(score)
        raw, lengths, places = self._embeddings, None, self._places
        if raw is None:
            extractor = pipeline.extractors[block]
            raw, lengths = extractor.extract_with_lengths(self._documents, self._context)

        def exemplars(kept: np.ndarray) -> Exemplars:
            size, dense = len(pipeline.categories) + 1, self._embeddings is not None
            return Exemplars.of(block, raw[places[kept]], self._owners[kept], size, dense)

        # Some texts are tried against the exemplars that are left without them and their copies.
        share = min(0.1, _MAX_TRIED / len(places))
        drawn = np.random.default_rng(self._seed).random(len(self._documents)) < share
        tried = drawn[first_copies(fingerprints(self._documents))][places]
        if not 0 < tried.sum() < len(tried):
            return Scope(score)
        own_lengths = None if lengths is None else lengths[places[tried]]
        found = exemplars(~tried).likeness(raw[places[tried]], own_lengths, self._owners[tried])
        likeness = mean_and_deviation(found)
        return Scope(score, likeness, likeness and exemplars(np.ones(len(places), bool)))


def _draw(
    targets: sparse.csc_array, per_category: int, limit: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their categories, by category; one past the last is for those with none."""
    rows, owners = targets.nonzero()
    bare = np.setdiff1d(np.arange(targets.shape[0]), rows)
    rows, owners = np.append(rows, bare), np.append(owners, [targets.shape[1]] * len(bare))
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), owners))
    rows, owners = rows[order], owners[order].astype(np.int64)
    rank = np.arange(len(rows)) - np.searchsorted(owners, owners)
    fitting = np.searchsorted(np.cumsum(np.bincount(rank)), limit, side="right")
    kept = rank < max(min(per_category, int(fitting)), 1)
    return rows[kept], owners[kept]
