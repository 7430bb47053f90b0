import os
import zipfile
from datetime import date

import pytest
from history_files import NAMES, WD, WRITERS, as_log, as_scrape, as_text, full_disk, write_history
from smartctl_outputs import DAY, NOON, add, history, reasons, rows

import kgdrive

IMPORTS = [form for form in WRITERS if form != "json"]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "w"


def build(root, *paths):
    return kgdrive.build_kg(*paths, workspace=root, index=False)


def bring(root, form, *outputs):
    return build(root, write_history(root.parent / "in", form, outputs))


def test_a_history_gives_the_same_counters_and_verdict_in_every_form(root):
    def raws(day):
        return {5: 8 * day, 188: 4295032833, 194: 240518299684, 197: day // 2}

    for form in WRITERS:
        write_history(root.parent / "in", form, [full_disk(f"WD-{form}", n * DAY, raws(n)) for n in range(4)])
    build(root, root.parent / "in")
    for attribute, values in {5: [0, 8, 16, 24], 9: [1000, 1024, 1048, 1072], 188: [1] * 4}.items():
        assert history(root, f"smart_{attribute}_raw") == {f"WD-{form}": values for form in WRITERS}
    listed = kgdrive.predict(workspace=root)[["model", "risk", "verdict", "reason"]]
    assert len(listed) == len(WRITERS)
    ((model, _, verdict, reason),) = listed.round(5).drop_duplicates().itertuples(index=False)
    assert (model, verdict in ("replace", "watch")) == (WD, True)
    assert "24 reallocated sectors (+24 in 3 days)" in reason


@pytest.mark.parametrize("form", IMPORTS)
@pytest.mark.parametrize("import_first", [False, True])
def test_an_import_joins_the_collected_drive(root, form, import_first):
    drive = {"serial": "A 1", "model_name": "MV-16"}
    steps = [
        lambda: add(root, full_disk(seconds=DAY, host="nas1.lan", rotation_rate=0, **drive)),
        lambda: bring(root, form, *(full_disk(seconds=n * DAY + 60, rotation_rate=0, **drive) for n in range(3))),
    ]
    for step in reversed(steps) if import_first else steps:
        step()
    assert list(history(root).values()) == [[0, 0, 0]]
    assert {row["model"] for row in rows(root)} == {"MV-16"}
    if form != "text":  # These reports leave out the rotation rate, which a real one states.
        assert {row["drive_kind"] for row in rows(root)} == {"SSD"}


def test_a_later_log_ends_no_alarm_that_it_cannot_speak_of(root):
    failing = full_disk("attribute")
    failing["ata_smart_attributes"]["table"][0] |= {"when_failed": "now"}
    errors = {"ata_smart_error_log": {"extended": {"count": 900}}}
    worn = {"rotation_rate": 0, "endurance_used": {"current_percent": 99}}
    sick = [failing, full_disk("status", smart_status={"passed": False}), full_disk("errors", **errors)]
    sick.append(full_disk("worn", **worn))
    add(root, *(output | {"device": {"name": f"/dev/sd{n}"}} for n, output in enumerate(sick)))
    before = {serial: found.split(":")[0] for serial, found in reasons(root).items()}
    assert "ok" not in before.values()
    for serial in before:
        later = [full_disk(serial, n * DAY, {177: 5}, NAMES | {177: ""}) for n in (1, 9, 90)]
        write_history(root.parent / "in", "smartd", later)
    short_report = as_text(full_disk("errors", 91 * DAY)) + "SMART Error Log Version: 1\nNo Errors Logged\n"
    (root.parent / "in/errors.txt").write_text(short_report)
    build(root, root.parent / "in")
    assert {serial: found.split(":")[0] for serial, found in reasons(root).items()} == before


def test_a_log_takes_its_attributes_meanings_and_thresholds_from_the_known_drive(root):
    add(root, full_disk(raws={198: 500}, names=NAMES | {198: "Host_Reads_GiB"}))
    later = full_disk(seconds=DAY, raws={198: 600})
    later["ata_smart_attributes"]["table"][0]["value"] = 9
    bring(root, "smartd", later)
    assert reasons(root) == {"WD-1": "watch: SMART 5 is failing"}


def test_a_sick_drive_whose_log_ends_stays_listed(root):
    for serial, days in {"A": 7, "B": 7, "C": 7, "sick": 2}.items():
        outputs = [full_disk(serial, n * DAY, {197: 8 * (serial == "sick")}) for n in range(days)]
        write_history(root.parent / "in", "smartd", outputs)
    build(root, root.parent / "in")
    assert "no report since 2025-01-02" in reasons(root)["sick"]


def test_an_old_scrape_that_was_copied_today_is_dated_by_its_hours(root, tmp_path):
    add(root, full_disk(raws={197: 8}))
    (old := tmp_path / "old.prom").write_text(as_scrape(full_disk(seconds=-30 * DAY)))
    build(root, old)
    assert [(row["date"], row["smart_197_raw"]) for row in rows(root)] == [
        (date(2024, 12, 2), 0),
        (date(2025, 1, 1), 8),
    ]
    # Fewer hours with more errors mean that the counter has wrapped round.
    old.write_text(as_scrape(full_disk(age=30, raws={197: 99})))
    os.utime(old, (NOON + DAY,) * 2)
    build(root, old)
    assert rows(root)[-1]["smart_197_raw"] == 99


def test_reports_without_a_serial_number_join_only_if_the_drive_kept_running(root):
    bring(root, "text", full_disk("--", 0, {197: 8}), full_disk("--", DAY, {197: 9}), full_disk("--", 9 * DAY, age=900))
    assert list(history(root, "smart_197_raw").values()) == [[8, 9], [0]]


def test_logs_with_the_same_content_are_two_drives_and_each_may_grow(root):
    paths = [write_history(root.parent / "in", "smartd", [full_disk(serial)]) for serial in "AB"]
    build(root, *paths)
    kgdrive.remove(since="2025-01-01", until="2025-01-01", workspace=root)
    for path in paths:
        path.write_text(path.read_text() + as_log(full_disk(seconds=DAY, raws={5: 8})))
        assert build(root, path).files_grown == 1
    assert history(root) == {"A": [8], "B": [8]}


def test_a_report_that_was_still_being_written_is_read_again(root, tmp_path):
    reports = as_text(full_disk()) + as_text(full_disk(seconds=DAY, raws={197: 128}))
    for size in (reports.rindex("128") + 1, len(reports)):
        (path := tmp_path / "sda.log").write_text(reports[:size])
        build(root, path)
    assert history(root, "smart_197_raw") == {"WD-1": [0, 128]}


def test_folders_and_zips_give_their_histories_whatever_the_names(root, tmp_path, caplog):
    (folder := tmp_path / "in").mkdir()
    (folder / "sda").write_text(as_text(full_disk("A")))
    (folder / "notes.txt").write_text("Run smartctl every day.")
    os.mkfifo(folder / "pipe")
    with zipfile.ZipFile(folder / "old.zip", "w") as archive:
        archive.writestr("sdb.smart", as_text(full_disk("B")))
    build(root, folder)
    assert list(history(root)) == ["A", "B"]
    assert "passed over 2 file(s) of other kinds" in caplog.text
