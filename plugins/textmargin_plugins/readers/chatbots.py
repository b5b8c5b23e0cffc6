"""The example phrases of each intent, as chatbots' makers keep them."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from textmargin import DataError, Document, setting
from textmargin.sources import Layout, ReadOptions, Source
from textmargin_plugins.readers.common import as_text, refuse_columns
from textmargin_plugins.readers.json_files import objects
from textmargin_plugins.readers.labels import LabelParser

Example = tuple[str | None, str]
"""An intent and a text. None is a counterexample, which belongs to no intent."""

_INTENT_FILE = re.compile(r"\bintents/.*\.json$")
_ES_PHRASES = re.compile(r"(.*\bintents/[^/]+)_usersays_[\w-]+\.json")
_CX_PHRASES = re.compile(r"(.*\bintents/([^/]+))/trainingPhrases/[\w-]+\.json")


def intent_documents(
    examples: Iterable[Example], format: str, source: Source, options: ReadOptions
) -> Iterator[Document]:
    if options.text_columns not in ((), ("text",)) or options.label_columns not in (
        (),
        ("intent",),
    ):
        refuse_columns(source, options, format)
    try:
        pairs = [(name and name.strip(), (text or "").strip()) for name, text in examples]
    except (AttributeError, KeyError, TypeError) as error:
        fault = (
            f"{error} is missing" if isinstance(error, KeyError) else "a value has the wrong type"
        )
        raise DataError(
            f"{source.name} is not as {format} exports it, since {fault}",
            cure=f"name another format with {setting('format')}",
        ) from None
    source.layout = Layout(["text"], ["intent"])
    # An intent is one label, whatever its name holds, unless the user says otherwise.
    parser = LabelParser(source, options, ()) if options.label_separator else None
    for number, (intent, text) in enumerate(pairs, 1):
        document = Document(str(number), text, labelled=None if intent == "" else True)
        if intent:
            document.labels = parser[intent].labels if parser else (intent,)
        if options.keep_fields:
            document.fields = {"text": text, "intent": intent}
        yield document


def has_keys(source: Source, *keys: str) -> bool:
    """Whether it is one JSON object, and its start has all these keys at some depth."""
    is_object = source.sample.lstrip().startswith("{") and not re.search(r"}\r?\n{", source.sample)
    return is_object and all(re.search(rf'"{key}"\s*:\s*[\[{{]', source.sample) for key in keys)


@attrs.frozen
class Watson:
    """The intents of a Watson Assistant workspace or skill. Counterexamples are in no category."""

    def sniff(self, source: Source) -> float:
        has_intents = has_keys(source, "intents", "examples") and '"intent"' in source.sample
        # A long dialog, or a few dozen actions, can come before the intents.
        is_skill = has_keys(source, "workspace", "actions", "steps")
        return 0.93 if has_intents or is_skill or has_keys(source, "dialog_nodes") else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        return intent_documents(_watson(source), "watson", source, options)


def _watson(source: Source) -> Iterator[Example]:
    for _, skill in objects(source):
        workspace = skill.get("workspace", skill)
        # In a skill of actions, an intent has a generated name and its action has the user's.
        actions = (x for x in workspace.get("actions", ()) if x.get("title"))
        titles = {(x.get("condition") or {}).get("intent"): x["title"] for x in actions}
        for intent in workspace["intents"]:
            name = titles.get(intent["intent"], intent["intent"])
            yield from ((name, example["text"]) for example in intent.get("examples") or ())
        yield from ((None, example["text"]) for example in workspace.get("counterexamples") or ())


@attrs.frozen
class Luis:
    """The utterances of a LUIS app, or of a Conversational Language Understanding project."""

    def sniff(self, source: Source) -> float:
        # Long lists of entities can come before the utterances.
        is_app = has_keys(source) and '"luis_schema_version"' in source.sample
        is_app = is_app or has_keys(source, "intents", "closedLists")
        is_app = is_app or (has_keys(source, "assets") and '"projectKind"' in source.sample)
        return 0.94 if is_app or has_keys(source, "intents", "utterances") else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        apps = (app.get("assets", app) for _, app in objects(source))
        examples = ((_luis_intent(x), x["text"]) for app in apps for x in app["utterances"])
        return intent_documents(examples, "luis", source, options)


def _luis_intent(utterance: dict[str, Any]) -> str | None:
    """Every app has an intent called None, for what belongs to no other."""
    intent = utterance.get("intent") or ""
    return None if intent == "None" else intent


@attrs.frozen
class Intents:
    """An intents.json, in which each intent has a tag and its patterns."""

    def sniff(self, source: Source) -> float:
        is_json = re.match(r'\s*(\[\s*)?\{\s*"', source.sample)
        has_patterns = re.search(r'"patterns"\s*:\s*\[\s*"', source.sample)
        return 0.92 if is_json and has_patterns and re.search(r'"tag"\s*:', source.sample) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        if options.text_columns == ("patterns",):
            options = attrs.evolve(options, text_columns=())
        if options.label_columns == ("tag",):
            options = attrs.evolve(options, label_columns=())
        return intent_documents(_patterns(source), "intents", source, options)


def _patterns(source: Source) -> Iterator[Example]:
    for _, holder in objects(source):
        for intent in holder.get("intents", [holder]):
            patterns = intent["patterns"]
            for text in [patterns] if isinstance(patterns, str) else patterns:
                yield as_text(intent["tag"]), text


@attrs.frozen
class Dialogflow:
    """The training phrases of a Dialogflow ES or CX agent. A fallback's are in no category."""

    def sniff(self, source: Source) -> float:
        if has_keys(source, "userSays"):
            return 0.93
        has_agent = any(re.fullmatch(r"([^/]+/)?agent\.json", path) for path in source.paths)
        has_phrases = any(
            _ES_PHRASES.fullmatch(x) or _CX_PHRASES.fullmatch(x) for x in source.paths
        )
        # The phrases may come after the first hundred files.
        has_intents = len(source.paths) == 100 or any(map(_INTENT_FILE.search, source.paths))
        return 0.96 if has_phrases or (has_agent and has_intents) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        if source.paths:
            return intent_documents(_agent(source), "dialogflow", source, options)
        if not has_keys(source, "userSays"):
            raise DataError(f"{source.name} is not an agent", cure="name its zip file or folder")
        examples = (x for _, intent in objects(source) for x in _own_phrases(intent))
        return intent_documents(examples, "dialogflow", source, options)


