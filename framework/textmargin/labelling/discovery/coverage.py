"""Which documents a model has no category for."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.errors import note, setting, warn
from textmargin.model.model import Model, check_model

_IN_SCOPE = 0.5


def judging_model(model: Model, target: str | None) -> Model:
    """The one target that decides what is covered."""
    check_model(model)
    model = model.only(target)
    if model.targets:
        first = next(iter(model.targets))
        note(f"going by the target {first!r}; name another with {setting('target')}")
        model = model.targets[first]
    if not model.training.has_exemplars:
        warn(
            "this model has no measure of how much a text is like its training data, so only its "
            "scores tell what it covers, and more new texts will be missed. Train it again, with "
            "cross-validation and exemplars as by default"
        )
    return model


def covered(model: Model, documents: Sequence[Document], jobs: int) -> np.ndarray:
    """True for one that is like the training data, and that the model gives some category."""
    answers = model.classify(Corpus.from_documents(documents), jobs)
    return (answers.in_scope >= _IN_SCOPE) & answers.listed_guesses.any(axis=1)
