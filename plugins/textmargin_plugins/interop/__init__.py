"""Other libraries' classifiers as learners."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_learners() -> dict[str, Any]:
    from textmargin_plugins.interop.scikit_learn import ScikitLearn

    return {"sklearn": ScikitLearn}
