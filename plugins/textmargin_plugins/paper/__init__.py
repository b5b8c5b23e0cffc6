"""Joachims' "Text Categorization with Support Vector Machines" (1998), from ordinary components."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_presets() -> dict[str, dict[str, Any]]:
    return {
        "paper": {
            "summary": "The paper's method: stemmed words, and an RBF SVM with alpha pruning whose "
            "gamma is chosen for each category by the VC estimate.",
            "tokenizer": "porter",
            "weighting": "tfidf",
            "learner": "svm:prune=1000",
            "kernel": "rbf:gamma=0.6|0.8|1.0|1.2",
        }
    }


@textmargin.hookimpl
def textmargin_commands() -> dict[str, Any]:
    from textmargin_plugins.paper.command import reproduce

    return {"reproduce": reproduce}
