"""Fine-tuning the embedder, once without each fold, so that held-out scores stay honest.

With many documents that would cost too much. The network is then tuned once, without a tenth of
them, or a fifth if they have several labels each. The estimate, thresholds and probabilities rest
on that part, and the final learner learns from it too. A tuner chooses the method with the frozen
network, and the tuned one is then also tried at lower weights.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Config, Method
from textmargin.contracts.finetuning import FinetuningJob
from textmargin.contracts.problem import Problem
from textmargin.data.copies import first_copies
from textmargin.data.families import first_members, joined_families
from textmargin.data.folds import NEVER_HELD_OUT, Splitting, only_last, stratified_sample
from textmargin.errors import note
from textmargin.features.extraction import texts_of
from textmargin.features.tuned import Tuned, block_to_tune
from textmargin.model.facts import Estimate
from textmargin.training.dataset import Dataset

# With fewer documents than this, one held-out part would say too little, and tuning is quick.
_FEW_DOCUMENTS = 2000
_FOLDS_FOR_FEW = 3
# The network never sees the held-out part, so it is small. Thresholds for each category need more.
_PARTS_FOR_ONE_LABEL = 10
_PARTS_FOR_SEVERAL = 5
_MOST_HELD_OUT = 10_000
_INNER_FOLDS = 4
_MOST_TUNED_ON = 200_000


class Finetuning:
    """One network learns from all of these targets, so they also share their folds.

    A fold of None stands for the final model.
    """

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self._datasets = datasets
        self._context = datasets[0].context
        self._families = _joined_families(datasets)
        self._tuned: list[tuple[Any, Tuned]] = []
        self._folds = functools.cache(self._assign_folds)

    def n_folds(self, config: Config) -> int:
        if config.folds is not None:
            return config.folds
        return _FOLDS_FOR_FEW if len(np.unique(self._families)) < _FEW_DOCUMENTS else 1

    def folds(self, data: Dataset, config: Config, every_document: bool = False) -> np.ndarray:
        """As `Trainer.folds` gives them, for one of its datasets."""
        each = self._folds(self.n_folds(config) or 1, config.seed, every_document)
        return each[self._datasets.index(data)]

    def applied(self, method: Method, fold: int | None, every_document: bool = False) -> Method:
        """The method with a tuned embedder that has seen no document of the fold."""
        return _with(method, self.tuned(method, fold, every_document))

    def frozen(self, method: Method) -> Method:
        """With the untuned network in the finetuner's form, so that it deploys in the same way."""
        return _with(method, self._fit(method, None, share=0.0))

    def tunes_once(self, config: Config) -> bool:
        """If so, one part is held out, and the final model keeps the network that lacks it.

        The part has folds of its own. The final learner sees it, and learns most from these
        documents, as the network has not learnt them. The held-out learners must be like that.
        """
        return self.n_folds(config) == 1 and self._datasets[0].splitting.times is None

    def tuned(self, config: Config, fold: int | None, every_document: bool = False) -> Tuned:
        folds = [self.folds(data, config, every_document) for data in self._datasets]
        if self.tunes_once(config):
            return self._fit(config, [own == NEVER_HELD_OUT for own in folds], share=1.0)
        kept = [np.ones(len(own), bool) if fold is None else own != fold for own in folds]
        joined = np.concatenate(folds)
        made = range(joined.max() + 1) if self.n_folds(config) else ()
        total = len(joined) + sum(np.count_nonzero(joined != each) for each in made)
        return self._fit(config, kept, float(sum(map(np.count_nonzero, kept)) / total))

    def _fit(self, config: Config, kept: list[np.ndarray] | None, share: float) -> Tuned:
        assert config.finetuner is not None
        block = block_to_tune(config.features)
        assert block.embedder is not None
        key = block.source, config.finetuner, kept and np.concatenate(kept).tobytes()
        for known, tuned in self._tuned:
            if known == key:
                return tuned
        problems = []
        seen = set()
        for data, is_kept in zip(self._datasets, kept or [], strict=False):
            rows = np.flatnonzero(is_kept & ~data.labels.partly_judged[: len(is_kept)])
            if len(rows) > _MOST_TUNED_ON:
                rows = rows[stratified_sample(data.labels[rows].marks, _MOST_TUNED_ON, config.seed)]
            labels = data.labels[rows]
            weights = data.documents.weights
            if len(labels.varied):
                texts = list(texts_of(block, data.documents.gather(rows, self._context)))
                targets = labels.marks[:, labels.varied]
                single = labels.schema.single
                own_weights = None if weights is None else weights[rows]
                problems.append(Problem(texts, targets, (), single, own_weights))
                seen.update(data.fingerprints[rows].tolist())
        job = FinetuningJob(block.embedder, problems, share, is_first=not self._tuned)
        self._tuned.append((key, Tuned(config.finetuner.fit(job, self._context), len(seen))))
        return self._tuned[-1][1]

    def _assign_folds(self, n_folds: int, seed: int, every_document: bool) -> list[np.ndarray]:
        """A document of several targets is its own copy here, and so is in one fold for all."""
        datasets = self._datasets
        joined = np.full(len(self._families), NEVER_HELD_OUT, np.int32)
        if len(np.unique(self._families)) > 1:
            joined = self._joined_folds(n_folds, seed, every_document)
        each = np.split(joined, np.cumsum([data.n_labelled for data in datasets])[:-1])
        return [
            np.pad(own, (0, len(data) - len(own)), constant_values=NEVER_HELD_OUT)
            for data, own in zip(datasets, each, strict=True)
        ]

    def _joined_folds(self, n_folds: int, seed: int, every_document: bool) -> np.ndarray:
        datasets = self._datasets
        splitting = self._splitting()
        marks = sparse.block_diag([data.labels.marks[: data.n_labelled] for data in datasets])
        single = all(data.labels.schema.single for data in datasets)
        parts = _PARTS_FOR_ONE_LABEL if single else _PARTS_FOR_SEVERAL
        parts = max(parts, len(self._families) // len(datasets) // _MOST_HELD_OUT)
        if n_folds == 1 and splitting.times is None:
            found = splitting.folds(marks, self._families, parts * _INNER_FOLDS, seed)
            folds = np.where(found % parts == 0, found // parts, NEVER_HELD_OUT)
        else:
            found = splitting.folds(marks, self._families, n_folds if n_folds > 1 else parts, seed)
            is_latest = splitting.times is not None and not every_document
            folds = only_last(found) if is_latest else found
        if found.min() == found.max():  # holding that out would leave nothing
            folds[:] = NEVER_HELD_OUT
        return folds

    def _splitting(self) -> Splitting:
        first = self._datasets[0]
        if len(self._datasets) == 1:
            return first.splitting

        def cells(name: str | None) -> list[Any]:
            columns = (
                x.documents.column(name, self._context)[: x.n_labelled] for x in self._datasets
            )
            return [cell for column in columns for cell in column]

        return Splitting.of(cells, lambda: cells(None), first.roles, None)


def _joined_families(datasets: Sequence[Dataset]) -> np.ndarray:
    """For the labelled documents of each target in turn."""
    families = []
    start = 0
    for data in datasets:
        families.append(start + first_members(data.relations.families[: data.n_labelled]))
        start += data.n_labelled
    if len(datasets) == 1:
        return families[0]
    prints = np.concatenate([data.fingerprints[: data.n_labelled] for data in datasets])
    return joined_families(np.concatenate(families), first_copies(prints))


def _with(method: Method, tuned: Tuned) -> Method:
    return attrs.evolve(method, features=tuple(map(tuned.put_in, method.features)), finetuner=None)


def lighter_embeddings(method: Method) -> list[Method]:
    """The method, and the same with less weight on the embedding.

    A tuned network gets its own documents nearly all right, so at the frozen one's weight the
    learner may see no need for the terms.
    """
    methods = []
    for factor in (1, 1 / 4, 1 / 16):
        blocks = (
            block if block.embedder is None else attrs.evolve(block, weight=block.weight * factor)
            for block in method.features
        )
        methods.append(attrs.evolve(method, features=tuple(blocks)))
    return methods


def shared_finetunings(datasets: Sequence[Dataset], configs: Sequence[Config]) -> list[Finetuning]:
    """One for each target; the same one, unless they differ in how they are tuned or split."""
    ways = [(config.finetuner, config.roles(), config.folds, config.seed) for config in configs]
    have_own_folds = any(data.splitting.given is not None for data in datasets)
    if have_own_folds or ways.count(ways[0]) < len(ways):
        return [Finetuning([data]) for data in datasets]
    return [Finetuning(datasets)] * len(datasets)


class Trial(NamedTuple):
    """One method on the same held-out documents, with each network."""

    frozen: Estimate
    tuned: Estimate


def shows_gain(trials: Sequence[Trial | None]) -> bool:
    """Whether to keep the tuned network, over all its targets; None is one that has no trial."""
    made = [trial for trial in trials if trial is not None]
    if not made:
        note("fine-tuning: there are too few labels to show a gain, so the network stays frozen")
        return False
    frozen, tuned = (
        float(np.mean([_quality(x) for x in each])) for each in zip(*made, strict=True)
    )
    has_learnt = any(trial.tuned["beats_baseline"] for trial in made)
    figures = f"held-out F1 is {tuned:.1%} with the tuned network and {frozen:.1%} with the frozen"
    if has_learnt and tuned > frozen:
        note(f"fine-tuning: {figures}")
        return True
    note(f"fine-tuning: it shows no gain, so the network stays frozen ({figures})")
    return False


def _quality(estimate: Estimate) -> float:
    return 0.75 * estimate["micro_f1"] + 0.25 * estimate["macro_f1"]
