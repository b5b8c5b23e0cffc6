"""What a model says about one document, in the form that the page shows."""

import functools
from typing import Any, TypedDict

import textmargin as tm

SHOWN_CHARACTERS = 20_000
"""A longer text is cut here until the person asks for the rest."""
_RANKED = 50
_WORDS = 5
_EXPLAINED_LABELS = 3
_MIN_SHARE = 0.2


class Hint(TypedDict):
    ranking: list[str]
    """The likeliest categories first."""
    guess: list[str]
    marks: list[tuple[int, int]]
    """The places of the words that speak most for the guess, in code points and in order."""


@functools.cache
def _content_words() -> Any:
    """Marking "a" and "to" would only distract."""
    return tm.Registry.discover().build("tokenizer", "words:stop_words=true,stem=none")


def hint_for(model: tm.Model | None, text: str) -> Hint | None:
    """None if there is no model, or it knows nothing in the text."""
    if model is None:
        return None
    answer = model.classify([text], jobs=1)
    if not answer.known[0]:
        return None
    ranking = [name for name, _ in answer.top(_RANKED)[0]]
    guess = answer.guessed_labels[0]
    marks = set()
    for category in guess[:_EXPLAINED_LABELS] or ranking[:1]:
        words = tm.explain(model, text[:SHOWN_CHARACTERS], category, 2 * _WORDS)["for"]
        words = [word for word in words if _content_words().tokens(word["word"])][:_WORDS]
        strong = [word for word in words if word["weight"] >= _MIN_SHARE * words[0]["weight"]]
        marks |= {(int(start), int(end)) for word in strong for start, end in word["spans"]}
    return {"ranking": ranking, "guess": guess, "marks": sorted(marks)}
