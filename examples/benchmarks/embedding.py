"""How fast each preset's network embeds, and what running it only where needed saves."""

import functools
import time
from collections.abc import Iterator

from harness import JOBS, Row, corpus, timed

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


def network_share() -> Iterator[Row]:
    """`hybrid`, beside the same method with no exemplars, whose network answers every text."""
    for name in ("banking77", "clinc150", "sst2"):
        train = corpus(name, "train")
        test = corpus(name, "test")
        # Another benchmark may have left the test texts' embeddings in the cache.
        usual = tm.train(train, preset="hybrid", embedder="onnx:cache=false", jobs=JOBS)
        for model in (tm.train(train, config=usual, exemplars=0, jobs=JOBS), usual):
            model.warm_up()
            seconds, labels = timed(functools.partial(model.predict, test.texts, JOBS), patience=4)
            n_right = sum(given == true for given, true in zip(labels, test.labels, strict=True))
            yield {
                "corpus": name,
                "network_share": model.info()["network_share"],
                "accuracy": 100 * n_right / len(test),
                "texts_a_second": len(test) / seconds,
            }
