"""Asking whether a component has an optional ability."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeGuard, TypeVar

T = TypeVar("T")


def supports(component: object, ability: Callable[..., T]) -> TypeGuard[T]:
    """Whether a component, or its class, follows a runtime-checkable protocol.

    This is stricter than `isinstance`, which takes an option that happens to be named `count` or
    `dimension` for the method of that name.
    """
    methods, attributes = _members(ability)
    return all(callable(getattr(component, name, None)) for name in methods) and all(
        getattr(component, name, None) is not None for name in attributes
    )


@functools.cache
def _members(ability: Any) -> tuple[list[str], list[str]]:
    """The names of a protocol's methods, and of its properties."""
    members = [pair for pair in inspect.getmembers(ability) if not pair[0].startswith("_")]
    return (
        [name for name, member in members if callable(member)],
        [name for name, member in members if not callable(member)],
    )
