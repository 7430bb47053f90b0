import gzip
import json
import random
import zipfile
from collections import Counter
from datetime import date

import pytest
from helpers import SHARED, needs_shared, stored_quads, write_csv
from smartctl_outputs import DAY, HOUR, add, at, attribute, disk, history, no_answer, rows, wwn

import kgdrive
from kgdrive.ingest import smartctl, smartctl_history
from kgdrive.sources.smartctl import clock

MODEL = "ST4000DM000-1F2168"


@pytest.fixture
def root(tmp_path):
    return tmp_path / "w"


def ask(root, pattern):
    return bool(kgdrive.query(f"ASK {{ {pattern} }}", workspace=root))


def test_an_output_becomes_a_reading_in_its_place(root):
    add(root, disk(bad=8, host="nas 1", smart_status={"passed": False}, user_capacity={"bytes": 4000}))
    assert ask(
        root,
        """?r kg:date "2025-01-01"^^xsd:date ; kg:status kg:Good ; kg:smartPassed false ; kg:smart5 8 ;
            kg:host [ a kg:Host ; rdfs:label "nas 1" ] ; kg:devicePath "/dev/sda" ;
            kg:drive [ kg:serialNumber "Z1" ; kg:kind kg:HardDisk ; kg:capacity 4000 ;
                       kg:model/kg:manufacturer "Seagate" ]""",
    )
    assert kgdrive.info(workspace=root).failures == 0


def test_folders_zips_gzip_and_tables_go_in_together(root, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.json").write_text(json.dumps(disk("A"), indent=2))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(json.dumps(disk("B")).encode()))
    with zipfile.ZipFile(folder / "c.zip", "w") as archive:
        archive.writestr("c.json", json.dumps(disk("C")))
    write_csv(folder / "d.csv", "2025-01-01,D,ST1,0,0")
    (loose := tmp_path / "sde.txt").write_text(json.dumps(disk("E")))
    kgdrive.build_kg(folder, loose, workspace=root, index=False)
    assert list(history(root)) == list("ABCDE")


def test_a_drive_that_sleeps_or_fails_to_answer_has_no_status(root, caplog):
    add(root, disk(host="a"), disk("Z2", host="b"))
    add(root, no_answer(seconds=DAY, host="a"), no_answer(seconds=DAY, host="b", message="Read failed"))
    assert history(root) == {"Z1": [0, "in standby"], "Z2": [0, "Read failed"]}
    assert "b:/dev/sda on 2025-01-02: not read (Read failed)" in caplog.text
    assert not ask(root, "?r kg:unread ?cause ; kg:status ?status")


@pytest.mark.parametrize("seconds", [HOUR, 2 * DAY])
def test_a_device_that_never_answered_becomes_its_drive_once_read(root, tmp_path, seconds):
    outputs = no_answer(host="a"), disk(seconds=seconds, host="a")
    add(root, outputs[0])
    assert history(root) == {"a:/dev/sda": ["in standby"]}
    add(root, outputs[1])
    add(tmp_path / "at-once", *outputs)
    assert list(history(root)) == ["Z1"] and kgdrive.info(workspace=root).drives == 1
    assert stored_quads(root) == stored_quads(tmp_path / "at-once")


def test_a_path_without_a_host_is_not_guessed_among_machines(root):
    add(root, disk("A"), disk("B"), no_answer(seconds=DAY))
    assert history(root) == {"A": [0], "B": [0], "/dev/sda": ["in standby"]}


def test_a_status_without_a_serial_clears_no_other_drive(root):
    nameless = disk(None, seconds=DAY, model_name=None, ata_smart_attributes=None)
    add(root, disk(smart_status={"passed": False}), nameless)
    assert history(root, "smart_passed") == {"Z1": ["false"], "/dev/sda": ["true"]}


@pytest.mark.parametrize("seed", range(3))
def test_a_days_collections_give_one_reading_in_any_order(root, seed):
    outputs = [
        disk(bad=1, host="a"),
        disk(bad=2, seconds=HOUR, host="a"),
        disk(seconds=2 * HOUR, host="a", ata_smart_attributes=None, smart_status={"passed": False}),
        no_answer(seconds=3 * HOUR, host="a"),
    ]
    random.Random(seed).shuffle(outputs)
    assert sum(add(root, output).conflicts for output in outputs) == 0
    (row,) = rows(root)
    assert (row["serial_number"], row["smart_5_raw"], row["smart_passed"], "unread" in row) == ("Z1", 2, "false", False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"serial": "REDACTED"}, {"serial": "REDACTED", "path": "/dev/sdb"}),
        ({"serial": "REDACTED", "host": "a"}, {"serial": "REDACTED", "host": "b"}),
        ({"serial": "REDACTED"}, {"serial": "REDACTED", "age": 1500}),
        ({"serial": None}, {"serial": None, "model_name": "WD30EFRX"}),
        ({"wwn": wwn(1)}, {"wwn": wwn(2)}),
        ({}, {"model_name": "WD30EFRX"}),
        ({}, {"path": "/dev/sdb", "age": 1500}),
        ({}, {"path": "/dev/sdb"}),
    ],
)
def test_drives_that_share_a_serial_stay_apart_from_day_to_day(root, caplog, one, other):
    add(root, disk(**one), disk(bad=8, **other))
    assert "kept apart" in caplog.text or "named" in caplog.text
    add(root, disk(bad=9, seconds=DAY, **other))
    add(root, disk(seconds=DAY, **one))
    assert sorted(history(root).values()) == [[0, 0], [8, 9]]


