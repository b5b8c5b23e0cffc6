import csv
import io

import pytest

from textmargin.io.writing import write_beside
from textmargin_plugins.writers.delimited import Csv, Tsv


@pytest.mark.parametrize("writer", [Csv(), Tsv()])
@pytest.mark.parametrize("late", [{}, {"late": "x"}, {"label": "theirs"}])
def test_rows_that_were_prepared_early_stand_under_the_final_header(writer, late):
    theirs = [{"text": f"a,\t{n}", "n": n} for n in range(800)]
    theirs[256:512] = [dict(reversed(row.items())) for row in theirs[256:512]]
    theirs[-1] |= late
    write_beside([(row, {"label": "=x"}) for row in theirs], writer, file := io.BytesIO())
    separator = "," if writer == Csv() else "\t"
    header, *rows = csv.reader(io.StringIO(file.getvalue().decode()), delimiter=separator)
    assert header == ["text", "n", *late, "label_2" if "label" in late else "label"]
    assert rows == [[*(str(row.get(name, "")) for name in header[:-1]), "'=x"] for row in theirs]
