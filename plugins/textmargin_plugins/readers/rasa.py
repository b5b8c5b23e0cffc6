"""Rasa's NLU training data."""

import re
from collections.abc import Iterator
from typing import Any

import attrs

from textmargin import DataError, Document
from textmargin.sources import MAX_DOCUMENT_SIZE, ReadOptions, Source
from textmargin_plugins.readers.chatbots import Example, has_keys, intent_documents
from textmargin_plugins.readers.json_files import objects

# [Berlin](city), [Berlin]{"entity": "city"} and [Berlin][{"entity": "city"}, ...]
_ENTITY = re.compile(r"\[([^\[\]]++)\](?:\([^()]++\)|\{[^{}]++\}|\[(?:[\s,]*+\{[^{}]*+\})++\s*+\])")
_NLU_KEY = re.compile(r"(?<![^\r\n])nlu:[ \t]*+[#\r\n]")
_ITEM = re.compile(r"[\r\n][ \t]*+(- +)?(intent|synonym|regex|lookup):")
_HEADING = re.compile(r"##\s*(intent|synonym|regex|lookup):(.+)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


@attrs.frozen
class Rasa:
    """The examples of each intent in Rasa's YAML, JSON or Markdown, without entity marks."""

    def sniff(self, source: Source) -> float:
        if has_keys(source, "rasa_nlu_data"):
            return 0.95
        if _is_markdown(source):
            return 0.9
        return 0.9 if _NLU_KEY.search(source.sample) and _ITEM.search(source.sample) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        if has_keys(source, "rasa_nlu_data"):
            return intent_documents(_json_examples(source), "rasa", source, options)
        marked = _markdown_examples(source) if _is_markdown(source) else _examples(source)
        examples = ((intent, _ENTITY.sub(r"\1", text)) for intent, text in marked)
        return intent_documents(examples, "rasa", source, options)


def _json_examples(source: Source) -> Iterator[Example]:
    for _, whole in objects(source):
        for key in ("common_examples", "intent_examples", "entity_examples"):
            for example in whole["rasa_nlu_data"].get(key) or ():
                yield example.get("intent") or "", example["text"]


def _is_markdown(source: Source) -> bool:
    return _HEADING.match(_COMMENT.sub("", source.sample).lstrip()) is not None


def _markdown_examples(source: Source) -> Iterator[tuple[str, str]]:
    intent = None
    for line in map(str.strip, re.split(r"[\r\n]", _COMMENT.sub("", _whole_text(source)))):
        if line.startswith("##"):
            heading = _HEADING.match(line)
            intent = heading[2] if heading and heading[1] == "intent" else None
        elif intent and line.startswith(("-", "*", "+")):
            yield intent, line[1:]


def _examples(source: Source) -> Iterator[tuple[str, str]]:
    """Each example with its intent. YAML's nodes keep line numbers, and leave `yes` a string."""
    import yaml

    def expect(node: Any, kind: Any, what: str) -> Any:
        if not isinstance(node, kind):
            raise DataError(f"{source.name}, line {node.start_mark.line + 1}: expected {what}")
        return node.value

    def mapping(node: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in expect(node, yaml.MappingNode, "keys with values, as in Rasa's format"):
            name = expect(key, yaml.ScalarNode, "a name")
            if found.setdefault(name, value) is not value:
                raise DataError(f"{source.name}, line {key.start_mark.line + 1}: {name!r} again")
        return found

    try:
        root = yaml.compose(_whole_text(source), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{source.name}, line {mark.line + 1}" if mark else source.name
        raise DataError(f"{place}: not valid YAML ({getattr(error, 'problem', error)})") from None
    nlu = mapping(root).get("nlu") if root else None
    if nlu is None or nlu.value == "":  # such as a file of stories
        return
    for item in map(mapping, expect(nlu, yaml.SequenceNode, "a list of intents")):
        if "intent" not in item or "examples" not in item:  # a synonym, regex or lookup table
            continue
        intent = expect(item["intent"], yaml.ScalarNode, "a name")
        block = item["examples"]
        if isinstance(block, yaml.SequenceNode):
            for entry in block.value:
                text = mapping(entry).get("text", entry) if entry.id == "mapping" else entry
                yield intent, expect(text, yaml.ScalarNode, "an example with a 'text'")
            continue
        lines = expect(block, yaml.ScalarNode, "a list of examples").split("\n")
        for number, line in enumerate(map(str.strip, lines), block.start_mark.line + 2):
            if line.startswith("-"):
                yield intent, line[1:]
            elif line and not line.startswith("#"):
                raise DataError(f"{source.name}, line {number}: an example must start with '- '")


def _whole_text(source: Source) -> str:
    blocks = []
    size = 0
    for block in source.blocks():
        blocks.append(block)
        size += len(block)
        if size > MAX_DOCUMENT_SIZE:
            raise DataError(
                f"{source.name} is over the limit of {MAX_DOCUMENT_SIZE // 2**20} MB for Rasa's "
                "data",
                cure="split it",
            )
    return "".join(blocks)
