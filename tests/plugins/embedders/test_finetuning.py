"""What fine-tuning does without PyTorch: its schedule, and running a packed network."""

import itertools
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import textmargin as tm
from textmargin.protocols import Context
from textmargin_plugins.embedders.finetuning.packed import PackedNetwork
from textmargin_plugins.embedders.finetuning.schedule import Schedule, Thinning, batches, forecast


def rates(schedule, seconds):
    found = []
    while schedule.steps_left:
        found.append(schedule.next_rate())
        schedule.record(seconds(schedule.done))
    return found


def test_with_time_enough_the_rates_do_not_depend_on_the_machine():
    expected = [0.25, 0.75, *((17.5 - step) / 18 for step in range(18))]
    assert rates(Schedule(20, 100, 0.1), lambda _: 0.1) == pytest.approx(expected)
    assert rates(Schedule(20, 100, 3), lambda step: step % 3) == pytest.approx(expected)


def test_a_machine_that_slows_down_still_ends_in_time_and_at_a_low_rate():
    schedule = Schedule(1000, 100, 0.5)
    found = rates(schedule, lambda step: 0.5 if step < 50 else 1)
    assert 99 <= schedule.spent <= 100.5 and found[-1] < 0.02 and max(found) > 0.95


def test_the_forecast_is_for_all_jobs():
    assert "about 60 s, for 3 passes" in forecast(Schedule(30, 100, 0.5), 10, 0.25)
    cut = forecast(Schedule(3000, 300, 0.5), 1000, 0.5)
    assert "about 10 minutes" in cut and "0.6 passes" in cut and "minutes=50" in cut


def test_each_pass_has_every_text_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(3, 60, 2000)
    found = list(itertools.islice(batches(lengths, 16, 0), 250))
    for one in (found[:125], found[125:]):
        assert sorted(np.concatenate(one)) == list(range(2000))
    assert sum(len(x) * lengths[x].max() for x in found) < 1.05 * 2 * lengths.sum()


def test_thinning_passes_over_what_is_learnt_and_keeps_the_mean():
    thinning, rows = Thinning(32, 0), np.arange(32)
    kept, shares = thinning.thinned(rows)
    assert np.array_equal(kept, rows) and shares.sum() == pytest.approx(1)
    thinning.record(rows, np.where(rows < 4, 2.0, 0.001))
    totals, sizes = np.zeros(32), []
    for _ in range(4000):
        kept, shares = thinning.thinned(rows)
        assert set(range(4)) <= set(kept)
        totals[kept] += shares
        sizes.append(len(kept))
    assert np.mean(sizes) == pytest.approx(4 + 28 * 0.2, rel=0.03)
    assert totals / 4000 == pytest.approx(np.full(32, 1 / 32), rel=0.12)


def packed(folder):
    graph = onnx.load(Path(folder, "model.onnx"), load_external_data=False)
    graph.ClearField("metadata_props")
    return PackedNetwork(
        graph.SerializeToString(), Path(folder, "tokenizer.json").read_bytes(), 8, ""
    )


def test_a_packed_network_needs_no_file_and_no_pytorch(network, tmp_path, monkeypatch):
    ready = packed(network(outputs=("sentence_embedding",)))
    assert ready.embed(["cat car", "cat"], Context()) == pytest.approx(
        np.array([[0.5**0.5, 0.5**0.5, 0], [1, 0, 0]])
    )
    finetuner = tm.Registry.discover().entry("finetuner", "supervised").value
    monkeypatch.setattr(finetuner, "fit", lambda *_: ready)
    corpus = tm.Corpus(["a cat", "the cat", "a car", "the car"], ["pet", "pet", "road", "road"])
    settings = {"embedder": f"onnx:model={network('frozen')}", "learner": "linear-svm", "folds": 0}
    tm.train(corpus, finetuner="supervised", **settings).save(tmp_path / "m.tm")
    for name in ("torch", "sentence_transformers", "onnx", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, name, None)
    (tmp_path / "frozen").rename(tmp_path / "gone")
    assert tm.load(tmp_path / "m.tm").predict(["kitten", "truck"]) == [["pet"], ["road"]]


def test_a_packed_network_cannot_read_other_files(network):
    with pytest.raises(ValueError, match="refers to other files"):
        packed(network(external="weights.bin"))


def test_what_is_missing_is_named_before_any_work(tickets, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(tm.PluginError, match=r"install '\.\[fine-tuning\]'"):
        tm.train(tickets, preset="fine-tuned")
    with pytest.raises(tm.ConfigError, match="needs the embedder 'sentence-transformers'"):
        tm.train(tickets, preset="fine-tuned", embedder="onnx")
