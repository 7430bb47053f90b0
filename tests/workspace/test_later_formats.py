"""A workspace that format 2 or 3 stored opens in every later release. Never change a fixture to pass."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, write_csv
from smartctl_outputs import history
from stored_answers import answers

import kgdrive

WORKSPACE = Path("kgdrive-data")


@pytest.fixture(params=[2, 3])
def fixture(request):
    folder = ROOT / f"tests/fixtures/format-{request.param}"
    shutil.copytree(folder / "workspace", WORKSPACE)
    return folder


def test_it_gives_the_answers_that_it_gave(fixture):
    now, then = answers(), json.loads((fixture / "answers.json").read_text())
    assert {key: now["info"][key] for key in then["info"]} == then["info"]
    assert (now["triples"], now["events"]) == (then["triples"], then["events"])
    assert now["risks"] == pytest.approx(then["risks"], rel=1e-3)


def test_it_knows_its_log_and_the_time_of_each_value(fixture):
    """smartctl gave attribute 197 at 12:00 and attribute 5 at 16:00, so a row of 14:00 replaces only the first."""
    log = (fixture / "log.csv").read_text()
    Path("log.csv").write_text(log + log.splitlines()[-1].replace("2025-01-04", "2025-01-05") + "\n")
    write_csv(
        Path("between.csv"), "2025-01-04 14:00,SIM90001,20,3", header="date,serial_number,smart_5_raw,smart_197_raw"
    )
    assert kgdrive.build_kg("log.csv", "between.csv", index=False).readings_added == 1
    assert (history(WORKSPACE)["SIM00001"][0], history(WORKSPACE)["SIM90001"]) == (77, [8, 24])
    assert history(WORKSPACE, "smart_197_raw")["SIM90001"] == [None, 3]
    assert history(WORKSPACE, "smart_12_raw")["SIM90001"] == [41, None]
