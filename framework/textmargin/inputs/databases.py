"""A database's URL, and its errors, without giving away a password."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from textmargin.errors import DataError, PluginError, TextmarginError, require, without_password

OWN_TABLES = "textmargin_"
"""How the names of the tables that textmargin makes begin, unless the user names one."""


def database_url(text: str) -> Any:
    """As SQLAlchemy's. PostgreSQL's usual spellings get the driver that the extra installs."""
    alchemy = require("sqlalchemy", "sql")
    spelt = re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", text)
    url = None
    with contextlib.suppress(alchemy.exc.ArgumentError, ValueError):
        url = alchemy.make_url(spelt)
    # The rest of a password with an @ in it would be taken for the host, and then be shown.
    if url is None or spelt.partition("?")[0].count("@") > 1 + (url.username or "").count("@"):
        raise DataError(
            f"{without_password(text)} is not a database's URL",
            cure="in a password, write @ as %40",
        )
    return url


@contextlib.contextmanager
def database_errors(url: Any, name: str, verb: str) -> Iterator[None]:
    """Turns a driver's errors, which may quote the password, into ours."""
    try:
        yield
        return
    except ImportError as error:
        raise PluginError(f"{name} needs its driver ({error})", cure="install it") from None
    except TextmarginError:
        raise
    except Exception as error:
        reason = " ".join(str(getattr(error, "orig", None) or error).split())
    for secret in sorted(_secrets(url), key=len, reverse=True):
        reason = reason.replace(secret, "***")
    raise DataError(f"cannot {verb} {name}: {reason[:300]}") from None


def _secrets(url: Any) -> set[str]:
    options = (
        x for key, x in url.query.items() if re.search("pass|pwd|secret|token|odbc", key, re.I)
    )
    return {str(secret) for secret in (url.password, *options) if secret}
