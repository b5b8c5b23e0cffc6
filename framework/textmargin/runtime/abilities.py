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
    for name in methods:  # plain loops, since every prediction asks several times
        if not callable(getattr(component, name, None)):
            return False
    return not attributes or all(getattr(component, x, None) is not None for x in attributes)


def has_flag(component: object, name: str) -> bool:
    """Whether a component has an optional attribute, such as `takes_weights`, and that is true."""
    flag = getattr(component, name, False)
    return not callable(flag) and bool(flag)


@functools.cache
def _members(ability: Any) -> tuple[list[str], list[str]]:
    """The names of a protocol's methods, and of its properties."""
    members = [pair for pair in inspect.getmembers(ability) if not pair[0].startswith("_")]
    return (
        [name for name, member in members if callable(member)],
        [name for name, member in members if not callable(member)],
    )
