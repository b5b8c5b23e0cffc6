"""The learner that chooses its own method."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_learners() -> dict[str, Any]:
    from textmargin_plugins.auto.tuner import Auto

    return {"auto": Auto}


@textmargin.hookimpl
def textmargin_presets() -> dict[str, dict[str, Any]]:
    summary = "The best linear model without a stemmer, which can be exported to ONNX."
    learners = {
        "auto": {"options": {"portable": True}},
        "linear-svm": {"tokenizer": "words:stem=none"},
    }
    return {"portable": {"summary": summary, "learner": "auto:portable=true", "learners": learners}}
