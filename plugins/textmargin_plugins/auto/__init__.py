"""The learner that chooses its own method."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_learners() -> dict[str, Any]:
    from textmargin_plugins.auto.tuner import Auto

    return {"auto": Auto}
