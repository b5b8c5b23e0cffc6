"""Exported models beside the models themselves, on every test text.

With TEXTMARGIN_ONNX_WEB naming a folder that has onnxruntime-web, they run under Node too.
"""

import json
import os
import subprocess
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from harness import JOBS, OUTPUT, Row, corpus
from quality import CORPORA

import textmargin as tm

IN_NODE = Path(__file__).parents[2] / "tests/plugins/exporting/in_node.mjs"


def in_python(path: Path, texts: list[str]) -> tuple[list[dict], float]:
    """The outputs for each text, and the milliseconds that one takes on one core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    names = ["scores", "probabilities", "chosen"]
    results = []
    started = time.process_time()
    for text in texts:
        codes = np.array([ord(char) for char in unicodedata.normalize("NFKC", text)], np.int32)
        results.append(dict(zip(names, session.run(names, {"code_points": codes}), strict=True)))
    return results, 1000 * (time.process_time() - started) / len(texts)


def in_node(folder: str, path: Path, texts: list[str]) -> list[dict]:
    (asked := OUTPUT / "texts.json").write_text(json.dumps(texts))
    return json.loads(subprocess.check_output(["node", IN_NODE, folder, path, asked]))


def differences(expected: tm.Predictions, results: list[dict], runtime: str) -> Row:
    def found(name: str) -> np.ndarray:
        return np.array([result[name] for result in results])

    error = max(abs(found(x) - getattr(expected, x)).max() for x in ("scores", "probabilities"))
    others = (found("chosen") != expected.chosen).any(axis=1).sum()
    return {f"{runtime}_error": float(error), f"{runtime}_other_labels": int(others)}


def checked(name: str, kind: str, model: tm.Model) -> Row:
    saved, path = (OUTPUT / f"{name}-{kind}.{ending}" for ending in ("tm", "onnx"))
    model.save(saved)
    model.export(path)
    test = corpus(name, "test")
    measured = tm.evaluate(model, test)
    expected = model.classify(test.texts)
    results, milliseconds = in_python(path, test.texts)
    row = {
        "corpus": name,
        "model": kind,
        "micro_f1": f"{100 * measured.micro['f1']:.2f}",
        "macro_f1": f"{100 * measured.macro['f1']:.2f}",
        "model_mb": saved.stat().st_size / 1e6,
        "onnx_mb": path.stat().st_size / 1e6,
        "ms_a_text": milliseconds,
        "texts": len(test),
    }
    row |= differences(expected, results, "python")
    if folder := os.environ.get("TEXTMARGIN_ONNX_WEB"):
        row |= differences(expected, in_node(folder, path, test.texts), "node")
    return row


def agreement() -> Iterator[Row]:
    for name in CORPORA:
        model = tm.train(corpus(name, "train"), preset="portable", jobs=JOBS)
        yield checked(name, "portable", model)
        if name == "banking77":
            yield checked(name, "compressed", model.compress(size="300kB"))
            careful = tm.train(
                corpus(name, "train"), config=model.config, precision=0.97, jobs=JOBS
            )
            yield checked(name, "precision", careful)