@pytest.mark.parametrize("identity", [{}, {"wwn": wwn(1)}, {"serial": "XXXXXXXX", "wwn": wwn(1)}])
def test_one_drive_by_two_paths_or_on_the_move_stays_one(root, identity):
    add(root, disk(host="a", **identity), disk(host="a", path="/dev/sdq", seconds=2, **identity))
    add(root, disk(host="b", path="/dev/sdc", seconds=DAY, **identity))
    assert list(history(root, "host").values()) == [["a", "b"]]


def test_hours_that_wrap_round_make_no_new_drive_but_a_swap_without_serials_does(root):
    add(root, disk(age=65530), disk("000000000000", "/dev/sdb", age=9000))
    add(root, disk(age=-10, seconds=DAY), disk("000000000000", "/dev/sdb", age=5, seconds=DAY))
    stem = f"000000000000 ({MODEL} at /dev/sdb)"
    assert history(root) == {"Z1": [0, 0], stem: [0], f"{stem} #2": [0]}


def test_all_that_smartctl_said_is_stored_whatever_the_mapping(root):
    full, asleep = disk(host="a", table=[attribute(241, 7)], firmware_version="CC54"), no_answer(seconds=9, host="a")
    add(root, full, asleep)
    (row,) = rows(root)
    assert (row["smart_241_raw"], row["smart_241_normalized"]) == (7, 100)
    assert (json.loads(row["smartctl_output"]), json.loads(row["smartctl_short_output"])) == (full, asleep)


def days_and_counts(root):
    return [(str(row["date"]), row["smart_5_raw"]) for row in rows(root)]


@pytest.mark.parametrize("wrong", [0, 86_400, 946_684_800, 2_085_978_496, -5, 10**18])
def test_a_time_that_cannot_be_true_hides_no_later_reading(root, caplog, wrong):
    add(root, disk(), disk(bad=1, seconds=DAY, local_time={"time_t": wrong}), disk(bad=2, seconds=2 * DAY))
    assert days_and_counts(root) == [("2025-01-01", 0), ("2025-01-03", 2)] and "cannot be true" in caplog.text
    add(root, disk(bad=3, seconds=3 * DAY, local_time={"time_t": wrong}))
    assert days_and_counts(root)[2:] == [(str(date.today()), 3)]


def test_a_clock_that_fell_back_to_a_possible_date_is_found_out_by_the_drives_hours(root):
    add(root, disk())
    add(root, disk(bad=8, seconds=2 * DAY, local_time=at(-3000 * DAY)))
    add(root, disk(bad=1, seconds=-5 * DAY))
    assert days_and_counts(root) == [("2024-12-27", 1), ("2025-01-01", 0), ("2025-01-03", 8)]


@pytest.mark.parametrize("serial", ["Z1", "REDACTED"])
@pytest.mark.parametrize("wrong", [86_400, 2_085_978_496])
def test_stored_rows_of_an_impossible_day_move_at_the_next_collection(root, monkeypatch, wrong, serial):
    with monkeypatch.context() as patch:  # Release 0.1 believed every clock.
        patch.setattr(clock, "is_possible", lambda day: True)
        patch.setattr(clock, "now", lambda: 2**32)
        add(root, disk(serial, bad=1, seconds=DAY, local_time={"time_t": wrong}))
    assert rows(root)[0]["date"].year in (1970, 2036)
    add(root, disk(serial, bad=2, seconds=2 * DAY))
    assert days_and_counts(root) == [("2025-01-02", 1), ("2025-01-03", 2)]
    assert len(history(root)) == kgdrive.info(workspace=root).drives == 1 and stored_quads(root)


