"""Ways to turn term counts into vectors."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_weightings() -> dict[str, Any]:
    from textmargin_plugins.weightings.bm25 import BM25
    from textmargin_plugins.weightings.frequency import Binary, TermFrequency, TfIdf

    return {"tfidf": TfIdf, "tf": TermFrequency, "binary": Binary, "bm25": BM25}
