"""Giving components their saved state back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from textmargin.components.registry import Registry
from textmargin.contracts.config import Block
from textmargin.contracts.state import State, VersionedState
from textmargin.data.boilerplate import Boilerplate
from textmargin.errors import PluginError
from textmargin.features.views import View, block_scales
from textmargin.runtime.abilities import supports


def state_versions(components: Iterable[object]) -> list[State]:
    return [
        {"component": component, "version": component.state_version}
        for component in components
        if supports(component, VersionedState)
    ]


def fields_of(part: Any) -> State | None:
    return None if part is None else attrs.asdict(part, recurse=False)


def block_state(block: Block) -> State:
    boilerplate = None if block.boilerplate is None else block.boilerplate.state()
    return attrs.asdict(block, recurse=False) | {"boilerplate": boilerplate}


def restored_block(state: State) -> Block:
    return Block(**{**state, "boilerplate": Boilerplate.restore(state.get("boilerplate"))})


def from_fields(kind: Any, state: State | None) -> Any:
    return None if state is None else kind(**state)


@attrs.frozen
class Restorer:
    """Gives components their saved state, migrated to the version that they now write."""

    _versions: Sequence[Mapping[str, Any]]
    _registry: Registry

    def restore(self, component: Any, state: State) -> Any:
        same_class = (x for x in self._versions if type(x["component"]) is type(component))
        saved = next((record["version"] for record in same_class), 1)
        current = component.state_version if supports(component, VersionedState) else 1
        if saved > current:
            entry = self._registry.entry_for(component)
            raise PluginError(
                f"the {entry.kind} '{entry.name}' saved version {saved} of its state, but the "
                f"installed one reads only up to {current}; upgrade {entry.distribution}"
            )
        for version in range(max(saved, 1), current):
            state = component.migrate(state, version)
        return component.restore(state)

    def views(self, blocks: Sequence[Block], states: Sequence[State]) -> list[View]:
        views = []
        for block, state, scale in zip(blocks, states, block_scales(blocks), strict=True):
            weighting = block.weighting
            weigher = None if weighting is None else self.restore(weighting, state["weigher"])
            views.append(View(state["columns"], weigher, scale))
        return views
