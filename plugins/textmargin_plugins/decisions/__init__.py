"""Ways to turn scores into labels."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_decisions() -> dict[str, Any]:
    from textmargin_plugins.decisions.balanced import Balanced
    from textmargin_plugins.decisions.threshold import Threshold
    from textmargin_plugins.decisions.tuned import Tuned

    return {"threshold": Threshold, "tuned": Tuned, "balanced": Balanced}
