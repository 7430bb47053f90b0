from datetime import date
from pathlib import Path

import pytest
from helpers import SHARED, needs_shared
from history_files import only_reading, parse

import kgdrive

LINE = "2025-01-01 10:00:00;\t5;100;8;\t9;99;1000;\n"
NAME = "attrlog.ST4000DM000_1F2168-Z1.ata.csv"


@pytest.mark.parametrize(
    ("name", "model", "serial"),
    [
        (NAME, "ST4000DM000-1F2168", "Z1"),
        ("logs-1/attrlog.WDC_WD40EFRX_68N32N0-WD_WCC7.ata.csv.1.gz", "WDC WD40EFRX-68N32N0", "WD-WCC7"),
        ("Samsung_SSD_860_EVO_1TB-S3Z.ata.csv", "Samsung SSD 860 EVO 1TB", "S3Z"),
        ("attrlog.SEAGATE-ST4000NM0023-Z1Z.scsi.CSV", "ST4000NM0023", "Z1Z"),
        ("attrlog.Flash_1-N1-n1.nvme.csv", "Flash 1", "N1"),
    ],
)
def test_the_drive_is_in_the_name(name, model, serial):
    reading = only_reading(LINE, name)
    assert (reading.model, reading.serial) == (model, serial)


def test_a_log_under_another_name_is_refused():
    assert "attrlog.MODEL-SERIAL.ata.csv" in parse(LINE, "sda.csv").problems[0]


def test_a_log_states_no_status_and_no_passing_attributes():
    assert not {"smart_passed", "failing_attributes"} & only_reading(LINE, NAME).values.keys()


def test_damaged_lines_are_reported_and_the_days_last_whole_line_counts():
    found = parse(LINE + LINE.replace("10:", "11:").replace(";8;", ";128;") + "2025-01-01 12:00:00;\t5;100;1", NAME)
    assert [each.values["smart_5_raw"] for each in found.readings] == [128]
    assert found.problems == [f"{NAME}, line 3: passed over 1 line(s) that are cut off or damaged."]


def test_a_log_that_is_empty_or_starts_damaged_does_not_stop_the_import(caplog):
    Path("logs").mkdir()
    for serial, text in {"Z1": LINE, "EMPTY": "", "CRASHED": "\0" * 99 + "\n2025-01\n" + LINE}.items():
        Path("logs", NAME.replace("Z1", serial)).write_text(text)
    kgdrive.build_kg("logs", index=False)
    assert set(kgdrive.predict()["serial_number"]) == {"Z1", "CRASHED"}
    assert "EMPTY.ata.csv: passed over, since it is empty" in caplog.text


def test_minutes_are_told_from_hours():
    later = "2025-01-01 10:30:00;\t5;100;8;\t9;99;1030;\n"
    assert only_reading(LINE + later, NAME).values["smart_9_raw"] == 17


def test_scsi():
    groups = "read-gb-processed;17.332;\tread-total-unc-errors;2;\tverify-total-unc-errors;1;\ttemperature;34;"
    values = only_reading(f"2025-01-01 10:00:00;\t{groups}\n", "attrlog.HGST-HUS726-K1.scsi.csv").values
    assert (values["uncorrected_errors"], values["smart_194_raw"], values["drive_kind"]) == (3, 34, "SAS")


def test_a_critical_warning_is_kept_although_it_passed_that_day():
    line = "2025-01-01 {}:00:00;\tcritical-warning;{};\tpercentage-used;3;\tmedia-errors;7;\n"
    readings = parse(line.format(10, 4) + line.format(11, 0), "attrlog.Flash-N1.nvme.csv").readings
    assert [(each.values["smart_passed"], each.values["media_errors"]) for each in readings] == [(False, 7), (True, 7)]


def test_an_ssds_wear():
    values = only_reading(LINE.strip() + "\t177;4;2900;\n", "attrlog.Samsung_SSD_860-S1.ata.csv").values
    assert (values["drive_kind"], values["percentage_used"]) == ("SSD", 96)


@needs_shared
def test_a_real_log():
    path = SHARED / "data/imports/attrlog.ST_EXAMPLE-ZA000001.ata.csv"
    reading = only_reading(path.read_bytes(), path.name)
    assert (reading.serial, reading.day) == ("ZA000001", date(2025, 11, 2))
    assert [reading.values[f"smart_{n}_raw"] for n in (9, 193, 194, 197)] == [13547, 27327, 34, 0]
