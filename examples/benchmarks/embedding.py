"""How fast each preset's network embeds."""

import time
from collections.abc import Iterator

from harness import Row, corpus

import textmargin as tm
from textmargin.protocols import Context

BY_NAME = "sentence-transformers:cache=false,model=sentence-transformers/"
NETWORKS = (
    ("hybrid", "onnx:cache=false", "banking77"),
    ("hybrid, eight bits", "onnx:cache=false,file=onnx/model_quantized.onnx", "banking77"),
    ("multilingual", f"{BY_NAME}paraphrase-multilingual-MiniLM-L12-v2", "sib-en"),
    ("hybrid-large", f"{BY_NAME}all-mpnet-base-v2", "banking77"),
)


def speed() -> Iterator[Row]:
    """On one core, once the network is loaded. It needs the sentence-transformers extra."""
    for preset, spec, name in NETWORKS:
        embedder = tm.Registry.discover().build("embedder", spec)
        texts = corpus(name, "train").texts
        context = Context(jobs=1)
        texts = texts[:: max(len(texts) // 700, 1)]
        embedder.embed(texts[:8], context)
        started = time.perf_counter()
        embedder.embed(texts, context)
        yield {"preset": preset, "texts_a_second": len(texts) / (time.perf_counter() - started)}
