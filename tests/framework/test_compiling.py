"""Compiled functions, a third party's and ours, in fresh processes that share numba's cache."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

MODULE = """
from textmargin.compiling import compiled

@compiled
def add(number):
    return number + {}
"""
RUN = "import logging, theirs; logging.basicConfig(level='INFO'); {}; print(theirs.add(1))"
# As on a nearly full disk, the small index is written and the larger code is not.
NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"


@pytest.fixture
def run(tmp_path):
    """Gives what the function returned, and the notes on the way."""
    (tmp_path / "theirs.py").write_text(MODULE.format(1))

    def call(setup="pass"):
        done = subprocess.run(
            [sys.executable, "-B", "-c", RUN.format(setup)],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr

    return call


def zero_the_code(content):
    """It still unpickles, so only a checksum can tell."""
    start = content.index(b"\x7fELF") if sys.platform == "linux" else len(content) // 4
    return content[:start] + bytes(200) + content[start + 200 :]


def test_a_damaged_cache_is_compiled_again_and_mended(run, tmp_path):
    result, notes = run()
    assert result == 2 and notes.count("Compiling for this processor") == 1
    for pattern, damage in [
        ("*.nbc", zero_the_code),
        ("*.nbc", lambda content: content[: len(content) // 2]),
        ("*.nbi", lambda content: b"garbage"),
        ("*.nbi", lambda content: content[:-20]),
    ]:
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert run() == (2, notes)
    assert run() == (2, "")


def test_a_full_disk_neither_fails_nor_revives_older_code(run, tmp_path):
    run()
    (tmp_path / "theirs.py").write_text(MODULE.format(100))
    result, notes = run(NO_ROOM)
    assert result == 101 and "Cannot save the compiled code" in notes
    assert run()[0] == 101


def test_a_change_in_another_file_of_the_package_is_seen(run, tmp_path):
    (tmp_path / "theirs.py").unlink()
    (tmp_path / "theirs/inner").mkdir(parents=True)
    (tmp_path / "theirs/__init__.py").write_text("from theirs.inner.outer import add")
    (tmp_path / "theirs/inner/outer.py").write_text(
        "from theirs.called import add as step\n" + MODULE.format("step(0)")
    )
    for step in (1, 7):
        (called := tmp_path / "theirs/called.py").write_text(MODULE.format(step))
        os.utime(called, (0, 0))  # as some installers leave every file
        assert run()[0] == 1 + step
    assert run() == (8, "")


def test_the_kernel_solver_gives_the_same_bits_when_just_compiled_and_when_cached(tmp_path):
    script = (
        "import numpy as np, textmargin as tm; "
        "vectors = np.random.default_rng(0).random((200, 5)); "
        "print(tm.train(tm.Corpus(vectors, list('abcd') * 50), kernel='rbf').info())"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=env) for _ in "12")
    assert first == second and b"margin" in first
