from datetime import date, datetime, time, timedelta, timezone

import pyarrow as pa
import pytest

from kgdrive.formats.dates import DateReader
from kgdrive.formats.times import seconds_of

EVENING = 1_519_600_200  # 2018-02-25 23:10 UTC


def seconds(cell):
    return seconds_of(pa.array([cell]), pa.array([date(2018, 2, 25)]), DateReader("a.csv", list))[0].as_py()


@pytest.mark.parametrize(
    "cell",
    [
        *("2018-02-25T23:10:00Z", "2018-02-25 23:10", "2018-02-25 18:10:00 -05:00", "2018-02-25 23:10:00.25 UTC"),
        *("2/25/2018 11:10 PM", "25.02.2018 23:10:00", "20180225T231000Z", "2018-02-25T23:10:00+0000"),
        *("43156.96527778", "1519600200", "1519600200000", EVENING, "23:10", "11:10:00 pm", time(23, 10)),
        datetime(2018, 2, 25, 23, 10),
        datetime(2018, 2, 26, 0, 10, tzinfo=timezone(timedelta(hours=1))),
    ],
)
def test_a_time_in_any_spelling(cell):
    assert seconds(cell) == EVENING


@pytest.mark.parametrize(
    "cell",
    ["2018-02-25", "43156", 20180225, date(2018, 2, 25), datetime(2018, 2, 25), "soon", "99:99", b"\xff", None, 1.5],
)
def test_anything_else_is_no_time_and_no_error(cell):
    assert seconds(cell) is None
