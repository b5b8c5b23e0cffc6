import json

import attrs
import pytest

import textmargin as tm
from textmargin.sources import Layout

pytestmark = pytest.mark.filterwarnings("error")

TICKETS = (
    "title,body,team,priority\n"
    "Login broken,I cannot log in today,it,high\n"
    "Invoice,Charged twice for it,money,low\n"
    "Outage,The network is down again,it,low\n"
)
BY_TITLE = Layout(["title"], ["team"])
NESTED = json.dumps([{"ticket": {"body": "one two"}, "tags": [{"name": "a"}]}])


def labels_of(found):
    return [labels for labels, _ in found.labels]


@pytest.mark.parametrize(
    ("name", "content", "layout"),
    [
        (
            "a.csv",
            "Title,Body,Tags\nx,y,a\nz,w,a;b\nv,u,b\n",
            Layout(["Title", "Body"], ["Tags"], ";"),
        ),
        ("a.tsv", "ham\tsee you at six\nspam\twin a prize\nham\tcall me\n", Layout([2], [1])),
        ("a.csv", "text,oil,tea\na b,1,0\nc d,0,1\n", Layout(["text"], ["oil", "tea"])),
        ("a.json", NESTED, Layout(["ticket.body"], ["tags.name"])),
        ("a.json", '[["see you at six", "ham"], ["call me now", "ham"]]', Layout([1], [2])),
    ],
)
def test_the_layout_given_back_reads_the_same(stream, name, content, layout):
    found = stream(name, content)
    assert found.layout == layout
    assert stream(name, content, **attrs.asdict(layout)) == found
    assert stream(name, content, remembered=layout) == found


def test_remembered_columns_are_used_exactly(stream):
    found = stream("a.csv", TICKETS, remembered=BY_TITLE)
    assert (found.texts[1], found.labels[1]) == ("Invoice", (["money"], True))


def test_what_the_user_says_beats_what_is_remembered(stream):
    found = stream("a.csv", TICKETS, remembered=BY_TITLE, label_columns=("priority",))
    assert found.layout == Layout(["title"], ["priority"])
    found = stream("a.csv", TICKETS, remembered=BY_TITLE, text_columns=("body",))
    assert found.layout == Layout(["body"], ["team"])


@pytest.mark.parametrize("layout", [BY_TITLE, Layout(["title", "text"]), Layout([2], [1])])
def test_a_file_without_the_remembered_columns_is_detected(stream, layout):
    found = stream("a.csv", "text,label\none,a\n", remembered=layout)
    assert found.layout == Layout(["text"], ["label"])


def test_remembered_labels_are_never_text(stream):
    content = "subject,body\nThe kings of old,Who came after Henry\n"
    found = stream("a.csv", content, remembered=Layout(["text"], ["subject"]), labelled=False)
    assert (found.texts, found.layout) == (["Who came after Henry"], Layout(["body"]))


def test_remembered_names_show_the_header(stream):
    found = stream("a.csv", "Anliegen\nWo ist es\n", remembered=Layout(["Anliegen"]))
    assert found.texts == ["Wo ist es"]


def test_a_remembered_separator_splits_a_small_file(stream):
    remembered = Layout(["text"], ["label"], ",")
    assert labels_of(stream("a.csv", 'text,label\nx,"a,b"\n', remembered=remembered)) == [
        ["a", "b"]
    ]
    assert labels_of(stream("a.csv", "text,labels\nx,a|b\n", remembered=remembered)) == [["a", "b"]]


def test_bars_still_split_after_training_without_any(stream):
    layout = stream("a.csv", "text,label\nx,Debt\ny,Card\n").layout
    assert labels_of(stream("b.csv", "text,label\nx,a|b\n", remembered=layout)) == [["a", "b"]]


def test_labels_that_were_whole_in_training_stay_whole(stream):
    with pytest.warns(tm.TextmarginWarning, match="kept whole"):
        layout = stream("a.csv", 'text,label\nx,"Debt, collection"\ny,Card\n').layout
    test = 'text,label\nx,"Debt, collection"\ny,Debt\n'
    assert labels_of(stream("b.csv", test))[0] == ["Debt", "collection"]
    with pytest.warns(tm.TextmarginWarning, match="kept whole"):
        found = stream("b.csv", test + "z,Debt|Card\n", remembered=layout)
    assert labels_of(found) == [["Debt, collection"], ["Debt"], ["Debt", "Card"]]


@pytest.mark.parametrize(
    "added", ["predicted,score,note", "suggested,suspicion,note", "top_1,confidence,note"]
)
@pytest.mark.parametrize("label", ["", "a"])
def test_a_table_written_for_correction_reads_back(stream, added, label):
    content = (
        f"Ticket,label,{added}\n"
        f"my parcel is late,{label},1,0,abstained; no known terms\n"
        "charged twice for it,,0,1,check this one once more\n"
    )
    found = stream("a.csv", content, labelled=True)
    assert found.layout == Layout(["Ticket"], ["label"])


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("id,note,label\n1,my parcel is late,a\n", Layout(["note"], ["label"])),
        ("note,label,predicted,note_2\nit is late,a,a,\n", Layout(["note"], ["label"])),
        ("text,predicted,score,note\nx,a,1,\ny,a,1,\n", Layout(["text"], ["predicted"])),
        ("text,oil,tea,predicted\nx,1,0,1\ny,0,1,0\n", Layout(["text"], ["oil", "tea"])),
        ("text,team,split\nx,a,train\ny,a,train\nz,b,test\n", Layout(["text"], ["team"])),
        ("text,category,owner,predicted\nx,,,a\ny,,,a\n", Layout(["text"], ["category"])),
        ("text,part\nx,train\ny,train\nz,test\n", Layout(["text"])),
        ("Issue,Our response\nit came too late,we are so sorry\nx y z,a b c\n", Layout(["Issue"])),
    ],
)
def test_columns_that_are_neither_text_nor_labels(stream, content, layout):
    assert stream("a.csv", content, format="csv:header=true").layout == layout


def test_rows_that_sorting_put_above_the_header_are_kept(read):
    content = "account,I cannot log in\naccount,Reset it\nlabel,text\nshipping,It is late\n"
    with pytest.warns(tm.TextmarginWarning, match="2 full rows above it were read as documents"):
        assert [text for text, _ in read("a.csv", content)] == [
            "I cannot log in",
            "Reset it",
            "It is late",
        ]


def test_full_title_rows_are_skipped_aloud(read):
    with pytest.warns(tm.TextmarginWarning, match="skipped as titles"):
        assert read("a.csv", "Made by,Jo\ntext,label\none,a\n") == [("one", ["a"])]


def test_a_header_far_down_is_no_document(read):
    rows = "a,it is very late\nb,charged twice for it\n" * 20
    with pytest.warns(tm.TextmarginWarning, match="line 41: a header among the documents"):
        assert len(read("a.csv", rows + "label,text\n" + rows)) == 80
