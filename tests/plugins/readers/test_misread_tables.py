from pathlib import Path

import pandas as pd
import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")

DOCUMENTS = Path(__file__).parent / "inputs" / "documents"


def rows(count):
    return [
        f"the tap in room {n} drips all night,{'water' if 2 * n < count else 'heat'}"
        for n in range(count)
    ]


def test_a_named_column_is_the_one_that_is_read():
    corpus = tm.read(DOCUMENTS / "question-and-code-columns.csv", label_column="Code 1")
    assert corpus.categories == ["electrics", "heating", "plumbing"] and len(corpus) == 12
    assert tm.read(DOCUMENTS / "numbered-codes.csv", label_column="97").categories == ["0", "1"]


@pytest.mark.parametrize(("count", "place"), [(12, 5), (80, 50), (80, 80), (3000, 1500)])
def test_an_unfamiliar_header_among_the_rows_is_no_category(read, count, place):
    lines = rows(count)
    content = "\n".join([*lines[:place], "Verbatim,Queue", *lines[place:]])
    with pytest.warns(tm.TextmarginWarning, match=f"line {place + 1}: a header among"):
        assert read("a.csv", content) == read("b.csv", "\n".join(lines))


def test_a_name_that_the_user_gives_finds_a_header_far_down(read):
    lines = rows(80)
    with pytest.warns(tm.TextmarginWarning, match="line 51 was read as the header"):
        found = read(
            "a.csv", "\n".join([*lines[:50], "Verbatim,Queue", *lines[50:]]), label_column="Queue"
        )
    assert found == read("b.csv", "\n".join(lines))


def test_a_short_text_that_opens_a_late_category_is_kept_in_its_place(read):
    found = read("a.csv", "\n".join([*rows(1200), "Thanks,other", "that is all for now,other"]))
    assert found[1200:] == [("Thanks", ["other"]), ("that is all for now", ["other"])]


def test_jiras_comments_are_not_text():
    corpus = tm.read(DOCUMENTS / "jira-status-category.csv", label_column="Issue Type")
    assert corpus.texts[2] == "The radiator under the window stays cold"


def test_stages_of_screening_are_not_categories():
    table = pd.DataFrame({"text": rows(9), "first_look": [1, 1, 0] * 3, "full_read": [1, 0, 0] * 3})
    with pytest.raises(tm.DataError, match=r"'first_look'.*'full_read'"):
        tm.read(table)
    assert tm.read(table.assign(full_read=[1, 0, 1] * 3)).categories == ["first_look", "full_read"]


