"""Labels that were changed in the output file."""

import pytest

import textmargin as tm
from textmargin_plugins.web.labelling.edits import EditedFile, apply_edits, read_edited

TEXTS = ["zero", "one", "two", "three", "four"]


@pytest.fixture
def annotations(open_annotations, give):
    annotations = open_annotations(TEXTS)
    for row in range(4):
        give(annotations, row, "a")
    return annotations


@pytest.mark.parametrize(
    ("cells", "last_written", "expected"),
    [
        ("b-aaB", 4, "b-aab"),  # changed, cleared, and added in another case
        ("aaa--", 4, "aaa--"),  # the last label, taken back by hand
        ("baa--", 3, "baaa-"),  # the program was killed before it wrote the last label
        ("b---b", 4, "baaab"),  # saved from a window that was opened three labels ago
        ("a--b-", 4, "aaab-"),  # the same, with an edit in the row that was labelled last
    ],
)
def test_edits_count_but_an_old_copy_takes_no_work_back(
    annotations, open_annotations, cells, last_written, expected
):
    labels = {row: None if cell == "-" else (cell,) for row, cell in enumerate(cells)}
    apply_edits(annotations, EditedFile(labels, 0), last_written)
    for each in (annotations, open_annotations(TEXTS)):
        assert "".join(each.labels.get(row, "-")[0] for row in range(5)) == expected
        assert each.done.tolist() == [cell != "-" for cell in expected]


def test_an_old_copy_does_not_bring_back_an_old_name(annotations):
    annotations.rename("one", "a", "c", merge=False)
    said = apply_edits(annotations, EditedFile(dict.fromkeys(range(5), ("a",)), 2), 5)
    assert annotations.labels == dict.fromkeys(range(5), ("c",))
    assert "taken from it: 1." in said and "left out: 2." in said


@pytest.mark.parametrize(
    ("original", "edited", "expected", "unmatched"),
    [
        ("id,text\n7,same\n8,same", "id,text,topic\n8,same,b\n7,same,a", {0: "a", 1: "b"}, 0),
        ("id,text\n7,tpyo\n8,fine", "id,text,topic\n8,fine,b\n7,typo,a", {0: "a", 1: "b"}, 0),
        ("text\ntpyo\nfine", "text,topic\ntypo,a\nfine,b", {0: "a", 1: "b"}, 0),
        ("text\nx y\nfine\nlast", "text,topic\nnew,a\nlast,c\nx  y,b", {0: "b", 2: "c"}, 1),
    ],
)
def test_rows_are_known_after_sorting_and_editing(tmp_path, original, edited, expected, unmatched):
    (tmp_path / "data.csv").write_text(original)
    (tmp_path / "out.csv").write_text(edited)
    found = read_edited(tm.Worksheet(tmp_path / "data.csv"), tmp_path / "out.csv", "topic")
    assert found == EditedFile({row: (name,) for row, name in expected.items()}, unmatched)
