import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")

HEADER = """% a comment
@RELATION 'my tickets'
@ATTRIBUTE 'the text' STRING
@attribute sent date "yyyy-MM-dd"
@attribute @@class@@ {'Debt, collection', b|c, '?'}
@DATA
"""


def test_quotes_escapes_missing_values_and_sparse_rows(stream):
    rows = r"""'it\'s 5\% off,\nnow', 2024-01-01, 'Debt, collection' % why
"say \"no\"" ? ?

word,?,'?'
{0 'sparse, too'}
{0 last, 2 b|c}
"""
    found = stream("data", HEADER + rows, keep_fields=True)
    assert found.texts == ["it's 5% off,\nnow", 'say "no"', "word", "sparse, too", "last"]
    debt = (["Debt, collection"], True)
    assert found.labels == [debt, ([], False), (["?"], True), debt, (["b|c"], True)]
    assert found.fields[2] == {"the text": "word", "sent": None, "@@class@@": "?"}


def test_a_weight_is_reported(read):
    with pytest.warns(tm.TextmarginWarning, match="line 7: the weight is ignored"):
        assert read("a.arff", HEADER + "word,?,b|c,{5}\n") == [("word", ["b|c"])]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("two words,?,?", "4 values where there are 3 attributes"),
        ("'cut short", "a quote is not closed"),
        ("word,?,d", "'d' is not a declared value"),
        ("{0 word, 3 x}", "expected {index value"),
    ],
)
def test_bad_rows_are_refused_by_line(read, row, message):
    with pytest.raises(tm.DataError, match=f"line 7: {message}"):
        read("a.arff", HEADER + row)


def test_binary_attributes_are_a_category_each(read):
    header = "@relation r\n@attribute t string\n@attribute oil {0,1}\n@attribute tea {0,1}\n@data\n"
    assert read("a.arff", header + "x,1,1\ny,0,0\n") == [("x", ["oil", "tea"]), ("y", [])]


@pytest.mark.parametrize(("relation", "labels"), [("r", ["0"]), ("'r: -C 2'", ["x"])])
def test_numeric_attributes_are_a_vector(stream, relation, labels):
    header = f"@relation {relation}\n@attribute class {{0,1}}\n@attribute x {{0,1}}\n"
    found = stream("a.arff", header + "@attribute y real\n@data\n{1 1, 2 0.5}\n")
    assert found.labels == [(labels, True)]
    assert dict(zip(*found.vectors[0], strict=True)) == (
        {0: 1, 1: 0.5} if relation == "r" else {0: 0.5}
    )
