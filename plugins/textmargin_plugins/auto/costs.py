"""What work would cost in seconds, worked out from sizes alone.

Since no clock is read, the same data and seed give the same model on any machine and with any
number of threads. A learner's `work` method counts its own, and a tokenizer's `work` attribute
names the rate for its terms.
"""

import collections
import contextlib
from typing import Any

import attrs

from textmargin import Block, Config, DataError, Trainer
from textmargin.protocols import ShortlistLearner, Workload, supports
from textmargin_plugins.auto.rates import RATES

Work = dict[str, float]
"""Amounts, under the names of `RATES`."""

# The entries for each document are measured on a sample of at most about this size.
_PROBE_DOCUMENTS = 500
_PROBE_CHARACTERS = 500_000
_SHORT_TEXT_CHARACTERS = 500
# The most scores of one document that a label tree lists, and that tuning thresholds reads.
_TREE_PLACES = 50
_THRESHOLDED_PLACES = 200
# A call to predict, and an embedding network, each weigh as much as this many entries.
_ENTRIES_PER_CALL = 50
_ENTRIES_PER_NETWORK = 10_000
# With this many documents, a kernel model counts as twice the size of a linear one.
_DOCUMENTS_TO_DOUBLE_KERNEL = 2000


def seconds(work: Work) -> float:
    return 1e-9 * sum(RATES[name] * amount for name, amount in work.items())


def _total(*works: Work) -> Work:
    total: Work = collections.defaultdict(float)
    for work in works:
        for name, amount in work.items():
            total[name] += amount
    return total


def _rate_of(tokenizer: object) -> str:
    work = getattr(tokenizer, "work", None)
    return work if isinstance(work, str) and work in RATES else "words counted"


class Costs:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self.text_length = trainer.n_characters / trainer.n_documents
        self.has_short_texts = self.text_length < _SHORT_TEXT_CHARACTERS
        size = min(_PROBE_DOCUMENTS, int(_PROBE_CHARACTERS / max(self.text_length, 1)) + 2)
        self.probe = trainer.probe(size)
        mirrored = trainer.single_label and len(trainer.categories) == 2
        self._support = trainer.support[[trainer.support.argmin()]] if mirrored else trainer.support

    def counting(self, blocks: tuple[Block, ...], documents: int) -> Work:
        """The work of counting the blocks' terms.

        Embedding is left out: the user asked for it, and no choice makes it cheaper.
        """
        works = [
            {_rate_of(block.tokenizer): self._entries_per_document(block)}
            for block in blocks
            if block.tokenizer is not None
        ]
        return {name: documents * amount for name, amount in _total(*works).items()}

    def training(self, config: Config, documents: int, fits: int = 1, share: float = 1.0) -> Work:
        """The work of fitting each category `fits` times, each on a `share` of the documents."""
        dense = [block for block in config.features if block.embedder is not None]
        learner: Any = config.learner
        size = Workload(
            documents=documents,
            entries=documents * sum(map(self._entries_per_document, config.features)),
            dense_entries=documents * sum(map(self._entries_per_document, dense)),
            characters=documents * self.text_length,
            positives=self._support / self._trainer.n_documents,
            kernels=config.kernels,
            fits=fits,
            share=share,
        )
        return learner.work(size)

    def trial(self, config: Config, documents: int, folds: int, first_fold: bool = False) -> Work:
        """The work of cross-validating. One fold means that a fifth is held out."""
        held = 1 / folds if folds > 1 else 0.2
        fits = 1 if first_fold else folds
        is_tree = supports(config.learner, ShortlistLearner)
        places = _TREE_PLACES if is_tree else len(self._trainer.categories)
        judged = documents * held * fits
        deciding = {"documents judged": judged, "scores ranked": judged * places}
        if not self._trainer.single_label:
            deciding["scores thresholded"] = judged * min(places, _THRESHOLDED_PLACES)
        return self.training(config, documents, fits, 1 - held) | deciding

    def model_size(self, config: Config) -> float:
        """A number in rough proportion to a model's bytes, and to its time for one text."""
        entries = _ENTRIES_PER_CALL + sum(map(self._entries_per_document, config.features))
        if config.kernels:
            entries *= 1 + self._trainer.n_documents / _DOCUMENTS_TO_DOUBLE_KERNEL
        networks = sum(block.embedder is not None for block in config.features)
        return entries + _ENTRIES_PER_NETWORK * networks

    def _entries_per_document(self, block: Block) -> float:
        # A frequency filter would remove far more from the probe than from all the documents.
        tokenizer: Any = block.tokenizer
        if hasattr(tokenizer, "min_df"):
            with contextlib.suppress(TypeError):  # its min_df is no option
                block = Block(attrs.evolve(tokenizer, min_df=1))
        try:
            return self.probe.entries(block) / self.probe.n_documents
        except DataError:
            return 0.0
