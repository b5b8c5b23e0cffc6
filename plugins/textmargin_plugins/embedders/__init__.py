"""Sentence embeddings."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_embedders() -> dict[str, Any]:
    from textmargin_plugins.embedders.onnx import OnnxEmbedder
    from textmargin_plugins.embedders.sentence_transformer import SentenceTransformerEmbedder

    return {"onnx": OnnxEmbedder, "sentence-transformers": SentenceTransformerEmbedder}


@textmargin.hookimpl
def textmargin_finetuners() -> dict[str, Any]:
    from textmargin_plugins.embedders.finetuning.supervised import Supervised

    return {"supervised": Supervised}


@textmargin.hookimpl
def textmargin_presets() -> dict[str, Any]:
    def preset(embeddings: str, extra: str, embedder: str, learner: str = "auto") -> dict[str, str]:
        summary = f"Words plus {embeddings}, tuned by auto. Needs the '{extra}' extra."
        return {"summary": summary, "embedder": embedder, "learner": learner}

    by_name = "sentence-transformers:model=sentence-transformers/"
    return {
        "hybrid": preset("sentence embeddings", "hybrid", "onnx"),
        "fine-tuned": {
            **preset(
                "embeddings that learn from the labels", "fine-tuning", "sentence-transformers"
            ),
            "finetuner": "supervised",
        },
        "hybrid-large": preset(
            "a larger network's embeddings", "sentence-transformers", f"{by_name}all-mpnet-base-v2"
        ),
        "multilingual": preset(
            "embeddings that 50 languages share",
            "sentence-transformers",
            f"{by_name}paraphrase-multilingual-MiniLM-L12-v2",
            "auto:embedding=3",  # cross-validation cannot see that terms fail in other languages
        ),
    }
