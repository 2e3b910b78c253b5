import numpy as np
import pandas as pd
import polars as pl
import pytest

from planefold.cells.column import column_of
from planefold.cells.dates import dates_in
from planefold.data.sources import read_table

MOMENTS = pd.date_range("1998-12-25 00:30", periods=40, freq="797min")


def seconds(moments):
    return [moment.timestamp() for moment in moments]


@pytest.mark.parametrize(
    "day",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%m-%d-%y",
        "%d-%b-%y",
        "%d %B %Y",
        "%b %d, %Y",
        "%A, %B %d, %Y",
        "%d%b%Y",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", "T%H:%M:%S.000Z", " %I:%M %p"])
def test_dates_as_people_write_them(day, clock):
    found = dates_in(column_of("when", [*MOMENTS.strftime(day + clock), "", "soon"]))
    expected = seconds(MOMENTS if clock else MOMENTS.normalize())
    np.testing.assert_array_equal(found, [*expected, np.nan, np.nan])


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("step", ["D", "MS"])
def test_the_whole_column_settles_day_and_month(form, step):
    moments = pd.date_range("2024-03-01", periods=12, freq=step)
    assert dates_in(column_of("", list(moments.strftime(form)))).tolist() == seconds(moments)


@pytest.mark.parametrize("form", ["%Y-%m", "%b %Y"])
def test_months(form):
    moments = pd.date_range("2024-03-01", periods=14, freq="MS")
    assert dates_in(column_of("", list(moments.strftime(form)))).tolist() == seconds(moments)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("zone", [None, "America/St_Johns"])
def test_a_frames_dates(library, zone):
    moments = MOMENTS.tz_localize(zone)
    [column] = read_table(library.DataFrame({"when": [*moments.to_pydatetime(), None]})).columns
    np.testing.assert_array_equal(dates_in(column), [*seconds(moments), np.nan])


@pytest.mark.parametrize("cells", [[2020, 2021], ["may", "june"], ["1-2", "3-4"], ["", ""]])
def test_what_is_not_a_date(cells):
    assert dates_in(column_of("", cells)) is None
