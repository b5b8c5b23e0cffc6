import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
import pytest

import textmargin as tm
from textmargin.protocols import Context
from textmargin.testing import check_component
from textmargin_plugins.embedders.onnx import OnnxEmbedder

CORPUS = tm.Corpus(["my cat", "a cat", "cat here", "my car", "a car", "car here"], list("aaabbb"))
POOLING, MODULES = "1_Pooling/config.json", "modules.json"
BERT, PROMPTS = "sentence_bert_config.json", "config_sentence_transformers.json"
CUT_AT_4 = {
    "truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0}
}


def embedding(embedder, text):
    return embedder.embed([text], Context())[0]


def unit(*vector):
    return pytest.approx(np.array(vector) / np.linalg.norm(vector), abs=1e-6)


def layers(*kinds):
    return [
        {"type": f"sentence_transformers.models.{kind}", "path": f"{number}_{kind}"}
        for number, kind in enumerate(kinds)
    ]


def first_release_hash(folder):
    content = b"".join(Path(folder, name).read_bytes() for name in ("tokenizer.json", "model.onnx"))
    return hashlib.sha256(content).hexdigest()


def test_mean_pooling_truncation_and_unit_length(network):
    texts = ["cat cat car truck", "truck", ""]
    vectors = OnnxEmbedder(network(), max_tokens=3).embed(texts, Context())
    assert vectors == pytest.approx(np.array([[2 / 5**0.5, 1 / 5**0.5, 0], [0, 1, 0], [0, 0, 0]]))


@pytest.mark.parametrize("options", [{}, {"pooling": "max"}, {"max_tokens": 3, "pieces": 9}])
def test_it_conforms(network, options):
    check_component("embedder", OnnxEmbedder(network(), **options))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, (1, 0, 0)),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, (1, 2, 1)),
        ({"pooling_mode_max_tokens": True}, (1, 1, 1)),
        ({"pooling_mode_weightedmean_tokens": True}, (1, 5, 4)),
        ({"pooling_mode": "lasttoken"}, (0, 0, 1)),
        ({"pooling_mode": ["cls"]}, (1, 0, 0)),
    ],
)
def test_the_pooling_config_is_followed_unless_the_user_chooses(network, settings, expected):
    folder = network(settings={POOLING: settings})
    assert embedding(OnnxEmbedder(folder), "cat car truck what") == unit(*expected)
    assert embedding(OnnxEmbedder(folder, pooling="mean"), "cat car truck what") == unit(1, 2, 1)


@pytest.mark.parametrize(
    ("settings", "fact"),
    [
        ({MODULES: layers("Transformer", "Pooling", "Dense")}, "Dense layer"),
        ({POOLING: {"pooling_mode": ["cls", "mean"]}}, "cls and mean"),
        ({POOLING: {"include_prompt": False}}, "prompt out"),
    ],
)
def test_conventions_that_cannot_be_followed_are_refused(network, settings, fact):
    with pytest.raises(tm.ConfigError, match=f"{fact}.*'sentence-transformers'"):
        embedding(OnnxEmbedder(network(settings=settings), prompt="car"), "cat")


def test_an_output_named_sentence_embedding_is_taken(network):
    dense = {MODULES: layers("Transformer", "Pooling", "Dense")}
    folder = network(outputs=["hidden", "sentence_embedding"], settings=dense)
    assert embedding(OnnxEmbedder(folder), "cat cat car") == unit(1, 1, 0)
    assert embedding(OnnxEmbedder(folder, pooling="mean"), "cat cat car") == unit(2, 1, 0)


def test_a_pooling_that_cannot_take_effect_is_reported(network):
    pooled = OnnxEmbedder(network(outputs=["sentence_embedding"]), pooling="first")
    with pytest.warns(tm.TextmarginWarning, match="pooling=first has no effect"):
        assert embedding(pooled, "cat car") == unit(1, 1, 0)
    with pytest.raises(tm.ConfigError, match="needs a sentence_embedding output"):
        embedding(OnnxEmbedder(network(), pooling="network"), "cat")


def test_position_ids_count_from_zero(network):
    # "cat" is token 1, so the rows are 1, 2 and 3: cat, kitten and car.
    embedder = OnnxEmbedder(network(second_input="position_ids"))
    assert embedding(embedder, "cat cat cat") == unit(2, 1, 0)
    with pytest.raises(tm.ConfigError, match="needs the input 'past_keys'"):
        embedding(OnnxEmbedder(network(second_input="past_keys")), "cat")


