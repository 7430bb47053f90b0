from datetime import date
from pathlib import Path

import pytest
from helpers import write_csv

from kgdrive import KgdriveError, build_kg
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.selection import Selection, reporting_days, triples_with
from kgdrive.workspace.vocabulary import KG


@pytest.fixture
def workspace():
    """A's counter is 10 plus the day, and B's 20 plus the day. Only A reports on the third day."""
    rows = [f"2018-01-0{day},A,M,0,1{day}" for day in (1, 2, 3)] + [f"2018-01-0{day},B,M,0,2{day}" for day in (1, 2)]
    build_kg(write_csv(Path("a.csv"), *rows), index=False)
    return Workspace()


def values(tables, name):
    columns = (objects for table in tables for _, objects in triples_with(table, KG + name))
    return sorted(value for column in columns for value in column.to_pylist())


@pytest.mark.parametrize(
    ("serials", "since", "until", "counters", "drives"),
    [
        ((), None, None, [11, 12, 13, 21, 22], ["A", "B"]),
        ("B", None, None, [21, 22], ["B"]),
        (["A"], "2018-01-02", "2018-01-02", [12], ["A"]),
        ((), "2018-01-03", None, [13], ["A"]),
    ],
)
def test_a_selection_holds_its_readings_and_only_their_drives(workspace, serials, since, until, counters, drives):
    tables = list(Selection.of(workspace.root, serials, since, until).tables())
    assert (values(tables, "smart5"), values(tables, "serialNumber")) == (counters, drives)


@pytest.mark.parametrize(("serial", "message"), [("B", "no readings on those days"), ("C", "serial number 'C'")])
def test_an_empty_selection_is_an_error(workspace, serial, message):
    with pytest.raises(KgdriveError, match=message):
        list(Selection.of(workspace.root, serial, "2018-01-03", None).tables())


def test_a_drives_days_come_newest_first(workspace):
    assert list(reporting_days(workspace, workspace.manifest(), "B")) == [date(2018, 1, 2), date(2018, 1, 1)]
