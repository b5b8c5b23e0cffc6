"""On a tiny network made here, which looks each token's vector up in a table."""

import numpy as np
import onnx
import pytest
import tokenizers
from onnx import TensorProto, helper, numpy_helper

import textmargin as tm
from textmargin.protocols import Context
from textmargin.testing import check_component
from textmargin_plugins.embedders import onnx as embedding
from textmargin_plugins.embedders.onnx import OnnxEmbedder

VECTORS = {
    "?": [0, 0, 1],
    "cat": [1, 0, 0],
    "kitten": [1, 0, 0],
    "car": [0, 1, 0],
    "truck": [0, 1, 0],
}


def write_network(folder, scale=1.0):
    folder.mkdir(exist_ok=True)
    vocabulary = {word: number for number, word in enumerate(VECTORS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["hidden"])],
        "lookup",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [None, None])],
        [helper.make_tensor_value_info("hidden", TensorProto.FLOAT, [None, None, 3])],
        [numpy_helper.from_array(np.array(list(VECTORS.values()), np.float32) * scale, "table")],
    )
    network = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(network, folder / "model.onnx")
    embedding._open.cache_clear()
    return str(folder)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTMARGIN_CACHE", str(tmp_path / "cache"))
    return write_network(tmp_path / "network")


@pytest.fixture
def model(folder):
    corpus = tm.Corpus(
        ["my cat", "a cat", "cat here", "my car", "a car", "car here"], list("aaabbb")
    )
    return tm.train(corpus, preset="hybrid", embedder=f"onnx:model={folder}")


def test_mean_pooling_truncation_and_unit_length(folder):
    texts = ["cat cat car truck", "truck", ""]
    vectors = OnnxEmbedder(folder, max_tokens=3).embed(texts, Context())
    assert vectors == pytest.approx(np.array([[2 / 5**0.5, 1 / 5**0.5, 0], [0, 1, 0], [0, 0, 0]]))


def test_it_conforms(folder):
    check_component("embedder", OnnxEmbedder(folder))


def test_embeddings_are_computed_once(folder, monkeypatch):
    first = OnnxEmbedder(folder).embed(["cat", "car truck"], Context())
    monkeypatch.setattr(embedding._Network, "run", None)
    assert (
        OnnxEmbedder(folder).embed(["car truck", "cat"], Context()).tolist() == first[::-1].tolist()
    )


def test_hybrid_knows_words_that_training_never_saw(model, tmp_path):
    model.save(tmp_path / "m.tm")
    assert tm.load(tmp_path / "m.tm").predict(["kitten", "truck"]) == [["a"], ["b"]]


def test_changed_weights_are_refused_and_moved_ones_can_be_found(model, tmp_path, monkeypatch):
    write_network(tmp_path / "network", scale=2.0)
    with pytest.raises(tm.ConfigError, match="not the one"):
        model.predict(["cat"])
    monkeypatch.setenv("TEXTMARGIN_EMBEDDER_FOLDER", write_network(tmp_path / "moved"))
    assert model.predict(["kitten"]) == [["a"]]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(tm.ConfigError, match="is missing"):
        OnnxEmbedder(str(tmp_path / "absent")).embed(["cat"], Context())
