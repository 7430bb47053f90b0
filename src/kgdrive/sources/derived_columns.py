"""Adds the columns that follow from a reading's other columns, just before a day's readings are mapped.

The manufacturer, family and kind of drive come from the model's name (see `catalog`). The names of vaults and pods
come from Backblaze's location numbers. A production lot comes from the serial number, and an install week from the
power-on hours.
"""

from collections.abc import Callable, Collection

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where, map_distinct
from kgdrive.sources.catalog import drive_kind, family, manufacturer

# The kinds of drive, by the ways in which a file may spell them (in lower case, without spaces).
_KINDS = {"harddisk": "HardDisk", "hdd": "HardDisk", "ssd": "SSD", "nvme": "NVMe", "sas": "SAS", "scsi": "SAS"}

_FROM_MODEL: dict[str, Callable[[str], str | None]] = {
    "manufacturer": manufacturer,
    "family": family,
    "drive_kind": drive_kind,
}
# Pod numbers repeat in every vault, so a name includes the enclosing locations. Some files have no clusters.
_LOCATION_PARTS = {"vault_name": ("cluster_id", "vault_id"), "pod_name": ("cluster_id", "vault_id", "pod_id")}

_COHORTS = {"production_lot": ("production_lot",), "install_week": ("install_week", "smart_9_raw")}
_SERIAL_WITHIN_LOT, _SHORTEST_SERIAL = 4, 7  # characters; makers count up the last ones of a serial number
_MOST_HOURS = 20 * 8766  # A drive that reports more than twenty years counts in another unit.

# Columns that the shipped mappings name and that a table need not have.
OPTIONAL_COLUMNS = frozenset(
    [*_FROM_MODEL, *_LOCATION_PARTS, *_COHORTS, "host", "device_path", "reported_serial", "wwn", "unread",
     "smart_passed", "failing_attribute", "self_test_passed", "critical_warning", "media_errors", "available_spare",
     "spare_threshold", "percentage_used", "grown_defects", "uncorrected_errors", "any_status_failed",
     "failed_self_tests", "failing_attributes", "error_log_entries", "pending_defects", "temperature_limit"]
)  # fmt: skip


def source_columns(mapped: Collection[str]) -> set[str]:
    """Returns the columns to read and store, so that `with_derived_columns` can give all the `mapped` columns."""
    return {source for name in mapped for source in (_LOCATION_PARTS | _COHORTS).get(name, (name,))}


def with_derived_columns(readings: pa.Table, mapped: Collection[str]) -> pa.Table:
    """Adds the derived columns that are among `mapped`. But for places, a value that the file states is kept."""
    columns = dict(zip(readings.column_names, readings.columns, strict=True))
    for name, parts in _LOCATION_PARTS.items():
        if name in mapped:
            columns[name] = _location_names([flat(readings[part]) for part in parts])
    models = flat(readings["model"])
    for name, look_up in _FROM_MODEL.items():
        if name in mapped:
            stated = flat(readings[name])
            if name == "drive_kind" and stated.null_count < len(stated):
                stated = map_distinct(stated, lambda text: _KINDS.get(text.lower().replace(" ", "")), pa.string())
            columns[name] = pc.coalesce(stated, map_distinct(models, look_up, pa.string()))
    for name, derive in (("production_lot", _lots), ("install_week", _install_weeks)):
        if name in mapped:
            columns[name] = pc.coalesce(flat(readings[name]), derive(readings))
    return pa.table(columns)


def _lots(readings: pa.Table) -> pa.Array:
    serials = flat(readings["serial_number"])
    lots = pc.binary_join_element_wise(
        flat(readings["model"]), pc.utf8_slice_codeunits(serials, 0, -_SERIAL_WITHIN_LOT), " ", null_handling="skip"
    )
    return keep_where(pc.greater_equal(pc.utf8_length(serials), _SHORTEST_SERIAL), lots)


def _install_weeks(readings: pa.Table) -> pa.Array:
    """Returns the week, such as "2015-W10", in which each drive would have started if it had never been off."""
    hours = flat(readings["smart_9_raw"])
    hours = keep_where(pc.and_(pc.greater_equal(hours, 0), pc.less(hours, _MOST_HOURS)), hours).cast(pa.int32())
    days = pc.subtract(flat(readings["date"]).cast(pa.int32()), pc.divide(hours, pa.scalar(24, pa.int32())))
    weeks = days.cast(pa.date32()).dictionary_encode()
    return pc.strftime(weeks.dictionary.cast(pa.timestamp("s")), "%G-W%V").take(weeks.indices)


def _location_names(numbers: list[pa.Array]) -> pa.Array:
    """Joins location numbers, outermost first, into names such as "20-1064-8". A row without the last one gets null."""
    if numbers[-1].null_count == len(numbers[-1]):
        return pa.nulls(len(numbers[-1]), pa.string())
    # Outer parts that are missing become empty, and their hyphens are trimmed.
    parts = [number.cast(pa.string()).fill_null("") for number in numbers]
    return keep_where(numbers[-1].is_valid(), pc.utf8_ltrim(pc.binary_join_element_wise(*parts, "-"), "-"))