@pytest.mark.parametrize(
    ("spec", "expected"), [("", (1, 2, 0)), (",prompt=what", (1, 0, 1)), (",prompt=", (1, 0, 0))]
)
def test_the_prompt_is_the_models_own_or_the_users(network, spec, expected):
    prompts = {"prompts": {"a": "kitten ", "b": "car car "}, "default_prompt_name": "b"}
    folder = network(settings={PROMPTS: prompts})
    embedder = tm.Registry.discover().build("embedder", f"onnx:model={folder}{spec}")
    assert embedding(embedder, "cat") == unit(*expected)


@pytest.mark.parametrize(("lower", "expected"), [(True, (1, 0, 0)), (False, (0, 0, 1))])
def test_lower_casing_follows_the_model(network, lower, expected):
    folder = network(settings={BERT: {"do_lower_case": lower}})
    assert embedding(OnnxEmbedder(folder), "CAT") == unit(*expected)


@pytest.mark.parametrize(
    ("settings", "tokenizer", "read"),
    [
        ({}, {}, 128),
        ({}, CUT_AT_4, 4),
        ({BERT: {"max_seq_length": 200}}, CUT_AT_4, 200),
        (
            {MODULES: layers("Transformer"), "tokenizer_config.json": {"model_max_length": 9}},
            CUT_AT_4,
            9,
        ),
        (
            {
                "config.json": {"max_position_embeddings": 7},
                "tokenizer_config.json": {"model_max_length": 1e30},
            },
            {},
            7,
        ),
    ],
)
def test_the_model_says_how_much_is_read(network, settings, tokenizer, read):
    folder = network(settings=settings, tokenizer=tokenizer)
    assert embedding(OnnxEmbedder(folder), "cat" + " car" * 300) == unit(1, read - 1, 0)


def test_max_tokens_beyond_the_longest_input_is_lowered(network):
    folder = network(settings={"config.json": {"max_position_embeddings": 5}})
    with pytest.warns(tm.TextmarginWarning, match="max_tokens=50 is lowered to 5"):
        assert embedding(OnnxEmbedder(folder, max_tokens=50), "cat" + " car" * 9) == unit(1, 4, 0)


@pytest.mark.parametrize(("pieces", "expected"), [(1, (1, 0, 0)), (2, (1, 1, 0)), (9, (3, 3, 1))])
def test_pieces_are_averaged_by_their_lengths(network, pieces, expected):
    embedder = OnnxEmbedder(network(), max_tokens=3, pieces=pieces)
    assert embedding(embedder, "cat cat cat car car car what") == unit(*expected)


def test_every_piece_has_the_special_tokens_and_the_prompt(network):
    folder, options = network(special=True), {"prompt": "kitten", "pieces": 2}
    # The windows are "<s> kitten cat </s>" and "<s> kitten car </s>".
    windows = np.array([1, 0, 0]) + np.array([1, 1, 0]) / 2**0.5
    assert embedding(OnnxEmbedder(folder, max_tokens=4, **options), "cat car") == unit(*windows)
    last = OnnxEmbedder(folder, max_tokens=4, pooling="last", **options)
    assert embedding(last, "cat car") == unit(0, 0, -1)
    with pytest.raises(tm.ConfigError, match="no room"):
        embedding(OnnxEmbedder(folder, max_tokens=3, **options), "cat")


def test_training_records_the_conventions(network):
    prompts = {"prompts": {"q": "car "}, "default_prompt_name": "q"}
    bert = {"max_seq_length": 3, "do_lower_case": True}
    folder = network(
        settings={POOLING: {"pooling_mode": "weightedmean"}, PROMPTS: prompts, BERT: bert}
    )
    pinned = OnnxEmbedder(folder).pinned()
    for name in (POOLING, PROMPTS, BERT):
        Path(folder, name).unlink()
    assert embedding(pinned, "CAT CAT CAT") == unit(5, 1, 0)


def test_a_model_of_the_first_release_ignores_conventions_as_it_did(network):
    prompts = {"prompts": {"q": "car "}, "default_prompt_name": "q"}
    settings = {POOLING: {"pooling_mode": "cls"}, PROMPTS: prompts, BERT: {"do_lower_case": True}}
    folder = network(outputs=["hidden", "sentence_embedding"], settings=settings, external="w")
    saved = OnnxEmbedder(
        folder, "onnx/model.onnx", 128, "mean", True, None, first_release_hash(folder)
    )
    assert embedding(saved, "cat cat CAR") == unit(2, 0, 1)


