"""What work would cost in seconds, worked out from sizes alone.

Since no clock is read, the same data and seed give the same model on any machine and with any
number of threads.
"""

import collections
import math

import attrs
import numpy as np

from textmargin import Block, Config, DataError, Trainer
from textmargin_plugins.auto.rates import RATES
from textmargin_plugins.auto.recipe import is_on_text

Work = dict[str, float]
"""Amounts, under the names of `RATES`."""

_PROBE_DOCUMENTS, _PROBE_CHARACTERS = 500, 500_000
_LANES, _ALONE, _CORES = 16, 3, 2
_SHORT_TEXT, _TREE_PLACES, _THRESHOLDED_PLACES = 500, 50, 200
# Going to a document costs as much as reading this many of its entries.
_ENTRIES_PER_VISIT = 10
_TIGHT, _CACHED_ENTRIES = 0.5, 1e6
# Beyond this the kernel matrix passes 2 GB, and recomputing rows makes trials too dear.
_MAX_KERNEL_DOCUMENTS = 22_000
# A call to predict, and an embedding network, each weigh as much as this many entries.
_ENTRIES_PER_CALL, _ENTRIES_PER_NETWORK = 50, 10_000
# So many documents make a kernel model twice the burden of a linear one.
_KERNEL_DOUBLING = 2000


def seconds(work: Work) -> float:
    return 1e-9 * sum(RATES[name] * amount for name, amount in work.items())


def _total(*works: Work) -> Work:
    total: Work = collections.defaultdict(float)
    for name, amount in (pair for work in works for pair in work.items()):
        total[name] += amount
    return total


class Costs:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self.text_length = trainer.n_characters / trainer.n_documents
        self.has_short_texts = self.text_length < _SHORT_TEXT
        size = min(_PROBE_DOCUMENTS, int(_PROBE_CHARACTERS / max(self.text_length, 1)) + 2)
        self.probe = trainer.probe(size)
        mirrored = trainer.single_label and len(trainer.categories) == 2
        self._support = trainer.support[[trainer.support.argmin()]] if mirrored else trainer.support

    def counting(self, blocks: tuple[Block, ...], documents: int) -> Work:
        """Embedding is not counted: the user asked for it, and no choice makes it cheaper."""
        works = []
        for block in (block for block in blocks if block.tokenizer is not None):
            options = self._trainer.registry.table(block.tokenizer)
            terms = "word n-grams" if options.get("ngrams", 1) != 1 else "words"
            terms = "character n-grams" if options["name"] == "chars" else terms
            works.append({f"{terms} counted": documents * self._entries_per_document(block)})
        return _total(*works)

    def training(self, config: Config, documents: int, fits: int = 1, share: float = 1.0) -> Work:
        """`fits` models for each category, each from a `share` of the documents' counted terms."""
        entries = documents * sum(map(self._entries_per_document, config.features))
        if trees := self._trees(config):
            labels = self._support.sum() / self._trainer.n_documents
            # A document is in one node at the root, and in up to one for each label further down.
            visits = 1 + (math.log(max(len(self._support), _LANES), _LANES) - 1) * labels**0.8
            entries = (entries + _ENTRIES_PER_VISIT * documents) * fits
            return {"entries clustered": entries, "entries in nodes": entries * visits * trees}
        solving = self._kernel if config.kernels else self._linear
        return solving(config, documents, entries, fits, share) | {"entries weighted": entries}

    def trial(self, config: Config, documents: int, folds: int, first_fold: bool = False) -> Work:
        """Cross-validating. One fold means that a fifth is held out."""
        held, fits = 1 / folds if folds > 1 else 0.2, 1 if first_fold else folds
        places = _TREE_PLACES if self._trees(config) else len(self._trainer.categories)
        judged = documents * held * fits
        deciding = {"documents judged": judged, "scores ranked": judged * places}
        if not self._trainer.single_label:
            deciding["scores thresholded"] = judged * min(places, _THRESHOLDED_PLACES)
        return self.training(config, documents, fits, 1 - held) | deciding

    def burden(self, config: Config) -> float:
        """In rough proportion to a model's size, and to its time for one text."""
        entries = _ENTRIES_PER_CALL + sum(map(self._entries_per_document, config.features))
        entries *= 1 + bool(config.kernels) * self._trainer.n_documents / _KERNEL_DOUBLING
        networks = sum(block.embedder is not None for block in config.features)
        return entries + _ENTRIES_PER_NETWORK * networks

    def _linear(
        self, config: Config, documents: int, entries: float, fits: int, share: float
    ) -> Work:
        options, lanes = self._trainer.registry.table(config.learner), len(self._support) * fits
        # Embeddings all overlap, so coordinate descent takes about three times the passes.
        dense = [block for block in config.features if block.embedder is not None]
        further = _ENTRIES_PER_VISIT + 2 * sum(map(self._entries_per_document, dense))
        read = share * (entries + documents * further)
        if lanes <= _ALONE:
            return {"entries alone": read * math.ceil(lanes / _CORES)}
        read *= max(math.ceil(lanes / _LANES) / _CORES, 1)
        contrast, is_tight = bool(options.get("contrast")), options.get("tol", 0) < _TIGHT
        fetched = read * (1 + contrast)
        return {
            "entries in lanes": read,
            "entries with contrast": read * contrast,
            "entries to a tight tolerance": fetched * is_tight,
            # Where categories are few, more documents lie near each one's boundary.
            "entries near a boundary": fetched * min(12 / len(self._support), 1),
            "entries beyond the cache": fetched * math.log2(max(entries / _CACHED_ENTRIES, 1)),
        }

    def _kernel(
        self, config: Config, documents: int, entries: float, fits: int, share: float
    ) -> Work:
        if documents > _MAX_KERNEL_DOCUMENTS:
            return {"kernel values": math.inf}
        if is_on_text(config.kernels):  # as for the subsequence kernel
            return {"letter pairs": (documents * self.text_length) ** 2}
        positives = share * self._support * documents / self._trainer.n_documents
        support_vectors = np.minimum(35 * positives**0.7, 0.8 * share * documents).sum()
        # One problem has one core, and computes the whole of its rows.
        rows = len(config.kernels) * documents * (1 if len(self._support) > _ALONE else 2)
        return {
            "kernel values": rows * documents,
            "kernel products": rows * entries,
            "kernel values read": rows * fits * float(support_vectors),
        }

    def _trees(self, config: Config) -> int:
        return int(self._trainer.registry.table(config.learner).get("trees", 0))

    def _entries_per_document(self, block: Block) -> float:
        # A frequency filter would remove far more from the probe than from all the documents.
        if block.tokenizer is not None and "min_df" in self._trainer.registry.table(
            block.tokenizer
        ):
            block = Block(attrs.evolve(block.tokenizer, min_df=1))  # type: ignore[misc]
        try:
            return self.probe.entries(block) / self.probe.n_documents
        except DataError:
            return 0.0
