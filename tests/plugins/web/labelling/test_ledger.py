import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

import textmargin as tm
from textmargin_plugins.web.labelling.ledger import Conflict
from textmargin_plugins.web.labelling.store import VERSION, Change, Store

TEXTS = ["zero", "one", "two", "three", "one", "half a pair \ud83d"]
SAVED = Path(__file__).parent / "saved_stores"


def test_labels_are_laid_over_the_inputs_and_survive_a_restart(open_ledger, give):
    given = {0: ("a",), 1: ("a",)}
    ledger = open_ledger(TEXTS, given)
    give(ledger, 1, "b")
    give(ledger, 2)
    give(ledger, 5, "a", " c  d ", "B", new=[" c  d ", "B"])
    ledger.judge(3, 0, Change("one", "skip"))
    for each in (ledger, open_ledger(TEXTS, given)):
        assert each.labels == {0: ("a",), 1: ("b",), 2: (), 5: ("a", "c d", "b")}
        assert +each.counts == {"a": 2, "b": 2, "c d": 1}
        assert each.skipped.nonzero()[0].tolist() == [3]


def test_labels_follow_their_texts_when_rows_move(open_ledger, give):
    ledger = open_ledger(TEXTS)
    for row, name in ((0, "a"), (2, "b"), (4, "a")):
        give(ledger, row, name)
    assert open_ledger(["new", "one", "two", "one"]).labels == {2: ("b",), 3: ("a",)}
    assert open_ledger(TEXTS).labels == {0: ("a",), 2: ("b",), 4: ("a",)}


def test_a_tab_undoes_only_its_own_changes(open_ledger, give):
    ledger = open_ledger(TEXTS, {0: ("a",)})
    give(ledger, 0, "b")
    give(ledger, 1, "typo", new=["typo"])
    give(ledger, 2, "b", tab="two")
    ledger.undo("one")
    ledger.undo("one")
    with pytest.raises(Conflict, match="nothing to undo"):
        ledger.undo("one")
    for each in (ledger, open_ledger(TEXTS, {0: ("a",)})):
        assert each.labels == {0: ("a",), 2: ("b",)}
        assert list(each.categories) == ["a", "b"]


def test_a_tab_cannot_overwrite_or_undo_what_it_has_not_seen(open_ledger, give):
    ledger = open_ledger(TEXTS)
    give(ledger, 0, "a")
    with pytest.raises(Conflict, match="another tab"):
        ledger.judge(0, 0, Change("two", "label", ("b",)))
    give(ledger, 0, "b", tab="two")
    with pytest.raises(Conflict, match="another tab"):
        ledger.undo("one")
    ledger.rename("one", "a", "c", merge=False)
    with pytest.raises(Conflict, match="no longer"):
        give(ledger, 1, "a", tab="two")
    give(ledger, 1, "c", tab="two")
    with pytest.raises(Conflict, match="another tab"):
        ledger.undo("one")
    assert ledger.labels == {0: ("b",), 1: ("c",)}


def test_renaming_to_an_existing_name_merges_only_when_asked_and_can_be_undone(open_ledger, give):
    ledger = open_ledger(TEXTS, {0: ("a",)})
    give(ledger, 1, "a", "b")
    with pytest.raises(Conflict, match="already"):
        ledger.rename("one", "a", "B", merge=False)
    ledger.rename("one", "a", "B", merge=True)
    ledger = open_ledger(TEXTS, {0: ("a",)})
    assert (ledger.labels, ledger.counts) == ({0: ("b",), 1: ("b",)}, {"b": 2})
    assert list(ledger.categories) == ["b"]
    ledger.undo("one")
    assert ledger.labels == {0: ("a",), 1: ("a", "b")}


def test_only_a_category_that_is_not_in_use_can_be_removed(open_ledger):
    ledger = open_ledger(TEXTS, {0: ("a",)})
    ledger.remove("one", "b")
    with pytest.raises(Conflict, match="in use"):
        ledger.remove("one", "a")
    with pytest.raises(Conflict, match="needs a name"):
        ledger.add("one", "  ")
    assert list(open_ledger(TEXTS, {0: ("a",)}).categories) == ["a"]


def test_a_correction_in_review_does_not_flatter_the_curve(open_ledger, give):
    ledger = open_ledger(TEXTS)
    for row, source in enumerate(["review", "search"]):
        give(ledger, row, "a", source="random")
        give(ledger, row, "b", source=source)
    assert (ledger.labels, ledger.checks) == ({0: ("b",), 1: ("b",)}, {0: ("a",), 1: ("b",)})


def test_a_label_that_could_not_be_stored_is_not_counted(open_ledger, give):
    ledger = open_ledger(TEXTS)
    ledger._store._db.execute("PRAGMA query_only = ON")
    with pytest.raises(tm.TextmarginError, match="readonly"):
        give(ledger, 0, "a")
    assert not ledger.labels


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_the_store_of_each_release_opens(open_ledger, tmp_path, version):
    """Never make these files again: they stand for what users have."""
    path = Path(shutil.copy(SAVED / f"format-{version}.sqlite", tmp_path))
    ledger = open_ledger(TEXTS, path=path)
    assert ledger.labels == {0: ("é",), 1: ("é", "c"), 2: (), 4: ("c",)}
    assert (ledger.checks, ledger.suggested) == ({4: ("c",)}, {0: ("c",)})
    assert list(ledger.categories) == ["é", "c", "unused"]
    assert ledger.skipped.nonzero()[0].tolist() == [3]


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 99", "format 99.*upgrade"), ("application_id = 7", "another program")],
)
def test_a_store_that_is_not_understood_is_left_alone(tmp_path, change, message):
    Store(path := tmp_path / "store").close()
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    with pytest.raises(tm.TextmarginError, match=message):
        Store(path)
    assert path.read_bytes() == before
