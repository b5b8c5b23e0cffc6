"""The whole ONNX model: its input, its outputs and its metadata."""

import json
import warnings
from collections.abc import Sequence

import numpy as np
from onnx import helper

from textmargin import ConfigError, Registry, TextmarginWarning, setting
from textmargin.protocols import State
from textmargin_plugins.exporting.answering import answers
from textmargin_plugins.exporting.graph import Graph, Tensor, declared
from textmargin_plugins.exporting.scoring import raw_scores
from textmargin_plugins.exporting.terms import count_chars, count_words
from textmargin_plugins.exporting.unicode import padded

# The oldest that have all that the graph needs, so that more runtimes open it.
_OPERATOR_SETS = {"": 18, "ai.onnx.ml": 2}
_IR_VERSION = 8
_MOST_BYTES = 2**31 - 2**20
_COUNTERS = {"words": count_words, "chars": count_chars}
_DESCRIPTION = (
    "Classifies one text. The input has its Unicode code points, after NFKC normalisation. Each "
    "output has a value for each category, except 'known', which says whether the text has any "
    "term that the model knows."
)


def assemble(targets: Sequence[State], registry: Registry) -> bytes:
    if any(target["answerer"]["calibration"] is None for target in targets):
        warnings.warn(
            "this model was trained without cross-validation, so its probabilities are only "
            f"rescaled scores; train with {setting('folds', 5)} to calibrate them",
            TextmarginWarning,
            stacklevel=4,
        )
    graph = Graph()
    code_points = Tensor(graph, "code_points", np.int32)
    text = padded(code_points)
    outputs = []
    metadata = {}
    for target in targets:
        names = target["schema"]["names"]
        found = _outputs(text, target, registry)
        prefixes = [""] if target is targets[0] else []
        if len(targets) > 1:
            prefixes.append(f"{target['name']}.")
        for prefix in prefixes:
            for key, tensor in found.items():
                size = 1 if key == "known" else len(names)
                outputs.append(graph.output(prefix + key, tensor, size))
            metadata[f"{prefix}categories"] = json.dumps(names)
    if len(targets) > 1:
        metadata["targets"] = json.dumps([target["name"] for target in targets])

    size = sum(x.ByteSize() for x in graph.root) + sum(x.ByteSize() for x in graph.initializers)
    if size > _MOST_BYTES:
        cure = "make it smaller first, with textmargin compress"
        raise ConfigError("this model would take more than the 2 GB that ONNX allows", cure=cure)
    inputs = [declared(code_points, ["length"])]
    model = helper.make_model(
        helper.make_graph(graph.root, "textmargin", inputs, outputs, graph.initializers),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPERATOR_SETS.items()],
        ir_version=_IR_VERSION,
        producer_name="textmargin",
        doc_string=_DESCRIPTION,
    )
    helper.set_model_props(model, metadata)
    return bytes(model.SerializeToString())


def _outputs(text: Tensor, target: State, registry: Registry) -> dict[str, Tensor]:
    counted = []
    for block, saved in zip(target["method"]["features"], target["blocks"], strict=True):
        count = _COUNTERS[registry.spec(block["tokenizer"]).partition(":")[0]]
        counted.append(count(text, block["tokenizer"], saved))
    found = answers(target, raw_scores(target, counted, registry), counted)
    # An output too, since JavaScript cannot read a model's metadata.
    names = [name.encode("utf-8", "replace") for name in target["schema"]["names"]]
    return found | {"categories": text.graph.node("Constant", [], object, value_strings=names)}
