"""Errors and warnings meant for users."""

import contextlib
import logging
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any

# A message carries a setting between private-use characters until it is shown, so that one from
# a worker process is worded for the front end too.
_SETTING = re.compile("\U0010fff0(\\w+)(?:=(.*?))?\U0010fff1", re.DOTALL)


def setting(name: str, value: object = None) -> str:
    """A setting's name, and perhaps a value, to put in the message of an error or a warning.

    `setting("label_column")` reads `--label-column` on the command line, and `label_column=` in
    Python.
    """
    assignment = "" if value is None else f"={value}"
    return f"\U0010fff0{name}{assignment}\U0010fff1"


def _as_keyword(name: str, value: str | None) -> str:
    if value is None:
        return f"{name}="
    is_literal = value in ("True", "False") or value.replace(".", "", 1).isdigit()
    return f"{name}={value if is_literal else repr(value)}"


_wordings: list[Callable[[str, str | None], str]] = [_as_keyword]


@contextlib.contextmanager
def wording_settings(wording: Callable[[str, str | None], str]) -> Iterator[None]:
    """Have a front end word the settings in all messages, from their names and values."""
    _wordings.append(wording)
    try:
        yield
    finally:
        _wordings.remove(wording)


def worded(message: str) -> str:
    """The message with its settings as the present front end spells them."""
    return without_password(_SETTING.sub(lambda found: _wordings[-1](found[1], found[2]), message))


def without_password(text: str) -> str:
    """With the secrets of any database's URL hidden."""
    text = re.sub(r"(?i)([?&;]\w*(pass|pwd|secret|token|odbc)\w*=)[^&\s]+", r"\1***", text)
    return re.sub(r"(\w\w://?[^\s:/]*):(?!\d+/)(\S*|[^@\n]*)@", r"\1:***@", text)


class TextmarginError(Exception):
    """A problem that the user can cure. The message names the cause, and then any `cure`."""

    def __init__(self, *args: object, cure: str = "") -> None:
        super().__init__(*args)
        self.cure = cure

    @property
    def cause(self) -> str:
        """The message without its cure, for somebody who cannot change the settings."""
        return worded(super().__str__())

    def __str__(self) -> str:
        return f"{self.cause}; {worded(self.cure)}" if self.cure else self.cause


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

    def __str__(self) -> str:
        return worded(super().__str__())


class ConvergenceWarning(TextmarginWarning):
    """A solver stopped at its limit before it reached the optimum."""


def require(module: str, extra: str) -> Any:
    """Import a module of an optional extra, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PluginError(
            f"this needs the '{extra}' extra ({error}). "
            f"Install it from textmargin's folder with: pip install '.[{extra}]'"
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


def note(message: str) -> None:
    """Tell the user what was done. The command line shows it; Python logs it."""
    logging.getLogger("textmargin").info(worded(message))


def listed(names: Sequence[str], limit: int = 5) -> str:
    """The first few names for a message, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
