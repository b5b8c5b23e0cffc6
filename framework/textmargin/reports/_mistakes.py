"""Where a model goes wrong: the pairs that it confuses, and its worst answers."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from textmargin.data.corpus import Corpus
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import column_counts, columns_in, row_counts
from textmargin.data.word_spans import Span
from textmargin.evaluating.breakdowns import mistakes
from textmargin.model.model import Model
from textmargin.model.summary import place_on

_PAIRS = 12
_MISTAKES = 15
_WORDS = 5
# A word with less than this share of the strongest one's weight is not marked.
_MIN_SHARE = 0.15
# In characters: a longer text is cut down to its opening and the marked words' surroundings.
_WHOLE_TEXT = 600
_OPENING = 160
_AROUND = 45
# Only a name: the component comes from a plugin.
_WITHOUT_STOP_WORDS = "words:stop_words=true,stem=none"
_SAMPLED_TEXTS = 2000
_SHORT_WORD = 3
_COMMON_SHARE = 0.1
_COMMON_COUNT = 20


def confused_pairs(outcome: Outcome, scale: Sequence[str] = ()) -> list[dict[str, Any]]:
    """How often one category was missed in a document that was wrongly given another.

    These are the commonest pairs, in the order of the `scale` if there is one.
    """
    truth = outcome.true_labels
    given = outcome.given_labels
    pairs = ((truth > given).astype(np.int32).T @ (given > truth).astype(np.int32)).tocoo()
    support = column_counts(truth)
    found = [
        {
            "true": outcome.categories[pairs.row[at]],
            "given": outcome.categories[pairs.col[at]],
            "documents": int(pairs.data[at]),
            "share": pairs.data[at] / support[pairs.row[at]],
        }
        for at in np.lexsort((pairs.col, pairs.row, -pairs.data))[:_PAIRS]
    ]
    return sorted(found, key=lambda x: (place_on(scale, x["true"]), place_on(scale, x["given"])))


def worst_mistakes(model: Model, corpus: Corpus, outcome: Outcome) -> list[dict[str, Any]]:
    """Less those whose only fault is a label that training never saw, which is listed elsewhere."""
    outcome = outcome.without_abstaining()
    is_filler = _filler_test(model, corpus)
    truth = outcome.true_labels
    given = outcome.given_labels
    rows = mistakes(outcome)[0]
    roles_of = {"wrong": given > truth, "missed": truth > given, "right": truth * given}
    is_fault = (truth != given) @ (outcome.training_support > 0) | (row_counts(given > truth) > 0)
    found = []
    for row in rows[is_fault[rows]][:_MISTAKES].tolist():
        scores = outcome.shortlist[[row]].dense()[0]
        names = {
            role: [
                outcome.categories[column]
                for column in sorted(columns_in(marks, row), key=(-scores).__getitem__)
            ]
            for role, marks in roles_of.items()
        }
        text = corpus.texts[row]
        known = [name for name in names["missed"] if name in model.categories]
        roles = {"wrong": names["wrong"], "missed": known}
        marked = _deciding_words(model, corpus.subset([row]), roles, is_filler)
        found.append({"id": corpus.ids[row], **names, "pieces": list(_pieces(text, marked))})
    return found


def _filler_test(model: Model, corpus: Corpus) -> Callable[[str], bool]:
    """Function words: those on the English list, and in any language the short and common ones."""
    tokenizer = model.registry.build("tokenizer", _WITHOUT_STOP_WORDS)
    texts = corpus.texts[:: len(corpus) // _SAMPLED_TEXTS + 1]
    words = (set(re.findall(r"\w+", text[:_WHOLE_TEXT].casefold())) for text in texts)
    frequency = collections.Counter(itertools.chain.from_iterable(words))

    def is_filler(word: str) -> bool:
        is_short = len(word) <= _SHORT_WORD and word.lower() != word.upper()
        is_common = frequency[word.casefold()] > max(_COMMON_SHARE * len(texts), _COMMON_COUNT)
        return (is_short and is_common) or not list(tokenizer.tokens(word))

    return is_filler


def _deciding_words(
    model: Model,
    document: Corpus,
    categories: Mapping[str, Sequence[str]],
    is_filler: Callable[[str], bool],
) -> dict[Span, dict[str, Any]]:
    """Each place with the role and category that its word speaks for most."""
    asked = [(role, name) for role, names in categories.items() for name in names[:2]]
    if not (document.texts[0] and asked):
        return {}
    weights = model.word_weights(document, [name for _, name in asked], 2 * _WORDS)
    found: list[dict[str, Any]] = [
        {**word, "role": role, "category": category}
        for (role, category), words in zip(asked, weights, strict=True)
        for word in itertools.islice((x for x in words if not is_filler(x["word"])), _WORDS)
        if word["weight"] > 0
    ]
    found.sort(key=lambda word: word["weight"])
    strong = [word for word in found if word["weight"] >= _MIN_SHARE * found[-1]["weight"]]
    return {span: word for word in strong for span in word["spans"]}


def _pieces(text: str, marked: Mapping[Span, dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The text to show in order, each piece with its word's facts if it is marked."""
    shown = 0
    for start, end in _windows(text, [tuple(word["spans"][0]) for word in marked.values()]):
        if start > shown:
            yield " … ", None
        inside = [span for span in marked if start <= span[0] and span[1] <= end]
        for span in itertools.pairwise(sorted({start, end, *itertools.chain(*inside)})):
            yield text[slice(*span)], marked.get(span)
        shown = end
    if shown < len(text):
        yield " …", None


def _windows(text: str, spans: Sequence[Span]) -> list[list[int]]:
    if len(text) <= _WHOLE_TEXT:
        return [[0, len(text)]]

    def at_a_space(place: int) -> int:
        space = text.find(" ", place, place + 20)
        return min(place if space < 0 else space, len(text))

    windows = [[0, at_a_space(_OPENING if spans else _WHOLE_TEXT)]]
    for start, end in sorted(set(spans)):
        last = at_a_space(min(end, start + _WHOLE_TEXT) + _AROUND)
        if start - 2 * _AROUND <= windows[-1][1]:
            windows[-1][1] = max(windows[-1][1], last)
        else:
            windows.append([at_a_space(start - _AROUND), last])
    return windows
