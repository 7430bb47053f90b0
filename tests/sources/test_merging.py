from datetime import date
from itertools import permutations

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgdrive._common.columns import stack_rows
from kgdrive.sources.merging import HOURS, TIME, is_time_column, merge_rows

DAY = date(2018, 1, 1)


def table(*rows):
    return stack_rows([pa.Table.from_pylist([{"date": DAY, "serial_number": "A", "failure": 0} | row]) for row in rows])


def merged(*builds):
    """Merges each list of rows into the result of those before it, and returns the values of the drive A."""
    stored = []
    for rows in builds:
        stored = [merge_rows(stack_rows([*stored, table(*rows)]))[0]]
    row = stored[0].to_pylist()[0]
    return {
        name: value for name, value in row.items() if value and not is_time_column(name) and value not in (DAY, "A")
    }


def test_the_later_value_wins_but_an_empty_cell_erases_nothing_and_a_failure_stays():
    rows = pa.table({"serial_number": list("BABACB"), "failure": [1, 0, 0, 0, 0, None], "x": [1, 2, 3, 2, 5, None]})
    days = [rows.append_column("date", pa.repeat(day, len(rows))) for day in (date(2018, 1, 2), DAY)]
    result, conflicts = merge_rows(pa.concat_tables(days))
    merged_day = {"serial_number": list("ABC"), "failure": [0, 1, 0], "x": [2, 3, 5]}
    assert result.drop_columns(["date"]).to_pydict() == {name: cells * 2 for name, cells in merged_day.items()}
    assert (result["date"][0].as_py(), conflicts) == (DAY, 2)


def test_a_row_between_two_merged_rows_replaces_only_the_older_values():
    early, late = {TIME: 8, "x": 1, "y": 1}, {TIME: 12, "y": 3}
    assert merged([late, early], [{TIME: 10, "x": 2, "y": 2}]) == {"x": 2, "y": 3}


def test_a_row_without_a_time_replaces_what_came_before_and_takes_its_time():
    assert merged([{TIME: 10, "x": 1}], [{"x": 2, "y": 2}], [{TIME: 8, "x": 3, "y": 3}]) == {"x": 2, "y": 3}
    assert merged([{TIME: 10, "x": 1}], [{"x": 2}], [{TIME: 11, "x": 3}]) == {"x": 3}


def test_a_packed_value_goes_with_its_raw_value():
    packed = {"smart_194_raw": 36, "smart_194_packed": 240518299684}
    assert merged([packed], [{"smart_194_raw": 40}]) == {"smart_194_raw": 40}
    assert merged([packed], [{"x": 1}]) == packed | {"x": 1}


def test_the_reason_for_no_values_is_dropped_once_there_are_values():
    asleep, awake = {TIME: 12, "unread": "in standby", "host": "nas"}, {TIME: 8, "x": 1}
    assert merged([asleep], [awake]) == merged([awake], [asleep]) == {"host": "nas", "x": 1}
    assert merged([asleep], [{"failure": 1, "model": "M"}])["unread"] == "in standby"


def test_a_column_of_two_types_becomes_text():
    assert merged([{"passed": "true", "x": "7"}], [{"passed": False}]) == {"passed": "false", "x": "7"}


_VALUE = st.none() | st.integers(1, 9)


@given(st.lists(st.tuples(_VALUE, _VALUE), min_size=1, max_size=6), st.data())
def test_rows_with_times_give_one_result_in_any_order_and_any_builds(values, data):
    rows = [{TIME: time, "x": x, "y": y} for time, (x, y) in enumerate(values)]
    expected = {name: row[name] for row in rows for name in "xy" if row[name]}
    shuffled, size = data.draw(st.permutations(rows)), data.draw(st.integers(1, 3))
    assert merged(*(shuffled[start : start + size] for start in range(0, len(rows), size))) == expected


def test_more_hours_are_later_whatever_the_times_the_order_and_the_builds():
    rows = [{TIME: 14, HOURS: 100, "x": 1, "y": 1}, {HOURS: 103, "x": 2, "y": 2}, {TIME: 12, HOURS: 106, "x": 3}]
    for order in permutations(rows):
        assert merged(order) == merged(*([row] for row in order)) == {HOURS: 106, "x": 3, "y": 2}


@pytest.mark.parametrize("hours", [{}, {HOURS: 100}, {HOURS: 105}, {HOURS: 9000}])
def test_a_row_without_a_time_or_more_hours_replaces_nothing_that_smartctl_read(hours):
    read, row = {TIME: 5, HOURS: 105, "smartctl_output": "{}", "x": 900}, hours | {"x": 1, "y": 1}
    for result in (merged([read], [row]), merged([row], [read]), merged([read, row])):
        assert (result["x"], result["y"]) == (900, 1)
    assert merged([read], [row], [{"y": 2}])["y"] == 2


def test_corrections_and_counters_that_start_anew_are_not_held_back_by_hours():
    row = {HOURS: 100, "x": 1}
    assert merged([row], [{HOURS: 100, "x": 2}])["x"] == merged([row], [{"x": 2}], [{HOURS: 99, "x": 3}])["x"] == 2
    for before, after in ((65535, 2), (30, 1), (1000, 100)):
        assert merged([{TIME: 1, HOURS: before, "x": 1}], [{TIME: 2, HOURS: after, "x": 2}]) == {HOURS: after, "x": 2}
