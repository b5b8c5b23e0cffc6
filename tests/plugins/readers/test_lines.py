import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")


def test_the_first_word_as_the_label(read):
    found = read("a.txt", "a one two\n\nb|c\tthree\nd\n", format="lines:label=first")
    assert found == [("one two", ["a"]), ("three", ["b", "c"]), ("", ["d"])]


def test_labels_in_another_file(stream, tmp_path):
    (tmp_path / "labels.txt").write_text("a\n\nb|c\n\n")
    found = stream("a.txt", "one\ntwo\nthree\n", format=f"lines:labels={tmp_path}/labels.txt")
    assert found.texts == ["one", "two", "three"]
    assert found.labels == [(["a"], True), ([], None), (["b", "c"], True)]


@pytest.mark.parametrize(("labels", "place"), [("a\n", "a.txt, line 2"), ("a\nb\nc", "y, line 3")])
def test_files_of_different_lengths_are_refused(read, tmp_path, labels, place):
    (tmp_path / "y").write_text(labels)
    with pytest.raises(tm.DataError, match=f"{place}: .* has no line to go with it"):
        read("a.txt", "one\ntwo\n", format="lines:labels=y")


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        (
            '__label__a,"one, two"\n__label__b,__label__c,x y\n',
            [("one, two", ["a"]), ("x y", ["b", "c"])],
        ),
        ("__label__Food,_drink one\n", [("one", ["Food,_drink"])]),
        ("__label__a,b one\n__label__a,b two\n", [("one", ["a,b"]), ("two", ["a,b"])]),
    ],
)
def test_a_comma_after_a_fasttext_label(read, content, documents):
    assert read("a.txt", content) == documents
