"""What starting and stopping do to the user's files."""

import os
import sys
import threading

import pytest

import textmargin as tm
from textmargin_plugins.web.labelling.opening import open_session
from textmargin_plugins.web.labelling.output import Files, OwnFiles
from textmargin_plugins.web.labelling.store import Store


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "data.csv"], "also an input"),
        (["-o", "theirs.csv"], "exists already"),
        (["-o", "out.pdf"], "cannot tell a format"),
        (["-o", "missing/out.csv"], "does not exist"),
        (["-o", "out.csv", "--preset", "papr"], "Did you mean 'paper'"),
        (["-o", "damaged.csv"], "not a database"),
    ],
)
def test_a_refusal_changes_no_file(cli, write_data, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    write_data(["some words", "other words"])
    for name in ("theirs.csv", "damaged.csv.sqlite"):
        (tmp_path / name).write_text("a month of work " * 20)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli("label", "data.csv", "--port", 0, *flags)
    assert result.code == 2 and message in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_write_that_fails_leaves_the_file_whole_and_still_ours(tmp_path):
    store, path = Store(tmp_path / "store"), tmp_path / "out.csv"
    own_files = OwnFiles(store, threading.RLock(), tm.Corpus([]))
    with own_files.replacing(path, "output") as draft:
        draft.write_text("whole")
    with pytest.raises(OSError, match="full"), own_files.replacing(path, "output") as draft:
        draft.write_text("ha")
        raise OSError("the disk is full")
    assert path.read_text() == "whole" and own_files.is_free(path, "output") and not draft.exists()
    store.close()


@pytest.mark.slow
def test_an_output_that_is_open_elsewhere_is_written_later(write_data, tmp_path, give, monkeypatch):
    files = Files.beside(tmp_path / "out.csv")
    replace = os.replace

    def as_windows_does(source, target):
        if target == files.output:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    with open_session(str(write_data(["first text", "second text"])), files) as session:
        writing = session.background.writing
        writing.wait()
        with files.output.open(), monkeypatch.context() as patch:
            if sys.platform != "win32":
                patch.setattr(os, "replace", as_windows_does)
            with session.lock:
                give(session.annotations, 0, "a", new=["a"])
            writing.request()
            writing.wait()
            assert "out.csv, which may be open in another program" in writing.error
    assert tm.read(files.output).labels == [["a"], []]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
def test_partly_judged_rows_follow_a_renaming_and_a_merger(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("text,a,b,c\nfirst,1,0,0\nsecond,0,1,1\nthird,1,0,\nfourth,,0,0\n")
    files = Files.beside(tmp_path / "out.csv")
    with open_session(str(data), files) as session, session.lock:
        session.annotations.rename("tab", "a", "new", merge=False)
        session.annotations.rename("tab", "b", "c", merge=True)
        assert session.document(2)["so_far"] == ("new",)
    labels = tm.read(files.output).resolve()
    assert labels.names == ["c", "new"]
    assert labels.marks.toarray().T.tolist() == [[0, 1, 0, 0], [1, 0, 1, 0]]
    assert labels.judged_for(0).tolist() == [True, True, False, True]


@pytest.mark.slow
def test_changes_that_others_make_to_the_input_or_output_lose_nothing(write_data, tmp_path, give):
    texts, files = ["first text", "second text", "third text"], Files.beside(tmp_path / "out.csv")
    with open_session(str(write_data(texts)), files) as session, session.lock:
        give(session.annotations, 0, "a", new=["a"])
        give(session.annotations, 1, "b", new=["b"])
    files.output.write_text("edited in a spreadsheet")
    with pytest.raises(tm.DataError, match="none of the texts"):
        open_session(str(write_data(["another file"])), files).__enter__()
    with (
        pytest.warns(tm.TextmarginWarning, match="1 of the 2 labelled texts are gone"),
        open_session(str(write_data(["new text", "third text", "second text"])), files) as session,
    ):
        pass
    assert tm.read(files.output).labels == [[], [], ["b"]]
    assert (tmp_path / "out-edited.csv").read_text() == "edited in a spreadsheet"
    assert "out-edited.csv" in session.background.notices[0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_labels_edited_in_the_output_between_runs_are_kept(write_data, tmp_path, give, name):
    data = str(write_data(["=first text", "second text", "third text", "fourth text"]))
    files = Files.beside(tmp_path / name)
    with open_session(data, files) as session, session.lock:
        for row in range(3):
            give(session.annotations, row, "a", new=["a"])
    edited = {0: ["b"], 2: ["a"], 3: ["a", "b"]}
    tm.Worksheet(data).write(files.output, edited)
    for _ in range(2):
        with open_session(data, files) as session:
            assert session.annotations.labels == {row: tuple(x) for row, x in edited.items()}
        assert tm.read(files.output).labels == [["b"], [], ["a"], ["a", "b"]]
    assert len(list(tmp_path.glob("out-edited*"))) == 1
    guards = [notice for notice in session.background.notices if "apostrophe" in notice]
    assert len(guards) == (name == "out.csv")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
def test_the_output_and_model_are_as_private_as_the_input(write_data, tickets, tmp_path):
    (folder := tmp_path / "shared").mkdir()
    (data := write_data(tickets.texts[:30], tickets.labels[:30])).chmod(0o600)
    with open_session(str(data), Files.beside(folder / "out.csv"), preset="paper") as session:
        session.background.training.request()
        session.background.training.wait()
    modes = {path.name: path.stat().st_mode & 0o777 for path in folder.iterdir()}
    assert modes == dict.fromkeys(["out.csv", "out.csv.sqlite", "out.tm"], 0o600)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
def test_named_annotators_share_a_tenth_and_keep_to_their_own_store(write_data, tmp_path, give):
    data = str(write_data([f"text {'x' * n}" for n in range(400)]))
    rows = {}
    for who in ("Ann", "Bob"):
        files = Files.beside(tmp_path / f"{who}.csv")
        with open_session(data, files, annotator=who) as session, session.lock:
            shared = set(map(int, (session.documents.random_numbers < 0.1).nonzero()[0]))
            for number in range(2 * len(shared)):
                row, source = session.picker.next("tab")
                name = "ab"[number % 2]
                give(session.annotations, row, name, source=source, new=[name])
            rows[who] = set(session.annotations.labels)
    assert 25 < len(shared) < 55 and shared <= rows["Ann"] & rows["Bob"]
    assert len(rows["Ann"] & rows["Bob"]) < 1.5 * len(shared)
    found = tm.agreement([tmp_path / "Ann.csv", tmp_path / "Bob.csv"])
    assert found["compared"] == len(rows["Ann"] & rows["Bob"])
    for other in ("Ann", None):
        with pytest.raises(tm.ConfigError, match="are those of 'Bob'"):
            open_session(data, files, annotator=other).__enter__()
