"""The archives here are small, but laid out as Backblaze's are."""

import runpy
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from helpers import ROOT

history = runpy.run_path(str(ROOT / "benchmarks/backblaze.py"))["history"]
COLUMNS = ["date", "serial_number", "model", "capacity_bytes", "failure", "smart_5_normalized"]
COLUMNS += [f"smart_{attribute}_raw" for attribute in (1, 5, 9, 187, 188, 193, 194, 197, 198)]


def row(serial, model="ST4000DM000", failure=0, day="", capacity=4000787030016, errors=8):
    return f"{day},{serial},{model},{capacity},{failure},100,,{errors},7,0,0,0,30,0,0"


def archive(name, days, folder=""):
    with ZipFile(name, "w") as file:
        for day, rows in days.items():
            file.writestr(f"{folder}{day}.csv", "\n".join([",".join(COLUMNS), *rows, ""]))
            file.writestr(f"__MACOSX/{folder}._{day}.csv", b"\0\5\26\7")


def test_2018_is_one_model_from_both_quarters_and_is_kept():
    first = [row("007", day="2/25/18", errors="4.2E+02"), row("B", "OTHER", day="2/25/18")]
    archive("data_Q1_2018.zip", {"2018-02-25": first}, "data_Q1_2018/")
    archive("data_Q2_2018.zip", {"2018-04-01": [row("007", failure=1, day="2018-04-01")]})
    rows = pd.read_parquet(path := history(Path(), "2018"))
    assert rows[["date", "serial_number", "failure", "smart_5_raw"]].to_numpy().tolist() == [
        [date(2018, 2, 25), "007", 0, 420],
        [date(2018, 4, 1), "007", 1, 8],
    ]
    assert "smart_1_raw" not in rows
    Path("data_Q1_2018.zip").unlink()
    assert history(Path(), "2018") == path


def test_2013_has_every_model_and_a_day_may_be_empty():
    days = {"2013-08-19": [row("A", capacity="4.00079E+12"), row("B", "OTHER")], "2013-08-20": []}
    archive("data_2013.zip", days, "2013/")
    assert pd.read_parquet(history(Path(), "2013"))["capacity_bytes"].tolist() == [4000790000000, 4000787030016]


def test_the_failed_drives_last_days():
    days = {"2023Q2": "2023-05-01", "2023Q3": "2023-09-10", "2023Q4": "2023-10-01", "2024Q1": "2024-01-01"}
    for period, day in days.items():
        failing = [row("A", failure=int(period == "2023Q4"))] * (period != "2024Q1")
        archive(f"data_{period[4:]}_{period[:4]}.zip", {day: [*failing, row("B")]})
    rows = pd.read_parquet(history(Path(), "2023"))
    assert list(zip(rows["serial_number"], map(str, rows["date"]), strict=True)) == [
        ("A", "2023-09-10"),
        ("A", "2023-10-01"),
    ]


def test_a_sample_has_three_healthy_drives_for_each_failed_one_and_all_columns():
    healthy = [row(f"H{number}") for number in range(10)]
    archive("data_Q1_2016.zip", {"2016-01-01": [row("EARLY", failure=1)], "2016-03-30": [row("A"), *healthy]})
    archive("data_Q2_2016.zip", {"2016-04-01": [row("A", failure=1), *healthy]})
    rows = pd.read_csv(history(Path(), "2016"))
    assert rows["serial_number"].tolist() == ["A", "H0", "H3", "H6"] * 2 and list(rows) == COLUMNS


def test_a_missing_archive_says_how_to_fetch_it():
    with pytest.raises(SystemExit, match=r"data_Q1_2018\.zip is missing. Run `kgdrive fetch 2018Q1 2018Q2 -o here`"):
        history(Path("here"), "2018")
