"""Reads a drive's self-test log and error log from smartctl's output, for ATA, NVMe and SCSI."""

from typing import NamedTuple

from kgdrive.sources.smartctl.lookup import Values, entries, find, number, numbers

_SELF_TEST_FAILED_BIT = 128  # of smartctl's exit status
_EXTENDED = 2  # the code of an extended self-test in all three protocols
_SCSI_EXTENDED_FOREGROUND = 6
# NVMe's (status code type, status code) for a failed transfer, an internal error, and errors in the media or data.
_NVME_DEVICE_ERRORS = {(0, 0x04), (0, 0x06), *((2, code) for code in range(0x80, 0x85))}


class _SelfTest(NamedTuple):
    passed: bool | None  # None if the test was aborted or is still running
    is_extended: bool


def self_test_values(output: object) -> Values:
    """Returns whether the newest finished self-test passed, and how many failed tests still stand.

    As in smartd, a failed test stands until a newer extended test passes. A log holds only about 20 tests, so a failure
    can drop out of it. The count is therefore 0 only if the log shows such a pass, and is otherwise left unstated.
    """
    ata = [_ata_tests(output, "extended"), _ata_tests(output, "standard")]
    others = [_nvme_tests(output), _scsi_tests(output)]
    logs = [[test for test in log if test.passed is not None] for log in ata + others]
    counts = [count for log in logs if (count := _standing_failures(log)) is not None]
    # For NVMe and SCSI, the exit status also reports failures that an extended test has outdated.
    if not any(others) and (number(output, "smartctl", "exit_status") or 0) & _SELF_TEST_FAILED_BIT:
        counts.append(1)
    if not any(logs) and find(output, bool, "ata_smart_data", "self_test", "status", "passed") is False:
        counts.append(1)
    newest = next((log[0].passed for log in logs if log), None)
    return {"self_test_passed": newest, "failed_self_tests": max(counts, default=None)}


def error_log_entries(output: object) -> int | None:
    """Returns the number of errors that the drive has logged, or None if the output has no error log.

    An ATA drive has two logs, of which smartd takes the larger count. An NVMe drive also logs every command that it
    does not support, often at each boot, so only its listed errors of the device itself count.
    """
    if (log := find(output, dict, "nvme_error_information_log")) is not None:
        paths = ("status_field", "status_code_type"), ("status_field", "status_code")
        return sum(tuple(numbers(entry, *paths)) in _NVME_DEVICE_ERRORS for entry in entries(log, "table"))
    log = find(output, dict, "ata_smart_error_log")
    return max(numbers(log, ("summary", "count"), ("extended", "count")), default=None)


def _standing_failures(tests: list[_SelfTest]) -> int | None:
    """Counts the failed tests that are newer than the newest extended pass. Each log lists its newest test first."""
    failures = 0
    for test in tests:
        if test.passed and test.is_extended:
            return failures
        failures += not test.passed
    return failures or None


def _ata_tests(output: object, log: str) -> list[_SelfTest]:
    tests = []
    for entry in entries(output, "ata_smart_self_test_log", log, "table"):
        # smartctl's own `passed` is also true for a test that is running. The result is in the status's upper 4 bits.
        status = number(entry, "status", "value")
        passed = find(entry, bool, "status", "passed") if status is None else _passed(status >> 4, range(3, 9))
        kind = (number(entry, "type", "value") or 0) & 0x7F  # The top bit marks a test in captive mode.
        tests.append(_SelfTest(passed, kind == _EXTENDED))
    return tests


def _nvme_tests(output: object) -> list[_SelfTest]:
    return [
        _SelfTest(
            _passed(number(entry, "self_test_result", "value"), range(5, 8)),
            number(entry, "self_test_code", "value") == _EXTENDED,
        )
        for entry in entries(output, "nvme_self_test_log", "table")
    ]


def _scsi_tests(output: object) -> list[_SelfTest]:
    return [
        _SelfTest(
            _passed(number(entry, "result", "value"), range(4, 8)),
            number(entry, "code", "value") in (_EXTENDED, _SCSI_EXTENDED_FOREGROUND),
        )
        for position in range(20)
        if (entry := find(output, dict, f"scsi_self_test_{position}"))
    ]


def _passed(result: int | None, failures: range) -> bool | None:
    """Interprets a test's result code. 0 is a pass in every protocol, and `failures` are this protocol's failures."""
    return result == 0 if result == 0 or result in failures else None
