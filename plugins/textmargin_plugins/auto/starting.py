"""The recipe that the search starts from."""

import attrs
import numpy as np

from textmargin import Block, DataError, Trainer
from textmargin_plugins.auto.costs import seconds
from textmargin_plugins.auto.language import likely_language
from textmargin_plugins.auto.recipe import CONTRAST, Recipe
from textmargin_plugins.auto.trials import Trials

# The share of the budget that counting and two models may take.
_FINAL_SHARE = 0.6
_WORDS_FOR_LANGUAGE = 60
# With fewer documents for each category than this, an embedding says more than the terms do.
_FEW_LABELS = 20
_EMBEDDING_FOR_FEW = 2.1
# A handful of documents against hundreds would hardly move a category's SVM.
_CLASS_WEIGHT_FOR_FEW = 10.0
_COST_FOR_FEW = 0.5


def first_recipe(trials: Trials, embedding: float | None) -> Recipe:
    """The recipe with the most features that the final model can afford."""
    whole = trials.whole
    costs = trials.costs
    documents = trials.whole.n_documents
    # The loss is a sum over documents, so with more of them C must fall to regularise as much.
    if documents < 12_000:
        cost = 1.0
    elif documents < 30_000:
        cost = 0.5
    else:
        cost = 0.25
    plain = Recipe(stem=_language(costs.probe), pairs=0.0, cost=cost)
    if embedding or has_few_labels(whole):
        plain = attrs.evolve(plain, embedding=embedding or _EMBEDDING_FOR_FEW)
    if _has_few_positives(whole):
        plain = attrs.evolve(plain, class_weight=_CLASS_WEIGHT_FOR_FEW, cost=_COST_FOR_FEW)
    embeds = any(block.embedder is not None for block in trials.asked.features)
    can_judge_terms = whole.has_text and whole.support.mean() >= _FEW_LABELS
    contrast = CONTRAST if can_judge_terms and not embeds else 0.0
    chars = float(costs.has_short_texts)
    for changes in (
        {"pairs": 0.5, "chars": chars, "contrast": contrast},
        {"pairs": 0.5, "contrast": contrast},
        {"pairs": 0.5},
        {"contrast": contrast},
    ):
        recipe = trials.loosened(attrs.evolve(plain, **changes))  # type: ignore[arg-type]
        config = trials.config(recipe)
        counting = costs.counting(config.features, documents)
        fitting = costs.training(config, documents)
        if seconds(counting) + 2 * seconds(fitting) <= _FINAL_SHARE * trials.budget:
            return recipe
    return trials.loosened(plain)


def without_empty_blocks(trials: Trials, recipe: Recipe) -> Recipe:
    """The recipe less any blocks that would have no terms.

    Texts of one word have no pairs, and texts of punctuation have no words.
    """
    for changes in ({}, {"pairs": 0.0}, {"pairs": 0.0, "chars": 0.0}, {"pairs": 0.0, "words": 0.0}):
        reduced = attrs.evolve(recipe, **changes)  # type: ignore[arg-type]
        config = trials.config(reduced)
        if config.features and trials.has_terms(config):
            return reduced
    return recipe  # training it will say what is wrong


def has_few_labels(trainer: Trainer) -> bool:
    return trainer.n_documents < _FEW_LABELS * len(trainer.categories)


def _has_few_positives(whole: Trainer) -> bool:
    """Whether each category has a handful of documents, against those of many others.

    A class weight then helps. With one label each it raises all categories alike, but on an
    ordered scale it would not.
    """
    has_many_rivals = whole.single_label and len(whole.categories) > _CLASS_WEIGHT_FOR_FEW
    return has_many_rivals and has_few_labels(whole) and not whole.order


def _language(probe: Trainer) -> str | None:
    if not (probe.has_text and probe.n_characters):
        return "english"
    try:
        words = Block(probe.registry.build("tokenizer", "words:stem=none"))
        commonest = probe.commonest(words, _WORDS_FOR_LANGUAGE)
    except DataError:
        return "english"
    excerpts = probe.examples(np.arange(probe.n_documents))["excerpts"]
    if len(commonest) < _WORDS_FOR_LANGUAGE:  # of very few texts, most words are hidden
        commonest += " ".join(excerpts).lower().split()
    return likely_language(commonest, excerpts)
