from pathlib import Path

import pytest

import textmargin as tm
from textmargin.io.paths import are_texts, expand
from textmargin.sources import Source


@pytest.fixture(autouse=True)
def pools(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "more mail").mkdir()
    for name in ("pool2.csv", "pool10.csv", "more mail/1.txt"):
        (tmp_path / name).write_text("text\nmy parcel is late\n")


@pytest.mark.parametrize(
    "names", [["pool*.csv"], ["more mail"], ["more mail/*", "pool2.csv"], ["a.zip/b.csv"]]
)
def test_a_list_may_name_globs_folders_and_files_in_archives(names):
    assert not are_texts(names)


@pytest.mark.parametrize(
    "texts", [["see pool2.csv"], ["pool2.csv", "5 * 3?"], ["http://a.b/c.txt"]]
)
def test_texts_that_mention_files_are_texts(texts):
    assert are_texts(texts)


def test_a_misspelt_name_is_not_trained_on(tickets):
    with pytest.raises(tm.DataError, match=r"no file matches pol\*\.csv"):
        tm.train(tickets, unlabelled=["pol*.csv"], learner="bayes")


def test_a_glob_counts_as_people_do():
    assert expand("pool*.csv") == ["pool2.csv", "pool10.csv"]


def test_a_glob_has_one_order_on_every_system():
    paths = [Path("a/z.txt"), Path("a2/b.txt"), Path("aB/a.txt")]
    for path in paths:
        path.parent.mkdir()
        path.touch()
    assert expand("a*/*.txt") == list(map(str, paths))


def test_a_dot_in_a_folder_is_no_extension():
    Path("v1.2").mkdir()
    Path("v1.2/tickets").touch()
    assert Source(Path("v1.2/tickets")).suffix == ""
