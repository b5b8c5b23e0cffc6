"""Ways to split a text into terms."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_tokenizers() -> dict[str, Any]:
    from textmargin_plugins.tokenizers.chars import Chars
    from textmargin_plugins.tokenizers.porter import Porter
    from textmargin_plugins.tokenizers.words import Words

    return {"porter": Porter, "words": Words, "chars": Chars}
