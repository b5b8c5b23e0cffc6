"""What only a real process shows: its pipes and its signals."""

import json
import os
import signal
import subprocess
import sys
import time
from subprocess import PIPE

import pytest

import textmargin as tm
from textmargin.cli import shell_word

COMMAND = [sys.executable, "-m", "textmargin"]
pytestmark = [pytest.mark.slow, pytest.mark.timeout(90)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "m.tm"
    tm.train(tm.Corpus(["refund", "parcel"], ["账单", "shipping"]), learner="bayes").save(path)
    return path


def test_piped_output_is_utf_8_whatever_the_code_page(model):
    result = subprocess.run(
        [*COMMAND, "predict", model, "--text", "refund café"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    cells = result.stdout.decode().splitlines()[1].split("\t")
    assert (cells[1], cells[-2]) == ("账单", "refund café")


@pytest.mark.parametrize("as_json", [False, True])
def test_each_line_of_a_slow_pipe_is_answered_before_the_next_comes(model, as_json):
    command = [*COMMAND, "predict", model, "-", *["--json"] * as_json]
    buffered = {key: x for key, x in os.environ.items() if key != "PYTHONUNBUFFERED"}
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, bufsize=0, env=buffered) as process:
        for text, label in [("refund", "账单"), ("my parcel", "shipping"), ("a refund", "账单")]:
            process.stdin.write(f"{text}\n".encode())
            line = process.stdout.readline().decode()
            if line.startswith("id\t"):
                line = process.stdout.readline().decode()
            assert (json.loads(line)["labels"][0] if as_json else line.split("\t")[1]) == label
    assert process.returncode == 0


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("arguments", [["--help"], ["components"], ["convert", "in.csv"]])
def test_a_closed_pipe_is_no_error(tmp_path, arguments, unbuffered):
    (tmp_path / "in.csv").write_text("text,label\nrefund,billing\n")
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    with open(writing, "wb") as closed:
        result = subprocess.run(
            [*COMMAND, *arguments], stdout=closed, stderr=PIPE, cwd=tmp_path, env=environment
        )
    assert result.returncode == 0
    assert b"error" not in result.stderr.lower()


@pytest.mark.parametrize(
    "word", ["plain", "a|b", "a<b", "sql:table=my tickets", "it's", "a b\\", 'say "a|b"', ""]
)
def test_advice_can_be_typed_into_the_shell(word):
    program = f"{shell_word(sys.executable)} -c {shell_word('import sys; print(sys.argv[1:])')}"
    shown = subprocess.check_output(f"{program} {shell_word(word)}", shell=True, text=True)
    assert shown.strip() == repr([word])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "output"), [("SIGTERM", "out.xlsx"), ("SIGHUP", "out.jsonl")])
def test_a_signal_leaves_the_previous_file_and_nothing_else(tmp_path, name, output):
    number, scratch = getattr(signal, name), tmp_path / "scratch"
    scratch.mkdir()
    (tmp_path / output).write_text("previous")
    with subprocess.Popen(
        [*COMMAND, "convert", "-", "-o", output],
        stdin=PIPE,
        stderr=PIPE,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"some words\n" * 200)  # more than convert looks ahead
        process.stdin.flush()
        process.stderr.readline()  # what was detected
        while output.endswith("xlsx") and not list(scratch.glob("*/*")):
            time.sleep(0.01)
        assert list(tmp_path.glob(".*.part"))
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, b"")
    assert sorted(tmp_path.rglob("*")) == [tmp_path / output, scratch]
    assert (tmp_path / output).read_text() == "previous"
