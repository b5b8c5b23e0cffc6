"""Exports that no reader knows, which would otherwise be taken for a table or a folder of texts."""

import re
from pathlib import PurePosixPath

from textmargin import DataError, setting
from textmargin.sources import Source
from textmargin_plugins.readers.common import sample_lines

_DATE_AND_TIME = r"\d{1,4}[./-]\d\d?[./-]\d{1,4},? \d\d?[:.]\d\d"
_HALF_OF_DAY = r"(?:\s?[ap]\.? ?m\.?)?"
# An iPhone writes the first form, with seconds, and Android the second.
_WHATSAPP_LINE = re.compile(
    rf"\u200e?\[{_DATE_AND_TIME}[:.]\d\d{_HALF_OF_DAY}\] |{_DATE_AND_TIME}{_HALF_OF_DAY} - ",
    re.IGNORECASE,
)
_SENDER = re.compile(r"[^:]{1,60}: ")
# A log has lines of the same shape.
_LOG_LEVEL = re.compile(r"\W*(debug|info|warn|warning|error|fatal|critical)\b", re.IGNORECASE)
_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_LEX = re.compile(r'"importType"\s*:\s*"LEX"|"sampleUtterances"\s*:\s*\[')


def refuse_unread_export(source: Source) -> None:
    files = {PurePosixPath(path).name for path in source.paths}
    if "channels.json" in files and ("users.json" in files or any(map(_SLACK_DAY.match, files))):
        raise _unread(source, "a Slack export", "messages")
    if "_chat.txt" in files:
        raise _unread(source, "a WhatsApp chat", "messages")
    if _is_whatsapp(source):
        as_lines = f". Its plain lines, with no labels, are read with {setting('format', 'lines')}"
        raise _unread(source, "a WhatsApp chat", "messages", as_lines)
    is_object = re.match(r'\s*\{\s*"', source.sample) and not re.search(r"}\r?\n{", source.sample)
    if any("BotLocales/" in path for path in source.paths) or (
        is_object and _LEX.search(source.sample)
    ):
        raise _unread(source, "an Amazon Lex bot", "utterances and their intents")


def _is_whatsapp(source: Source) -> bool:
    lines = sample_lines(source, 20)
    if not lines or not _WHATSAPP_LINE.match(lines[0]):
        return False
    messages = [line[found.end() :] for line in lines if (found := _WHATSAPP_LINE.match(line))]
    return sum(bool(_SENDER.match(x)) and not _LOG_LEVEL.match(x) for x in messages) >= 2


def _unread(source: Source, kind: str, content: str, further_cure: str = "") -> DataError:
    return DataError(
        f"{source.name} is {kind}, which textmargin does not read",
        cure=f"save its {content} as a table, with a row for each{further_cure}",
    )
