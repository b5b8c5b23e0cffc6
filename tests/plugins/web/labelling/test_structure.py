"""Labelling in a tree, on a scale, and for one of several targets."""

import contextlib
import csv
import functools
import os

import pytest

import textmargin as tm
from textmargin_plugins.web.labelling.learning import ActiveLearner, Round
from textmargin_plugins.web.labelling.opening import open_session
from textmargin_plugins.web.labelling.output import Files
from textmargin_plugins.web.labelling.standing import Conflict
from textmargin_plugins.web.labelling.workers import Worker

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")

TEXTS = ["my card is lost", "a loan for a house", "a question about money", "where is my parcel"]
TABLE = """name,parent,target
card,money,team
parcel,goods,team
loan,money,team
low,,priority
high,,priority
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Worker, "call", lambda self, work, *given: work(self._subject, *given))
    monkeypatch.setattr(tm, "train", functools.partial(tm.train, learner="linear-svm"))
    monkeypatch.setattr(ActiveLearner, "round", lambda *_: Round())
    (tmp_path / "data.csv").write_text("\n".join(["text,label", *(f"{x},old" for x in TEXTS)]))
    (tmp_path / "names.csv").write_text(TABLE)

    @contextlib.contextmanager
    def start(categories="names.csv", data="data.csv", **settings):
        files = Files.beside(tmp_path / "out.csv")
        with open_session(data, files, categories, None, settings) as session:
            yield session

    return start


def paths_of(session):
    return ["/".join(each["path"]) for each in session.progress()["categories"]]


def trained(session):
    session.background.training.request()
    session.background.training.wait()
    assert session.background.training.error is None
    return tm.load("out.tm")


def written():
    with open("out.csv", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("settings", "separator"),
    [({}, None), ({"path_separator": "|"}, "|"), ({"level_columns": ["area", "topic"]}, " > ")],
)
def test_the_output_and_the_model_keep_the_tree(job, give, settings, separator):
    paths = [["money", "card"], ["money", "loan"], ["money"], ["goods", "parcel"]]
    names = [separator.join(path) if separator else path[-1] for path in paths]
    with job(targets=["team"], **settings) as session:
        assert paths_of(session) == ["money", "money/card", "money/loan", "goods", "goods/parcel"]
        with session.lock:
            for row, name in enumerate(names):
                give(session.annotations, row, name)
        model = trained(session)
    assert list(map(model.path, names)) == paths
    column = {} if "level_columns" in settings else {"label_column": "team"}
    assert tm.read("out.csv", **column, **settings).labels == [[name] for name in names]
    assert [row["label"] for row in written()] == ["old"] * 4
    sheet = tm.Worksheet("data.csv", targets=["team"], **settings)
    sheet.write("out.csv", dict(enumerate([name] for name in names[::-1])))
    with job(targets=["team"], **settings) as session:
        assert session.annotations.labels[0] == (names[-1],)


def test_children_follow_a_renamed_parent(job, give):
    with job(None, level_columns=["area", "topic"]) as session, session.lock:
        annotations = session.annotations
        give(annotations, 0, "money>card", new=["money>card"])
        annotations.add("one", "goods > parcel")
        annotations.rename("one", "money", "bank", merge=False)
        assert paths_of(session) == ["bank", "bank/card", "goods", "goods/parcel"]
        for refused, cause in [
            (lambda: annotations.rename("one", "bank", "bank > card", merge=True), "is under"),
            (lambda: annotations.rename("one", "bank", "goods > bank", merge=False), "2 levels"),
            (lambda: annotations.remove("one", "goods"), "under it"),
            (lambda: give(annotations, 1, "bank", "goods"), "one path"),
        ]:
            with pytest.raises(Conflict, match=cause):
                refused()
    assert [(x["area"], x["topic"]) for x in written()[:2]] == [("bank", "card"), ("", "")]


def test_a_merged_parent_hands_its_children_on(job):
    with job(targets=["team"]) as session, session.lock:
        session.annotations.rename("one", "goods", "money", merge=True)
        session.annotations.rename("one", "loan", "debt", merge=False)
        assert paths_of(session) == ["money", "money/card", "money/debt", "money/parcel"]


def test_a_scale_orders_the_page_and_the_model(job, give):
    with job(None, targets=["priority"], order=["low<medium<high"]) as session:
        assert paths_of(session) == ["low", "medium", "high"]
        with session.lock:
            for row, name in enumerate(["high", "low", "medium", "low"]):
                give(session.annotations, row, name)
            with pytest.raises(Conflict, match="one step"):
                give(session.annotations, 0, "top", new=["top"])
        assert trained(session).info()["order"] == ["low", "medium", "high"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target=team", "--target=priority"], "give --target only one"),
        (["--categories=names.csv"], "say which with --target"),
        (["--categories=names.csv", "--target=team", "--order=a<b"], "no hierarchy"),
        (["--target=label", "--order=a<b"], "leaves out the category 'old'"),
    ],
)
def test_what_cannot_be_served_is_refused(cli, job, flags, message):
    result = cli("label", "data.csv", "-o", "out.csv", "--port=0", *flags)
    assert result.code == 2 and message in result.err and not os.path.exists("out.csv.sqlite")


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_pipe_is_read_once(job, give):
    read_end, write_end = os.pipe()
    os.write(write_end, "\n".join(["text,team", *(f"{x},Ann" for x in TEXTS)]).encode())
    os.close(write_end)
    with job(["a", "b"], f"/dev/fd/{read_end}") as session, session.lock:
        give(session.annotations, 1, "b")
    os.close(read_end)
    assert [(x["team"], x["label"]) for x in written()[:2]] == [("Ann", ""), ("Ann", "b")]


def test_train_takes_the_column_that_was_labelled_and_not_the_inputs_own(job):
    sheet = tm.Worksheet("data.csv", label_column="topic")
    sheet.write("out.csv", {0: ["a"], 1: ["b"]}, {1: ["a"]})
    assert tm.read("out.csv").labels == [["a"], ["b"], [], []]
