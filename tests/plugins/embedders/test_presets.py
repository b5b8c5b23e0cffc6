import sys

import pytest

import textmargin as tm


@pytest.mark.parametrize("preset", ["multilingual", "hybrid-large"])
def test_the_missing_extra_is_named_before_any_download(preset, tickets, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(tm.PluginError, match=r"install '\.\[sentence-transformers\]'"):
        tm.train(tickets, preset=preset)
