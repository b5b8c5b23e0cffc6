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
        ["Thu 2021-03-04", "Tue 2021-04-13"],
        ["00:00 2021.3.4", "2021-04-13 00:00"],
        ["Thu 20210304", "Tue 20210413"],
        ["04032021 00:00", "13042021 00:00"],
        ["03 04 2021", "04 13 2021"],
    ],
)
def test_dates_as_trackers_and_spreadsheets_write_them(cells):
    assert as_times(cells, "ab", "when").tolist() == [MARCH_4.timestamp(), APRIL_13.timestamp()]


@pytest.mark.parametrize(
    "cells",
    [
        ["11.2023", "01.2024", "02.2024"],
        [12.2019, 1.202, 2.2021],
        ["2024.1", "2024.2", "2024.10", "2025.1"],
        [2024.02, 2024.09, 2024.1, 2024.11],
        ["25122023", "08012024", "02032024"],
        [12252023, 1082024, 3022024],
        ["122023", "012024"],
        ["201112", "201201", "201202"],
        ["251220231015", "080120240900"],
        ["2023.75", "2024", "2024.25", "2024.5"],
        ["1709510400", "1709510401"],
        [41999, 42001, 42024],
    ],
)
def test_dates_that_look_like_numbers_are_in_order(cells):
    assert (np.diff(as_times(cells, "abcd", "when")) > 0).all()


@pytest.mark.parametrize(
    "form", ["%d%m%Y", "%m%d%Y", "%Y%m%d", "%a %Y-%m-%d", "%d.%m.%Y %H:%M", "%Y-%m-%d %H:%M"]
)
def test_a_year_of_days_is_in_order(form):
    days = [datetime.date(2023, 7, 1) + datetime.timedelta(n) for n in range(0, 365, 5)]
    cells = [day.strftime(form) for day in days]
    assert (np.diff(as_times(cells, cells, "when")) > 0).all()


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
        (["08012024", "02032024"], "more than one order"),
        (["080124", "020324"], "more than one order"),
        (["2024.5", "2024.25"], "more than one order"),
        ([2024.1, 2024.9, 2024.11], "2024.1 could be January or October"),
        (["03 04 2021", "05 06 2021"], "could have the day or the month first"),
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
