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


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_kill_leaves_the_previous_file(tmp_path):
    (tmp_path / "out").write_text("previous")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out"]).returncode == -9
    assert (tmp_path / "out").read_text() == "previous"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX resource limits")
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


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_link_and_the_permissions_survive_a_write(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with tm.atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_an_input_under_another_name_is_no_output(tmp_path, symlinks):
    (tmp_path / "data").touch()
    (tmp_path / "link").symlink_to("data")
    with pytest.raises(tm.TextmarginError, match="also an input"):
        check_output(tmp_path / "link", [tmp_path / "data"])


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
def test_an_output_that_a_spreadsheet_has_open(tmp_path):
    import _winapi

    path = tmp_path / "out.csv"
    path.write_text("previous")
    share_reading = 1
    handle = _winapi.CreateFile(
        str(path), _winapi.GENERIC_WRITE, share_reading, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    try:
        with pytest.raises(tm.TextmarginError, match="close any program that has it open"):
            check_output(path)
        with pytest.raises(tm.TextmarginError, match=r"out-2\.csv"), tm.atomic_write(path) as file:
            file.write(b"new")
    finally:
        _winapi.CloseHandle(handle)
    assert [each.read_text() for each in (path, tmp_path / "out-2.csv")] == ["previous", "new"]
