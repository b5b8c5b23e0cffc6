"""A plugin of each kind, exactly as an earlier release's `new-plugin` wrote it, still works."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

import textmargin as tm
from textmargin.testing import check_component

FOLDER = Path(__file__).parent / "plugins"
NAMES = sorted(path.stem.replace("_", "-") for path in FOLDER.glob("*.py"))
NOT_FOR_TRAINING = ("reader", "evaluator", "command")


def kind_of(name):
    kind = name.partition("-")[2]
    return "learner" if kind == "tuner" else kind


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch, tickets):
    """Lays the plugins out as one installed distribution, beside some data."""
    modules = [name.replace("-", "_") for name in NAMES]
    (info := tmp_path / "earlier-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: earlier\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[textmargin]" + "".join(f"\n{x} = {x}" for x in modules)
    )
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    rows = list(zip(tickets.texts, tickets.labels, strict=True))
    Path("data.arrows").write_text("".join(f"{text} => {labels[0]}\n" for text, labels in rows))
    yield
    for module in modules:
        sys.modules.pop(module, None)


@pytest.mark.parametrize("name", NAMES)
def test_its_own_tests_pass(name):
    kind = kind_of(name)
    entry = tm.Registry.discover().entry(kind, name)
    assert entry.distribution == "earlier"
    offered = entry.value(k=10) if kind == "selector" else entry.value
    check_component(kind, offered, example="data.arrows" if kind == "reader" else None)


@pytest.mark.parametrize("name", [x for x in NAMES if kind_of(x) not in NOT_FOR_TRAINING])
def test_it_trains_by_name_through_save_and_load(name, cli, tickets):
    kind = kind_of(name)
    settings = ({} if kind in ("kernel", "preset") else {"learner": "linear-svm"}) | {kind: name}
    flags = [word for key, value in settings.items() for word in (f"--{key}", value)]
    trained = cli("train", "data.arrows", "-o", "m.tm", *flags)
    assert trained.code == 0, trained.err
    model = tm.load("m.tm")
    assert tm.evaluate(model, tickets).accuracy > 0.9
    np.testing.assert_allclose(
        model.scores(tickets), tm.train(tickets, **settings).scores(tickets), atol=1e-5
    )


def test_its_evaluator_and_command(cli, tickets):
    tm.train(tickets, learner="bayes").save("m.tm")
    shown = cli("evaluate", "m.tm", "data.arrows", "--evaluator", "first-evaluator:k=1", "--json")
    assert json.loads(shown.out)["hit_at_1"] == json.loads(shown.out)["accuracy"] > 0.9
    counts = json.loads(cli("first-command", "data.arrows", "--json").out)
    assert counts == {"billing": 30, "shipping": 30, "account": 30}
