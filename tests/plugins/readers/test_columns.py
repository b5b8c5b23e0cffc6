import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")

TICKETS = (
    ",Title,Body,Created,Queue\n"
    "0,Login broken,I cannot log in today,2024-01-01,it\n"
    "1,Invoice,Charged twice for it,2024-01-02,money\n"
    "2,,The network is down again,2024-01-02,it\n"
)
TWO_CANDIDATES = "text,team,priority\na b,x,high\nc d,y,low\ne f,x,low\n"


def labels_of(read, cells, **options):
    rows = "".join(f'some text\t"{cell}"\n' for cell in cells)
    return [labels for _, labels in read("a.tsv", f"text\tlabels\n{rows}", **options)]


def test_title_and_body_are_joined_and_dates_are_no_labels(read):
    assert read("a.csv", TICKETS) == [
        ("Login broken\nI cannot log in today", ["it"]),
        ("Invoice\nCharged twice for it", ["money"]),
        ("The network is down again", ["it"]),
    ]


@pytest.mark.parametrize("column", ["body", 3, "3", ["Body"]])
def test_a_column_by_name_or_number(read, column):
    assert read("a.csv", TICKETS, text_column=column, label_column="queue")[1] == (
        "Charged twice for it",
        ["money"],
    )


def test_an_unknown_column_is_refused_with_the_real_ones(read):
    with pytest.raises(tm.DataError, match=r"no column 'txt'.*text_column=.*'Body'"):
        read("a.csv", TICKETS, text_column="txt")


def test_a_subject_with_few_values_is_a_label(read):
    content = "text,subject\n" + "add two numbers,maths\nthe old kings,history\n" * 2
    assert read("a.csv", content)[0] == ("add two numbers", ["maths"])


def test_ambiguous_labels_do_not_matter_for_prediction(read):
    assert read("a.csv", TWO_CANDIDATES, labelled=False)[0] == ("a b", [])
    assert read("a.csv", TWO_CANDIDATES, label_column="priority")[0][1] == ["high"]


def test_numbered_label_columns(read):
    content = "text,tag1,tag2\na b,x,y\nc d,y,\n"
    assert read("a.csv", content) == [("a b", ["x", "y"]), ("c d", ["y"])]


def test_a_stray_value_among_marks_is_refused_by_line(read):
    content = "text,oil,tea\n" + "a b,1,0\nc d,0,1\n" * 3 + "e f,2,0\n"
    with pytest.raises(tm.DataError, match="line 8: 'oil' has '2'"):
        read("a.csv", content)


@pytest.mark.parametrize(
    "cell", ["a|b", "a; b", "a,b", "['a', 'b']", "['a' 'b']", '[""a"",""b""]', "{a,b}", "('a','b')"]
)
def test_ways_to_write_two_labels(read, cell):
    assert labels_of(read, ["a", cell, "b"]) == [["a"], ["a", "b"], ["b"]]


def test_a_list_may_first_appear_late(read):
    assert labels_of(read, ["a", "b"] * 600 + ["a,b"])[-1] == ["a", "b"]


def test_a_comma_inside_a_name_does_not_split_it(read):
    cells = ["Food, Drink", "Toys", "Food, Drink"]
    with pytest.warns(tm.TextmarginWarning, match="label_separator="):
        assert labels_of(read, cells)[0] == ["Food, Drink"]
    assert labels_of(read, cells, label_separator="none")[0] == ["Food, Drink"]
    assert labels_of(read, cells, label_separator=",")[0] == ["Food", "Drink"]


def test_a_separator_that_proves_itself_too_late_is_refused(read):
    with pytest.raises(tm.DataError, match="label_separator=','"):
        labels_of(read, ["a,b"] * 1100 + ["a", "b"])
