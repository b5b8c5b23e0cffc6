import pytest

import textmargin as tm


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        ('"1"\t"a\tb\nc\td"\t"a"\n', ["a\tb\nc\td"]),
        ('1\t"Never again\ta\n2\tthey said"\tb\n', ['"Never again', 'they said"']),
    ],
)
def test_a_tsv_that_is_regular_under_both_quotings_warns(rows, texts, tmp_path):
    (tmp_path / "a.tsv").write_text("id\ttext\tlabel\n" + rows, newline="")
    with pytest.warns(tm.TextmarginWarning, match="quotes could be text"):
        assert tm.read(tmp_path / "a.tsv").texts == texts
