"""An output gives away no private input, and replaces no file of another kind."""

import os
import pickle
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

import textmargin as tm
from textmargin.cli import check_output
from textmargin.reports import (
    write_comparison_report,
    write_discovery_report,
    write_evaluation_report,
    write_monitoring_report,
)

needs_modes = pytest.mark.skipif(os.name != "posix", reason="needs file modes")
QUICK = "--learner linear-svm --folds 0"


def mode(path):
    return Path(path).stat().st_mode & 0o777


def copy(source, target="out"):
    with tm.atomic_write(target, [tm.read(source)]) as file:
        file.write(b"text")
    return mode(target)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, tickets):
    monkeypatch.chdir(tmp_path)
    usual = os.umask(0o022)
    rows = (
        f"{text},{labels[0]}\n" for text, labels in zip(tickets.texts, tickets.labels, strict=True)
    )
    Path("data.csv").write_text("text,label\n" + "".join(rows))
    shutil.copy("data.csv", "more.csv")
    tm.train(tickets, learner="linear-svm", folds=0).save("m.tm")
    yield
    os.umask(usual)


@pytest.fixture
def other_group():
    groups = [12345] if os.geteuid() == 0 else list(set(os.getgroups()) - {os.getegid()})
    return groups[0] if groups else pytest.skip("the user has only one group")


@needs_modes
@pytest.mark.parametrize(
    ("command", "private"),
    [
        (f"train more.csv data.csv {QUICK} -o out.tm", "data.csv"),
        ("compress m.tm --size 1MB -o out.tm", "m.tm"),
        ("predict m.tm data.csv -o out.csv", "data.csv"),
        ("predict m.tm data.csv -o out.xlsx", "m.tm"),
        ("convert data.csv -o out.jsonl.gz", "data.csv"),
        ("evaluate m.tm data.csv --report out.html", "data.csv"),
        ("discover data.csv -o out.csv", "data.csv"),
        ("discover data.csv --report out.html", "data.csv"),
        ("monitor m.tm data.csv -o out.csv", "data.csv"),
        ("monitor m.tm data.csv --report out.html", "m.tm"),
        ("suggest data.csv --sampler random -o out.csv", "data.csv"),
    ],
)
def test_a_command_writes_for_those_who_can_read_its_inputs(command, private, cli):
    if command.startswith("suggest"):
        Path("data.csv").write_text("text,label\nlate parcel,\nwrong price,\n")
    for given in (0o600, 0o640, 0o644):
        os.chmod(private, given)
        assert cli(*command.split()).code == 0
        assert mode(command.split()[-1]) == given
        os.remove(command.split()[-1])


@needs_modes
def test_a_folder_of_parts_is_private(cli):
    os.chmod("m.tm", 0o600)
    assert cli("predict", "m.tm", "*.csv", "-o", "parts/").code == 0
    assert (mode("parts"), {mode(x) for x in Path("parts").iterdir()}) == (0o700, {0o600})


@needs_modes
def test_what_python_writes_follows_its_own_inputs():
    os.chmod("data.csv", 0o600)
    for source, expected in [("data.csv", 0o600), ("more.csv", 0o644)]:
        folder = Path(source).with_suffix("")
        folder.mkdir()
        corpus = tm.read(source).subset(range(60))
        model = tm.train(corpus, learner="linear-svm", folds=3)
        public = tm.load("m.tm")
        model.save(folder / "trained.tm")
        copied = pickle.dumps(model)
        assert os.getcwd().encode() not in copied
        pickle.loads(copied).save(folder / "copied.tm")
        model.compress(2).save(folder / "small.tm")
        tm.train("more.csv", unlabelled=source, learner="bayes").save(folder / "pool.tm")
        tm.train("more.csv", config=model).save(folder / "again.tm")
        write_evaluation_report(folder / "e.html", public, corpus, tm.evaluate(public, corpus))
        write_comparison_report(folder / "c.html", tm.compare(source, ["bayes"]))
        write_discovery_report(folder / "d.html", tm.discover(corpus, output=folder / "d.csv"))
        found = tm.monitor(model, "more.csv", output=folder / "m.csv")
        write_monitoring_report(folder / "m.html", found)
        tm.Worksheet(source).write(folder / "w.csv", {0: ["billing"]})
        modes = {path.name: mode(path) for path in folder.iterdir()}
        assert modes == dict.fromkeys(modes, expected) and len(modes) == 12


