import copy
import json
import random
from datetime import date

import pytest
from smartctl_outputs import NOON, attribute, disk, no_answer, self_tests

from kgdrive.sources.smartctl.documents import SmartctlOutputs
from kgdrive.sources.smartctl.reading import OUTPUT, SHORT_OUTPUT

NVME = {
    "device": {"name": "/dev/nvme0", "protocol": "NVMe"},
    "serial_number": "N1",
    "smart_status": {"passed": False},
    "nvme_smart_health_information_log": {
        "critical_warning": 4, "media_errors": 2**100, "available_spare": 9, "available_spare_threshold": 10,
        "percentage_used": 101, "temperature": 40, "power_on_hours": 7,
    },
    "nvme_self_test_log": {"table": [{"self_test_result": {"value": 1}}, {"self_test_result": {"value": 7}}]},
}  # fmt: skip
SAS = {
    "device": {"name": "/dev/sdb", "protocol": "SCSI"},
    "scsi_model_name": "SEAGATE ST1200MM0088",
    "serial_number": "S1",
    "temperature": {"current": 0},
    "scsi_grown_defect_list": 56,
    "scsi_error_counter_log": {"read": {"total_uncorrected_errors": 2}, "verify": {"total_uncorrected_errors": 1}},
    "scsi_self_test_0": {"result": {"value": 0}},
}


def parse(text):
    documents = SmartctlOutputs()
    documents.read(text if isinstance(text, bytes) else text.encode(), "a.json", NOON)
    documents.unpack()
    return documents


def reading(output):
    (found,) = parse(json.dumps(output)).readings
    return found


def values_of(output):
    return {name: value for name, value in reading(output).values.items() if name not in (OUTPUT, SHORT_OUTPUT)}


@pytest.mark.parametrize(
    ("number", "raw", "shown", "value"),
    [
        (188, 4295032833, "1 1 1", 1),
        (188, 4295032833, None, 1),
        (188, 0x1_0002_0007, "1 2 7", 7),
        (194, 240518299684, "36 (Min/Max 0/56)", 36),
        (194, 240518299684, None, 36),
        (196, 53416508262463, "2111 (12437 0)", 2111),
        (240, 5486996814333779, "34643h+21m+17.541s", 34643),
        (1, 168165566, None, 0),
        (7, (3 << 32) + 99, None, 3),
        (1, (3 << 32) + 99, "3/99", 3),
        (22, 6553700, None, 100),
        (197, 16, "0x000000000010", 16),
    ],
)
def test_packed_values_are_decoded_once_and_kept(number, raw, shown, value):
    values = reading(disk(table=[attribute(number, raw, shown)])).values
    assert values[f"smart_{number}_raw"] == value
    assert values.get(f"smart_{number}_packed", value) == raw


@pytest.mark.parametrize("spell", [float, str])
def test_numbers_may_have_been_written_another_way(spell):
    assert values_of(json.loads(json.dumps(SAS), parse_int=spell)) == values_of(SAS)


def test_a_time_in_milliseconds_is_read():
    assert reading(disk(local_time={"time_t": (NOON - 60) * 1000})).time == NOON - 60


def test_hours_are_smartctls_where_a_drive_counts_minutes():
    assert reading(disk(age=100, table=[attribute(9, 6000)])).values["smart_9_raw"] == 100


def test_nvme_and_sas_give_their_own_counters():
    assert values_of(NVME) == {
        "drive_kind": "NVMe", "smart_passed": False, "self_test_passed": False, "critical_warning": 4,
        "media_errors": 2**63 - 1, "available_spare": 9, "spare_threshold": 10, "percentage_used": 101,
        "smart_194_raw": 40, "smart_9_raw": 7, "any_status_failed": True, "failed_self_tests": 1,
    }  # fmt: skip
    expected = {"drive_kind": "SAS", "grown_defects": 56, "uncorrected_errors": 3, "self_test_passed": True}
    assert values_of(SAS) == expected


@pytest.mark.parametrize("status", [4, 64, 216])
def test_an_exit_status_spoils_no_full_table(status):
    found = reading(disk(bad=8, smartctl={"exit_status": status, "messages": [{"string": "Warning"}]}))
    assert (found.unread, found.values["smart_5_raw"]) == (None, 8)


