from datetime import date

from kgdrive.sources.smartctl.identity import DriveRegistry, is_placeholder
from kgdrive.sources.smartctl.reading import SmartctlReading


def register(registry, serial, path, day, hours):
    reading = SmartctlReading(date(2025, 1, day), day * 86_400, "nas", path, serial, model="M")
    reading.values["smart_9_raw"] = hours
    reading.name = registry.name(reading)
    registry.add(reading)
    return reading.name


def test_a_drive_keeps_its_name_when_its_path_changes():
    registry = DriveRegistry()
    assert register(registry, "A1", "/dev/sda", day=1, hours=100) == "A1"
    assert register(registry, "A1", "/dev/sdb", day=2, hours=124) == "A1"


def test_a_second_drive_with_the_same_serial_is_named_by_its_place():
    registry = DriveRegistry()
    register(registry, "A1", "/dev/sda", day=1, hours=100)
    assert register(registry, "A1", "/dev/sdb", day=1, hours=9000) == "A1 (M at nas:/dev/sdb)"


def test_a_younger_drive_without_a_serial_in_the_same_place_is_a_new_drive():
    registry = DriveRegistry()
    names = [register(registry, "", "/dev/sda", day, hours) for day, hours in [(1, 100), (2, 124), (3, 5)]]
    assert names == ["M at nas:/dev/sda", "M at nas:/dev/sda", "M at nas:/dev/sda #2"]


def test_placeholders_are_told_from_short_serials():
    assert all(
        map(is_placeholder, ["", "-", "REDACTED", "XXXXXXXXXXXX", "0123456789ABCDEF", "000000000001", "[Unknown]"])
    )
    assert not any(map(is_placeholder, ["007", "NA", "1E5", "A", "9RK1XXXX", "WD-WCC4M1234567", "<script>"]))


def test_a_lifetime_counter_that_falls_tells_apart_two_disks_in_one_dock():
    registry, names = DriveRegistry(), []
    for day, cycles in [(1, 50), (2, 51), (3, 20), (4, 21), (5, 52)]:
        reading = SmartctlReading(date(2025, 1, day), day * 86_400, "nas", "/dev/sda", "000000000001", model="M")
        reading.values = {"smart_9_raw": 100 + day, "smart_12_raw": cycles}
        reading.name = registry.name(reading)
        registry.add(reading)
        names.append(reading.name)
    assert names[0] == names[1] == names[4] != names[2] == names[3]
