"""A workspace that format 2 stored opens in every later release. Never change the fixture to pass."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, write_csv
from smartctl_outputs import history
from stored_answers import answers

import kgdrive

FIXTURE = ROOT / "tests/fixtures/format-2"
THEN = json.loads((FIXTURE / "answers.json").read_text())
WORKSPACE = Path("kgdrive-data")


@pytest.fixture(autouse=True)
def _a_copy(_own_folder):
    shutil.copytree(FIXTURE / "workspace", WORKSPACE)


def test_it_gives_the_answers_that_it_gave():
    now = answers()
    assert {key: now["info"][key] for key in THEN["info"]} == THEN["info"]
    assert (now["triples"], now["events"]) == (THEN["triples"], THEN["events"])
    assert now["risks"] == pytest.approx(THEN["risks"], rel=1e-3)


def test_it_knows_its_log_and_the_time_of_each_value():
    """smartctl gave attribute 197 at 12:00 and attribute 5 at 16:00, so a row of 14:00 replaces only the first."""
    log = (FIXTURE / "log.csv").read_text()
    Path("log.csv").write_text(log + log.splitlines()[-1].replace("2025-01-04", "2025-01-05") + "\n")
    write_csv(
        Path("between.csv"), "2025-01-04 14:00,SIM90001,20,3", header="date,serial_number,smart_5_raw,smart_197_raw"
    )
    assert kgdrive.build_kg("log.csv", "between.csv", index=False).readings_added == 1
    assert (history(WORKSPACE)["SIM00001"][0], history(WORKSPACE)["SIM90001"]) == (77, [8, 24])
    assert history(WORKSPACE, "smart_197_raw")["SIM90001"] == [None, 3]
    assert history(WORKSPACE, "smart_12_raw")["SIM90001"] == [41, None]