def test_a_clock_that_has_fallen_behind_on_this_machine_moves_no_stored_day(root, monkeypatch):
    class Behind(date):
        today = classmethod(lambda cls: date(2016, 1, 1))

    add(root, disk(), disk(bad=1, seconds=DAY))
    for module in (clock, smartctl, smartctl_history):
        monkeypatch.setattr(module, "date", Behind)
    for day in (2, 3):
        add(root, disk(bad=2, seconds=day * DAY, local_time={"time_t": 1_451_649_600}))
    assert {("2025-01-01", 0), ("2025-01-02", 1)} <= set(days_and_counts(root))


def test_a_raid_virtual_disk_is_listed_only_until_its_members_are_read(root):
    def member(kind):
        return disk(kind, host="a", seconds=DAY, device={"name": "/dev/bus/0", "type": kind})

    volume = disk("CTRL", host="a", model_name="DELL PERC H730P Mini", ata_smart_attributes=None)
    add(root, volume, member("cciss,0"))
    assert "--device /dev/sda:megaraid,N" in history(root)["a:/dev/sda"][0]
    add(root, member("sat+megaraid,0"))
    add(root, volume)
    assert list(history(root)) == ["cciss,0", "sat+megaraid,0"] and kgdrive.info(workspace=root).drives == 2
    add(root, volume | {"smart_status": {"passed": False}})
    assert history(root, "smart_passed")["a:/dev/sda"] == ["false"]


def test_a_mapping_that_would_lose_the_drives_own_verdict_is_refused(root):
    with pytest.raises(kgdrive.KgdriveError, match="mapping paper lacks"):
        add(root, disk(), mapping="paper")


def test_a_build_with_no_output_at_all_is_an_error(root):
    with pytest.raises(kgdrive.KgdriveError, match="smartctl --json"):
        add(root, {"name": "something else"})


@needs_shared
def test_every_real_output_is_read_or_reported(root, caplog):
    kgdrive.build_kg(SHARED / "data/smartctl", workspace=root, index=False)
    found = rows(root)
    # Of 102 files, three are of one disk, and two are halves of one call.
    assert len(found) == kgdrive.info(workspace=root).drives == 99
    assert Counter(row.get("reported_serial") for row in found)["REDACTED"] == 84
    assert sum("unread" in row for row in found) == 2
    assert "smart-fail.json, /dev/sda: not read (Smartctl open device" in caplog.text
    assert "smart-raid.json, /dev/sdb: not read (a RAID virtual disk" in caplog.text
    failing = {row["model"] for row in found if row.get("smart_passed") == "false"}
    assert failing == {"Hitachi HDS721050DLE630", "SAMSUNG MZWLL3T2HAJQ-00005"}
    assert all(0 < row.get("smart_194_raw", 1) < 80 and row.get("smart_188_raw", 0) < 50 for row in found)
    assert all(
        row["smart_1_raw"] == 0 for row in found if row.get("model", "").startswith("ST") and "smart_1_raw" in row
    )


@pytest.mark.parametrize("together", [False, True])
def test_an_output_from_a_clock_that_was_ahead_moves_back(root, monkeypatch, together):
    monkeypatch.setattr(clock, "now", lambda: at(3 * HOUR)["time_t"])
    ahead, corrected = disk(local_time=at(DAY + 4 * HOUR)), disk(seconds=2 * HOUR, bad=9)
    for outputs in [[ahead, corrected]] if together else [[ahead], [corrected]]:
        add(root, *outputs)
    assert [(row["date"], row["smart_5_raw"]) for row in rows(root)] == [(date(2025, 1, 1), 9)]


@pytest.mark.parametrize(("before", "after"), [(65530, 30), (60, 3)])
def test_a_counter_that_starts_anew_moves_nothing(root, before, after):
    add(root, disk(age=before), disk(seconds=2 * DAY, power_on_time={"hours": after}))
    assert [row["date"].day for row in rows(root)] == [1, 3]
