"""Whether the embedder should read only each text's own words.

A network reads a few hundred tokens, and gives each about the same say, so a form or a signature
can drown the rest. But a form can also tell the category, so the folds decide.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from textmargin.components.defaults import fill_defaults
from textmargin.contracts.config import Block, Config
from textmargin.data.boilerplate import Boilerplate, boilerplate_to_store
from textmargin.errors import note
from textmargin.training.cache import FeatureCache
from textmargin.training.cross_validation import CrossValidator
from textmargin.training.finetuning import Finetuning
from textmargin.training.guessing import Guesser

_SEARCHED_TEXTS = 3000
_TRIED_TEXTS = 1000
_FOLDS = 5
# Only a name: the component comes from a plugin.
_LEARNER = "linear-svm"
# About what a network reads, and how much of that must go before a trial is worth its time.
_OPENING_CHARACTERS = 1000
_LEAST_REMOVED = 0.1


def with_own_words(caches: Sequence[FeatureCache], configs: Sequence[Config]) -> list[Config]:
    """The configs of all targets get the same answer, so that a text is embedded once."""
    configs = [_reading_without(config, None) for config in configs]
    tried = [
        (cache, config)
        for cache, config in zip(caches, configs, strict=True)
        if config.folds != 0 and cache.data.n_labelled and any(map(_embeds_text, config.features))
    ]
    boilerplate = _worth_trying(tried[0][0]) if tried else None
    if boilerplate is None:
        return configs
    errors = [both for each in tried if (both := _errors(*each, boilerplate)) is not None]
    if not errors or sum(own for _, own in errors) >= sum(whole for whole, _ in errors):
        return configs
    note("the network reads each text without its forms and signatures, which the folds favour")
    return [_reading_without(config, boilerplate) for config in configs]


def _embeds_text(block: Block) -> bool:
    return block.embedder is not None and block.column is None


def _reading_without(config: Config, boilerplate: Boilerplate | None) -> Config:
    blocks = (
        attrs.evolve(block, boilerplate=boilerplate) if _embeds_text(block) else block
        for block in config.features
    )
    return attrs.evolve(config, features=tuple(blocks))


def _sample_rows(cache: FeatureCache, size: int) -> np.ndarray:
    data = cache.data
    return data.sample_rows(size, cache.context.seed) if len(data) > size else np.arange(len(data))


def _worth_trying(cache: FeatureCache) -> Boilerplate | None:
    data = cache.data
    rows = _sample_rows(cache, _SEARCHED_TEXTS)
    texts = data.documents.gather(rows, cache.context).texts
    boilerplate = boilerplate_to_store(texts, data.sources[rows])
    openings = [" ".join(text[:_OPENING_CHARACTERS].split()) for text in texts]
    kept = (boilerplate.own_words(text[:_OPENING_CHARACTERS]) for text in texts)
    is_enough = sum(map(len, kept)) < (1 - _LEAST_REMOVED) * sum(map(len, openings))
    return boilerplate if is_enough else None


def _errors(
    cache: FeatureCache, config: Config, boilerplate: Boilerplate
) -> tuple[float, float] | None:
    """The held-out Brier score of the embedding alone: of whole texts, and of their own words."""
    sample = cache.subset(_sample_rows(cache, _TRIED_TEXTS))
    validator = CrossValidator(sample, Guesser(sample), Finetuning([sample.data]))
    blocks = tuple(filter(_embeds_text, config.features))
    learner = cache.registry.build("learner", _LEARNER)
    plain = Config(blocks, learner, folds=_FOLDS, seed=config.seed)
    if validator.obstacle(plain) is not None:
        return None
    whole, own = (
        validator.brier_score(fill_defaults(_reading_without(plain, x), cache.registry, True))
        for x in (None, boilerplate)
    )
    return whole, own
