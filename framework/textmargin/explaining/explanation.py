"""Why a model gave an answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from textmargin.data.corpus import Corpus
from textmargin.data.labels import check_category
from textmargin.errors import DataError
from textmargin.model.explaining import Explanation
from textmargin.model.model import Model, check_model


def explain(
    model: Model, text: str | Mapping[str, Any], category: str | None = None, top: int = 10
) -> Explanation:
    """What pushed a text toward and away from a category, by default its highest-scoring one.

    A word's `weight` is how far the score falls when the word is taken out, so it works for any
    learner and any features. `spans` are its places in the text. For a kernel model, `documents`
    has the training documents that weighed most. For a model with feature columns, give the whole
    row as a dictionary.
    """
    check_model(model)
    if not isinstance(text, str | Mapping):
        raise DataError(f"explain takes one text or one row, not a {type(text).__name__}")
    return explain_document(model, model.corpus([text]), category, top)


def explain_document(model: Model, document: Corpus, category: str | None, top: int) -> Explanation:
    each = {
        name: own.explanation(document, category, top)
        for name, own in with_category(model, category).items()
    }
    first = next(iter(each.values()))
    return {**first, "targets": each} if model.targets else first


def with_category(model: Model, category: str | None) -> dict[str, Model]:
    """The targets that have a category, or all of them. A model's only one has no name."""
    targets = model.targets or {"": model}
    if category is None:
        return targets
    check_category(category, [own.schema for own in targets.values()])
    return {name: own for name, own in targets.items() if own.schema.has(category)}


def top_terms(model: Model, category: str, top: int = 10) -> list[tuple[str, float]]:
    """The terms that speak most for a category, with their weights. Rare ones are left out."""
    model = next(iter(with_category(model, category).values()))
    return model.heaviest_terms(category, top)
