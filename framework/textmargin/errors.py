"""Errors and warnings meant for users."""

import warnings
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any


class TextmarginError(Exception):
    """A problem that the user can cure; the message names the cause."""


class ConfigError(TextmarginError, ValueError):
    """An unknown component or option, or settings that do not fit together."""


class DataError(TextmarginError, ValueError):
    """Documents that cannot be read, written or learnt from."""


class ModelFileError(TextmarginError):
    """A model file that is missing, damaged or too new."""


class PluginError(TextmarginError):
    """A plugin or an optional extra that is missing, clashes or breaks its protocol."""


class TextmarginWarning(UserWarning):
    """The work went on, but the user should know something about it."""


class ConvergenceWarning(TextmarginWarning):
    """A solver stopped at its limit before it reached the optimum."""


def require(module: str, extra: str) -> Any:
    """Import a module of an optional extra, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PluginError(
            f"this needs the '{extra}' extra ({error}). "
            f"Install it with: pip install 'textmargin[{extra}]'"
        ) from error


def unknown_name(what: str, name: str, valid: Iterable[str]) -> ConfigError:
    """The error for a misspelt name, with the nearest valid one."""
    import difflib

    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    choices = sorted(by_lower_case.values())
    listed = ", ".join(choices[:40]) + (", ..." if len(choices) > 40 else "")
    return ConfigError(f"unknown {what} '{name}'.{hint} Valid: {listed or 'none'}")


def warn(message: str) -> None:
    """Tell the user something that they should know, and go on."""
    warnings.warn(message, TextmarginWarning, stacklevel=3)


def listed(names: Sequence[str], limit: int = 5) -> str:
    """The first few names for a message, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
