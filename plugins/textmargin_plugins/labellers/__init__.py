"""Learning from documents that nobody has labelled."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_labellers() -> dict[str, Any]:
    from textmargin_plugins.labellers.neighbours import Neighbours

    return {"neighbours": Neighbours}