def test_attributes_that_fail_now_are_counted_and_a_pre_failure_one_is_named():
    table = [
        attribute(190, 60, when_failed="now", flags={"prefailure": False}),
        attribute(3, 1, when_failed="past", flags={"prefailure": True}),
        attribute(10, 9, when_failed="now", flags={"prefailure": True}),
    ]
    values = values_of(disk(table=table))
    assert (values["failing_attributes"], values["failing_attribute"]) == (2, 10)
    assert values_of(disk(table=table[:2]))["failing_attribute"] == 190
    assert values_of(disk(table=table[1:2]))["failing_attributes"] == 0
    assert values_of(disk(ata_smart_attributes=None, smartctl={"exit_status": 16}))["failing_attributes"] == 1


@pytest.mark.parametrize(
    ("number", "name", "is_usual"),
    [
        (198, "Host_Reads_GiB", False),
        (198, "Offline_Scan_UNC_SectCt", True),
        (197, "Current_Pending_ECC_Cnt", False),
        (197, "Total_Pending_Sectors", True),
        (199, "Write_Sectors_Tot_Ct", False),
        (184, "Factory_Bad_Block_Count", False),
        (10, "Unknown_SSD_Attribute", False),
        (187, "Unknown_Attribute", True),
    ],
)
def test_smartctls_name_decides_what_an_attribute_means(number, name, is_usual):
    values = values_of(disk(table=[attribute(number, 7, name=name)]))
    found = values.get(f"smart_{number}_raw"), values.get(f"smart_{number}_other")
    assert found == ((7, None) if is_usual else (None, 7))


@pytest.mark.parametrize(
    ("number", "name", "value", "raw", "threshold", "used"),
    [
        (177, "Wear_Leveling_Count", 3, 2900, 0, 97),
        (177, "Wear_Leveling_Count", 0, 0, 0, None),
        (177, "Wear_Range_Delta", 1, 5, 0, None),
        (173, "Wear_Leveling_Count", 193, 2**37, 0, None),
        (233, "Media_Wearout_Indicator", 1, 0, 0, 99),
        (233, "Media_Wearout_Indicator", 1, 2**40, 0, None),
        (230, "Media_Wearout_Indicator", 1, 0x0101_0050_0101, 0, 1),
        (230, "Media_Wearout_Indicator", 100, 0x5F01_0128_5F01, 0, 95),
        (202, "Percent_Lifetime_Remain", 39, 61, 1, 61),
        (202, "Percent_Lifetime_Remain", 242, 114, 1, 114),
        (202, "Perc_Rated_Life_Used", 1, 355, 1, 99),
        (231, "SSD_Life_Left", 100, 4, 0, 96),
        (231, "SSD_Life_Left", 100, 1, 10, 0),
        (169, "Remaining_Lifetime_Perc", 100, 61, 0, 39),
        (241, "Lifetime_Writes_GiB", 1, 99, 0, None),
    ],
)
def test_wear_is_read_from_each_makers_attribute(number, name, value, raw, threshold, used):
    row = attribute(number, raw, name=name, thresh=threshold) | {"value": value}
    assert values_of(disk(table=[row], rotation_rate=0, in_smartctl_database=False)).get("percentage_used") == used


def test_device_statistics_give_wear_and_the_temperature_limit():
    rows = {"Percentage Used Endurance Indicator": 93, "Specified Maximum Operating Temperature": 55}
    statistics = {"pages": [{"table": [{"name": name, "value": value} for name, value in rows.items()]}]}
    values = values_of(disk(rotation_rate=0, ata_device_statistics=statistics, temperature={"op_limit_max": 25}))
    assert (values["percentage_used"], values["temperature_limit"]) == (93, 55)


@pytest.mark.parametrize(
    ("tests", "newest_passed", "standing"),
    [
        ([(1, 0x00), (2, 0x79)], True, 1),
        ([(1, 0xF9), (1, 0x79), (1, 0x39)], False, 2),
        ([(2, 0x10), (1, 0x79)], False, 1),
        ([(0x82, 0x00), (2, 0x79)], True, 0),
        ([(1, 0x00)] * 21, True, None),
    ],
)
@pytest.mark.parametrize("log", ["standard", "extended"])
def test_a_failed_self_test_stands_until_an_extended_one_passes(log, tests, newest_passed, standing):
    values = values_of(disk(ata_smart_self_test_log={log: self_tests(*tests)}))
    assert (values["self_test_passed"], values.get("failed_self_tests")) == (newest_passed, standing)


def test_the_exit_status_tells_of_a_failed_self_test_unless_a_scsi_log_outdates_it():
    assert values_of(disk(smartctl={"exit_status": 128}))["failed_self_tests"] == 1
    log = {f"scsi_self_test_{n}": {"code": {"value": 2}, "result": {"value": code}} for n, code in enumerate((0, 7))}
    assert values_of(SAS | log | {"smartctl": {"exit_status": 128}})["failed_self_tests"] == 0


