from pathlib import Path

import pytest
from helpers import HEADER, write_csv

from kgdrive import KgdriveError, build_kg


def build(day, *hours):
    rows = (f"{day},D{number},M,0,0,{each}" for number, each in enumerate(hours))
    return build_kg(write_csv(Path("t.csv"), *rows, header=HEADER + ",smart_9_raw"), index=False)


@pytest.mark.parametrize(
    ("day", "gained", "fits"), [("2024-01-01", 24, "2025-01-01"), ("2025-12-29", -48, "2024-12-29")]
)
def test_a_date_that_most_drives_contradict_is_refused(day, gained, fits):
    build("2024-12-31", 20000, 30000, 40000)
    with pytest.raises(KgdriveError, match=f"t.csv, line 2.*the date {day} cannot be true.* The hours fit {fits}"):
        build(day, 20000 + gained, 30000 + gained, 40000)


def test_late_days_and_counters_that_start_anew_are_accepted():
    build("2024-12-10", 65500, 65510, 40000)
    assert build("2024-12-20", 204, 214, 40240).readings_added == 3
    assert build("2024-12-11", 65524, 65534, 40024).readings_added == 3
    assert build("2024-12-21", 228, 238, 9000).readings_added == 3