def _agent(source: Source) -> Iterator[Example]:
    files: dict[str, Any] = {}
    for path, content in source.files():
        if _INTENT_FILE.search(path):
            with _naming_damage(f"{source.name}/{path}"):
                files[path] = json.loads(content)
    for path in sorted(files):
        # A file's name loses characters that its intent's name has.
        if found := _ES_PHRASES.fullmatch(path):
            intent = {"name": found[1].rpartition("/")[2], **files.get(f"{found[1]}.json", {})}
            yield from _own_phrases(intent | {"userSays": files[path]})
        elif found := _CX_PHRASES.fullmatch(path):
            intent = files.get(f"{found[1]}/{found[2]}.json", {})
            name = None if intent.get("isFallback") else intent.get("displayName", found[2])
            yield from ((name, _joined(x["parts"])) for x in files[path].get("trainingPhrases", ()))
        elif "userSays" in files[path]:
            yield from _own_phrases(files[path])


def _own_phrases(intent: dict[str, Any]) -> Iterator[Example]:
    """Those inside an ES intent, as in an old agent or an intent that is downloaded by itself."""
    name = None if intent.get("fallbackIntent") else intent["name"]
    return ((name, _joined(phrase["data"])) for phrase in intent["userSays"])


def _joined(parts: list[dict[str, Any]]) -> str:
    return "".join(part.get("text") or "" for part in parts)


@contextlib.contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise DataError(f"{name} is not valid JSON, or is nested too deeply ({error})") from None
