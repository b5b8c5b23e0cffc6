import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from textmargin_plugins.embedders import files, onnx_network

VECTORS = {
    "?": [0, 0, 1],
    "cat": [1, 0, 0],
    "kitten": [1, 0, 0],
    "car": [0, 1, 0],
    "truck": [0, 1, 0],
    "<s>": [0, 0, 2],
    "</s>": [0, 0, -2],
}


def _tokenizer(special):
    def token(name):
        return {"SpecialToken": {"id": name, "type_id": 0}}

    vocabulary = {word: number for number, word in enumerate(VECTORS)}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    template = {
        "type": "TemplateProcessing",
        "single": [token("<s>"), first, token("</s>")],
        "pair": [first, second],
        "special_tokens": {
            name: {"id": name, "ids": [vocabulary[name]], "tokens": [name]}
            for name in ("<s>", "</s>")
        },
    }
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": template if special else None,
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }


def _graph(scale, outputs, second_input):
    def tensor(name, kind, *shape):
        return helper.make_tensor_value_info(name, kind, [None, *shape])

    table = np.array(list(VECTORS.values()), np.float32) * np.array(scale, np.float32)
    inputs = [tensor("input_ids", TensorProto.INT64, None)]
    nodes = [helper.make_node("Identity", ["input_ids"], ["rows"])]
    if second_input:
        inputs.append(tensor(second_input, TensorProto.INT64, None))
        nodes = [helper.make_node("Add", ["input_ids", second_input], ["rows"])]
    nodes.append(helper.make_node("Gather", ["table", "rows"], ["hidden"]))
    if "sentence_embedding" in outputs:
        ends = ["hidden"], ["sentence_embedding"]
        nodes.append(helper.make_node("ReduceMax", *ends, axes=[1], keepdims=0))
    shapes = {"hidden": (None, 3), "sentence_embedding": (3,)}
    results = [tensor(name, TensorProto.FLOAT, *shapes[name]) for name in outputs]
    weights = [numpy_helper.from_array(table, "table")]
    return helper.make_graph(nodes, "lookup", inputs, results, weights)


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    for name in ("CACHE_MB", "CACHE_PREDICTIONS", "EMBEDDER_FOLDER"):
        monkeypatch.delenv(f"TEXTMARGIN_{name}", raising=False)
    monkeypatch.setenv("TEXTMARGIN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def network(tmp_path):
    """Writes a tiny network, which looks each token's vector up in a table, and gives its folder.

    Its output `sentence_embedding` is the tokens' maximum, and a second input is added to their
    numbers. `settings` are JSON files by name.
    """

    def write(
        name="network",
        *,
        scale=1.0,
        outputs=("hidden",),
        second_input=None,
        special=False,
        external=None,
        settings=None,
        tokenizer=None,
    ):
        folder = tmp_path / name
        own = {"tokenizer.json": _tokenizer(special) | (tokenizer or {})}
        for file, content in (own | (settings or {})).items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(json.dumps(content))
        graph, opsets = _graph(scale, outputs, second_input), [helper.make_opsetid("", 17)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        helper.set_model_props(model, {"location": "not a file"})
        apart = {"save_as_external_data": True, "location": external, "size_threshold": 0}
        onnx.save(model, folder / "model.onnx", **(apart if external else {}))
        onnx_network.open_network.cache_clear()
        files._settings_folder.cache_clear()
        return str(folder)

    return write
