"""A chat model behind OpenAI's protocol, which Ollama, llama.cpp and vLLM speak too."""

import functools
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import attrs

from textmargin import ConfigError, option, require
from textmargin.protocols import Reply, Task, TeacherError
from textmargin_plugins.teachers import failures, prompts

_OPENAI = "https://api.openai.com/v1"
_THIS_MACHINE = re.compile(r"localhost|127(\.\d+){3}|::1")
_FINISHES = {"length": "the reply was cut off", "content_filter": "a refusal"}
# Ollama's smallest default. Its others are powers of two as well.
_SMALLEST_CONTEXT = 2048
_FEWEST_TO_JUDGE = 256


@attrs.frozen(slots=False)
class OpenAIChat:
    """A chat model at OpenAI, or at any server with its protocol. It needs the 'llm' extra."""

    model: str = option("", "The model's name at the server. It must be given.")
    url: str | None = option(None, "Such as http://127.0.0.1:11434/v1; by default OpenAI's.")
    prompt: str | None = option(None, "A file with your own prompt. {categories} lists them.")
    allow_none: bool = option(False, "Let it answer 'none of these'.")
    at_once: int = option(4, "The most requests side by side.", at_least=1, at_most=256)
    timeout: float = option(30.0, "The seconds to wait for a reply.", above=0)
    max_characters: int = option(4000, "Only so much of a text is sent.", at_least=1)
    max_enum: int = option(500, "With more categories, the schema lists none.", at_least=0)
    temperature: float | None = option(0.0, "Give none for a model that takes none.", at_least=0)
    key_variable: str = option("OPENAI_API_KEY", "The environment variable that holds the key.")

    def __attrs_post_init__(self) -> None:
        if self.url is not None:
            _check_url(self.url)
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_variable):
            raise ConfigError("option 'key_variable' is a variable's name in capitals, not a key")

    @property
    def _address(self) -> str:
        url = self.url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        _check_url(url)
        return url.rstrip("/")

    @property
    def _is_local(self) -> bool:
        return _THIS_MACHINE.fullmatch(urlsplit(self._address).hostname or "") is not None

    def destination(self) -> str:
        where = "on this machine" if self._is_local else "outside this machine"
        return (
            f"the model {self.model!r} at {self._address}, {where}, each cut to its first "
            f"{self.max_characters:,} characters"
        )

    def identity(self, task: Task) -> str:
        self._client  # noqa: B018  # a missing key or package is found before any work
        return json.dumps([self._address, self._request("", task), self.max_characters])

    @functools.cached_property
    def _own_prompt(self) -> str | None:
        if self.prompt is None:
            return None
        try:
            own = Path(self.prompt).read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "it is not in UTF-8"
            raise ConfigError(f"cannot read the prompt {self.prompt}: {cause}") from None
        if "{text}" in own:
            raise ConfigError(
                f"{self.prompt} has {{text}}, but a text is sent apart from the prompt",
                cure="take that out",
            )
        return own

    @functools.cached_property
    def _key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self._address == _OPENAI:
            raise ConfigError(f"OpenAI needs a key in the environment variable {self.key_variable}")
        if not re.fullmatch(r"[!-~]*", key):
            raise ConfigError(f"{self.key_variable} has a space or a character outside ASCII")
        return key or "none"

    @functools.cached_property
    def _client(self) -> Any:
        if not self.model:
            raise ConfigError("the teacher needs a model", cure="write openai:model=NAME")
        openai = require("openai", "llm")
        # Texts go only where the user was told: not on to a redirect, nor from here to a proxy.
        transport = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not self._is_local)
        return openai.OpenAI(
            api_key=self._key,
            base_url=self._address,
            timeout=self.timeout,
            max_retries=0,  # each try is a call, so the caller must count them
            http_client=transport,
        )

    def _allows_none(self, task: Task) -> bool:
        return self.allow_none or task.may_be_empty

    def _request(self, text: str, task: Task) -> dict[str, Any]:
        allows_none = self._allows_none(task)
        schema = prompts.reply_schema(task, allows_none, self.max_enum)
        start = text[: self.max_characters].encode(errors="replace").decode()
        request = {
            "model": self.model,
            "messages": [
                {
                    "role": "system",
                    "content": prompts.instructions(task, self._own_prompt, allows_none),
                },
                {"role": "user", "content": start},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
        }
        return request if self.temperature is None else request | {"temperature": self.temperature}

    def ask(self, text: str, task: Task) -> Reply:
        openai = require("openai", "llm")
        request = self._request(text, task)
        try:
            response = self._client.chat.completions.with_raw_response.create(**request)
        except openai.APITimeoutError:
            raise TeacherError(f"there was no reply within {self.timeout:g} s") from None
        except openai.APIConnectionError:
            raise TeacherError("the server cannot be reached") from None
        except openai.APIStatusError as error:
            failure = error
        else:
            return self._reply(response.content, request, task)
        # Outside the handler, so that no traceback shows the server's words.
        return failures.of_status(failure, self.key_variable)

    def _reply(self, content: bytes, request: dict[str, Any], task: Task) -> Reply:
        try:
            body = json.loads(content)
            choice = body["choices"][0]
            message = dict(choice["message"])
            usage = dict(body.get("usage") or {})
        except (ValueError, TypeError, LookupError):
            raise TeacherError("the server's reply is not a chat completion") from None
        taken, given = (_count(usage.get(x)) for x in ("prompt_tokens", "completion_tokens"))
        sent = " ".join(each["content"] for each in request["messages"])
        if taken is not None and _was_cut(sent, taken):
            cause = "the server cut the prompt, so give it a longer context or lower max_characters"
            return Reply(None, cause, taken, given, is_final=False)
        reason = (
            "a refusal"
            if message.get("refusal")
            else _FINISHES.get(str(choice.get("finish_reason")))
        )
        if reason is not None:
            return Reply(None, reason, taken, given)
        labels = prompts.labels_in(message.get("content"), task, self._allows_none(task))
        return Reply(labels, "an invalid reply" if labels is None else "", taken, given)


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    if parts.username is not None or parts.query:
        raise ConfigError(
            "the teacher's url may hold no password or query",
            cure="put the key in the environment variable OPENAI_API_KEY",
        )
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ConfigError("the teacher's url must begin with http:// or https://")


def _count(value: Any) -> int | None:
    """Some servers give 0 for a count that they do not make."""
    return value if type(value) is int and value > 0 else None


def _was_cut(sent: str, tokens: int) -> bool:
    """Ollama drops the start of a prompt that does not fit, and counts a whole context of tokens.

    No tokenizer gives fewer tokens than words, either. But a very small count may be of only what
    the server had not cached.
    """
    fills_context = tokens >= _SMALLEST_CONTEXT and tokens.bit_count() == 1
    return fills_context or _FEWEST_TO_JUDGE <= tokens < len(sent.split())
