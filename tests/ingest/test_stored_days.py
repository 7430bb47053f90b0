"""A change reads only the files that it needs, however long the history is."""

from pathlib import Path

import pytest
from helpers import write_csv
from smartctl_outputs import DAY, add, disk, history, no_answer

import kgdrive
from kgdrive.workspace.folder import Workspace

ROOT = Path("kgdrive-data")


@pytest.fixture
def months_read(monkeypatch):
    """Builds six months of two drives, and gives the months of the files that are read after that."""
    add(ROOT, *(disk(name, f"/dev/{name}", days * DAY) for days in range(0, 180, 15) for name in ("Z1", "Z2")))
    months, real = set(), Workspace.read

    def read(workspace, name):
        if "-" in name:
            months.add(int(name.split("-")[2]))
        return real(workspace, name)

    monkeypatch.setattr(Workspace, "read", read)
    return months


def test_removing_a_reading_reads_its_own_month(months_read):
    kgdrive.remove(drive="Z1", since="2025-03-02", until="2025-03-02")
    assert months_read == {3}


def test_a_new_output_reads_the_newest_month(months_read):
    add(ROOT, disk("Z1", "/dev/Z1", 170 * DAY), no_answer("/dev/Z2", 170 * DAY))
    assert months_read == {6}
    assert history(ROOT)["Z2"][-1] == "in standby"


def test_a_fact_that_loses_its_first_day_gets_the_next_day_that_states_it():
    rows = [f"2018-0{month}-01,A,{model},0,1" for month, model in enumerate("MNNM", 1)]
    kgdrive.build_kg(write_csv(Path("all.csv"), *rows), index=False)
    kgdrive.remove(until="2018-01-01")
    kgdrive.build_kg(write_csv(Path("rest.csv"), *rows[1:]), index=False, workspace="rest")
    assert Workspace().manifest().facts == Workspace("rest").manifest().facts


def test_every_day_of_a_device_that_did_not_answer_moves_to_its_drive():
    add(ROOT, *(no_answer(seconds=days * DAY) for days in (0, 1, 40)))
    add(ROOT, disk(seconds=41 * DAY, bad=3))
    assert history(ROOT) == {"Z1": ["in standby"] * 3 + [3]}
