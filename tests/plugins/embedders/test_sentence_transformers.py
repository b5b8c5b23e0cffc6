"""Both embedders against sentence-transformers itself, on a real network from Hugging Face.

They need PyTorch, so `make test` leaves them to `make test-torch`.
"""

import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Dense

import textmargin as tm
from textmargin.protocols import Context
from textmargin.testing import check_component
from textmargin_plugins.embedders import torch_network
from textmargin_plugins.embedders.onnx import OnnxEmbedder
from textmargin_plugins.embedders.sentence_transformer import SentenceTransformerEmbedder

NAME, ONNX_NAME = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
LONG = " ".join(f"Parcel {number} has not arrived." for number in range(70))
TEXTS = ["Where is my refund?", "", " Two\nlines, déjà vu ", "我的包裹", LONG, "Where is my card?"]


@pytest.fixture(scope="module")
def peer():
    return SentenceTransformer(NAME)


@pytest.fixture
def folder(peer, tmp_path):
    """The network as sentence-transformers saves it, with the same weights in ONNX form."""
    peer.save(str(tmp_path / "network"), create_model_card=False)
    shutil.copy(huggingface_hub.hf_hub_download(ONNX_NAME, "onnx/model.onnx"), tmp_path / "network")
    return tmp_path / "network"


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def embedded(embedder):
    return pytest.approx(embedder.embed(TEXTS, Context()), abs=1e-4)


def test_a_model_by_name_gives_the_librarys_vectors(peer):
    embedder = SentenceTransformerEmbedder()
    assert peer.encode(TEXTS) == embedded(embedder)
    assert len(embedder.pinned().revision) == 40


def test_it_conforms():
    check_component("embedder", SentenceTransformerEmbedder(max_tokens=32))


@pytest.mark.parametrize("embedder", [OnnxEmbedder, SentenceTransformerEmbedder])
def test_a_users_prompt_and_max_tokens(peer, embedder, monkeypatch):
    monkeypatch.setattr(peer, "max_seq_length", 20)
    expected = peer.encode(TEXTS, prompt="query: ")
    assert expected == embedded(embedder(prompt="query:", max_tokens=20))


@pytest.mark.parametrize("mode", ["mean", "cls", "max", "weightedmean", "lasttoken"])
def test_both_follow_a_folders_conventions(folder, mode):
    change(folder / "1_Pooling/config.json", pooling_mode=mode)
    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    change(folder / "config_sentence_transformers.json", **prompts)
    expected = SentenceTransformer(str(folder)).encode(TEXTS)
    assert expected == embedded(OnnxEmbedder(str(folder)))
    assert expected == embedded(SentenceTransformerEmbedder(str(folder)))


def test_a_model_is_saved_cached_and_tied_to_its_files(folder, tickets, tmp_path, monkeypatch):
    spec = f"sentence-transformers:model={folder}"
    tm.train(tickets, embedder=spec, learner="linear-svm").save(tmp_path / "m.tm")
    model = tm.load(tmp_path / "m.tm")
    assert model.predict(["money back", "my package"]) == [["billing"], ["shipping"]]
    monkeypatch.setattr(
        torch_network.TorchNetwork, "run", lambda *_, **__: pytest.fail("not cached")
    )
    assert model.predict(tickets.texts) == tickets.labels
    change(folder / "1_Pooling/config.json", pooling_mode="cls")
    torch_network.open_network.cache_clear()
    with pytest.raises(tm.ConfigError, match="not the one"):
        model.predict(["money back"])


def test_code_and_pickles_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(tm.ConfigError, match="safetensors"):
        SentenceTransformerEmbedder(str(folder)).pinned()
    (folder / "modules.json").write_text('[{"type": "custom.Layer", "path": ""}]')
    with pytest.raises(tm.ConfigError, match=r"code of its own \(custom\.Layer\)"):
        SentenceTransformerEmbedder(str(folder)).pinned()


def pickled(folder, name, target):
    """The same weights, as a pickle in place of the safetensors file."""
    weights = safetensors.torch.load_file(folder / name)
    torch.save(weights, folder / target)
    (folder / name).rename((folder / name).with_name("unused.safetensors"))
    return weights


def ask_for_pickles(folder):
    asked = {"weights_only": False, "use_safetensors": False, "trust_remote_code": True}
    change(folder / "sentence_bert_config.json", model_args=asked)


def as_plain_pickle(folder):
    pickled(folder, "model.safetensors", "pytorch_model.bin")


def as_shard(folder):
    shards = dict.fromkeys(pickled(folder, "model.safetensors", "shard.txt"), "shard.txt")
    for index in ("model.safetensors.index.json", "pytorch_model.bin.index.json"):
        (folder / index).write_text(json.dumps({"metadata": {}, "weight_map": shards}))


def as_named_file(folder):
    pickled(folder, "model.safetensors", "adapter_model.bin")
    change(folder / "config.json", transformers_weights="adapter_model.bin")


def as_dense_layer(folder):
    model = SentenceTransformer(str(folder))
    model.append(Dense(384, 4))
    model.save(str(folder), create_model_card=False)
    pickled(folder, "3_Dense/model.safetensors", "3_Dense/pytorch_model.bin")


@pytest.mark.parametrize("store", [as_plain_pickle, as_shard, as_named_file, as_dense_layer])
def test_no_setting_leads_to_a_pickle(folder, store, monkeypatch):
    store(folder)
    ask_for_pickles(folder)
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("it was unpickled"))
    with pytest.raises(tm.ConfigError, match="safetensors"):
        SentenceTransformerEmbedder(str(folder)).embed(["a text"], Context())


def test_safetensors_are_used_though_the_settings_ask_for_a_pickle(peer, folder):
    (folder / "pytorch_model.bin").write_text("never read")
    ask_for_pickles(folder)
    assert peer.encode(TEXTS) == embedded(SentenceTransformerEmbedder(str(folder)))


def test_a_kernel_from_another_repository_is_refused(folder):
    change(folder / "config.json", _attn_implementation="somebody/kernel")
    with pytest.raises(tm.ConfigError, match=r"code of its own \(somebody/kernel\)"):
        SentenceTransformerEmbedder(str(folder)).pinned()


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(tm.ConfigError, match="is missing"):
        SentenceTransformerEmbedder(str(tmp_path / "absent")).pinned()


def test_multilingual_learns_in_one_language_and_answers_in_others():
    pets = ["my dog barks", "the cat sleeps", "feeding a puppy", "a kitten plays"]
    money = ["the bank loan", "pay the invoice", "interest rates rise", "my salary is late"]
    model = tm.train(tm.Corpus(pets + money, ["pets"] * 4 + ["money"] * 4), preset="multilingual")
    texts = ["Der Hund bellt", "银行贷款", "小猫", "Die Rechnung bezahlen"]
    assert model.predict(texts) == [["pets"], ["money"], ["pets"], ["money"]]


def test_hybrid_large_has_the_larger_network():
    corpus = tm.Corpus(["my dog", "a cat", "a loan", "the bank"], list("aabb"))
    model = tm.train(corpus, preset="hybrid-large")
    embedder = model.config.features[-1].embedder
    assert np.shape(embedder.embed(["a puppy"], Context())) == (1, 768)
    assert Path(embedder.model).name == "all-mpnet-base-v2"
