import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm

RECORDS = [{"text": "one two", "label": "a"}, {"text": "three", "label": "b"}]
DOCUMENTS = [("one two", ["a"]), ("three", ["b"])]
SGML = b"""<!DOCTYPE lewis SYSTEM "lewis.dtd">
<REUTERS TOPICS="YES" LEWISSPLIT="TRAIN" NEWID="1">
<TOPICS><D>oil</D><D>tea</D></TOPICS><PLACES><D>usa</D></PLACES>
<TEXT>&#2;<TITLE>A &lt;B></TITLE><DATELINE>Here</DATELINE><BODY>Z\xfcrich&#3;</BODY></TEXT>
</REUTERS>
<REUTERS TOPICS="YES" LEWISSPLIT="TEST" NEWID="2">
<TOPICS></TOPICS><TEXT TYPE="UNPROC">&#2;raw words</TEXT>
</REUTERS>
<REUTERS TOPICS="NO" LEWISSPLIT="TRAIN" NEWID="3">
<TOPICS></TOPICS><TEXT TYPE="BRIEF">***<TITLE>BRIEF</TITLE>Blah blah</TEXT>
</REUTERS>
"""


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def parquet(records):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file, row_group_size=3)
    return file.getvalue()


@pytest.mark.parametrize(
    "value",
    [
        RECORDS,
        {"version": 2, "data": RECORDS},
        {"text": ["one two", "three"], "label": ["a", "b"]},
        {"text": {"0": "one two", "1": "three"}, "label": {"0": "a", "1": "b"}},
        {"columns": ["text", "label"], "data": [["one two", "a"], ["three", "b"]]},
        {"a": ["one two"], "b": ["three"]},
        {"k1": RECORDS[0], "k2": RECORDS[1]},
        [{"ticket": record} for record in RECORDS],
        [{"text": "one two", "cats": {"a": 1.0, "b": 0}}, {"text": "three", "cats": {"b": True}}],
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_shapes_of_json(read, value, indent):
    assert read("data", json.dumps(value, indent=indent)) == DOCUMENTS


def test_a_json_array_longer_than_a_block(read):
    assert read("a.json", json.dumps(RECORDS * 20_000)) == DOCUMENTS * 20_000


def test_json_values_of_other_types(read):
    content = '{"text": null, "label": 1.0}\r\n{"text": "a\u2028b", "label": [7, "007"]}'
    assert read("a.jsonl", content) == [("", ["1"]), ("a\u2028b", ["7", "007"])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", json.dumps(RECORDS, indent=1)[:-2], "line 9: not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", json.dumps({"train": RECORDS, "test": RECORDS}), "train, test"),
        ("a.jsonl", '{"text": "a"}\n{"words": "b"}\n', "line 2: there is no 'text'"),
        ("a.xlsx", workbook(a=[["text"], ["x"]])[:-30], "damaged"),
        ("a.parquet", parquet(RECORDS)[:-9], "not a readable Parquet"),
        ("a.sgm", SGML[:-20], "line 9: the story is damaged"),
    ],
    ids=range(7),
)
def test_damage_is_refused(read, name, content, message):
    with pytest.raises(tm.DataError, match=message):
        read(name, content)


def test_a_workbook_with_a_title_and_typed_cells(read):
    rows = [["Export"], [], [None, "Text", "Label"], [None, "one", 10], [None, 42, "007"]]
    assert read("a.xlsx", workbook(Data=rows, Empty=[])) == [("one", ["10"]), ("42", ["007"])]


def test_the_sheet_with_a_header_is_read_and_the_others_are_named(read):
    content = workbook(Notes=[["Made in May"]], Data=[["text", "label"], ["one", "a"]])
    with pytest.warns(tm.TextmarginWarning, match="'Data' and not 'Notes'"):
        assert read("a.xlsx", content) == [("one", ["a"])]
    assert read("a.xlsx", content, format="excel:sheet=Notes") == [("Made in May", [])]


def test_a_far_cell_is_refused_before_the_sheet_is_allocated(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(tm.DataError, match="over the limit"):
        tm.read(tmp_path / "far.xlsx")


@given(st.lists(st.tuples(st.text("ab é\n"), st.sets(st.sampled_from("xyz"))), min_size=1))
def test_parquet_and_json_read_back(read, rows):
    documents = [(f"a{text}", sorted(labels)) for text, labels in rows]
    records = [{"text": text, "labels": labels} for text, labels in documents]
    assert read("a.parquet", parquet(records)) == documents
    assert read("a.json", json.dumps(records)) == documents


def test_fasttext_labels_may_follow_the_text(read):
    content = "one two __label__a\n\nthree\t__label__b __label__b\n"
    assert read("a.txt", content) == DOCUMENTS


def test_plain_lines_keep_blank_ones(read):
    assert read("a.txt", "one\r\n\r\ntwo") == [("one", []), ("", []), ("two", [])]
    with pytest.raises(tm.DataError, match="--label-column"):
        read("a.txt", "one\ntwo", labelled=True)


def test_reuters(read):
    first = ("A <B>\nZürich", ["oil", "tea"])
    assert read("a.sgm", SGML) == [first, ("raw words", []), ("BRIEF", [])]
    assert read("a.sgm", SGML, format="reuters:split=train") == [first]
    assert read("a.sgm", SGML, format="reuters:split=test") == [("raw words", [])]
