import json
import re
import subprocess
import sys

import pytest


def test_json_has_options_and_distribution(cli):
    listed = json.loads(cli("components", "kernel", "--json").out)
    assert {entry["kind"] for entry in listed} == {"kernel"}
    (poly,) = (entry for entry in listed if entry["name"] == "poly")
    assert poly["distribution"] == "textmargin" and poly["options"]["degree"]["default"] == 2


def test_text_has_summary_defaults_and_help(cli):
    out = cli("components").out
    assert re.search(r"poly  \(textmargin \d\S+\)\n +\(gamma x·y.*\n +degree=2 +The power", out)
    assert cli("components", "kernels").out in out


def test_unknown_kind(cli):
    result = cli("components", "kernal")
    assert result.code == 2 and "Did you mean 'kernel'" in result.err


def test_shows_failures_and_clashes(cli, tmp_path, monkeypatch):
    (tmp_path / "broken_kit.py").write_text("raise ImportError('no such driver')")
    (tmp_path / "rival_kit.py").write_text(
        "from textmargin_plugins.kernels import textmargin_kernels"
    )
    about = tmp_path / "rival-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: rival\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[textmargin]\na = broken_kit\nb = rival_kit\n")
    monkeypatch.syspath_prepend(tmp_path)
    result = cli("components", "kernel")
    assert result.code == 0 and "rbf  (rival 1.0)  CLASH" in result.out
    assert re.search("failed to load\n.*rival.*no such driver", result.out)
    assert "no such driver" in cli("components", "--json").err


@pytest.mark.parametrize("argument", ["components", "--help"])
def test_imports_nothing_heavy(argument):
    script = (
        f"import sys; from textmargin.cli.main import main; code = main([{argument!r}]); "
        "print(code, {'numba', 'nltk', 'sklearn', 'dask', 'jinja2'} & set(sys.modules))"
    )
    command = [sys.executable, "-X", "utf8", "-c", script]
    out = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    assert out.splitlines()[-1] == "0 set()"
