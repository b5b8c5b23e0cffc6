"""Components that label a text at a price, as a language model does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import attrs

from textmargin.errors import TextmarginError


@attrs.frozen
class Task:
    """What a teacher is asked of each text."""

    categories: Mapping[str, str]
    """Each name, with its description or an empty string."""
    single_label: bool = True
    may_be_empty: bool = False
    """Whether the answer may be that no category applies."""


@attrs.frozen
class Reply:
    """What one call gave."""

    labels: Sequence[str] | None
    """Empty if no category applies. None is no answer, as with a refusal."""
    reason: str = ""
    """Why there is no answer, in a few words that quote neither the text nor the reply."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    is_final: bool = True
    """Whether asking again would give the same. If so, the reply is saved."""

    @property
    def is_failure(self) -> bool:
        """Whether the text never reached the teacher, or nothing came back."""
        return not self.is_final and self.input_tokens is None


class TeacherError(TextmarginError):
    """A call that gave no reply. Its message must hold no key and no text."""

    def __init__(
        self,
        message: str,
        *,
        cure: str = "",
        is_lasting: bool = False,
        retry_after: float | None = None,
    ) -> None:
        """With `is_lasting`, every further call would fail too. `retry_after` is in seconds."""
        super().__init__(message, cure=cure)
        self.is_lasting = is_lasting
        self.retry_after = retry_after


class Teacher(Protocol):
    """Labels one text at a time. textmargin does the retrying, counting and saving.

    It may have the attributes `at_once`, for how many calls may run side by side, and `timeout`,
    for the seconds that `serve` waits for one.
    """

    def destination(self) -> str:
        """Where the texts go, as the user is told before the first is sent."""

    def identity(self, task: Task, /) -> str:
        """All but the text that a reply depends on. Replies are reused while it stays the same."""

    def ask(self, text: str, task: Task, /) -> Reply:
        """Make one call at most, or raise `TeacherError`. Several threads may call it at once."""
