import json

import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")

BLANK, NONE = ([], None), ([], True)


def jsonl(key, values):
    return "".join(json.dumps({"text": "some words", key: value}) + "\n" for value in values)


@pytest.mark.parametrize("cell", ["", " ", "\\N", "#N/A", "#REF!"])
def test_a_blank_cell_differs_from_an_empty_list(stream, cell):
    found = stream("a.csv", f"text,label\none,a\ntwo,{cell}\nthree,[]\n")
    assert found.labels == [(["a"], True), BLANK, NONE]


def test_null_is_no_text_either(stream):
    assert stream("a.tsv", "title\tbody\n\\N\tone two\nthree\t\\N\n").texts == ["one two", "three"]


def test_blanks_in_json(stream):
    content = jsonl("label", ["a", None, float("nan"), "", []]) + '{"text": "more"}\n'
    with pytest.warns(tm.TextmarginWarning, match="line 6: no 'label'"):
        assert stream("a.jsonl", content).labels == [(["a"], True), *[BLANK] * 3, NONE, BLANK]


def test_zeros_are_a_judgement_and_blank_marks_are_not(stream):
    found = stream("a.csv", "text,oil,tea\na b,1,0\nc d,0,0\ne f,,\n")
    assert found.labels == [(["oil"], True), NONE, BLANK]


def test_without_labels_nothing_is_judged(stream):
    assert stream("a.csv", "text,label\none,a\n", labelled=False).labels == [BLANK]
    assert stream("a.txt", "one\n").labels == [BLANK]
    assert stream("a.txt", "__label__a one\ntwo\n").labels == [(["a"], True), BLANK]


def test_a_label_column_that_is_mostly_blank(stream):
    rows = [f"ticket {n} is here,{'xy'[n % 2]},{'' if n % 10 else 'a'}\n" for n in range(1, 101)]
    found = stream("a.csv", "text,priority,label\n" + "".join(rows), labelled=True)
    assert found.labels == ([BLANK] * 9 + [(["a"], True)]) * 10


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([[0, 0, 1], [1, 1, 0], [0, 0, 0]], [["2"], ["0", "1"], []]),
        ([[0.0, 1.0], [1.0, 0.0]], [["1"], ["0"]]),
        (["[0. 1. 0.]", "[1. 0. 0.]"], [["1"], ["0"]]),
        ([[0, 1], [1], [0]], [["0", "1"], ["1"], ["0"]]),
        ([[0, 1], [1, 2]], [["0", "1"], ["1", "2"]]),
        ([[{"id": 4, "name": "bug"}], []], [["bug"], []]),
        ([{"id": 4, "name": "bug"}, {"choices": ["a", "b"]}], [["bug"], ["a", "b"]]),
        (["C#", "C", "FOOD#PRICE"], [["C#"], ["C"], ["FOOD#PRICE"]]),
    ],
)
def test_shapes_of_labels(read, values, labels):
    assert [found for _, found in read("a.jsonl", jsonl("labels", values))] == labels


def test_a_one_hot_list_of_another_length_is_refused(read):
    with pytest.raises(tm.DataError, match="line 1001: the labels are not 3 zeros and ones"):
        read("a.jsonl", jsonl("labels", [[0, 0, 1]] * 1000 + [[2]]))


def test_a_dotted_path_enters_lists(stream):
    content = jsonl("tags", [[{"name": "a", "score": 1}, {"name": "b", "score": 1}], []])
    with pytest.raises(tm.DataError, match=r"line 1: the labels are nested.*label_column="):
        stream("a.jsonl", content)
    found = stream("a.jsonl", content, label_columns=("tags.name",))
    assert found.labels == [(["a", "b"], True), NONE]


def test_a_text_with_no_annotations_is_blank(stream):
    found = stream("a.jsonl", jsonl("annotations", [[{"label": 6, "user": 1}], []]))
    assert found.labels == [(["6"], True), BLANK]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,oil,tea\na b,1,0\nc d,0,1\n"),
        ("a.csv", "text\none\n"),
        ("a.jsonl", jsonl("labels", [["a"], ["b"]])),
        ("a.txt", "one\n"),
        ("a.txt", "__label__a one\n"),
        ("a.svm", "1 1:1\n"),
    ],
)
def test_a_separator_that_cannot_apply_is_reported(read, name, content):
    with pytest.warns(tm.TextmarginWarning, match="label_separator="):
        read(name, content, label_separator=";")


def test_uris_in_angle_brackets_are_one_label_each(read):
    content = "the first text\t<http://a.org/1,2> <urn:x:3>\nthe second text\t<urn:x:3>\n"
    assert read("a.tsv", content)[0][1] == ["<http://a.org/1,2>", "<urn:x:3>"]


def test_labels_are_read_after_many_records_without_any(read):
    content = '{"text": "not labelled yet"}\n' * 1001 + '{"text": "the last", "label": "a"}\n'
    assert read("a.jsonl", content)[-1] == ("the last", ["a"])