def test_error_logs_count_only_the_drives_own_errors():
    logs = {"summary": {"count": 0}, "extended": {"count": 4}}
    assert values_of(disk(ata_smart_error_log=logs))["error_log_entries"] == 4
    table = [{"status_field": {"status_code_type": kind, "status_code": code}} for kind, code in ((0, 2), (2, 0x81))]
    assert values_of(NVME | {"nvme_error_information_log": {"table": table}})["error_log_entries"] == 1


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({}, "HardDisk"),
        ({"rotation_rate": 0}, "SSD"),
        ({"trim": {"supported": True}}, "HardDisk"),
        ({"rotation_rate": None}, "HardDisk"),
        ({"rotation_rate": None, "model_name": "Odd 64", "table": [attribute(177, 1, name="Wear_Leveling")]}, "SSD"),
        ({"device": {"name": "/dev/sda", "protocol": "SCSI"}, "vendor": "ATA", "ata_smart_attributes": 0}, "HardDisk"),
    ],
)
def test_the_kind_of_an_ata_drive(changes, kind):
    assert reading(disk(**changes)).values["drive_kind"] == kind


@pytest.mark.parametrize(
    ("device_type", "path"),
    [("sat+megaraid,1", "/dev/sda megaraid,1"), ("areca,3/1", "/dev/sda areca,3/1"), ("sat,12", "/dev/sda")],
)
def test_a_place_behind_a_controller_is_part_of_the_path(device_type, path):
    assert reading(disk(device={"name": "/dev/sda", "type": device_type})).path == path
    assert reading({"smartctl": {"argv": ["smartctl", f"--device={device_type}", "/dev/sda"]}}).path == path


@pytest.mark.parametrize(
    ("text", "day"),
    [("Thu Jan  2 01:00:00 2025 NZDT", 2), ("Wed Jan  1 04:00:00 2025 PST", 1), ("Sun Jun 21 00:03:30 2020 UTC", 1)],
)
def test_the_day_is_the_hosts_own(text, day):
    assert reading(disk(local_time={"time_t": NOON, "asctime": text})).day == date(2025, 1, day)


@pytest.mark.parametrize(
    "save",
    [
        lambda outputs: "\n".join(map(json.dumps, outputs)),
        lambda outputs: "".join(map(json.dumps, outputs)),
        lambda outputs: "".join("\ufeff" + json.dumps(o, indent=2).replace("\n", "\r\n") + "\r\n" for o in outputs),
        lambda outputs: json.dumps(outputs, indent=2),
        lambda outputs: "[\n" + ",\n".join(map(json.dumps, outputs)) + "\n]",
        lambda outputs: "\n".join('{"host":"a",' + json.dumps(output)[1:] for output in outputs),
    ],
)
def test_outputs_may_be_joined_in_any_way(save):
    documents = parse(save([disk("A"), disk("B"), no_answer()]))
    assert ([found.serial for found in documents.readings], documents.problems) == (["A", "B", None], [])


@pytest.mark.parametrize("indent", [None, 2])
def test_a_broken_output_costs_no_other(indent):
    first, second, third = (json.dumps(disk(serial), indent=indent) for serial in "ABC")
    documents = parse(f"Welcome!\n{first}\n{second[:200]}{third}\n[7]\n")
    assert [found.serial for found in documents.readings] == ["A", "C"]
    assert len(documents.problems) == 3 and documents.problems[0].startswith("a.json, line 1: ")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        ("{}".encode("utf-16"), "UTF-8"),
        (b'{"a": 1}', "not an output"),
        (b'{"smartctl": {"a": 1}}', "no device"),
    ],
)
def test_a_file_without_a_reading_is_reported(content, cause):
    (problem,) = parse(content).problems
    assert problem.startswith("a.json") and cause in problem


def test_a_value_of_any_type_anywhere_gives_a_reading_or_a_message():
    chance = random.Random(0)
    for _ in range(600):
        node = output = copy.deepcopy(chance.choice([disk(table=[attribute(1, 5)]), NVME, SAS, no_answer()]))
        while True:
            key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not isinstance(node[key], dict | list) or chance.random() < 0.3:
                break
            node = node[key]
        node[key] = chance.choice([None, "", "\ud800", -1, 10**30, 1.5, True, [], [None], {}])
        documents = parse(json.dumps(output))
        refusals = [problem for problem in documents.problems if "cannot be true" not in problem]
        assert len(documents.readings) + len(refusals) == 1
