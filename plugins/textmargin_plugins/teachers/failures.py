"""What a failed request means. The server's words are not repeated, as they may quote a text."""

import datetime
import email.utils
import re
from collections.abc import Mapping
from typing import Any

from textmargin.protocols import Reply, TeacherError

_SPENT = ("insufficient_quota", "billing_hard_limit_reached", "billing_not_active")
_TOO_LONG = re.compile(r"context.length|context.size|too.long|too.large|maximum.context", re.I)
_FILTERED = re.compile(r"content.filter|content.policy|invalid.prompt", re.I)
_PASSING = (408, 409, 429)
_CURES = {
    "temperature": "give the teacher the option temperature=none",
    "response_format": "use a model that takes a JSON schema, or lower the teacher's max_enum",
}


def of_status(error: Any, key_variable: str) -> Reply:
    """No answer, if the text was at fault. Otherwise it raises `TeacherError`."""
    status = error.status_code
    said = str(error.body)
    if status == 402 or any(code in said for code in _SPENT):
        raise TeacherError("the account's quota is spent", cure="add credit", is_lasting=True)
    if status in _PASSING or status >= 500:
        cause = (
            "the server limits the rate" if status == 429 else f"the server failed with {status}"
        )
        raise TeacherError(cause, retry_after=_retry_after(error.response.headers))
    if status in (401, 403):
        cure = f"put a valid one in the environment variable {key_variable}"
        raise TeacherError("the server refused the key", cure=cure, is_lasting=True)
    if status == 404:
        cure = "check the teacher's model, and its url, which usually ends in /v1"
        raise TeacherError("the server has no such model or path", cure=cure, is_lasting=True)
    if status < 400:
        cure = "give the teacher the url that texts should go to"
        raise TeacherError("the server redirects elsewhere", cure=cure, is_lasting=True)
    if status == 413 or _TOO_LONG.search(said):
        return Reply(None, "the text is too long for the teacher")
    if _FILTERED.search(said):
        return Reply(None, "a refusal")
    for field, cure in _CURES.items():
        if field in said:
            raise TeacherError(f"the server refused the {field}", cure=cure, is_lasting=True)
    raise TeacherError(
        f"the server refused the request with {status}", cure="see its log", is_lasting=True
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The standard header holds those or a date, and OpenAI adds a finer one."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        moment = email.utils.parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)
    return max((moment - datetime.datetime.now(datetime.UTC)).total_seconds(), 0)
