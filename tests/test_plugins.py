"""Plugins as third parties make them: generated or written, installed with pip, used by name."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

import textmargin as tm
from textmargin.cli.main import main
from textmargin.components.registry import KINDS
from textmargin.testing import check_component

ROOT = Path(__file__).parents[1]
TEMPLATES = (*KINDS, "tuner")
EXAMPLES = [
    ("kernel", "laplacian:gamma=0.5"),
    ("kernel", "intersection"),
    ("tokenizer", "shapes"),
    ("selector", "odds-ratio:k=20"),
    ("learner", "ridge:alpha=0.5"),
]


def python(*arguments, cwd, path=()):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    """A plugin from every template, and the example plugin, installed into `site`."""
    folder = tmp_path_factory.mktemp("workshop")
    for kind in TEMPLATES:
        assert main(["new-plugin", str(folder / f"my-{kind}"), "--kind", kind]) == 0
    shutil.copytree(ROOT / "examples/plugin", folder / "example")
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    done = python("-m", "pip", "install", *offline, "-t", "site", *folder.iterdir(), cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def installed(workshop, monkeypatch, tmp_path, tickets):
    monkeypatch.syspath_prepend(workshop / "site")
    monkeypatch.chdir(tmp_path)
    rows = list(zip(tickets.texts, tickets.labels, strict=True))
    Path("data.csv").write_text("text,label\n" + "".join(f"{t},{x[0]}\n" for t, x in rows))
    Path("data.arrows").write_text("".join(f"{t} => {x[0]}\n" for t, x in rows))


def test_generated_tests_pass(workshop):
    folders = [f"my-{kind}/tests" for kind in TEMPLATES]
    done = python("-m", "pytest", "-q", *folders, cwd=workshop, path=[workshop / "site"])
    assert done.returncode == 0 and f"{2 * len(TEMPLATES)} passed" in done.stdout, done.stdout


TRAINING_KINDS = ("tokenizer", "embedder", "selector", "weighting", "kernel", "learner", "decision")


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        *EXAMPLES,
        *((kind, f"my-{kind}") for kind in (*TRAINING_KINDS, "executor", "preset")),
        ("learner", "my-tuner"),
    ],
)
def test_used_by_name_through_save_and_load(installed, cli, tickets, kind, spec):
    settings = {} if kind in ("kernel", "preset") else {"learner": "linear-svm"}
    settings[kind] = spec
    flags = [word for key, value in settings.items() for word in (f"--{key}", value)]
    trained = cli("train", "data.csv", "-o", "m.tm", *flags)
    assert trained.code == 0, trained.err
    assert json.loads(cli("evaluate", "m.tm", "data.csv", "--json").out)["accuracy"] > 0.9
    unsaved = tm.train(tickets, **settings).scores(tickets)
    np.testing.assert_allclose(tm.load("m.tm").scores(tickets), unsaved, atol=1e-5)


def test_generated_writer_and_candidate(installed, cli):
    written = cli("convert", "data.csv", "--to", "my-writer").out
    assert written.startswith("<table>\n<tr><th>id</th>") and written.count("<tr>") == 91
    trained = cli("train", "data.csv", "-o", "m.tm", "--learner", "auto:candidates=true")
    assert "the candidate 'my-candidate' did not help" in trained.err
    assert cli("predict", "m.tm", "data.csv", "-o", "out.my-writer").code == 0
    assert Path("out.my-writer").read_text().count("<td>billing</td><td>billing</td>") == 30


def test_generated_reader_evaluator_and_command(installed, cli):
    assert cli("train", "data.arrows", "-o", "m.tm", "--learner", "bayes").code == 0
    measured = cli("evaluate", "m.tm", "data.arrows", "--evaluator", "my-evaluator:k=1", "--json")
    assert json.loads(measured.out)["hit_at_1"] == json.loads(measured.out)["accuracy"] > 0.9
    assert json.loads(cli("my-command", "data.csv", "--json").out)["billing"] == 30


@pytest.mark.parametrize(("kind", "spec"), EXAMPLES)
def test_examples_conform(installed, kind, spec):
    check_component(kind, spec)


@pytest.mark.parametrize(
    ("spec", "formula"),
    [
        ("laplacian:gamma=0.5", lambda x, y: np.exp(-0.5 * np.linalg.norm(x - y, axis=2))),
        ("intersection", lambda x, y: np.minimum(x, y).sum(axis=2)),
    ],
)
def test_example_kernels_give_libsvms_scores(installed, tickets, spec, formula):
    model = tm.train(tickets, learner="svm:C=10", kernel=spec)
    rows = model.vectors(tickets).toarray()
    gram, inside = formula(rows[:, None], rows[None]), np.ravel(tickets.labels) == "account"
    expected = SVC(C=10, kernel="precomputed").fit(gram, inside).decision_function(gram)
    np.testing.assert_allclose(model.scores(tickets)[:, 0], expected, atol=0.01)


def test_a_model_names_the_plugin_that_it_lacks(installed, tickets, tmp_path):
    tm.train(tickets, kernel="laplacian").save("m.tm")
    done = python("-m", "textmargin", "predict", "m.tm", "--text", "refund", cwd=tmp_path)
    assert done.returncode == 2 and "textmargin-example" in done.stderr


@pytest.mark.slow
def test_mypy_accepts_them_and_catches_a_broken_protocol(workshop, tmp_path):
    kernel = (workshop / "site/textmargin_my_kernel/__init__.py").read_text()
    learner = (workshop / "site/textmargin_my_learner/__init__.py").read_text()
    (tmp_path / "bad_kernel.py").write_text(
        kernel.replace("right_sq: np.ndarray", "right_sq: np.ndarray, extra: int")
    )
    (tmp_path / "bad_learner.py").write_text(learner.replace("def state(", "def saved("))
    packages = [*workshop.glob("my-*/textmargin_*"), workshop / "example/textmargin_example"]
    strict = ["--disallow-untyped-defs", "--ignore-missing-imports", "--follow-imports=silent"]
    # These are reached only through other libraries' annotations, and took most of the time.
    unused = "torch polars narwhals dask distributed sqlalchemy hypothesis pydantic filelock rich"
    skipped = ",".join(f"{name}.*" for name in unused.split())
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\ncache_dir = {os.devnull}\n[mypy-{skipped}]\nfollow_imports = skip\n"
    )
    done = python("-m", "mypy", *strict, *tmp_path.glob("*.py"), *packages, cwd=tmp_path)
    errors = [line for line in done.stdout.splitlines() if ": error:" in line]
    assert sorted(line.split(":")[0] for line in errors) == ["bad_kernel.py", "bad_learner.py"], (
        errors
    )
    assert all("Dict entry 0 has incompatible type" in line for line in errors)


def test_a_writers_suffix_is_in_lower_case_whatever_its_name(cli, tmp_path):
    assert cli("new-plugin", tmp_path / "WebPage", "--kind", "writer").code == 0
    written = runpy.run_path(str(tmp_path / "WebPage/textmargin_webpage/__init__.py"))
    check_component("writer", written["textmargin_writers"]()["WebPage"])


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("mine", "kernal", "Did you mean 'kernel'"),
        ("rbf", "kernel", "is taken"),
        ("train", "command", "is taken"),
        ("3 words", "kernel", "start with a letter"),
        ("full", "kernel", "exists already"),
    ],
)
def test_new_plugin_refuses(cli, tmp_path, name, kind, cause):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/README.md").write_text("mine")
    result = cli("new-plugin", tmp_path / name, "--kind", kind)
    assert result.code == 2 and cause in result.err
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
