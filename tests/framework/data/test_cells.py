import datetime

import numpy as np
import pytest

import textmargin as tm
from textmargin.data.cells import as_times, as_weights, cell_number, cell_text

MARCH_4, APRIL_13 = (
    datetime.datetime(2021, *day, tzinfo=datetime.UTC) for day in ((3, 4), (4, 13))
)


@pytest.mark.parametrize(
    "cells",
    [
        ["2021-03-04", "2021-04-13"],
        ["2021/03/04", "2021-04-13T00:00:00Z"],
        ["2021-03-04T02:00:00.000+0200", "2021-04-12 19:00:00-05:00"],
        ["04/Mar/21 00:00", "13/Apr/21 12:00 AM"],
        ["4/3/2021", "13/4/2021"],
        ["3/4/21 0:00", "4/13/21 0:00"],
        ["04/03/21", "13/04/21"],
        ["04.03.2021", "13.04.2021"],
        ["Mar 4, 2021", "Tue, 13 Apr 2021 00:00:00 +0000"],
        [datetime.date(2021, 3, 4), datetime.datetime(2021, 4, 13)],
        ["2021-03-04", "13/04/2021"],
    ],
)
def test_dates_as_trackers_and_spreadsheets_write_them(cells):
    assert as_times(cells, "ab", "when").tolist() == [MARCH_4.timestamp(), APRIL_13.timestamp()]


def test_numbers_are_in_their_own_order_and_a_blank_is_earliest():
    with pytest.warns(tm.TextmarginWarning, match="1 documents have no date"):
        assert np.argsort(as_times(["44300.5", "", 9, "100"], "abcd", "when")).tolist() == [
            1,
            2,
            3,
            0,
        ]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["03/04/2021", "05/06/2021"], "03/04/2021 could have the day or the month first"),
        (["13/04/2021", "04/13/2021"], "13/04/2021 has the day first, but 04/13/2021 the month"),
        (["21-03-04", "21-04-13"], "could start with the year or the day"),
        (["21/09/30", "22/01/05"], "could start with the year or the day"),
        (["Mon 03/04/2021", "17:20 05/06/2021"], "could have the day or the month first"),
        (["2021-03-04", "soon"], "document b: 'soon' in 'when' is not a date"),
        (["2021-03-04", "Apr 13"], "document b"),
    ],
)
def test_an_ambiguous_date_is_refused(cells, cause):
    with pytest.raises(tm.DataError, match=cause):
        as_times(cells, "ab", "when")


def test_a_value_is_the_same_from_a_sheet_a_frame_and_a_text_file():
    assert {cell_text(x) for x in (3, 3.0, "3", " 3.0", np.float32(3))} == {"3"}
    assert {cell_text(x) for x in (None, float("nan"), "", " ", "#N/A", "\\N")} == {""}
    assert [cell_number(x) for x in ("1,5", "1,500", "0,125", "1e3")] == [1.5, 1500, 0.125, 1000]


@pytest.mark.parametrize("bad", ["-1", "", "heavy", "inf"])
def test_a_bad_weight_names_its_document(bad):
    with pytest.raises(tm.DataError, match="document b: the weight in 'w'"):
        as_weights([1, bad], "ab", "w")
