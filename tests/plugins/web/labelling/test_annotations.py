import contextlib
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

import textmargin as tm
from textmargin_plugins.web.labelling.standing import Conflict
from textmargin_plugins.web.labelling.store import VERSION, Change, Store

TEXTS = ["zero", "one", "two", "three", "one", "half a pair \ud83d"]
SAVED = Path(__file__).parent / "saved_stores"


def test_labels_are_laid_over_the_inputs_and_survive_a_restart(open_annotations, give):
    given = {0: ("a",), 1: ("a",)}
    annotations = open_annotations(TEXTS, given)
    give(annotations, 1, "b")
    give(annotations, 2)
    give(annotations, 5, "a", " c  d ", "B", new=[" c  d ", "B"])
    annotations.annotate(3, 0, Change("one", "skip"))
    for each in (annotations, open_annotations(TEXTS, given)):
        assert each.labels == {0: ("a",), 1: ("b",), 2: (), 5: ("a", "c d", "b")}
        assert +each.counts == {"a": 2, "b": 2, "c d": 1}
        assert each.skipped.nonzero()[0].tolist() == [3]


def test_labels_follow_their_texts_when_rows_move(open_annotations, give):
    annotations = open_annotations(TEXTS)
    for row, name in ((0, "a"), (2, "b"), (4, "a")):
        give(annotations, row, name)
    assert open_annotations(["new", "one", "two", "one"]).labels == {2: ("b",), 3: ("a",)}
    assert open_annotations(TEXTS).labels == {0: ("a",), 2: ("b",), 4: ("a",)}


def test_a_tab_undoes_only_its_own_changes(open_annotations, give):
    annotations = open_annotations(TEXTS, {0: ("a",)})
    give(annotations, 0, "b")
    give(annotations, 1, "typo", new=["typo"])
    give(annotations, 2, "b", tab="two")
    annotations.undo("one")
    annotations.undo("one")
    with pytest.raises(Conflict, match="nothing to undo"):
        annotations.undo("one")
    for each in (annotations, open_annotations(TEXTS, {0: ("a",)})):
        assert each.labels == {0: ("a",), 2: ("b",)}
        assert list(each.categories) == ["a", "b"]


def test_a_tab_cannot_overwrite_or_undo_what_it_has_not_seen(open_annotations, give):
    annotations = open_annotations(TEXTS)
    give(annotations, 0, "a")
    with pytest.raises(Conflict, match="another tab"):
        annotations.annotate(0, 0, Change("two", "label", ("b",)))
    give(annotations, 0, "b", tab="two")
    with pytest.raises(Conflict, match="another tab"):
        annotations.undo("one")
    annotations.rename("one", "a", "c", merge=False)
    with pytest.raises(Conflict, match="no longer"):
        give(annotations, 1, "a", tab="two")
    give(annotations, 1, "c", tab="two")
    with pytest.raises(Conflict, match="another tab"):
        annotations.undo("one")
    assert annotations.labels == {0: ("b",), 1: ("c",)}


def test_renaming_to_an_existing_name_merges_only_when_asked_and_can_be_undone(
    open_annotations, give
):
    annotations = open_annotations(TEXTS, {0: ("a",)})
    give(annotations, 1, "a", "b")
    with pytest.raises(Conflict, match="already"):
        annotations.rename("one", "a", "B", merge=False)
    annotations.rename("one", "a", "B", merge=True)
    annotations = open_annotations(TEXTS, {0: ("a",)})
    assert (annotations.labels, annotations.counts) == ({0: ("b",), 1: ("b",)}, {"b": 2})
    assert list(annotations.categories) == ["b"]
    annotations.undo("one")
    assert annotations.labels == {0: ("a",), 1: ("a", "b")}


def test_only_a_category_that_is_not_in_use_can_be_removed(open_annotations):
    annotations = open_annotations(TEXTS, {0: ("a",)})
    annotations.remove("one", "b")
    with pytest.raises(Conflict, match="in use"):
        annotations.remove("one", "a")
    with pytest.raises(Conflict, match="needs a name"):
        annotations.add("one", "  ")
    assert list(open_annotations(TEXTS, {0: ("a",)}).categories) == ["a"]


def test_a_correction_in_review_does_not_flatter_the_curve(open_annotations, give):
    annotations = open_annotations(TEXTS)
    for row, source in enumerate(["review", "search"]):
        give(annotations, row, "a", source="random")
        give(annotations, row, "b", source=source)
    assert (annotations.labels, annotations.checks) == (
        {0: ("b",), 1: ("b",)},
        {0: ("a",), 1: ("b",)},
    )


def test_a_label_that_could_not_be_stored_is_not_counted(open_annotations, give):
    annotations = open_annotations(TEXTS)
    annotations._store._db.execute("PRAGMA query_only = ON")
    with pytest.raises(tm.TextmarginError, match="readonly"):
        give(annotations, 0, "a")
    assert not annotations.labels


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_the_store_of_each_release_opens(open_annotations, tmp_path, version):
    """Never make these files again: they stand for what users have."""
    path = Path(shutil.copy(SAVED / f"format-{version}.sqlite", tmp_path))
    annotations = open_annotations(TEXTS, path=path)
    assert annotations.labels == {0: ("é",), 1: ("é", "c"), 2: (), 4: ("c",)}
    assert (annotations.checks, annotations.suggested) == ({4: ("c",)}, {0: ("c",)})
    assert list(annotations.categories) == ["é", "c", "unused"]
    assert annotations.skipped.nonzero()[0].tolist() == [3]


def test_a_store_keeps_no_text_and_an_older_one_loses_its_own(open_annotations, give, tmp_path):
    def texts_on_disk():
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        return [
            text for text in ("zero", "three", "my card was stolen") if text.encode() in content
        ]

    shutil.copyfile(SAVED / "format-1.sqlite", tmp_path / "labels.sqlite")
    assert texts_on_disk() == ["zero", "three"]
    give(open_annotations([*TEXTS, "my card was stolen"]), 6, "c")
    assert texts_on_disk() == []
    assert 6 not in open_annotations(TEXTS).labels
    assert open_annotations(["my card was stolen"]).labels == {0: ("c",)}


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


@pytest.mark.skipif(sys.platform == "win32", reason="has no modes")
@pytest.mark.parametrize("is_old", [False, True])
def test_the_store_and_its_journal_are_the_users_alone(open_annotations, give, tmp_path, is_old):
    if is_old:
        shutil.copyfile(SAVED / "format-1.sqlite", tmp_path / "labels.sqlite").chmod(0o644)
    give(open_annotations(TEXTS), 3, "new", new=["new"])
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"labels.sqlite": 0o600, "labels.sqlite-journal": 0o600}
