"""How rows of several files and builds become readings."""

import zipfile
from datetime import date, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from helpers import HEADER, write_csv
from smartctl_outputs import add, disk, history, rows
from typer.testing import CliRunner

from kgdrive import KgdriveError, build_kg, info, query
from kgdrive.cli.commands import app
from kgdrive.fleet import stored_values
from kgdrive.sources.readings import ALWAYS_STORED

ROOT = Path("kgdrive-data")


def build(*lines, header=HEADER):
    return build_kg(write_csv(Path("a.csv"), *lines, header=header), index=False)


def test_the_same_row_twice_is_one_reading_and_no_conflict():
    report = build("2018-01-01,A,M,0,1", "2018-01-01,A,M,0,1")
    assert (report.readings_added, report.conflicts) == (1, 0)


def test_two_different_rows_are_merged_by_column_and_counted():
    write_csv(Path("a.csv"), "2018-01-01,A,M,1,1,8", "2018-01-01,A,,0,2,", header=HEADER + ",smart_197_raw")
    assert "1 reading came in differing rows" in CliRunner().invoke(app, ["build-kg", "a.csv", "--no-index"]).stdout
    merged = {"model": "M", "failure": 1, "smart_5_raw": 2, "smart_197_raw": 8}
    assert rows(ROOT) == [{"date": date(2018, 1, 1), "serial_number": "A"} | merged]


def test_a_file_of_temperatures_keeps_the_counters_model_host_and_status():
    add(ROOT, disk(bad=8, host="nas", smart_status={"passed": False}))
    build("2025-01-01,Z1,41", header="date,serial_number,smart_194_raw")
    assert query("""ASK { ?r kg:smart194 41 ; kg:smart5 8 ; kg:smartPassed false ; kg:status kg:Good ;
        kg:host/rdfs:label "nas" ; kg:drive/kg:model/rdfs:label "ST4000DM000-1F2168" }""").boolean


def test_a_log_without_models_is_decoded_with_the_stored_model():
    build("2018-01-01,A,ST4000DM000,0,1", "2018-01-01,B,WDC WD30EFRX,0,1")
    build("2018-01-01,A,231758184", "2018-01-01,B,231", header="date,serial_number,smart_1_raw")
    assert [(row["smart_1_raw"], row.get("smart_1_packed")) for row in rows(ROOT)] == [(0, 231758184), (231, None)]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_the_latest_time_wins_and_not_the_last_row(name):
    times = [datetime(2018, 1, 1, hour) for hour in (18, 9, 0)]
    frame = pd.DataFrame({"date": times, "serial_number": "A", "failure": 0, "smart_5_raw": [3, 2, 1]})
    {"a.csv": frame.to_csv, "a.parquet": frame.to_parquet, "a.xlsx": frame.to_excel}[name](name)
    build_kg(name, index=False)
    build("2018-01-01,A,M,0,7,12:00", header=HEADER + ",Time")
    assert history(ROOT) == {"A": [3]}


def test_a_row_without_a_serial_is_set_aside_and_counted(caplog):
    report = build("2017-04-12,A,M,0,1", "2017-04-12,,00MD00,0,x", "2017-04-12,B,M,0,2")
    assert (report.rows_without_serial, history(ROOT)) == (1, {"A": [1], "B": [2]})
    assert "a.csv, line 3: set aside 1 row(s)" in caplog.text


def test_tomorrow_is_the_last_day_that_is_believed():
    tomorrow = date.today() + timedelta(1)
    build(f"{tomorrow},A,M,0,1")
    with pytest.raises(KgdriveError, match=r"a.csv, line 3, column 'date': .* is in the future"):
        build(f"{tomorrow},B,M,0,1", f"{tomorrow + timedelta(2)},A,M,0,1")
    assert info().readings == 1


def test_a_zip_with_an_empty_day_a_resource_fork_and_changing_columns():
    with zipfile.ZipFile("q.zip", "w") as archive:
        archive.writestr("2017-01-01.csv", f"{HEADER},smart_9_raw\n2017-01-01,A,M,0,1,9\n")
        archive.writestr("2017-01-02.csv", HEADER)
        archive.writestr("2017-01-03.csv", "smart_5_raw,date,serial_number,failure\n2,2017-01-03,A,0\n")
        archive.writestr("__MACOSX/._2017-01-01.csv", b"\0\5\xff")
    build_kg("q.zip", index=False)
    assert (history(ROOT), history(ROOT, "smart_9_raw")) == ({"A": [1, 2]}, {"A": [9, None]})


def test_a_drive_that_reports_after_failing_stays_one_drive_of_one_model():
    build("2018-01-01,A,WDC  WUH721414ALE6L4,1,1", "2018-01-02,A,WUH721414ALE6L4,0,1")
    assert (info().drives, info().readings, info().failures) == (1, 2, 1)
    assert query("SELECT ?name { ?d kg:model/rdfs:label ?name }").rows == [("WDC WUH721414ALE6L4",)]


def test_what_the_verdicts_read_is_stored_whatever_the_mapping():
    assert {*stored_values.RULE_COLUMNS, stored_values._KIND} <= set(ALWAYS_STORED)
    lines = "".join(f"2025-01-0{day},A,ST4000DM000,0,{50 * day},7\n" for day in (1, 2, 3))
    Path("a.csv").write_text("date,serial_number,model,smart_5_raw,smart_184_raw,smart_200_raw\n" + lines)
    build_kg("a.csv", index=False)
    assert history(ROOT, "smart_184_raw") == {"A": [50, 100, 150]}
    assert build_kg(mapping="full", remap=True, index=False).columns_to_read == ["smart_200_raw"]
    build_kg(mapping="default", remap=True, index=False)
    assert build_kg("a.csv", mapping="full", remap=True, again=True, index=False).columns_to_read == []
