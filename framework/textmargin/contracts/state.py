"""What a fitted component puts in the model file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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


class Exporter(Protocol):
    """A format in which a model runs without textmargin."""

    def export(self, targets: Sequence[State], registry: Any, /) -> bytes:
        """The file's content, or a `ConfigError` that names what it cannot reproduce.

        Each target is as in the model file. For a hierarchy or an order, `sums` is a matrix that
        turns the learner's scores into the categories'. `formulas` has the further numbers behind
        the probabilities (`curve`), `in_scope` (`scope`) and their odds (`least_share`).
        """
