"""Tuning real networks. It needs PyTorch, so `make test` leaves it to `make test-torch`."""

import logging
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Dense, Transformer
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding

import textmargin as tm
from textmargin.protocols import Context, FinetuningJob, Problem
from textmargin.testing import check_component
from textmargin_plugins.embedders.finetuning import training
from textmargin_plugins.embedders.finetuning.supervised import Supervised
from textmargin_plugins.embedders.sentence_transformer import SentenceTransformerEmbedder

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["Where is my refund?", "Two lines, déjà vu", "我的包裹", "long " * 400]


def riddles(size, seed):
    """The label is which word comes first, which terms cannot tell and a frozen network hardly."""
    rng, texts, labels = random.Random(seed), [], []
    for _ in range(size):
        words = ["cat", "car", *map(str, rng.sample(range(100), 3))]
        rng.shuffle(words)
        texts.append(" ".join(words))
        labels.append(min("cat", "car", key=words.index))
    return tm.Corpus(texts, labels)


def job(embedder, corpus):
    return FinetuningJob(
        embedder, [Problem(corpus.texts, corpus.targets(corpus.categories), (), True)]
    )


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(NAME)


@pytest.fixture(scope="module")
def tiny(tokenizer, tmp_path_factory):
    """Another architecture, with a prompt that is not pooled and a dense layer."""
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(dim=32, hidden_dim=64, n_layers=1, n_heads=2)
    transformers.DistilBertModel(config).save_pretrained(folder / "plain")
    tokenizer.save_pretrained(folder / "plain")
    layers = [Transformer(str(folder / "plain")), Pooling(32, include_prompt=False), Dense(32, 16)]
    prompts = {"prompts": {"query": "sort this: "}, "default_prompt_name": "query"}
    SentenceTransformer(modules=layers, **prompts).save(
        str(folder / "whole"), create_model_card=False
    )
    return SentenceTransformerEmbedder(str(folder / "whole"), max_tokens=32)


def test_tuning_in_bfloat16_learns_too(tiny, monkeypatch):
    """Every processor can do it, if slowly."""
    monkeypatch.setattr(training, "_has_bfloat16", lambda: True)
    corpus = tm.Corpus([f"{x} {n}" for n in range(32) for x in ("cat", "car")], ["a", "b"] * 32)
    tuned = Supervised(epochs=8, rate=0.003).fit(job(tiny, corpus), Context())
    texts = ["cat 77", "car 77"]
    before, after = (np.prod(x.embed(texts, Context()), axis=0).sum() for x in (tiny, tuned))
    assert after < 0.5 and after < before - 0.4


def test_the_default_network_learns_what_the_frozen_one_cannot(tmp_path, caplog):
    caplog.set_level(logging.INFO, "textmargin")
    settings = {"learner": "linear-svm", "folds": 1, "finetuner": "supervised:epochs=6"}
    tm.train(riddles(300, 0), preset="fine-tuned", **settings).save(tmp_path / "m.tm")
    assert "fine-tuning will take up to about" in caplog.text
    assert (tmp_path / "m.tm").stat().st_size < 30e6
    assert b"site-packages" not in (tmp_path / "m.tm").read_bytes()
    model = tm.load(tmp_path / "m.tm")
    assert model.info()["finetuned"] and tm.evaluate(model, riddles(200, 1)).accuracy > 0.9
    script = (
        "import sys, textmargin; print(textmargin.load(sys.argv[1]).predict(['car 1 2 cat 3']));"
        "assert not {'torch', 'onnx', 'huggingface_hub'} & sys.modules.keys()"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / "m.tm"]) == b"[['car']]\n"
    )


def test_untuned_it_gives_the_librarys_vectors(tiny):
    before = tiny.embed(TEXTS, Context())
    packed = Supervised().fit(FinetuningJob(tiny, []), Context())
    assert (packed.embed(TEXTS, Context()) * before).sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_it_conforms_and_leaves_the_frozen_network_alone(tiny):
    before = tiny.embed(TEXTS, Context())
    check_component("finetuner", "supervised:epochs=1", example=tiny)
    assert np.array_equal(tiny.embed(TEXTS, Context()), before)


def test_a_static_network_changes_only_its_common_words(tokenizer, tmp_path):
    layer = StaticEmbedding(tokenizer, embedding_dim=16)
    SentenceTransformer(modules=[layer]).save(str(tmp_path / "static"), create_model_card=False)
    embedder, corpus = SentenceTransformerEmbedder(str(tmp_path / "static")), riddles(40, 0)
    corpus.texts[0] += " secret"
    words = ["secret", "absent", "cat", ""]
    after = Supervised().fit(job(embedder, corpus), Context()).embed(words, Context())
    secret, absent, cat, _ = np.abs(after - embedder.embed(words, Context())).max(axis=1)
    assert max(secret, absent) < 0.005 and cat > 0.01 and not after[-1].any()


def test_it_keeps_to_its_budget_and_stops_on_ctrl_c(tiny, tmp_path):
    corpus = riddles(100, 0)
    pd.DataFrame({"text": corpus.texts, "label": np.ravel(corpus.labels)}).to_csv(
        tmp_path / "d.csv", index=False
    )
    command = [
        sys.executable,
        "-m",
        "textmargin",
        "train",
        tmp_path / "d.csv",
        "-o",
        tmp_path / "m.tm",
    ]
    command += ["--embedder", f"sentence-transformers:model={tiny.model}"]
    command += ["--finetuner", "supervised:epochs=1000000,minutes=60"]

    def hear_ctrl_c():  # a background job ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    child = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c)
    try:
        assert "about 60 minutes, its budget" in next(x for x in child.stderr if "fine-tuning" in x)
        time.sleep(5)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.communicate(timeout=60)[1] and child.returncode == 130
    finally:
        child.kill()
    assert not list(tmp_path.glob("*.tm*"))
    Supervised(minutes=0.01, epochs=1e6).fit(job(tiny, riddles(100, 0)), Context())
