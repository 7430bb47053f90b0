import json

import pytest
from helpers import SHARED, needs_shared
from history_files import as_range_query, as_scrape, full_disk, only_reading, parse
from smartctl_outputs import DAY, HOUR

FAILED = {"smart_status": {"passed": False}}


def scrape(protocol, device="sda", **values):
    lines = [f'smartctl_{name}{{device="{device}"}} {value}\n' for name, value in values.items()]
    return f'smartctl_device{{device="{device}",protocol="{protocol}",serial_number="S1"}} 1\n' + "".join(lines)


def test_a_range_gives_each_drives_last_and_last_failed_sample_of_a_day():
    outputs = [full_disk("A", -HOUR, **FAILED), full_disk("A", 0), full_disk("A", HOUR, {5: 8})]
    outputs += [full_disk("B", 2 * HOUR, {5: 1}), full_disk("B", DAY, {5: 2})]
    readings = parse(as_range_query(outputs)).readings
    assert [(each.serial, each.values["smart_5_raw"], each.has_failed) for each in readings] == [
        ("A", 0, True),
        ("A", 8, False),
        ("B", 1, False),
        ("B", 2, False),
    ]
    assert readings[0].place == "nas1:/dev/sda"


def test_a_query_whose_keys_were_sorted():
    assert only_reading(json.dumps(json.loads(as_range_query([full_disk()])), sort_keys=True)).serial == "WD-1"


def test_scrapes_in_one_file_stay_apart():
    readings = parse(as_scrape(full_disk(raws={5: 1})) + as_scrape(full_disk(seconds=DAY, raws={5: 2}))).readings
    assert [(each.hours, each.values["smart_5_raw"]) for each in readings] == [(1000, 1), (1024, 2)]


def test_an_attribute_at_its_threshold_is_failing():
    output = full_disk()
    output["ata_smart_attributes"]["table"][0]["value"] = 10
    assert only_reading(as_scrape(output)).values["failing_attribute"] == 5
    without_thresholds = "".join(line for line in as_scrape(output).splitlines(True) if "thresh" not in line)
    assert "failing_attributes" not in only_reading(without_thresholds).values


def test_sas_behind_a_controller():
    reading = only_reading(
        scrape("SCSI", "bus_0_megaraid_3", scsi_grown_defect_list=9, read_total_uncorrected_errors=2)
    )
    assert reading.path == "/dev/bus/0 megaraid,3"
    assert (reading.values["grown_defects"], reading.values["uncorrected_errors"]) == (9, 2)


def test_the_zeros_of_a_failed_call_are_no_values():
    zeros = dict.fromkeys(["device_smart_status", "device_critical_warning", "device_media_errors"], 0)
    assert only_reading(scrape("NVMe", device_smartctl_exit_status=4, **zeros)).unread
    assert only_reading(scrape("NVMe", device_smartctl_exit_status=12, **zeros)).has_failed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('smartctl_device_smart_status{device="sda"} 1\n', "the series smartctl_device is missing"),
        ('smartctl_device{device="sda', "cut off"),
        (json.dumps({"status": "error", "errorType": "bad_data", "error": "too many points"}), "too many points"),
        (as_range_query([]), "no metrics of smartctl_exporter"),
        (as_range_query([full_disk()]).replace('"100"', '"x"'), "not a number"),
    ],
)
def test_refusals(content, cause):
    found = parse(content)
    assert not found.readings
    assert cause in found.problems[0]


@needs_shared
def test_a_real_scrape():
    readings = {each.path: each for each in parse((SHARED / "data/imports/example.prom").read_bytes()).readings}
    nvme, disk, ssd = (readings[f"/dev/{name}"].values for name in ("nvme0", "sda", "sdd"))
    assert (nvme["critical_warning"], nvme["percentage_used"], nvme["smart_passed"]) == (4, 161, False)
    assert (disk["smart_194_raw"], disk["smart_9_raw"], disk["drive_kind"]) == (40, 13359, "HardDisk")
    assert not {"available_spare", "media_errors", "percentage_used"} & disk.keys()
    assert ssd["drive_kind"] == "SSD"
