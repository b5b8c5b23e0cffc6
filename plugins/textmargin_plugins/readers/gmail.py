"""The labels in Gmail's export, which puts all the mail into one mbox."""

import csv
import os
from collections.abc import Sequence

from textmargin.sources import Source
from textmargin_plugins.readers.messages import Mail

LABELS_HEADER = "X-Gmail-Labels"
# Gmail gives these by itself, to say where a mail is or what has been done with it.
_STATES = frozenset(
    (
        *("Archived", "Chat", "Draft", "Drafts", "Important", "Inbox", "Muted", "Opened"),
        *("Scheduled", "Sent", "Snoozed", "Starred", "Trash", "Unread"),
    )
)
_AUTOMATIC = ("Category ", "IMAP_")


def _all_labels(header: str) -> list[str]:
    return [label.strip() for label in next(csv.reader([header], skipinitialspace=True))]


def own_labels(header: str) -> list[str]:
    """Those that the user gave."""
    return [x for x in _all_labels(header) if x not in _STATES and not x.startswith(_AUTOMATIC)]


def is_whole_export(source: Source, mailbox_name: str, paths: Sequence[str]) -> bool:
    """Gmail can also export a mailbox for each label, and then their names are the categories."""
    suffix = os.path.splitext(source.name)[1]
    if sum(os.path.splitext(path)[1] == suffix for path in paths) > 1:
        return False
    headers = source.head.replace(b"\r\n", b"\n").lstrip(b"\xef\xbb\xbf\n").partition(b"\n\n")[0]
    header = Mail(headers, source.encoding).header(LABELS_HEADER)
    return bool(header) and mailbox_name.casefold() not in map(str.casefold, _all_labels(header))
