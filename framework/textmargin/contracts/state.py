"""What a fitted component puts in the model file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

State: TypeAlias = Mapping[str, Any]
"""JSON values, numeric arrays, CSR matrices and registered components, in lists and dicts."""


@runtime_checkable
class VersionedState(Protocol):
    """A weighting, learner or decision whose `state()` has changed between its releases.

    The model file records the version. State that was saved without one has version 1.
    """

    @property
    def state_version(self) -> int:
        """The version of the state that it writes now."""

    def migrate(self, state: State, version: int, /) -> State:
        """State of this older version, as the next version would have written it."""
