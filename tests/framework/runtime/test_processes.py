"""A child process: its messages, and how it ends."""

import os
import signal
import subprocess
import sys
import venv
from importlib import import_module

import psutil
import pytest

import textmargin as tm

MAINS = """
import os, sys, threading

def echo(messages, send):
    for message in messages:
        print("from Python", flush=True)
        os.write(1, b"from compiled code")
        send(message)
    send("no more")

def hang(messages, send):
    send((os.getpid(), sys.prefix))
    threading.Event().wait()
"""
# It has no main guard.
PARENT = """
import sys, mains, textmargin
print("started")
child = textmargin.ChildProcess(mains.hang)
pid, prefix = child.receive()
assert (pid, prefix) == (child.pid, sys.prefix)
print(pid, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    (tmp_path / "mains.py").write_text(MAINS)
    monkeypatch.syspath_prepend(tmp_path)
    children = []

    def start(name, **options):
        children.append(tm.ChildProcess(getattr(import_module("mains"), name), **options))
        return children[-1]

    yield start
    for child in children:
        child.stop()
    sys.modules.pop("mains", None)


@pytest.mark.parametrize("quiet", [False, True])
def test_messages_come_back_whole_whatever_the_child_prints(start, capfd, quiet):
    child = start("echo", quiet=quiet)
    messages = [None, b"\r\n\x1a" * 2**20, {"text": "é"}, b"\0" * 2**20]
    for message in messages:
        child.send(message)
    assert [child.receive() for _ in messages] == messages
    printed = capfd.readouterr()
    assert printed.out == ""
    assert ("from compiled code" in printed.err) == (not quiet)


def test_a_child_that_is_asked_to_finish_returns_by_itself(start):
    child = start("echo", grace_seconds=200)
    child.finish()
    assert child.receive() == "no more"
    child.stop(timeout=200)
    assert child.exit_code == 0


def test_a_child_that_has_ended_raises_an_error(start):
    child = start("hang")
    child.receive()
    assert child.exit_code is None
    psutil.Process(child.pid).kill()
    with pytest.raises(ChildProcessError):
        child.receive()
    child.stop()
    with pytest.raises(ChildProcessError):
        child.send("anything")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_signals_of_a_terminal_are_left_to_the_parent(start):
    child = start("echo", quiet=True)
    for number in (signal.SIGINT, signal.SIGHUP, 0):
        child.send(number)
        assert child.receive() == number
        os.kill(child.pid, number)


@pytest.mark.parametrize("in_venv", [False, True])
def test_a_script_runs_once_and_its_busy_child_ends_when_it_is_killed(tmp_path, in_venv):
    (tmp_path / "mains.py").write_text(MAINS)
    (tmp_path / "parent.py").write_text(PARENT)
    python = sys.executable
    if in_venv:
        venv.create(tmp_path / "venv", symlinks=sys.platform != "win32")
        python = tmp_path / "venv" / ("Scripts/python" if sys.platform == "win32" else "bin/python")
    with subprocess.Popen(
        [python, tmp_path / "parent.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    ) as parent:
        assert parent.stdout.readline() == "started\n"
        assert parent.stdout.readline().strip().isdigit(), parent.stderr.read()
        parent.kill()
        assert parent.stderr.read() == ""  # the child shares this pipe, so it too has ended
        assert parent.stdout.read() == ""
