"""The manual's examples, and the scripts in examples/, run as written."""

# Every ```python, ```bash and ```sh block of README.md and docs/*.md is run. A page's blocks run in
# order in one temporary folder; its Python blocks share their variables, and each shell block
# starts afresh in that folder. `textmargin demo --out demo` is run only once, and each page that
# uses demo/ gets a copy. To leave out a block that needs a network, a cluster, a corpus or an
# install, put this on the line before it:
#
#     <!-- not run: the reason -->
#
# `pip install` goes to an environment of the page's own, and uses no index. $TEACHER is a stand-in
# on 127.0.0.1, which knows the demo's labels.

import contextlib
import importlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import textmargin as tm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC_MODULES = [
    "textmargin",
    *(f"textmargin.{name}" for name in ("protocols", "sources", "testing", "compiling")),
    *(f"textmargin.{name}" for name in ("cli", "reports", "sklearn")),
]
BLOCK = re.compile(
    r"^(?P<left_out> *<!-- not run: [^\n]+ -->\n+)?"
    r"(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
DEMO = "textmargin demo --out demo"
RUNNER = """
import importlib, subprocess
for language, line, code in {blocks!r}:
    if language == "python":
        importlib.invalidate_caches()
        exec(compile("\\n" * line + code, {page!r}, "exec"))
    elif subprocess.run(["bash", "-euo", "pipefail", "-c", code]).returncode:
        raise SystemExit(f"the block at line {{line}} failed:\\n{{code}}")
"""


def blocks_of(page):
    text = page.read_text("utf-8")
    return [
        (
            block["language"],
            text.count("\n", 0, block.start("code")),
            re.sub(f"(?m)^{block['indent']}", "", block["code"]).replace(f"{DEMO}\n", ""),
        )
        for block in BLOCK.finditer(text)
        if block["language"] in ("python", "bash", "sh") and not block["left_out"]
    ]


def own_environment(folder):
    """A virtual environment that sees this one's packages, and takes what a page installs."""
    venv.create(folder, symlinks=True)
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "outer.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    for tool, flags in {"textmargin": "", "pytest": "", "pip": " --require-virtualenv"}.items():
        (folder / "bin" / tool).write_text(f'#!/bin/sh\nexec python -m {tool}{flags} "$@"\n')
        (folder / "bin" / tool).chmod(0o755)
    return folder / "bin"


def run_script(script, folder):
    programs = own_environment(folder / ".env")
    environment = os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
    }
    return subprocess.run(
        [programs / "python", script],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def run_page(page, folder):
    # Guarded, since the workers of a local cluster import the main script again.
    body = RUNNER.format(blocks=blocks_of(page), page=str(page)).replace("\n", "\n    ")
    (folder / ".page.py").write_text(f"if __name__ == '__main__':{body}", "utf-8")
    return run_script(folder / ".page.py", folder)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Made once for all of pytest's workers, since it trains a model."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "finished-demo"
    if not shared.exists():
        folder = tmp_path_factory.mktemp("demo")
        subprocess.run([sys.executable, "-m", *DEMO.split()], cwd=folder, check=True)
        with contextlib.suppress(OSError):  # another worker finished first
            (folder / "demo").rename(shared)
    return shared


@pytest.fixture
def teacher(llm, demo, monkeypatch):
    corpus = tm.read([demo / "train.csv", demo / "test.csv"])
    label_of = {text.strip(): x for text, (x,) in zip(corpus.texts, corpus.labels, strict=True)}
    llm.reply = lambda text: llm.completion(json.dumps({"label": label_of.get(text)}))
    monkeypatch.setenv("TEACHER", llm.spec)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_page(page, tmp_path, request):
    if any("demo/" in code for _, _, code in blocks_of(page)):
        assert DEMO in page.read_text("utf-8"), "say where demo/ is from"
        shutil.copytree(request.getfixturevalue("demo"), tmp_path / "demo")
    if any("$TEACHER" in code for _, _, code in blocks_of(page)):
        request.getfixturevalue("teacher")
    done = run_page(page, tmp_path)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_script(script, tmp_path):
    done = run_script(script, tmp_path)
    assert done.returncode == 0 and done.stdout, done.stderr[-4000:]


@pytest.mark.parametrize("bad", ["bash\nfalse\ntrue", "sh\nfalse | true", "python\n1 / 0"])
@pytest.mark.parametrize("marker", ["", "<!-- not run: it fails -->\n"])
def test_a_bad_block_fails_unless_left_out(bad, marker, tmp_path):
    (tmp_path / "page.md").write_text(f"```text\nnot code\n```\n\n{marker}```{bad}\n```\n")
    assert (run_page(tmp_path / "page.md", tmp_path).returncode == 0) == bool(marker)


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    without_code = re.sub(r"`[^`\n]+`", "", prose_of(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", without_code):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = prose_of(ROOT / "README.md")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []


@pytest.mark.parametrize("script", ["write_api.py", "write_components.py"])
def test_a_generated_page_is_current(script):
    command = [sys.executable, ROOT / "docs" / script, "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_the_reference_has_every_public_name(module):
    page = (ROOT / "docs/api.md").read_text("utf-8")
    described = []
    for section in re.findall(rf"(?ms)^### {re.escape(module)}$(.*?)(?=^###? |\Z)", page):
        overview = section.partition("\n#### ")[0]
        described += re.findall(r"(?m)^- \*\*`(\w+)", overview) + re.findall(r"# `(\w+)", section)
    assert set(importlib.import_module(module).__all__) <= set(described)
