"""The columns that place and describe a drive. Those that follow from others are worked out as a day is mapped."""

from collections.abc import Callable, Collection

import pyarrow as pa
import pyarrow.compute as pc

from kgdrive._common.columns import flat, keep_where, map_distinct
from kgdrive.sources.catalog import drive_kind, family, manufacturer

KINDS = ("HardDisk", "SSD", "NVMe", "SAS")

_OF_MODEL: dict[str, Callable[[str], str | None]] = {
    "manufacturer": manufacturer,
    "family": family,
    "drive_kind": drive_kind,
}
# A pod's number repeats in every vault. Some files have vaults but no clusters.
_PLACES = {"vault_name": ("cluster_id", "vault_id"), "pod_name": ("cluster_id", "vault_id", "pod_id")}

# Columns that the shipped mappings name and that a table need not have.
OPTIONAL_COLUMNS = frozenset(
    [*_OF_MODEL, *_PLACES, "host", "device_path", "reported_serial", "wwn", "unread", "smart_passed",
     "failing_attribute", "self_test_passed", "critical_warning", "media_errors", "available_spare",
     "spare_threshold", "percentage_used", "grown_defects", "uncorrected_errors"]
)  # fmt: skip


def source_columns(mapped: Collection[str]) -> set[str]:
    """The columns to read and store, so that `with_context` can give those `mapped`."""
    return {source for name in mapped for source in _PLACES.get(name, (name,))}


def with_context(readings: pa.Table, mapped: Collection[str]) -> pa.Table:
    """Adds the `mapped` columns that follow from others. What a file states itself stands."""
    columns = dict(zip(readings.column_names, readings.columns, strict=True))
    for name, parts in _PLACES.items():
        if name in mapped:
            columns[name] = _place([flat(readings[part]) for part in parts])
    models = flat(readings["model"])
    for name, look_up in _OF_MODEL.items():
        if name in mapped:
            stated = flat(readings[name])
            if name == "drive_kind" and stated.null_count < len(stated):
                stated = map_distinct(stated, _kind, pa.string())
            columns[name] = pc.coalesce(stated, map_distinct(models, look_up, pa.string()))
    return pa.table(columns)


def _kind(stated: str) -> str | None:
    spellings = {kind.lower(): kind for kind in KINDS} | {"hdd": "HardDisk", "scsi": "SAS"}
    return spellings.get(stated.lower().replace(" ", ""))


def _place(numbers: list[pa.Array]) -> pa.Array:
    if numbers[-1].null_count == len(numbers[-1]):
        return pa.nulls(len(numbers[-1]), pa.string())
    # Outer parts that are missing become empty, and their hyphens are trimmed.
    parts = [number.cast(pa.string()).fill_null("") for number in numbers]
    return keep_where(numbers[-1].is_valid(), pc.utf8_ltrim(pc.binary_join_element_wise(*parts, "-"), "-"))
