"""Taking what recurs out of a text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from textmargin.data.boilerplate import shapes

RUN_WORDS = 6
_STORED = ("passages", "questions", "headers")
# The rest of a longer text is left out. Nothing that compares texts reads so far.
CHARACTERS_READ = 10_000


@attrs.frozen(repr=False)
class Boilerplate:
    """What recurs in some texts without saying what they are about. Each part is a set of keys."""

    passages: frozenset[int] = frozenset()
    """Lines and sentences."""
    runs: frozenset[int] = frozenset()
    """Runs of words, for a passage that is wrapped anew or has no full stop before it."""
    questions: frozenset[int] = frozenset()
    """The names of the fields whose values are the writer's own words, as a subject is."""
    headers: frozenset[int] = frozenset()
    """The names of the other fields, such as a sender or a version."""
    key_bits: int = 32
    """How many of its lowest bits a passage's key is known by."""

    def state(self) -> dict[str, Any]:
        keys = {name: sorted(getattr(self, name)) for name in _STORED}
        return {**keys, "key_bits": self.key_bits}

    @classmethod
    def restore(cls, state: Mapping[str, Any] | None) -> Boilerplate | None:
        if state is None:
            return None
        if not 0 < state["key_bits"] <= 32:
            raise ValueError("the keys of its passages have no such length")
        keys = {name: frozenset(state[name]) for name in _STORED}
        return cls(
            keys["passages"], frozenset(), keys["questions"], keys["headers"], state["key_bits"]
        )

    def own_words(self, text: str) -> str:
        """The text without all that, or its paths. One that has nothing else stays whole."""
        text = text[:CHARACTERS_READ]
        kept = (part for line in self.answers(text) for part in self.own_parts(line))
        own = shapes.without_paths(self._without_runs(" ".join(kept)))
        return " ".join(own.split()) if any(map(str.isalpha, own)) else " ".join(text.split())

    def answers(self, text: str) -> Iterator[str]:
        """The lines that a person wrote, less the headers and the names of the other fields."""
        has_fields = self.questions or self.headers
        for line in shapes.written_lines(text):
            field = shapes.field_of(line) if has_fields else None
            if field is not None and field[0] in self.questions:
                yield field[1]
            elif field is None or field[0] not in self.headers:
                yield line

    def own_parts(self, line: str) -> list[str]:
        if not self.passages:
            return [line]
        if self._recurs(line):
            return []
        sentences = shapes.sentences_of(line)
        if len(sentences) == 1:
            return sentences
        return [sentence for sentence in sentences if not self._recurs(sentence)]

    def _recurs(self, passage: str) -> bool:
        return shapes.key_of(shapes.words_of(passage)) % 2**self.key_bits in self.passages

    def _without_runs(self, text: str) -> str:
        if not self.runs:
            return text
        matches = list(shapes.word_matches(text))
        words = [match[0].casefold() for match in matches]
        pieces = []
        position = 0
        for first in range(len(words) - RUN_WORDS + 1):
            if shapes.key_of(words[first : first + RUN_WORDS]) in self.runs:
                pieces.append(text[position : matches[first].start()])
                position = matches[first + RUN_WORDS - 1].end()
        return " ".join([*pieces, text[position:]])
