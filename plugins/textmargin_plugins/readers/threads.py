"""The ids by which a mail names itself and the mails that it answers (RFC 5322, section 3.6.4)."""

import re
from collections.abc import Iterable
from typing import Any

from textmargin_plugins.readers.common import MISSING, as_text

THREAD_HEADERS = ("Message-ID", "In-Reply-To", "References")

_IN_BRACKETS = re.compile(r"<([^<>\s]+)>")
_NO_ID = MISSING | {"0", "-", "None", "null", "NULL", "nan", "NaN", "N/A"}


def message_ids(values: Iterable[Any]) -> tuple[str, ...]:
    """Those in some headers or cells. An export may have a list of them, or drop the brackets."""
    found: list[str] = []
    for value in values:
        for text in map(as_text, value if isinstance(value, list) else [value]):
            if bracketed := _IN_BRACKETS.findall(text):
                found += bracketed
            elif len(words := text.split()) == 1 or all("@" in word for word in words):
                found += [word for word in words if word not in _NO_ID]
    return tuple(dict.fromkeys(found))
