"""Why a model gave an answer."""

from __future__ import annotations

import collections
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.data.corpus import Corpus
from textmargin.errors import PluginError, unknown_name
from textmargin.features.extraction import join_blocks
from textmargin.model.model import Head, Model

# Each trial scores the whole text again, so a long text gets fewer, on groups of words first.
_TRIAL_CHARACTERS, _FEWEST_TRIALS = 4_000_000, 32
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_TERMS_PER_BATCH = 5000

Span = tuple[int, int]


def explain(model: Model, text: str, category: str | None = None, top: int = 10) -> dict[str, Any]:
    """What pushed a text toward and away from a category, by default its highest-scoring one.

    A word's `weight` is how far the score falls when the word is taken out, so it works for any
    learner and any features. `spans` are its places in the text. For a kernel model, `documents`
    has the training documents that weighed most.
    """
    answer = model.classify([text])
    column = int(answer.scores[0].argmax()) if category is None else _column(model, category)
    score = float(answer.scores[0, column])
    words = _word_weights(model, text, column, score)
    return {
        "labels": answer.labels[0],
        "category": model.categories[column],
        "score": score,
        "no_known_terms": not answer.known[0],
        "for": [word for word in words if word["weight"] > 0][:top],
        "against": [word for word in reversed(words) if word["weight"] < 0][:top],
        "documents": _documents(model, text, column, top),
    }


def top_terms(model: Model, category: str, top: int = 10) -> list[tuple[str, float]]:
    """The terms that speak most for a category, with their weights."""
    head, place = _head_of(model, _column(model, category))
    if head is None:
        return []
    names = model._feature_names(head)
    # The first block has the words, where a model mixes several kinds of feature.
    width = int(names.starts[1])
    if hasattr(head.scorer, "term_weights"):
        weights = np.asarray(head.scorer.term_weights(place))[:width]
    else:
        alone = sparse.eye_array(width, len(names), dtype=np.float32, format="csr")
        starts = range(0, width, _TERMS_PER_BATCH)
        scores = [head.scores(alone[at : at + _TERMS_PER_BATCH], 1)[:, place] for at in starts]
        empty = sparse.csr_array((1, len(names)), dtype=np.float32)
        weights = np.concatenate(scores) - head.scores(empty, 1)[0, place]
    best = np.argsort(-weights, kind="stable")[:top]
    return [(names[column], float(weights[column])) for column in best if weights[column] > 0]


def _column(model: Model, category: str) -> int:
    if category not in model.categories:
        raise unknown_name("category", category, model.categories)
    return model.categories.index(category)


def _head_of(model: Model, column: int) -> tuple[Head | None, int]:
    """The head that scores a category, and the category's place in it; none if it is constant."""
    for head in model._heads:
        if column in head.categories:
            return head, head.categories.tolist().index(column)
    return None, 0


def _word_spans(text: str) -> Iterator[Span]:
    """Runs of letters; a symbol, or a character of a script without spaces, stands alone."""
    start = None
    for at, char in enumerate(text + " "):
        kind = unicodedata.category(char)
        alone = kind in ("So", "Sc") or unicodedata.name(char, "").startswith(_UNSPACED)
        inner_apostrophe = char in "'’" and start is not None and text[at + 1 : at + 2].isalpha()
        joins = not alone and (kind[0] in "LMN" or inner_apostrophe)
        if start is not None and not joins:
            yield start, at
            start = None
        if alone:
            yield at, at + 1
        elif joins and start is None:
            start = at


def _without(text: str, spans: Sequence[Span]) -> str:
    edges = [0, *(edge for span in sorted(spans) for edge in span), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _word_weights(model: Model, text: str, column: int, score: float) -> list[dict[str, Any]]:
    by_word = collections.defaultdict(list)
    for start, end in _word_spans(text):
        by_word[text[start:end].casefold()].append((start, end))
    words: list[list[Span]] = list(by_word.values())

    def falls(removals: Sequence[Sequence[Span]]) -> np.ndarray:
        return score - model.scores([_without(text, spans) for spans in removals])[:, column]

    trials = max(_TRIAL_CHARACTERS // max(len(text), 1), _FEWEST_TRIALS)
    while len(words) > trials:
        groups = [words[first::trials] for first in range(trials)]
        effects = falls([[span for word in group for span in word] for group in groups])
        telling = np.argsort(-np.abs(effects))[: trials // 4]
        words = [word for group in telling for word in groups[group]]
    weighed = [
        {"word": text[slice(*spans[0])], "weight": float(fall), "spans": spans}
        for spans, fall in zip(words, falls(words), strict=True)
        if abs(fall) > 1e-5
    ]
    return sorted(weighed, key=lambda word: -word["weight"])


def _documents(model: Model, text: str, column: int, top: int) -> list[dict[str, Any]]:
    head, place = _head_of(model, column)
    examples = model._facts.examples
    if head is None or examples is None or not hasattr(head.scorer, "influences"):
        return []
    vector = join_blocks(head.views, model._raw(Corpus([text]), None))
    influences = np.asarray(head.scorer.influences(vector, place))
    if influences.shape != np.shape(rows := getattr(head.scorer, "training_rows", ())):
        raise PluginError(f"{type(head.scorer).__name__}.influences must follow training_rows")
    documents = []
    for each in np.argsort(-np.abs(influences), kind="stable")[:top]:
        at = int(np.searchsorted(examples["rows"], rows[each]))
        if influences[each]:
            labels = [model.categories[label] for label in examples["labels"][[at]].indices]
            found = {"id": examples["ids"][at], "labels": labels, "text": examples["excerpts"][at]}
            documents.append(found | {"weight": float(influences[each])})
    return documents
