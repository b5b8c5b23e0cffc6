import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")

ROWS = [
    ('He said "no", twice; honestly', "billing"),
    ("It's late|lost\nsecond line", "shipping"),
    ("Where is my parcel", "shipping"),
    ("Refund the café bill", "billing"),
]
DOCUMENTS = [(text, [label]) for text, label in ROWS]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("name", ["a.csv", "export"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"quoting": csv.QUOTE_ALL, "lineterminator": "\r"},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL},
        {"escapechar": "\\", "doublequote": False, "quoting": csv.QUOTE_ALL},
    ],
)
def test_separators_quotes_and_line_ends(read, name, delimiter, dialect):
    assert (
        read(name, table([("text", "label"), *ROWS], delimiter=delimiter, **dialect)) == DOCUMENTS
    )


@given(
    st.lists(st.tuples(st.text(min_size=1), st.sampled_from(["007", "NA", "é"])), min_size=1),
    st.sampled_from(",;"),
    st.sampled_from(["utf-8-sig", "utf-16"]),
)
def test_what_the_csv_module_writes_reads_back(read, rows, delimiter, encoding):
    rows = [(f"a{text}", label) for text, label in rows]
    content = table([("text", "label"), *rows], delimiter=delimiter).encode(encoding)
    assert read("a.csv", content) == [(text, [label]) for text, label in rows]


def test_a_first_quote_late_in_a_tsv_is_still_judged(read):
    start = "label\ttext\n" + "a\tplain words\n" * 1500
    with pytest.warns(tm.TextmarginWarning, match="quotes could be text"):
        stray = read("a.tsv", start + 'b\t"open\nb\ta nail of 5"\n')
    assert stray[-2:] == [('"open', ["b"]), ('a nail of 5"', ["b"])]
    assert read("a.tsv", start + 'b\t"two\nlines ""here"""\n')[-1] == ('two\nlines "here"', ["b"])


def test_a_file_cut_inside_a_quote_is_refused(read):
    with pytest.raises(tm.DataError, match="line 3: a quote is not closed"):
        read("a.csv", 'text,label\n"a, b",x\n"c, d')


@pytest.mark.parametrize("space", [" ", ""])
def test_spaces_after_separators(read, space):
    content = f'id, text, label\n1,{space}"a, b", x\n2, c, "y"\n'
    assert read("a.csv", content) == [("a, b", ["x"]), ("c", ["y"])]


def test_a_book_in_one_cell(read):
    book = 'It was, he said, "late".\n' * 100_000
    assert read("a.csv", table([("text", "label"), (book, "novel"), ("short", "note")])) == [
        (book, ["novel"]),
        ("short", ["note"]),
    ]


def test_text_that_spills_into_unnamed_columns_is_joined(read):
    content = "label,text,,\nham,see you,,\nspam,win big, call now, free\nham,ok then,,\n"
    with pytest.warns(tm.TextmarginWarning, match="line 3: the text spilled"):
        assert read("a.csv", content)[1] == ("win big, call now, free", ["spam"])


def test_an_unquoted_comma_does_not_become_a_label(read):
    start = "text,label\nhello there,a\nbye now,b\nok then,a\n"
    with pytest.warns(tm.TextmarginWarning, match="line 5"):
        assert read("a.csv", start + "well, hello,b\n")[-1] == ("well, hello", ["b"])
    with pytest.raises(tm.DataError, match="line 5: 3 cells"):
        read("a.csv", start + "well, hello,new\n")


def test_short_rows_and_repeated_headers_are_reported(read):
    with pytest.warns(tm.TextmarginWarning) as caught:
        documents = read("a.csv", "text,label\none,a\ntext,label\ntwo\nthree,b\n")
    assert documents == [("one", ["a"]), ("two", []), ("three", ["b"])]
    assert "line 3: the header again" in str(caught[0].message)
    assert "line 4: too few cells" in str(caught[1].message)


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", ""), ("a.csv", "text\n")])
def test_sentences_with_commas_stay_whole(read, name, header):
    texts = ["Hello, where is my parcel", "Thanks, it arrived", "Well, I was charged twice"]
    assert read(name, header + "\n".join(texts)) == [(text, []) for text in texts]


def test_a_label_that_looks_like_a_column_name_is_no_header(read):
    content = "review\tgood stuff here\nquestion\twhere is it?\nquestion\twho sent it?\n"
    assert read("a.tsv", content)[0] == ("good stuff here", ["review"])


def test_an_unfamiliar_header_is_reported_and_can_be_overruled(read):
    content = "v1,v2\nham,see you at the station\nspam,win a big prize now\nham,call me later on\n"
    with pytest.warns(tm.TextmarginWarning, match="header=false"):
        assert len(read("a.csv", content)) == 3
    assert len(read("a.csv", content, format="csv:header=false")) == 4


def test_a_title_above_a_table_with_no_header(read):
    content = "Weekly report\nham\tsee you at six\nspam\twin a big prize\nham\tcall me later on\n"
    with pytest.warns(tm.TextmarginWarning, match="skipped 1 title rows"):
        assert read("a.tsv", content)[0] == ("see you at six", ["ham"])
