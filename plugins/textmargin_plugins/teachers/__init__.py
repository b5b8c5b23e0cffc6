"""Teachers: language models that label texts."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_teachers() -> dict[str, Any]:
    from textmargin_plugins.teachers.openai_chat import OpenAIChat

    return {"openai": OpenAIChat}
