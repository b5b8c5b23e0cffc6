import sys

import numpy as np
import pytest

import textmargin as tm
from textmargin.protocols import Context
from textmargin_plugins.embedders import onnx_network
from textmargin_plugins.embedders.onnx import OnnxEmbedder
from textmargin_plugins.embedders.store import EmbeddingStore

TRAINING = Context(training=True)
CORPUS = tm.Corpus(["my cat", "a cat", "my car", "a car"], list("aabb"))


@pytest.fixture
def computed(monkeypatch):
    """The number of texts in each batch that a network has run."""
    sizes, run = [], onnx_network.OnnxNetwork.run

    def counting(self, ids, pooling):
        sizes.append(len(ids))
        return run(self, ids, pooling)

    monkeypatch.setattr(onnx_network.OnnxNetwork, "run", counting)
    return sizes


def on_disk(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_training_texts_are_embedded_once_and_not_stored(network, computed, cache_folder):
    settings = {"embedder": f"onnx:model={network()}", "learner": "linear-svm"}
    first, second = (tm.train(CORPUS, **settings) for _ in range(2))
    assert first.scores(CORPUS).tolist() == second.scores(CORPUS).tolist()
    assert sum(computed) == 4
    assert not any(b"my cat" in content for content in on_disk(cache_folder).values())


def test_predicting_writes_nothing_unless_asked(network, computed, cache_folder, monkeypatch):
    model = tm.train(CORPUS, embedder=f"onnx:model={network()}", learner="linear-svm")
    before = on_disk(cache_folder)
    model.predict(["my cat", "a secret truck"])
    assert on_disk(cache_folder) == before
    computed.clear()
    monkeypatch.setenv("TEXTMARGIN_CACHE_PREDICTIONS", "1")
    for _ in range(2):
        model.predict(["a secret truck"])
    assert computed == [1]


@pytest.mark.parametrize(("cache", "context"), [(True, Context()), (False, TRAINING)])
def test_no_cache_is_made_for_nothing(network, cache_folder, cache, context):
    OnnxEmbedder(network(), cache=cache).embed(["cat"], context)
    assert not cache_folder.exists()


def test_each_option_has_its_own_embeddings(network):
    folder, text = network(), ["cat car CAT truck kitten"]
    OnnxEmbedder(folder, max_tokens=3).embed(text, TRAINING)
    changes = {"max_tokens": 4, "pooling": "first", "prompt": "car", "lowercase": True, "pieces": 2}
    for name, value in changes.items():
        options = {"max_tokens": 3, name: value}
        fresh = OnnxEmbedder(folder, cache=False, **options).embed(text, TRAINING)
        assert OnnxEmbedder(folder, **options).embed(text, TRAINING).tolist() == fresh.tolist()


def test_the_oldest_go_at_the_size_limit_which_all_networks_share(cache_folder, monkeypatch):
    monkeypatch.setenv("TEXTMARGIN_CACHE_MB", "1")
    vectors = {str(number): np.full(384, number) for number in range(400)}  # 0.6 MB
    old, new = EmbeddingStore(["old"]), EmbeddingStore(["new"])
    old.put(vectors)
    new.put(vectors)
    assert 800_000 < sum(map(len, on_disk(cache_folder).values())) <= 1_000_000
    assert len(new.get(list(vectors))) == 400
    assert {text: kept[0] for text, kept in old.get(["0", "399"]).items()} == {"399": 399}


@pytest.mark.parametrize("keep", [0, 20_000])
def test_a_damaged_cache_is_made_again(network, computed, cache_folder, keep):
    embedder = OnnxEmbedder(network())
    embedder.embed(["cat"], TRAINING)
    ((path, content),) = on_disk(cache_folder).items()
    path.write_bytes(content[:keep] + b"garbage" * 9000)
    for _ in range(2):
        assert embedder.embed(["cat"], TRAINING).tolist() == [[1, 0, 0]]
    assert computed == [1, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_the_cache_is_the_users_alone_even_if_it_was_not(network, cache_folder):
    def modes():
        return [path.stat().st_mode & 0o777 for path in sorted(cache_folder.rglob("*"))]

    OnnxEmbedder(network()).embed(["cat"], TRAINING)
    assert cache_folder.stat().st_mode & 0o777 == 0o700 and modes() == [0o700, 0o600]
    for path in cache_folder.rglob("*"):
        path.chmod(0o755)
    OnnxEmbedder(network()).embed(["cat"], Context())
    assert modes() == [0o700, 0o600]


def test_an_unwritable_cache_is_a_warning(network, cache_folder):
    cache_folder.touch()
    with pytest.warns(tm.TextmarginWarning, match="set TEXTMARGIN_CACHE"):
        assert OnnxEmbedder(network()).embed(["cat"], TRAINING).tolist() == [[1, 0, 0]]


@pytest.mark.parametrize("name", ["TEXTMARGIN_CACHE_MB", "TEXTMARGIN_CACHE_PREDICTIONS"])
def test_a_bad_variable_is_refused(network, monkeypatch, name):
    monkeypatch.setenv(name, "2GB")
    with pytest.raises(tm.ConfigError, match=f"{name} must be"):
        OnnxEmbedder(network()).embed(["cat"], TRAINING)


def test_a_folder_like_that_of_a_network_drive(tmp_path, monkeypatch, far_path):
    monkeypatch.setenv("TEXTMARGIN_CACHE", far_path(tmp_path / "é %41 #1"))
    store = EmbeddingStore(["network"])
    assert store.put({"cat": np.ones(3)})
    assert list(store.get(["cat"])) == ["cat"]
    assert (tmp_path / "é %41 #1/embeddings/vectors.sqlite").stat().st_size
