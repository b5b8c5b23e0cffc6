"""Sentence embeddings."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_embedders() -> dict[str, Any]:
    from textmargin_plugins.embedders.onnx import OnnxEmbedder

    return {"onnx": OnnxEmbedder}


@textmargin.hookimpl
def textmargin_presets() -> dict[str, Any]:
    summary = "Words plus sentence embeddings, tuned by auto. Needs the 'hybrid' extra."
    return {"hybrid": {"summary": summary, "embedder": "onnx", "learner": "auto"}}
