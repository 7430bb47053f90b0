"""A drive with an alarm goes from its table only on strong evidence."""

import pytest
from fleet_helpers import add_table, days_ago, listed

COLUMNS = "smart_197_raw,datacenter,vault_id,pod_id"


def table(days, serials, pod=""):
    return [(ago, serial, 8 * (serial == "BAD"), pod and "x", pod and 1, pod) for ago in days for serial in serials]


def others(number):
    return [f"A{n}" for n in range(number)]


EARLY, ALL = [7, 6, 5], range(7, -1, -1)


@pytest.mark.parametrize(
    ("rows", "is_listed"),
    [
        (table(ALL, others(2)) + table(EARLY, ["BAD"]), False),
        (table(ALL, others(60)) + table(EARLY, ["BAD", "B1", "B2"]), False),
        (table(ALL, others(60), 1) + table(EARLY, ["BAD", "B1", "B2"], 2), True),
        (table(ALL, others(5)) + table(EARLY, ["BAD", "B1", "B2"]), True),
        (table(ALL, others(1)) + table(EARLY, ["BAD"]), True),
        (table(ALL, others(11)) + table(EARLY, [*others(19)[11:], "BAD"]), True),
    ],
    ids=["alone", "a migration", "its pod stops", "its site stops", "one other drive", "a table cut to 11 of 20"],
)
def test_an_alarm_goes_only_if_nearly_all_others_at_its_place_still_come(rows, is_listed):
    add_table(*rows, columns=COLUMNS)
    assert ("BAD" in listed().index) == is_listed


def test_a_weekly_drive_among_daily_ones_goes_only_after_two_missed_weeks():
    add_table(*table(range(21, -1, -1), others(3)), *table([21, 14], ["BAD"]), columns=COLUMNS)
    assert ["BAD" in listed(today=days_ago(ago)).index for ago in (15, 8, 1, 0)] == [True, True, True, False]
