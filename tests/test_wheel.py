"""The built wheel, installed and used away from the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_holds_every_source_file_and_nothing_else(wheel):
    sources = {
        path.relative_to(ROOT / top).as_posix()
        for top in ("framework", "plugins")
        for path in (ROOT / top).rglob("*")
        if path.is_file()
        and "__pycache__" not in path.parts
        and "/." not in path.relative_to(ROOT).as_posix()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == sources
    assert "textmargin/py.typed" in sources


@pytest.mark.slow
def test_installs_and_runs(wheel, tickets, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python, textmargin = tmp_path / "env/bin/python", tmp_path / "env/bin/textmargin"
    offline = "--no-deps", "--no-index", "--no-compile"
    run(sys.executable, "-m", "pip", "--python", python, "install", *offline, wheel, cwd=tmp_path)
    # Dependencies are borrowed from this environment. Its own .pth files, which would lead back to
    # the checkout, are not read.
    (site,) = tmp_path.glob("env/lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = "import textmargin, textmargin_plugins as p; print(textmargin.__file__, p.__file__)"
    assert run(python, "-c", where, cwd=tmp_path).count(str(site)) == 2

    rows = zip(tickets.texts, tickets.labels, strict=True)
    (tmp_path / "data.csv").write_text("text,label\n" + "".join(f"{t},{x[0]}\n" for t, x in rows))
    run(textmargin, "train", "data.csv", "-o", "m.tm", "--learner", "linear-svm", cwd=tmp_path)
    answer = run(textmargin, "predict", "m.tm", "--text", "late parcel", "--json", cwd=tmp_path)
    assert json.loads(answer)["labels"] == ["shipping"]
    run(textmargin, "evaluate", "m.tm", "data.csv", "--report", "report.html", cwd=tmp_path)
    assert "Evaluation of m.tm on 90 documents" in (tmp_path / "report.html").read_text("utf-8")
    run(textmargin, "new-plugin", "mine", "--kind", "kernel", cwd=tmp_path)
    assert (tmp_path / "mine/pyproject.toml").exists()
