"""Places to run work."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from textmargin.runtime.context import Context, Pool


class Executor(Protocol):
    """A place to run work."""

    def start(
        self, context: Context, plugins: Mapping[str, str], /
    ) -> AbstractContextManager[Pool]:
        """`plugins` has the version of each distribution that the work needs."""


@runtime_checkable
class AdoptingExecutor(Protocol):
    """An executor that users can ask for with another library's object, such as its client."""

    @classmethod
    def adopt(cls, value: object, /) -> Executor | None:
        """An executor for the object; None if it is not one that this class knows."""