@pytest.mark.parametrize("name", ["model.onnx_data", "w" * 120, "w" * 200])
def test_external_weights_are_hashed_and_cached_apart(network, name):
    one = network("one", external=name)
    other = network("other", external=name, scale=[3, 1, 1])
    assert first_release_hash(one) == first_release_hash(other)
    assert OnnxEmbedder(one).pinned().sha256 != OnnxEmbedder(other).pinned().sha256
    for folder, expected in ((one, (1, 1, 0)), (other, (3, 1, 0))):
        assert OnnxEmbedder(folder).embed(["cat car"], Context(training=True))[0] == unit(*expected)


def test_a_missing_external_file_is_named(network):
    folder = network(external="weights.data")
    Path(folder, "weights.data").unlink()
    with pytest.raises(tm.ConfigError, match=r"weights\.data is missing"):
        embedding(OnnxEmbedder(folder), "cat")


def test_a_model_on_the_hub_is_fetched_whole_from_one_commit(network, tmp_path, monkeypatch):
    remote = Path(network(external="weights.data", settings={POOLING: {"pooling_mode": "cls"}}))
    snapshot, commits = tmp_path / "hub/snapshots/c0ffee", []

    def download(name, file, revision):
        commits.append(revision)
        (tmp_path / "hub/blobs").mkdir(parents=True, exist_ok=True)
        blob = shutil.copy(
            remote / file.removeprefix("onnx/"), tmp_path / f"hub/blobs/{len(commits)}"
        )
        (snapshot / file).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / file).symlink_to(blob)
        return str(snapshot / file)

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: remote)
    embedder = OnnxEmbedder("somebody/network")
    assert embedding(embedder, "car cat") == unit(0, 1, 0)
    assert commits == [None, "c0ffee", "c0ffee"]
    assert (embedder.pinned().model, embedder.pinned().revision) == ("somebody/network", "c0ffee")


def test_a_path_may_start_at_home(network, tmp_path, monkeypatch):
    folder = network()
    monkeypatch.setenv("HOME", str(tmp_path))
    assert OnnxEmbedder("~/network").pinned().model == folder


def test_hybrid_knows_words_that_training_never_saw(network, tmp_path):
    tm.train(CORPUS, preset="hybrid", embedder=f"onnx:model={network()}").save(tmp_path / "m.tm")
    assert tm.load(tmp_path / "m.tm").predict(["kitten", "truck"]) == [["a"], ["b"]]


def test_changed_weights_are_refused_and_moved_ones_can_be_found(network, monkeypatch):
    model = tm.train(CORPUS, preset="hybrid", embedder=f"onnx:model={network()}")
    network(scale=2.0)
    with pytest.raises(tm.ConfigError, match="not the one"):
        model.predict(["cat"])
    monkeypatch.setenv("TEXTMARGIN_EMBEDDER_FOLDER", network("moved"))
    assert model.predict(["kitten"]) == [["a"]]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(tm.ConfigError, match="is missing"):
        embedding(OnnxEmbedder(str(tmp_path / "absent")), "cat")


def test_a_folder_has_no_revision(network):
    with pytest.raises(tm.ConfigError, match="is a folder"):
        embedding(OnnxEmbedder(network(), revision="main"), "cat")


def test_onnxruntime_starts_with_its_telemetry_off(network, tmp_path):
    """With it on, the library keeps a device's id and a queue of events in the home folder."""
    script = f"""
import os, sys
from textmargin.protocols import Context
from textmargin_plugins.embedders.onnx import OnnxEmbedder

def check(event, details):
    if event == "import" and details[0].startswith("onnxruntime"):
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"

sys.addaudithook(check)
OnnxEmbedder({network()!r}).embed(["cat"], Context())
"""
    (home := tmp_path / "home").mkdir()
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], str(home))
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert not list(home.iterdir())


def test_an_eight_bit_network_gives_a_text_the_same_vector_in_any_batch(network):
    path = Path(network(scale=(1.0, 37.0, 0.3)), "model.onnx")
    model, rounding = onnx.load(path), ["bytes", "step", "zero"]
    model.graph.node[-1].output[0] = "exact"
    model.graph.node.append(onnx.helper.make_node("DynamicQuantizeLinear", ["exact"], rounding))
    model.graph.node.append(onnx.helper.make_node("DequantizeLinear", rounding, ["hidden"]))
    onnx.save(model, path)
    embedder = OnnxEmbedder(str(path.parent), cache=False)
    together = embedder.embed(["cat ?", "car car"], Context())
    assert np.array_equal(together[0], embedding(embedder, "cat ?"))
