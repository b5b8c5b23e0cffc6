"""What work would cost, in seconds on two cores of a recent laptop, worked out from sizes alone.

The constants were measured once. Since no clock is read, the same data and seed give the same
model on any machine and with any number of threads.
"""

import attrs
import numpy as np

from textmargin import Block, Config, DataError, Trainer
from textmargin_plugins.auto.recipe import is_on_text

_NANOSECOND = 1e-9
_PROBE_DOCUMENTS, _PROBE_CHARACTERS = 500, 500_000
_LANES, _SHORT_TEXT, _TREE_PLACES = 16, 500, 50
# Beyond this the kernel matrix passes 2 GB, and recomputing rows makes trials too dear.
_MAX_KERNEL_DOCUMENTS = 22_000


class Costs:
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self.text_length = trainer.n_characters / trainer.n_documents
        self.has_short_texts = self.text_length < _SHORT_TEXT
        size = min(_PROBE_DOCUMENTS, int(_PROBE_CHARACTERS / max(self.text_length, 1)) + 2)
        self.probe = trainer.sample(size)
        mirrored = trainer.single_label and len(trainer.categories) == 2
        self._support = trainer.support[[trainer.support.argmin()]] if mirrored else trainer.support

    def counting(self, block: Block, documents: int) -> float:
        """Embedding is not counted: the user asked for it, and no choice makes it cheaper."""
        if block.tokenizer is None:
            return 0.0
        options = self._trainer.registry.table(block.tokenizer)
        longest = options["ngrams"] if type(options.get("ngrams")) is int else 1
        per_character = 60 * longest if options["name"] == "chars" else 70 * longest - 40
        return per_character * self.text_length * documents * _NANOSECOND

    def training(self, config: Config, documents: int, fits: int) -> float:
        """`fits` models for each category, on counted terms."""
        entries = documents * sum(map(self._entries_per_document, config.features))
        problems = len(self._support)
        if trees := self._trees(config):
            labels = self._support.sum() / self._trainer.n_documents
            # A document is in one node at the root, and in up to one for each label further down.
            visits = 1 + (np.log(max(problems, _LANES)) / np.log(_LANES) - 1) * labels**0.8
            return (
                float((entries + 10 * documents) * fits * (200 + 80 * visits * trees)) * _NANOSECOND
            )
        if not config.kernels:
            groups = max(-(-problems * fits // _LANES), 2)  # one group leaves a core idle
            # Embeddings all overlap, so coordinate descent takes about three times the passes.
            dense = [block for block in config.features if block.embedder is not None]
            entries += 2 * documents * sum(map(self._entries_per_document, dense))
            # Where categories are few, more documents lie near each one's boundary.
            return entries * (40 + groups * (18 + 700 / max(problems, 12))) * _NANOSECOND
        if documents > _MAX_KERNEL_DOCUMENTS:
            return np.inf
        if is_on_text(config.kernels):  # as for the subsequence kernel
            return 0.6 * (documents * self.text_length) ** 2 * _NANOSECOND
        positives = self._support * documents / self._trainer.n_documents
        support_vectors = np.minimum(35 * positives**0.7, 0.8 * documents).sum()
        matrix = documents * (1.5 * documents + 0.015 * entries)
        solving = fits * support_vectors * documents * (1.2 if problems * fits > 1 else 2.4)
        return float(40 * entries + len(config.kernels) * (matrix + solving)) * _NANOSECOND

    def trial(self, config: Config, documents: int, folds: int) -> float:
        places = _TREE_PLACES if self._trees(config) else len(self._trainer.categories)
        scores = documents * places * (1 if folds > 1 else 0.2)
        deciding = scores * (20 if self._trainer.single_label else 120) * _NANOSECOND
        return self.training(config, documents, folds) + deciding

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
