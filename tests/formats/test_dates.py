from datetime import date

import pyarrow as pa
import pytest

from kgdrive import KgdriveError
from kgdrive._common.errors import CellError
from kgdrive.formats.dates import DateReader, checked_order, looks_like_date


def read(*cells, name="a.csv", order=None):
    return DateReader(name, lambda: cells, order).read(pa.array(cells)).to_pylist()


@pytest.mark.parametrize(
    "cell", ["2018-02-25", "2018 Feb 25", "Feb 25, 2018", "25th February 2018", "2/25/18", "43156", "1519600200"]
)
def test_common_spellings_give_the_same_day(cell):
    assert read(cell) == [date(2018, 2, 25)]


def test_the_order_comes_from_the_option_the_other_dates_or_the_name():
    assert read("01/02/2018", order="mdy") == [date(2018, 1, 2)]
    assert read("01/02/2018", "13/02/2018")[0] == date(2018, 2, 1)
    assert read("01/02/2018", name="drives_20180102.csv") == [date(2018, 1, 2)]


@pytest.mark.parametrize(
    ("cell", "message"), [("01/02/2018", "could be"), ("soon", "not a date"), ("1969-12-31", "outside 1970")]
)
def test_a_bad_date_is_refused_with_its_row(cell, message):
    with pytest.raises(CellError, match=message) as refusal:
        read("2018-03-03", cell)
    assert refusal.value.row == 1


def test_a_time_of_day_is_kept_only_if_wanted():
    cells = pa.array(["2/25/2018 12:05 AM", "2/25/2018 12:05 PM", "43156.5", "soon"])
    reader = DateReader("a.csv", cells.to_pylist)
    assert reader.iso_text(cells, with_time=False).to_pylist() == ["2018-02-25"] * 3 + ["soon"]
    times = ["2018-02-25T00:05", "2018-02-25T12:05", "2018-02-25T12:00:00", "soon"]
    assert reader.iso_text(cells, with_time=True).to_pylist() == times


@pytest.mark.parametrize(
    "cell",
    [
        "2018-02-25",
        "2018-02-25T10:00Z",
        "25.02.2018 at noon",
        "Feb 25, 2018",
        "2/25/18",
        "2018-02",
        "25 Okt 2018",
        "2018-02-30",
        "2018W08",
        "2018-Q1",
    ],
)
def test_dates_months_weeks_and_quarters_look_like_dates(cell):
    assert looks_like_date(cell)


@pytest.mark.parametrize("cell", ["43156", "20180225", "1519600200", "1.2.18", "10-11-12", "2018.1.2.3", "CC46", ""])
def test_numbers_and_versions_do_not_look_like_dates(cell):
    assert not looks_like_date(cell)


def test_an_unknown_order_gets_a_suggestion():
    with pytest.raises(KgdriveError, match="Did you mean 'dmy'"):
        checked_order("ddmy")