@needs_modes
def test_calibrating_adds_the_samples_readers(make_tickets):
    os.chmod("data.csv", 0o600)
    other = tm.train(make_tickets(90, seed=5), learner="linear-svm")
    tm.calibrate(other, "data.csv").save("out.tm")
    assert mode("out.tm") == 0o600


@needs_modes
def test_each_part_follows_its_own_file(cli):
    os.chmod("data.csv", 0o600)
    assert cli("predict", "m.tm", "*.csv", "-o", "parts/").code == 0
    assert [mode(path) for path in sorted(Path("parts").iterdir())] == [0o600, 0o644]


@needs_modes
def test_a_private_folder_counts_unless_it_holds_the_output_too():
    os.makedirs("vault/open")
    os.chmod("vault", 0o700)
    shutil.copy("data.csv", "vault/open/data.csv")
    os.symlink("vault/open/data.csv", "link.csv")
    assert copy("link.csv") == 0o600
    assert copy("link.csv", "vault/out") == 0o644


@needs_modes
@pytest.mark.parametrize(("private", "expected"), [("a", 0o600), ("b/1.txt", 0o600), (".x", 0o644)])
def test_everything_in_a_folder_that_is_read_counts(private, expected):
    for name in ("a/1.txt", "b/1.txt", ".x"):
        Path("mail", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mail", name).write_text(f"text of {name}")
    os.chmod(f"mail/{private}", 0o700)
    assert copy("mail") == expected


@needs_modes
def test_an_archive_and_a_redirected_file_count(monkeypatch):
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.write("data.csv")
    os.chmod("data.zip", 0o600)
    assert copy("data.zip/data.csv") == 0o600
    os.chmod("data.csv", 0o640)
    with open("data.csv") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert copy("-", "piped") == 0o640


@needs_modes
def test_another_group_does_not_get_to_read(other_group):
    os.chown("data.csv", -1, other_group)
    os.chmod("data.csv", 0o640)
    assert copy("data.csv") == 0o600


@needs_modes
def test_an_existing_output_keeps_its_group_and_gains_no_reader(other_group):
    Path("out").touch(0o640)
    os.chown("out", -1, other_group)
    assert (copy("data.csv"), os.stat("out").st_gid) == (0o640, other_group)
    os.chmod("data.csv", 0o600)
    assert copy("data.csv") == 0o600


@needs_modes
def test_an_unfinished_file_is_private_and_a_checked_output_follows_its_inputs():
    os.chmod("data.csv", 0o600)
    check_output("out", ["data.csv"])
    for name, expected in [("other", 0o644), ("out", 0o600)]:
        with tm.atomic_write(name):
            assert [mode(path) for path in Path().glob(f".{name}*")] == [0o600]
        assert mode(name) == expected


@pytest.mark.parametrize(
    "command",
    [
        f"train data.csv {QUICK} -o",
        "calibrate m.tm data.csv -o",
        "compress m.tm -o",
        "evaluate m.tm data.csv --report",
        "compare data.csv --learner bayes --report",
        "reproduce reuters --data data.csv --report",
    ],
)
def test_a_file_of_another_kind_is_not_replaced(command, cli):
    Path("page.html").write_text("<!doctype html><p>A page of the user's own")
    with zipfile.ZipFile("extension.zip", "w") as archive:
        archive.writestr("manifest.json", "{}")
    shutil.copy("m.tm", "other.tm")
    for name in ["more.csv", "page.html", "extension.zip", *["other.tm"] * ("--report" in command)]:
        before = Path(name).read_bytes()
        result = cli(*command.split(), name)
        assert result.code == 2 and f"{name} is not a textmargin" in result.err
        assert Path(name).read_bytes() == before


def test_python_replaces_only_a_file_of_the_same_kind(tickets, request):
    model = tm.load("m.tm")
    evaluation = tm.evaluate(model, tickets)
    Path("empty").touch()
    shutil.copy(
        request.config.rootpath / "tests/framework/model/saved_models/v1-bayes.tm", "old.tm"
    )
    for name in ("empty", "old.tm"):
        model.save(name)
        assert tm.load(name).categories == model.categories
    for _ in range(2):
        write_evaluation_report("r.html", model, tickets, evaluation)
    with pytest.raises(tm.TextmarginError, match="not a textmargin model"):
        model.save("r.html")
    with pytest.raises(tm.TextmarginError, match="not a textmargin report"):
        write_evaluation_report("m.tm", model, tickets, evaluation)
