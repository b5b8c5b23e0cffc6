"""Ways to group documents that have no labels."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_clusterers() -> dict[str, Any]:
    from textmargin_plugins.clusterers.spectral import Spectral

    return {"spectral": Spectral}
