from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_presets() -> dict[str, dict[str, Any]]:
    return {
        "first-preset": {
            "summary": "Word pairs and runs of characters, with a linear SVM.",
            "tokenizer": ["words:ngrams=2", "chars"],
            "learner": "linear-svm",
        }
    }
