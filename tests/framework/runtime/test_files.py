import os
import subprocess
import sys

import pytest

import textmargin as tm
from textmargin.runtime.files import check_output

KILLED = """
import os, signal, sys, textmargin
with textmargin.atomic_write(sys.argv[1]) as file:
    file.write(b"half")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""
# A limit on file size makes the system refuse a write part of the way, as a full disk does.
DISK_FULL = """
import resource, sys
from textmargin.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
sys.exit(main(sys.argv[1:]))
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@posix_only
def test_a_kill_leaves_the_previous_file(tmp_path):
    (tmp_path / "out").write_text("previous")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out"]).returncode == -9
    assert (tmp_path / "out").read_text() == "previous"


@posix_only
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_full_disk_leaves_the_previous_file_and_nothing_else(tmp_path, name):
    (tmp_path / "in.txt").write_text("some words\n" * 2000)
    (tmp_path / name).write_text("previous")
    command = [sys.executable, "-B", "-c", DISK_FULL, "convert", "in.txt", "-o", name]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert f"cannot write {name}" in result.stderr
    assert "Traceback" not in result.stderr
    assert (tmp_path / name).read_text() == "previous"
    assert sorted(os.listdir(tmp_path)) == ["in.txt", name]


@posix_only
def test_a_link_and_the_permissions_survive_a_write(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with tm.atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


@posix_only
def test_an_input_under_another_name_is_no_output(tmp_path):
    (tmp_path / "data").touch()
    (tmp_path / "link").symlink_to("data")
    with pytest.raises(tm.TextmarginError, match="also an input"):
        check_output(tmp_path / "link", [tmp_path / "data"])
