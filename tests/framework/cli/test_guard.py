"""No command replaces its input, or works for an output that it cannot write."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

import textmargin as tm

TABLE = "text,label\n" + "refund the invoice,billing\nlost parcel,shipping\n" * 3
# Each is followed by its output's path.
WRITING = [
    "train DATA -o",
    "predict m.tm DATA --json -o",
    "convert DATA --to csv -o",
    "evaluate m.tm DATA --report",
    "compare DATA --report",
    "compare other.csv --test DATA --report",
    "train other.csv DATA -o",
    "train other.csv --unlabelled DATA -o",
    "train other.csv --categories DATA -o",
    "calibrate m.tm DATA -o",
    "suggest DATA -o",
    "audit DATA -o",
    "evaluate m.tm DATA --mistakes",
]


@pytest.fixture(scope="module")
def model(make_tickets):
    return tm.train(make_tickets(9, 0), learner="bayes")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, model):
    """A working folder, which every test must leave as it was."""
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")
    Path("tree/billing").mkdir(parents=True)
    for name in ("in.csv", "other.csv", "tree/billing/1.txt"):
        Path(name).write_text(TABLE)
    Path("method.toml").write_text("learner = 'bayes'\n")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("in.csv", TABLE)
    os.link("in.csv", "alias")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    yield
    assert contents() == before


def assert_refused_unread(result, cause):
    """Reading would have said what it detected, in a line of its own."""
    assert (result.code, result.out) == (2, "")
    (line,) = result.err.splitlines()
    assert cause in line


@pytest.mark.parametrize("command", WRITING)
def test_an_input_is_no_output_under_any_name(cli, monkeypatch, command):
    with open("in.csv") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        for data, output in [
            ("in.csv", "./in.csv"),
            ("in.csv", "alias"),
            ("a.zip/in.csv", "a.zip"),
            ("i*.csv", "in.csv"),
            ("-", "in.csv"),
            ("tree", "tree/billing/1.txt"),
        ]:
            result = cli(*command.replace("DATA", data).split(), output)
            assert_refused_unread(result, "choose another output path")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate m.tm in.csv --report m.tm",
        "convert in.csv --model m.tm --to svmlight -o m.tm",
        "compress m.tm -o m.tm",
        "train in.csv --config method.toml -o method.toml",
        "train in.csv --format lines:labels=other.csv -o other.csv",
    ],
)
def test_models_and_files_named_in_flags_are_inputs_too(cli, command):
    assert_refused_unread(cli(*command.split()), "also an input")


@pytest.mark.parametrize("command", [*WRITING, "compress m.tm -o"])
def test_an_unwritable_output_is_refused_before_any_work(cli, command):
    for output in (Path("missing/out"), Path("in.csv/out"), "x" * 300):
        result = cli(*command.replace("DATA", "in.csv").split(), output)
        assert_refused_unread(result, f"cannot write {output}")


@pytest.mark.parametrize(
    "command",
    [
        *("convert", "inspect", "compare", "audit", "suggest", "train -o new.tm"),
        *("predict m.tm", "explain m.tm", "evaluate m.tm"),
    ],
)
def test_stdout_is_not_appended_to_the_input(cli, monkeypatch, command):
    with open("in.csv", "a") as redirected, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", redirected)
        result = cli(*command.split(), "in.csv")
    assert_refused_unread(result, "stdout is also an input")
