import datetime
import io
import json
import shutil
from pathlib import Path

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
    with pytest.raises(tm.DataError, match="as a table") as refusal:
        read("a.txt", "one\ntwo", labelled=True)
    assert "label=first" not in str(refusal.value)


def test_reuters(read):
    first = ("A <B>\nZürich", ["oil", "tea"])
    assert read("a.sgm", SGML) == [first, ("raw words", []), ("BRIEF", [])]
    assert read("a.sgm", SGML, format="reuters:split=train") == [first]
    assert read("a.sgm", SGML, format="reuters:split=test") == [("raw words", [])]


def test_splits_in_json_are_no_categories(read):
    content = json.dumps({"train": {"a": ["one two"]}, "test": {"b": ["three"]}})
    with pytest.warns(tm.TextmarginWarning, match="read train, test together"):
        assert read("a.json", content) == DOCUMENTS
    assert read("a.json", content, format="json:key=test") == DOCUMENTS[1:]


def test_error_cells_are_blank(stream):
    content = workbook(a=[["text", "label"], ["one", "#N/A"], ["two", "a"]])
    assert stream("a.xlsx", content).labels == [([], None), (["a"], True)]


def test_an_old_excel_workbook_with_merged_cells():
    corpus = tm.read(Path(__file__).parent / "inputs" / "merged.xls")
    assert corpus.texts == ["Refund the café bill", "Charged twice", "42"]
    assert corpus.labels == [["billing"], ["billing"], ["7"]]


def test_an_opendocument_workbook_with_merged_cells():
    corpus = tm.read(Path(__file__).parent / "inputs" / "merged.ods")
    assert corpus.texts == ["Refund the café bill", "Charged twice", "42"]
    assert corpus.labels == [["billing"], ["billing"], ["7"]]


@pytest.mark.parametrize(
    "content", [workbook(a=[["text"], ["x"]]), parquet(RECORDS), SGML], ids=range(3)
)
def test_an_encoding_that_cannot_apply_is_reported(read, content):
    with pytest.warns(tm.TextmarginWarning, match="encoding= has no effect"):
        read("data", content, encoding="cp1252")


def with_class_labels(values, feature):
    described = {"info": {"features": {"label": feature}}}
    table = pyarrow.table({"text": ["one"] * len(values), "label": values})
    file = io.BytesIO()
    pyarrow.parquet.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps(described)}), file
    )
    return file.getvalue()


def test_class_labels_have_their_names(stream):
    classes = {"_type": "ClassLabel", "names": ["a|b", "c"]}
    found = stream("a.parquet", with_class_labels([0, -1, None], classes))
    assert found.labels == [(["a|b"], True), ([], False), ([], None)]
    for feature in ([classes], {"_type": "List", "feature": classes}):
        found = stream("a.parquet", with_class_labels([[0, 1], [1], []], feature))
        assert found.labels == [(["a|b", "c"], True), (["c"], True), ([], True)]
    with pytest.raises(tm.DataError, match="row 2: label 2 is not among the 2"):
        stream("a.parquet", with_class_labels([0, 2], classes))


def test_nanoseconds_become_plain_times(stream):
    times = pyarrow.array([1_000_000_001], pyarrow.timestamp("ns"))
    file = io.BytesIO()
    nested = pyarrow.ListArray.from_arrays([0, 1], pyarrow.StructArray.from_arrays([times], ["at"]))
    pyarrow.parquet.write_table(pyarrow.table({"text": ["x"], "sent": times, "log": nested}), file)
    second = datetime.datetime(1970, 1, 1, 0, 0, 1)
    (fields,) = stream("a.parquet", file.getvalue(), labelled=False, keep_fields=True).fields
    assert fields == {"text": "x", "sent": second, "log": [{"at": second}]}


def test_partitioned_parquet_as_a_folder_an_archive_and_a_glob(tmp_path):
    table = pyarrow.table({"text": ["one", "two", "three"], "label": ["a/b c", "d", None]})
    pyarrow.parquet.write_to_dataset(table, tmp_path / "set", partition_cols=["label"])
    archive = shutil.make_archive(tmp_path / "packed", "gztar", tmp_path, "set")
    for path in (tmp_path / "set", archive, tmp_path / "set/*/*.parquet"):
        corpus = tm.read(path)
        found = dict(zip(corpus.texts, corpus.labels, strict=True))
        assert found == {"one": ["a/b c"], "two": ["d"], "three": []}
