from pathlib import Path

import pytest
from helpers import snapshot, stored_quads, write_csv
from typer.testing import CliRunner

from kgdrive import KgdriveError, build_kg, infer, info, remove
from kgdrive.cli.commands import app
from kgdrive.sparql.index import open_index
from kgdrive.workspace.folder import Workspace

ROOT = Path("kgdrive-data")
ROWS = {(d, s): f"2018-01-0{d},{s},M{s},{int((d, s) == (3, 'A'))},{d}" for d in (1, 2, 3) for s in "AB"}


@pytest.fixture(autouse=True)
def _daily_files(_own_folder):
    Path("daily").mkdir()
    for day in (1, 2, 3):
        write_csv(Path(f"daily/{day}.csv"), ROWS[day, "A"], ROWS[day, "B"])


@pytest.mark.parametrize(
    ("asked", "gone"),
    [
        ({"drive": "A"}, {(1, "A"), (2, "A"), (3, "A")}),
        ({"until": "2018-01-01"}, {(1, "A"), (1, "B")}),
        ({"drive": ["A"], "since": "2018-01-03"}, {(3, "A")}),
    ],
)
def test_the_graph_is_as_if_the_rows_had_never_come(asked, gone):
    build_kg("daily", index=False)
    build_kg(write_csv(Path("rest.csv"), *(row for key, row in ROWS.items() if key not in gone)), workspace="rest")
    for root in (ROOT, "rest"):
        infer("five-counters", workspace=root)
    open_index(Workspace())
    assert remove(**asked).readings == len(gone)
    assert set(open_index(Workspace())) == set(open_index(Workspace("rest")))
    assert (info().drives, info().failures) == (info(workspace="rest").drives, info(workspace="rest").failures)


def test_cron_brings_nothing_back_but_asking_does():
    build_kg("daily", index=False)
    remove(until="2018-01-01")
    remove(drive="A")
    for sources in (["daily"], sorted(Path("daily").iterdir()), ["daily/2.csv"]):
        assert build_kg(*sources, index=False).files_read == 0
    assert build_kg("daily/1.csv", index=False).readings_added == 2
    assert build_kg("daily", again=True, index=False).readings_added == 2


def test_a_file_can_be_added_again_with_another_date_order_but_never_twice():
    source = write_csv(Path("a.csv"), "01/02/2018,A,M,0,1", "02/02/2018,A,M,0,1")
    build_kg(source, date_order="mdy", index=False)
    with pytest.raises(KgdriveError, match="remove --since 2018-01-02 --until 2018-01-02"):
        build_kg(source, date_order="dmy", again=True)
    remove(since="2018-01-01")
    assert (info().triples, info().mapping, stored_quads(ROOT)) == (0, None, set())
    build_kg(source, date_order="dmy", mapping="paper", index=False)
    assert (str(info().first_day), info().readings) == ("2018-02-01", 2)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "Say what to remove"),
        ({"drive": "A", "context": "climate"}, "Say what to remove"),
        ({"drive": ["A", "C"]}, "no readings of the drive 'C'"),
        ({"drive": ""}, "no readings of the drive ''"),
        ({"since": "2018-01-03", "until": "2018-01-02"}, "no readings from 2018-01-03 up to 2018-01-02"),
        ({"until": ""}, "is not a date"),
        ({"context": "climate"}, "no context named 'climate'"),
        ({"context": "climate", "workspace": "elsewhere"}, "no workspace at elsewhere"),
    ],
)
def test_a_mistake_removes_nothing(asked, message):
    build_kg("daily/1.csv", index=False)
    before = snapshot(Path())
    with pytest.raises(KgdriveError, match=message):
        remove(**asked)
    assert snapshot(Path()) == before


def test_the_commands():
    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    write_csv(Path("daily/firmware.csv"), "A,CC54", header="serial_number,firmware")
    Path("daily/mine.yml").write_text((Path(__file__).parents[2] / "mappings/context/firmware.yml").read_text())
    assert "'mine': 1 triple, undated" in run("build-kg", "daily", "--context", "daily/mine.yml", "--no-index")
    assert "Context: mine." in run("info")
    assert "Removed 3 readings on 3 days" in run("remove", "--drive", "B")
    assert "Removed the context 'mine'" in run("remove", "--context", "daily/mine.yml")
