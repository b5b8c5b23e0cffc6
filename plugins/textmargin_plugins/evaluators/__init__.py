"""Measures of quality."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_evaluators() -> dict[str, Any]:
    from textmargin_plugins.evaluators.confidence import Confidence
    from textmargin_plugins.evaluators.labels import F1, Accuracy
    from textmargin_plugins.evaluators.ranking import Breakeven, Curves
    from textmargin_plugins.evaluators.top import PrecisionAt

    return {
        "accuracy": Accuracy,
        "f1": F1,
        "breakeven": Breakeven,
        "curves": Curves,
        "confidence": Confidence,
        "precision-at": PrecisionAt,
    }
