from pathlib import Path

import pytest
from helpers import write_csv
from smartctl_outputs import DAY, add, disk, history

from kgdrive import build_kg, remove
from kgdrive.workspace.folder import Workspace

ROOT = Path("kgdrive-data")


def build(name, *rows, **options):
    build_kg(
        write_csv(Path(name), *(f"2018-01-0{day},{serial},M,0,{n}" for day, serial, n in rows)), index=False, **options
    )
    return history(ROOT)


@pytest.mark.parametrize("together", [False, True])
def test_an_old_table_that_is_saved_again_undoes_no_correction(together, caplog):
    old = write_csv(Path("a.csv"), "2018-01-01,A,M,0,1", "2018-01-01,B,M,0,2")
    (copy := Path("copy.csv")).write_text(old.read_text().replace(",", ";"))
    files = [old, write_csv(Path("fix.csv"), "2018-01-01,A,M,0,900"), copy]
    for batch in [files] if together else [[file] for file in files]:
        build_kg(*batch, index=False)
    assert history(ROOT) == {"A": [900], "B": [2]}
    assert "Passed over the rows of 1 reading(s)" in caplog.text


def test_a_rolling_log_undoes_no_correction_and_no_removal():
    log = [(day, serial, day) for day in (1, 2, 3, 4, 5) for serial in "AB"]
    build("log.csv", *log[:8])
    assert not Workspace().manifest().known_rows
    build("fix.csv", (4, "A", 900))
    remove(drive="B")
    remove(since="2018-01-03", until="2018-01-03")
    assert build("log.csv", *log[2:]) == build("log.csv", *log[4:]) == {"A": [1, 2, 900, 5], "B": [5]}
    assert build("log.csv", *log[4:], again=True) == {"A": [1, 2, 3, 900, 5], "B": [3, 4, 5]}


def test_a_rolling_log_of_smartctl_outputs_undoes_no_removal():
    log = [disk(serial, f"/dev/{serial}", day * DAY, bad=day) for day in range(3) for serial in "AB"]
    add(ROOT, *log[:4])
    remove(drive="B")
    add(ROOT, *log[2:])
    assert history(ROOT) == {"A": [0, 1, 2], "B": [2]}


@pytest.mark.parametrize("again", [False, True])
@pytest.mark.parametrize("more", [[], [(2, "C", 5)]])
def test_restoring_an_edited_file_takes_back_only_the_edit(again, more):
    build("t.csv", (1, "A", 900), (1, "B", 1))
    build("fix.csv", (1, "B", 7))
    assert build("t.csv", (1, "A", 0), (1, "B", 1)) == {"A": [0], "B": [7]}
    found = build("t.csv", (1, "A", 900), (1, "B", 1), *more, again=again)
    assert (found["A"], found["B"]) == ([900], [7])


def test_a_removed_day_comes_back_whole_from_its_corrected_file():
    build("1.csv", (1, "A", 1))
    build("2.csv", (2, "A", 2), (2, "B", 3))
    remove(since="2018-01-02")
    assert build("2-right.csv", (2, "A", 2), (2, "B", 4)) == {"A": [1, 2], "B": [4]}


def test_a_damaged_table_of_known_rows_costs_no_reading():
    build("t.csv", (1, "A", 1), (1, "A", 2))
    (name,) = Workspace().manifest().known_rows.values()
    (ROOT / "tables" / name).unlink()
    assert build_kg(again=True, index=False).tables_restored == 1
    assert build("fix.csv", (1, "A", 3)) == {"A": [3]}
