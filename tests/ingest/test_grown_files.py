import gzip
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import HEADER, write_csv
from smartctl_outputs import DAY, disk, history

from kgdrive import KgdriveError, build_kg, remove
from kgdrive.ingest import grown_files

ROOT = Path("kgdrive-data")
OLD = f"{HEADER}\n2018-01-01,A,M,0,1\n2018-01-01,B,M,0,2\n2018-01-01,C,M,0,3\n"
NEW = "2018-01-02,A,M,0,4\n"


def save(name, *parts):
    """Saves CSV text in the format that the name asks for. In a gzip file, each part is appended by itself."""
    text = "".join(parts)
    if name.endswith(".gz"):
        Path(name).write_bytes(
            b"".join(gzip.compress(p.encode(), mtime=0) for p in (parts if "cat" in name else [text]))
        )
    elif name.endswith(".zip"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("log.csv", text)
    elif name.endswith((".parquet", ".xlsx")):
        header, *cells = (line.split(",") for line in text.splitlines())
        frame = pd.DataFrame(cells, columns=header).astype({"failure": int, "smart_5_raw": int})
        frame.to_parquet(name) if name.endswith(".parquet") else frame.to_excel(name, index=False)
    else:
        Path(name).write_bytes(text.encode())
    return name


def as_format_1():
    """Takes out of the manifest what format 1 did not record about files."""
    manifest = json.loads((path := ROOT / "kgdrive-manifest.json").read_text())
    path.write_text(json.dumps(manifest | {"format_version": 1, "contents": [], "file_columns": []}))


def correct_and_remove():
    build_kg(write_csv(Path("fix.csv"), "2018-01-01,A,M,0,77"), index=False)
    remove(drive="B")


@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz", "cat.csv.gz", "log.zip", "log.parquet", "log.xlsx"])
def test_only_the_new_rows_count(name, monkeypatch):
    monkeypatch.setattr(grown_files, "_HEAD_BYTES", 16)
    build_kg(save(name, OLD), index=False)
    correct_and_remove()
    report = build_kg(save(name, OLD, NEW), index=False)
    assert (report.files_grown, report.readings_added, report.conflicts) == (1, 1, 0)
    assert history(ROOT) == {"A": [77, 4], "C": [3]}


@pytest.mark.parametrize(
    ("name", "format_1", "old", "more", "last"),
    [
        ("log.csv", False, OLD[:-1], "45\n", 345),
        ("log.csv", False, OLD[:-1], "\n", 9),
        ("log.csv", True, OLD, "", 9),
        ("log.csv", True, OLD[:-1], "45\n", 345),
        ("cat.csv.gz", True, OLD, "", 9),
    ],
)
def test_only_an_unfinished_last_line_is_read_anew_even_after_format_1(name, format_1, old, more, last):
    build_kg(save(name, old), index=False)
    if format_1:
        as_format_1()
    correct_and_remove()
    build_kg(write_csv(Path("fix.csv"), "2018-01-01,C,M,0,9"), index=False)
    build_kg(save(name, old, more + NEW), index=False)
    assert history(ROOT) == {"A": [77, 4], "C": [last]}


def test_a_file_that_changed_elsewhere_is_read_whole(monkeypatch):
    monkeypatch.setattr(grown_files, "_HEAD_BYTES", 16)
    build_kg(save("log.csv", OLD), index=False)
    assert build_kg(save("log.csv", OLD.replace("0,2", "0,8"), NEW), index=False).files_grown == 0
    assert history(ROOT) == {"A": [1, 4], "B": [8], "C": [3]}


def test_removing_the_new_day_brings_nothing_back_and_errors_keep_their_line():
    build_kg(save("log.csv", OLD), index=False)
    build_kg(save("log.csv", OLD, NEW), index=False)
    remove(since="2018-01-02")
    assert build_kg("log.csv", index=False).files_read == 0
    with pytest.raises(KgdriveError, match=r"log.csv, line 6, column 'smart_5_raw'"):
        build_kg(save("log.csv", OLD, NEW, "2018-01-03,A,M,0,x\n"))


def test_again_fills_gaps_and_undoes_no_correction():
    build_kg(save("log.csv", OLD.replace("C,M,0", "C,M,1")), index=False)
    correct_and_remove()
    remove(drive="C")
    build_kg(write_csv(Path("no-failure.csv"), "2018-01-01,C,M,0,"), index=False)
    build_kg(save("log.csv", OLD.replace("C,M,0", "C,M,1"), NEW), again=True, index=False)
    assert history(ROOT) == {"A": [77, 4], "B": [2], "C": [3]}
    assert history(ROOT, "failure")["C"] == [0]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_log_of_smartctl_outputs_that_was_cut_off_in_its_last_one(indent):
    outputs = [disk("A", bad=1), disk("B", "/dev/sdb", bad=2), disk("A", seconds=DAY, bad=3)]
    text = "".join(json.dumps(output, indent=indent) + "\n" for output in outputs)
    build_kg(save("log.json", text[:-20]), index=False)
    remove(drive="B")
    build_kg(save("log.json", text), index=False)
    assert build_kg(save("log.json", text, "\n"), index=False).days_changed == 0
    assert history(ROOT) == {"A": [1, 3]}
