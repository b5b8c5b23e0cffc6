"""A model behind an HTTP API, and a page for labelling. Both need the `web` extra."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_commands() -> dict[str, Any]:
    from textmargin_plugins.web.labelling.command import command as label
    from textmargin_plugins.web.serving.command import serve

    return {"serve": serve, "label": label}
