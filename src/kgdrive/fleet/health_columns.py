"""Says which values tell a drive's health. A row with none of them, such as a row of temperatures, is no reading."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.arrays import Mask
from kgdrive.graph.timeline import Timeline
from kgdrive.sources.attributes import ERROR_COUNTERS

# Each stored column, with its name in a timeline.
_HEALTH = {f"smart_{name.removeprefix('smart')}_raw": name for name in ERROR_COUNTERS} | {
    "smart_passed": "smartPassed",
    "critical_warning": "criticalWarning",
    "media_errors": "mediaErrors",
    "grown_defects": "grownDefects",
    "uncorrected_errors": "uncorrectedErrors",
    "failed_self_tests": "failedSelfTests",
    "error_log_entries": "errorLogEntries",
    "pending_defects": "pendingDefects",
}
# The stored columns that can show a warning sign. Such a sign stands until the same column is filled again.
SIGN_COLUMNS = (
    *_HEALTH, "self_test_passed", "failing_attributes", "percentage_used", "available_spare", "smart_10_raw",
    "smart_22_raw", "smart_184_raw", "smart_194_raw", "smart_199_raw",
)  # fmt: skip
_COUNTER_COLUMNS = _HEALTH.keys() - {"smart_passed", "failed_self_tests", "error_log_entries"}
_ZERO = pa.array(["0", "false"])


def tells_health(rows: pa.Table) -> Mask:
    """Marks the stored rows that hold an error counter, a SMART status or a log's finding."""
    return _has_any(rows, _HEALTH)


def has_counters(rows: pa.Table) -> Mask:
    """Marks the stored rows that hold an error counter."""
    return _has_any(rows, _COUNTER_COLUMNS)


def _has_any(rows: pa.Table, columns: Iterable[str]) -> Mask:
    found = np.zeros(len(rows), bool)
    for column in set(columns) & set(rows.column_names):
        found |= np.asarray(rows[column].is_valid())
    return found


def rows_with_health(timeline: Timeline) -> Mask:
    """Does for a timeline what `tells_health` does for stored rows."""
    found = np.zeros(len(timeline), bool)
    for name in timeline.values.keys() & _HEALTH.values():
        found |= ~np.isnan(timeline.values[name])
    return found


def shows_sign(rows: pa.Table, column: str) -> Mask:
    """Marks the stored rows in which a test was not passed, or a number is not zero. Empty cells mean nothing."""
    cells = rows[column]
    is_zero = (
        pc.is_in(pc.ascii_lower(cells), _ZERO) if pa.types.is_string(cells.type) else pc.invert(cells.cast("bool"))
    )
    return np.asarray(is_zero.fill_null(False)) == column.endswith("_passed")