def test_a_refusal_lists_the_likeliest_columns_first_with_their_values():
    products = [
        "Credit reporting, repair services, or other personal reports",
        "Debt from a payday or title loan",
    ]
    table = pd.DataFrame(
        {
            "ZIP code": [10_000 + n // 2 for n in range(60)],
            "Consent": "given",
            "Sub-product": list("abcd") * 15,
            "Product": products * 30,
            "Consumer complaint narrative": rows(60),
        }
    )
    listed = r"'Product' \(2 values\), 'Sub-product' \(4 values\), 'ZIP code' \(30 values\), 'Co"
    with pytest.raises(tm.DataError, match=listed + ".*label_column='Product'"):
        tm.read(table)


def test_a_total_of_numbered_labels_is_no_category(read):
    lines = [f"the text of row {n},{n % 2}.0" for n in range(6)]
    with pytest.warns(tm.TextmarginWarning, match="line 9: a row of totals"):
        found = read("a.csv", "\n".join(["text,label", *lines, "the last text,nan", "Total,3.0"]))
    assert [labels for _, labels in found] == [["0"], ["1"]] * 3 + [[]]


def test_only_columns_that_answer_one_question_are_pooled():
    table = pd.DataFrame({"text": rows(2), "team": ["a", "b"], "priority": ["low", "high"]})
    both = ["team", "priority"]
    with pytest.raises(tm.DataError, match=r"share no label.*targets=.*level_columns="):
        tm.read(table, label_column=both)
    for how in ({}, {"label_column": both}):
        assert tm.read(table, remembered=tm.Layout(["text"], both), **how).labels[0] == ["a", "low"]
    assert tm.read(table.assign(priority=["b", "c"]), label_column=both).labels[0] == ["a", "b"]
    series = table.rename(columns={"team": "tag1", "priority": "tag2"})
    assert tm.read(series, label_column=["tag1", "tag2"]).labels[0] == ["a", "low"]


@pytest.mark.parametrize("top", ["Repairs in May,\n,\n", "Repairs in May\n\n"])
def test_a_title_that_stands_apart_is_no_document(read, top):
    with pytest.warns(tm.TextmarginWarning, match="line 1: skipped 1 title"):
        assert read("a.csv", top + "\n".join(rows(8))) == read("b.csv", "\n".join(rows(8)))


def test_a_lone_first_cell_that_may_be_a_text_is_kept_and_named(read):
    with pytest.warns(tm.TextmarginWarning, match="line 1: .* if they are a title"):
        assert len(read("a.csv", "\n".join(["Repairs in May,", *rows(8)]))) == 9
    assert len(read("a.csv", "\n".join(["a tap,", "", *rows(8), "no label either,"]))) == 10


def labels_read(read, cells, **how):
    content = "text\tlabel\n" + "".join(f"text {n}\t{x}\n" for n, x in enumerate(cells))
    return ["+".join(labels) for _, labels in read("a.tsv", content, **how)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("0E-01 1.0E+01 2.5e-01 10", "0,10,0.25,10"),
        ("0,0 1,0 2,0 NaN", "0,1,2,"),
        ("- 1 2 NaN", ",1,2,"),
        ("\uff10\uff0e\uff10 1.0", "0,1"),
        ("- + - +", "-,+,-,+"),
        ("1E5 007 1.10 1.1", "1E5,007,1.10,1.1"),
        ("1,0 1 0 2,0 2", "1+0,1,0,2+0,2"),
    ],
)
def test_numbers_as_labels(read, cells, expected):
    assert labels_read(read, cells.split()) == expected.split(",")


def test_a_named_separator_is_no_decimal_comma(read):
    assert labels_read(read, ["1,0", "2,0"], label_separator=",") == ["1+0", "2+0"]


def test_a_stray_word_among_numbers_and_a_stray_full_stop_are_named(read):
    with pytest.warns(tm.TextmarginWarning, match="'about 1' is a category of its own"):
        labels_read(read, [*"0101010101", "about 1"])
    with pytest.warns(tm.TextmarginWarning, match="was read as"):
        found = labels_read(read, ["fees.", "fees", "fees", "misc.", "misc.", "misc"])
    assert found == ["fees"] * 3 + ["misc."] * 3


def test_marks_as_numpy_writes_them(read):
    lines = [f"text {n},{n % 2:.18e},{1 - n % 2:.18e}" for n in range(2)]
    assert read("a.csv", "\n".join(["text,a,b", *lines])) == [("text 0", ["b"]), ("text 1", ["a"])]


def test_a_rare_bar_in_a_single_column_is_text(read):
    texts = ["cold, again", "the norm |x| of it", "a tap", "no light"]
    content = "text\n" + "".join(f'"{x}"\n' if "," in x else f"{x}\n" for x in texts)
    assert read("a.csv", content) == [(text, []) for text in texts]


def test_long_recurring_values_are_offered_beside_a_few_stray_tags():
    products = [f"Credit reporting, repair services, or other reports of kind {n}" for n in "ab"]
    table = pd.DataFrame({"Product": products * 30, "Narrative": rows(60), "Tags": ""})
    table.loc[:3, "Tags"] = "Servicemember"
    with pytest.raises(tm.DataError, match="label_column='Product'"):
        tm.read(table, labelled=True)
