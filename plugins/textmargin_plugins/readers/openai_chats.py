"""OpenAI's JSON Lines: chats for fine-tuning, and the requests of a batch."""

from collections.abc import Iterator
from typing import Any

import attrs

from textmargin import DataError, Document
from textmargin.sources import ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.common import Oddities
from textmargin_plugins.readers.json_files import first_record, objects
from textmargin_plugins.readers.records import read_records

Turn = dict[str, Any]

_OF_REQUEST = frozenset(
    ("messages", "body", "custom_id", "method", "url", "tools", "functions", "parallel_tool_calls")
)


@attrs.frozen
class OpenAiChats:
    """OpenAI's chats or batch requests. The user's turn is the text, the assistant's the label."""

    def sniff(self, source: Source) -> float:
        record = first_record(source)
        # A sheet made from such chats has its own text.
        has_own_text = any(names.plain(key) in names.TEXT for key in record)
        is_chat = _turns(record) is not None and not has_own_text
        return 0.94 if is_chat or _is_batch_output(record) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        options = attrs.evolve(options, text_columns=options.text_columns or ("text",))
        return read_records(_records(source), "record", source, options)


def _records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    oddities = Oddities(source.name, "record")
    for number, written in objects(source):
        if _is_batch_output(written):
            raise DataError(
                f"{source.name} is the output of a batch, which has the answers but not the texts",
                cure="join it with the batch's input by custom_id, and save that as a table",
            )
        turns = _turns(written) or []
        roles = [turn["role"] for turn in turns]
        if "user" not in roles:
            raise DataError(f"{source.name}, record {number}: there is no turn of the user's")
        end = len(roles) - roles[::-1].index("user")
        start = max((at + 1 for at in range(end) if roles[at] == "assistant"), default=0)
        if "user" in roles[:start]:
            oddities.note("only the last exchange was read, and earlier ones are left out", number)

        record = {"id": written["custom_id"]} if "custom_id" in written else {}
        record["text"] = "\n".join(_contents(turns[start:end], "user"))
        further = {key: value for key, value in written.items() if key not in _OF_REQUEST}
        answers = _contents(turns[end:], "assistant")
        has_own_labels = any(names.plain(key) in names.CATEGORY for key in further)
        record["reply" if has_own_labels else "label"] = answers[-1] if answers else None
        yield number, record | further
    oddities.report()


def _is_batch_output(record: dict[str, Any]) -> bool:
    return {"custom_id", "response", "error"} <= record.keys()


def _turns(record: dict[str, Any]) -> list[Turn] | None:
    turns = record.get("messages")
    if "custom_id" in record and type(body := record.get("body")) is dict:
        turns = body.get("messages", body.get("input"))
        if type(turns) is str:
            return [{"role": "user", "content": turns}]
    if type(turns) is not list or not all(type(x) is dict and "role" in x for x in turns):
        return None
    return turns if any(turn["role"] == "user" for turn in turns) else None


def _contents(turns: list[Turn], role: str) -> list[str]:
    """The text of each turn in this role. A turn may be in parts, of which some are images."""
    found = []
    for turn in turns:
        content = turn.get("content")
        if type(content) is list:
            parts = (part.get("text") if type(part) is dict else part for part in content)
            content = "\n".join(part for part in parts if type(part) is str)
        if turn["role"] == role and content is not None:
            found.append(str(content))
    return found
